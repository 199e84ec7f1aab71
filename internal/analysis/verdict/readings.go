package verdict

import (
	"math/bits"
	"slices"
	"strings"

	"jtop/internal/analysis/waits"
	"jtop/internal/known"
	"jtop/internal/profile"
)

// sighting is a thread of the application, or a row of virtual ones, in one place during some of the window.
type sighting struct {
	profile.Thread
	*profile.ThreadFacts
	stack profile.StackID
	when  uint64 // a bit for each reading, the latest lowest
	lock  int64
	owner int
	pool  string // see poolOf
	group string // see groupOf

	last  int32         // the second of its last reading
	stall profile.Stall // as it was then

	// These are means over all of the window.
	threads   float64
	queued    float64 // cores that it waited for
	used      float64 // cores
	allocated float64 // bytes a second
}

func (t *sighting) work() profile.Work { return t.Work.At(t.last) }

func (t *sighting) size() float64 { return float64(max(t.Count, 1)) }

func (t *sighting) isCoroutine() bool { return t.Virtual && t.Java.Group == profile.CoroutineGroup }

func (t *sighting) running() bool { return t.State <= profile.Queued || t.Sampled }

// working reports whether the thread has something to do, even if that is to sleep.
func (t *sighting) working() bool { return t.stall.On != profile.OnNothing }

const maxReadings = 32

// readThreads takes the threads from their history or, in a file that has none, from its samples of waiting.
func (s *window) readThreads() {
	h := &s.ThreadHistory
	// A reading is made at the end of a second, and may bear the number of the next.
	first, _ := slices.BinarySearch(h.Readings, int32(s.from))
	end, _ := slices.BinarySearch(h.Readings, int32(s.to+1))
	s.readings = h.Readings[max(first, end-maxReadings):end]
	if len(s.readings) == 0 {
		s.readSamples()
		return
	}
	s.seen = make([]sighting, 0, s.vitals.Threads.Total*5/4)
	groupName := profile.ForSiblings(profile.GroupName)
	for span := range h.AllSpans {
		if span.Until <= s.readings[0] || span.From > s.readings[len(s.readings)-1] {
			continue
		}
		if h.Facts[span.Facts].Role != profile.AppThread && s.Threads[span.Thread].Name != "VM Thread" {
			s.notOwn[s.Threads[span.Thread].TID] = true
			continue
		}
		switch t := s.sightingOf(span); {
		case t.when == 0:
		case t.Role == profile.AppThread:
			if !t.Virtual {
				t.group = groupName(t.Name)
			}
			s.seen = append(s.seen, t)
		default:
			s.vmThread = append(s.vmThread, new(t))
		}
	}
}

func (s *window) sightingOf(span *profile.ThreadSpan) sighting {
	t := sighting{
		Thread: s.Threads[span.Thread], ThreadFacts: &s.ThreadHistory.Facts[span.Facts],
		stack: span.Stack, lock: span.Lock, owner: int(span.Owner),
	}
	for i, reading := range s.readings {
		if span.From <= reading && reading < span.Until {
			t.when, t.last = t.when|1<<(len(s.readings)-1-i), reading
		}
	}
	t.stall = t.Stall.At(t.last)
	part := float64(bits.OnesCount64(t.when)) / float64(len(s.readings))
	if t.stall.On == "" && !t.running() { // as in an older snapshot
		t.stall.On = s.reasonOf(&t)
	}
	t.threads, t.allocated = part*t.size(), part*float64(span.AllocatedKiB)*1024
	t.used, t.queued = part*(float64(span.User)+float64(span.System))/1000, part*float64(span.RunQueue)/1000
	return t
}

// situation is all that the reason for a wait is worked out from.
type situation struct {
	stack  profile.StackID
	state  profile.State
	worker bool
}

func (s *window) reasonOf(t *sighting) profile.WaitReason {
	key := situation{t.stack, t.State, t.IsWorker()}
	on, found := s.reasons[key]
	if !found {
		on = waits.ReasonOf(s.Application, s.calls(key.stack), key.state, key.worker)
		s.reasons[key] = on
	}
	return on
}

// readSamples treats each moment as a reading. An imported profile is one moment, which stands for several.
func (s *window) readSamples() {
	event := profile.Wall
	if len(s.weigh(event, 0)) == 0 {
		event = profile.Lock
	}
	if !s.timed && len(s.cpu) == 0 || len(s.moments) > maxReadings {
		return
	}
	places := map[profile.Key]int{}
	for i := range s.moments {
		for _, row := range s.moments[i].Rows {
			if row.Event != event {
				continue
			}
			if _, found := places[row.Key]; !found {
				places[row.Key] = len(s.seen)
				s.seen = append(s.seen, s.sightingOfRow(row.Key))
			}
			t := &s.seen[places[row.Key]]
			t.threads += s.cores(float64(row.Weight))
			t.when |= 1 << (len(s.moments) - 1 - i)
		}
	}
	for i := 0; i < len(s.moments) && len(s.seen) > 0; i++ {
		s.readings = append(s.readings, int32(s.moments[i].Second))
	}
}

// plainFacts are those of a thread of which only the state is known.
var plainFacts = func() (facts [profile.TimedWaiting + 1]profile.ThreadFacts) {
	for state := range facts {
		facts[state].State = profile.State(state)
	}
	return facts
}()

func (s *window) sightingOfRow(key profile.Key) sighting {
	t := sighting{Thread: s.Threads[key.Thread], ThreadFacts: &plainFacts[min(key.State, profile.TimedWaiting)], stack: key.Stack}
	if key.Event == profile.Lock {
		t.ThreadFacts = &profile.ThreadFacts{State: key.State, LockClass: s.commonestClass(samples{key.Stack: 1})}
		if t.running() || t.State == profile.Idle && !strings.Contains(t.LockClass, "Condition") {
			t.State = profile.Blocked
		}
	}
	if !t.running() {
		t.stall.On = s.reasonOf(&t)
	}
	return t
}

// role is what a stack says of who depends on its thread.
type role struct {
	duty    known.Duty
	own     bool // it has a frame of the application's
	foreign int  // the number of frames outside the JDK
	// depth is how many of those lead up to the application's innermost one. What that calls tells nothing of a client.
	depth int
}

func (s *window) roleOf(stack profile.StackID) (r role) {
	var unknown []profile.StackID
	for ; stack != profile.EmptyStack; stack = s.Nodes[stack].Parent {
		var found bool
		r, found = s.roles[stack]
		if found {
			break
		}
		unknown = append(unknown, stack)
	}
	for _, stack := range slices.Backward(unknown) {
		id := s.Leaf(stack).Method
		of, found := s.methodRoles[id]
		if method := &s.Methods[id]; !found && method.Origin == profile.Java {
			of = role{duty: known.DutyOf(method.Name), own: s.sites.Owns(id)}
			if !method.InJDK() {
				of.foreign = 1
			}
			s.methodRoles[id] = of
		}
		r = role{max(r.duty, of.duty), r.own || of.own, r.foreign + of.foreign, r.depth}
		if of.own {
			r.depth = r.foreign
		}
		s.roles[stack] = r
	}
	return r
}

// serves reports whether a client waits for a stack's thread. Under an unknown server, a deep stack shows that.
func (s *window) serves(stack profile.StackID) bool {
	r := s.roleOf(stack)
	return r.duty >= known.Request || r.depth >= waits.RequestDepth
}

func (s *window) inApplication(t *sighting) bool { return s.roleOf(t.stack).own }

func (s *window) siteOf(t *sighting) profile.Call {
	site, found := s.restingSites[t.stack]
	if !found {
		site, _ = s.sites.Of(t.stack)
		if site.Name != "" && !s.Application.Owns(site.Method) && !t.running() {
			site, _ = s.Application.Where(s.calls(t.stack))
		}
		site.Tier = profile.NoTier
		s.restingSites[t.stack] = site
	}
	return site
}
