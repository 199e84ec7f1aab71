package jfr

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"jtop/internal/profile"
)

// sampling is how the samples of a file were taken.
type sampling struct {
	// settings are by event and name, as in jdk.ExecutionSample#period. async-profiler's are by name alone.
	settings map[string]string
	byAsync  bool // async-profiler, and not the JVM, took the samples
	hasWall  bool // a tool other than JFR sampled the wall clock
	// Of two kinds of event that measure the same, the better one counts.
	hasCPUTime, hasTLABs    bool
	throttlesExceptions     bool
	datadogCPU, datadogWall int64 // periods, if the file states them

	unweighed []tick
	live      []profile.Row
	liveChunk *chunk
}

// tick is one or more samples of a timer, whose period may be stated later in the chunk.
type tick struct {
	at, length time.Duration
	stack      stack
	thread     profile.ThreadID
	count      uint32
	turns      float32 // how many periods pass until its thread has the next turn, if that is more than one
	timer      timer
	state      profile.State
}

type timer uint8

const (
	javaTimer timer = iota
	nativeTimer
	asyncTimer // whichever event async-profiler was given
	asyncWallTimer
	asyncEitherTimer // before version 4, only the settings tell the two apart
	datadogTimer
	datadogWallTimer
	timerCount
)

func (s *sampling) begin(c *chunk) {
	s.byAsync = c.named("profiler.Log").name != ""
	s.hasCPUTime = c.named("jdk.CPUTimeSample").events+c.named("datadog.ExecutionSample").events > 0
	s.hasTLABs = c.named("jdk.ObjectAllocationInNewTLAB").events > 0
}

func (r *reader) readSetting(event value) {
	name := event.get("name").text()
	switch class := r.classes[event.get("id").int()]; {
	case class == nil || len(r.sampling.settings) > 1000:
	case r.sampling.byAsync:
		r.sampling.settings[name] = event.get("value").text()
	case name == "throttle" && class.name == "jdk.JavaExceptionThrow":
		r.sampling.throttlesExceptions = r.sampling.throttlesExceptions || event.get("value").text() != "off"
	case name == "period" && strings.HasSuffix(class.name, "Sample"):
		r.sampling.settings[class.name+"#period"] = event.get("value").text()
	}
}

// meter says what one tick of a timer stands for.
type meter struct {
	event  profile.Event
	weight int64
}

var asyncEvents = map[string]profile.Event{
	"": profile.CPU, "cpu": profile.CPU, "itimer": profile.CPU, "ctimer": profile.CPU, "cpu-clock": profile.CPU, "wall": profile.Wall,
	"page-faults": profile.PageFaults, "context-switches": profile.ContextSwitches, "cycles": profile.Cycles, "cache-misses": profile.CacheMisses,
}

func (s *sampling) meters() (meters [timerCount]meter) {
	// The defaults of the JDK and of async-profiler.
	const period, asyncPeriod, asyncWallPeriod = int64(20 * time.Millisecond), int64(10 * time.Millisecond), int64(50 * time.Millisecond)
	meters[javaTimer] = meter{profile.CPU, cmp.Or(s.number("jdk.ExecutionSample#period"), period)}
	meters[nativeTimer] = meter{profile.Wall, cmp.Or(s.number("jdk.NativeMethodSample#period"), period)}
	meters[asyncWallTimer] = meter{profile.Wall, cmp.Or(s.number("wall"), s.number("interval"), asyncWallPeriod)}
	switch event, known := asyncEvents[s.settings["event"]]; {
	case event == profile.Wall:
		meters[asyncTimer] = meters[asyncWallTimer]
	case known && event == profile.CPU:
		meters[asyncTimer] = meter{event, cmp.Or(s.number("interval"), asyncPeriod)}
	case known && s.number("interval") > 0:
		meters[asyncTimer] = meter{event, s.number("interval")}
	default:
		meters[asyncTimer] = meter{profile.Samples, 1}
	}
	meters[datadogTimer], meters[datadogWallTimer] = meter{profile.Samples, 1}, meter{profile.Wall, cmp.Or(s.datadogWall, asyncWallPeriod)}
	if s.datadogCPU > 0 {
		meters[datadogTimer] = meter{profile.CPU, s.datadogCPU}
	}
	meters[asyncEitherTimer] = meters[asyncTimer]
	if _, wall := s.settings["wall"]; wall {
		meters[asyncEitherTimer] = meters[asyncWallTimer]
	}
	return meters
}

// number reads a count, or a time such as "20 ms" in nanoseconds. It gives 0 for what is neither.
func (s *sampling) number(setting string) int64 {
	const largest = int64(time.Hour)
	text := strings.ReplaceAll(s.settings[setting], " ", "")
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		period, _ := time.ParseDuration(text)
		number = int64(period)
	}
	return min(max(number, 0), largest)
}

func (r *reader) readExecutionSample(event value) {
	if r.readOwn(event) {
		return
	}
	timer, state := javaTimer, profile.Running
	if r.sampling.byAsync {
		switch r.states.of(event.get("state"), value.text) {
		case "STATE_DEFAULT":
			timer = asyncTimer
		case "STATE_SLEEPING":
			timer, state = asyncWallTimer, profile.Idle
		default:
			timer = asyncEitherTimer
		}
	}
	r.addTick(event, tick{timer: timer, state: state, count: 1})
}

// readNativeSample takes a thread in a native method for asleep, as most are. JFR does not say.
func (r *reader) readNativeSample(event value) {
	r.addTick(event, tick{timer: nativeTimer, state: profile.Idle, count: 1})
}

func (r *reader) readWallSample(event value) {
	if r.readOwn(event) {
		return
	}
	t := tick{timer: asyncWallTimer, count: countOf(event.get("samples")), length: max(r.span(event.get("timeSpan").int()), 0)}
	if r.states.of(event.get("state"), value.text) == "STATE_SLEEPING" {
		t.state = profile.Idle
	}
	r.addTick(event, t)
}

func countOf(v value) uint32 { return uint32(min(v.amount(), math.MaxUint32)) }

func (r *reader) addTick(event value, t tick) {
	const patience = 100_000 // the settings come early in a chunk
	t.at, t.stack, t.thread = r.timeOf(event), r.stackOf(event), r.sampledThread(event)
	r.sampling.unweighed = append(r.sampling.unweighed, t)
	if len(r.sampling.unweighed) >= patience {
		r.weighSamples()
	}
}

func (r *reader) sampledThread(event value) profile.ThreadID {
	if thread := event.get("sampledThread"); thread.present() {
		return r.threadOf(thread)
	}
	return r.threadOf(event.get("eventThread"))
}

func (r *reader) weighSamples() {
	meters := r.sampling.meters()
	r.countTurns(nativeTimer, 1)
	r.countTurns(javaTimer, 5)
	for _, t := range r.sampling.unweighed {
		m := meters[t.timer]
		row := profile.Row{Key: profile.Key{Stack: t.stack.id, Thread: t.thread, Event: m.event, State: t.state}, Count: t.count}
		row.Weight = min(int64(t.count), math.MaxInt64/m.weight) * m.weight
		r.countSamples(t.stack, t.count)
		if m.event.Unit() == profile.Nanoseconds && (m.event == profile.CPU || r.Status.Hz == 0) {
			r.Status.Hz = int(int64(time.Second) / m.weight)
		}
		byJFR := t.timer == javaTimer || t.timer == nativeTimer
		r.sampling.hasWall = r.sampling.hasWall || m.event == profile.Wall && !byJFR
		r.Status.WallLacksWaits = (r.Status.WallLacksWaits || byJFR) && !r.sampling.hasWall
		if t.timer == javaTimer {
			r.note("JFR's own samples are biased, and by default cut at 64 frames.")
			if !r.sampling.hasCPUTime {
				r.addRow(t.at, row)
			}
			row.Event = profile.Wall
		}
		if t.turns > 1 {
			row.Weight = int64(float64(row.Weight) * float64(t.turns))
		}
		r.spreadRow(t.at, min(t.at+t.length, r.last), row)
	}
	r.sampling.unweighed = r.sampling.unweighed[:0]
}

func (r *reader) countSamples(s stack, count uint32) {
	r.Status.Samples += uint64(count)
	if s.gap != "" {
		tally(&r.Status.Unfinished, s.gap, uint64(count))
	}
}

func tally[K comparable](counts *map[K]uint64, key K, count uint64) {
	if *counts == nil {
		*counts = map[K]uint64{}
	}
	(*counts)[key] += count
}

// rowOf returns an event as one sample. Its stack ends in the class, if there is one.
func (r *reader) rowOf(event value, measure profile.Event, class value, weight int64) profile.Row {
	s := r.withClass(r.stackOf(event), r.typeName(class))
	r.countSamples(s, 1)
	return profile.Row{Key: profile.Key{Stack: s.id, Thread: r.threadOf(event.get("eventThread")), Event: measure}, Count: 1, Weight: weight}
}

func (r *reader) readCPUTimeSample(event value) {
	period := max(r.span(event.get("samplingPeriod").int()), 1)
	r.addRow(r.timeOf(event), r.rowOf(event, profile.CPU, value{}, int64(period)))
}

func (r *reader) readLostSamples(event value) {
	tally(&r.Status.Lost, "JFR's queue was full", uint64(countOf(event.get("lostSamples"))))
}

func (r *reader) readDataLoss(value) {
	r.note("JFR dropped events that came faster than it could write them.")
}

// readTLABAllocation lets the object that needed a new buffer stand for all that the buffer will hold.
func (r *reader) readTLABAllocation(event value) {
	weight := cmp.Or(event.get("tlabSize").amount(), event.get("allocationSize").amount())
	r.addRow(r.timeOf(event), r.rowOf(event, profile.Alloc, event.get("objectClass"), weight))
}

func (r *reader) readLiveObject(event value) {
	if r.readOwn(event) {
		return
	}
	class, size := event.get("objectClass"), event.get("allocationSize")
	if !class.present() {
		class, size = event.get("object").get("type"), event.get("objectSize")
	}
	if r.stackOf(event).id != profile.EmptyStack && size.amount() > 0 {
		r.addLive(r.rowOf(event, profile.Live, class, size.amount()))
	}
}

// addLive keeps the objects of the last chunk that lists any, since each lists them anew.
func (r *reader) addLive(row profile.Row) {
	if r.sampling.liveChunk != r.chunk {
		r.sampling.live, r.sampling.liveChunk = nil, r.chunk
	}
	keep(r, &r.sampling.live, row)
}

// readException leaves out the exception's own constructors, so that the stack ends where it was made.
func (r *reader) readException(event value) {
	s, class := r.stackOf(event), r.typeName(event.get("thrownClass"))
	for node := s.id; node != profile.EmptyStack && r.spend(1); node = r.Nodes[node].Parent {
		owner, constructs := strings.CutSuffix(r.Methods[r.Leaf(node).Method].Name, ".<init>")
		if !constructs {
			break
		}
		if owner == class {
			s.id = r.Nodes[node].Parent
		}
	}
	r.addCall(event, profile.Exception, r.withClass(s, class), event.get("eventThread"))
}

// readThreadStart takes nothing from a JDK that does not record who started the thread.
func (r *reader) readThreadStart(event value) {
	r.allocatorOf(r.threadOf(event.get("eventThread"))).isNew = true
	if s := r.stackOf(event); s.id != profile.EmptyStack {
		r.addCall(event, profile.ThreadStart, s, event.get("parentThread"))
	}
}

func (r *reader) addCall(event value, measure profile.Event, s stack, thread value) {
	r.countSamples(s, 1)
	r.addRow(r.timeOf(event), profile.Row{Key: profile.Key{Stack: s.id, Thread: r.threadOf(thread), Event: measure}, Count: 1, Weight: 1})
}

func (r *reader) readNativeLock(event value) { r.addLockWait(event, value{}) }

// readOwn reads an event that jtop wrote, which holds its exact share of a row. It reports whether this is one.
func (r *reader) readOwn(event value) bool {
	own := event.get("jtop")
	if !own.present() {
		return false
	}
	measure, state := profile.Event(own.get("event").int()), profile.State(own.get("state").int())
	if !measure.Valid() || !state.Valid() {
		r.note("Samples of a later version of jtop are left out.")
		return true
	}
	s := r.withClass(r.withClass(r.stackOf(event), r.typeName(event.get("objectClass"))), r.typeName(event.get("monitorClass")))
	row := profile.Row{
		Key:   profile.Key{Stack: s.id, Thread: r.sampledThread(event), Event: measure, State: state},
		Count: countOf(own.get("samples")), Weight: own.get("weight").int(),
	}
	r.countSamples(s, row.Count)
	if measure.Info().Level {
		r.addLive(row)
	} else {
		r.addRow(r.startOf(event), row)
	}
	return true
}

func (r *reader) startOf(event value) time.Duration {
	at := min(max(r.from+r.span(event.get("startTime").int()-r.StartTicks), r.from), r.until)
	r.last = max(r.last, at)
	return at
}

func (r *reader) addLevels() {
	for _, row := range r.sampling.live {
		r.addRow(r.last, row)
	}
}
