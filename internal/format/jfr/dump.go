package jfr

import (
	"regexp"
	"strconv"
	"strings"
	"time"
	"unique"

	"jtop/internal/known"
	"jtop/internal/profile"
	"jtop/internal/secret"
)

// dump is one of the thread dumps that JFR takes, as text, once in a chunk or a minute. It alone shows a wait that
// never ends, such as a deadlock.
type dump struct {
	at      time.Duration
	threads []sighting
}

var (
	threadLine = regexp.MustCompile(`^"(.*)" #(\d+) (?:\[\d+\] )?(daemon )?prio=(\d+) .* nid=(\w+) `)
	objectLine = regexp.MustCompile(`^\t- (.+?) +<(0x[[:xdigit:]]+)> \(a (.+)\)`)
	dumpStates = map[string]profile.State{"BLOCKED": profile.Blocked, "WAITING": profile.Waiting, "TIMED_WAITING": profile.TimedWaiting}
)

// dumpedThread is a thread while its lines are being read.
type dumpedThread struct {
	profile.Thread
	condition
	id      profile.ThreadID
	address uint64
	frames  []profile.FrameID
}

type dumpReader struct {
	*reader
	all     []*dumpedThread
	holders map[uint64]int    // OS ids, by the address of a monitor
	heldBy  map[string]string // in a deadlock, by name
	lines   map[string]profile.FrameID
}

func (r *reader) readThreadDump(event value) {
	d := dumpReader{reader: r, holders: map[uint64]int{}, heldBy: map[string]string{}, lines: map[string]profile.FrameID{}}
	threads, deadlocks, _ := strings.Cut(event.get("result").longText(maxEventBytes), "\nFound one Java-level deadlock")
	var t *dumpedThread
	for line := range strings.Lines(threads) {
		line = strings.TrimRight(line[:min(len(line), maxNameBytes)], "\r\n")
		if strings.HasPrefix(line, `"`) {
			t = d.begin(line)
		} else if t != nil && r.spend(1) {
			d.readLine(t, line)
		}
	}
	d.readDeadlocks(deadlocks)
	byName := map[string]int{}
	for _, t := range d.all {
		byName[t.Name] = t.TID
	}
	taken := dump{at: r.timeOf(event)}
	for _, t := range d.all {
		s := sighting{from: taken.at, to: taken.at, thread: t.id, stack: r.internStack(t.frames), address: t.address}
		if t.wait == profile.MonitorEnter {
			s.owner = int32(d.holders[t.address])
		}
		if holder, found := d.heldBy[t.Name]; found && t.wait.Contended() {
			t.deadlocked = true
			if s.owner == 0 {
				s.owner = int32(byName[holder])
			}
		}
		s.condition = unique.Make(t.condition)
		keep(r, &taken.threads, s)
	}
	keep(r, &r.threads.dumps, taken)
}

// begin returns nil for a thread without a Java side.
func (d *dumpReader) begin(line string) *dumpedThread {
	parts := threadLine.FindStringSubmatch(line)
	if parts == nil {
		return nil
	}
	tid, _ := strconv.ParseInt(parts[5], 0, 32)
	t := &dumpedThread{Thread: profile.Thread{Name: secret.Name(strings.Clone(parts[1])), TID: int(tid)}}
	if t.TID <= 0 {
		return nil
	}
	id, _ := strconv.ParseInt(parts[2], 10, 64)
	t.id = d.internThread(t.Thread, profile.JavaThread{ID: id}, true)
	java := &d.threads.facts[t.id].java
	java.Daemon = parts[3] != ""
	java.Priority, _ = strconv.Atoi(parts[4])
	t.state, d.all = profile.Idle, append(d.all, t)
	return t
}

func (d *dumpReader) readLine(t *dumpedThread, line string) {
	if call, found := strings.CutPrefix(line, "\tat "); found && len(t.frames) < profile.MaxDepth {
		frame, known := d.lines[call]
		if !known {
			frame = d.frameOf(call)
			d.lines[call] = frame
		}
		t.frames = append(t.frames, frame)
		if len(t.frames) == 1 && t.state == profile.Idle && d.Frames[frame].Tier != profile.JNI {
			t.state = profile.Running
		}
	} else if state, found := strings.CutPrefix(line, "   java.lang.Thread.State: "); found {
		state, _, _ = strings.Cut(state, " ")
		if dumpStates[state] != 0 {
			t.state = dumpStates[state]
		}
	} else if parts := objectLine.FindStringSubmatch(line); parts != nil {
		address, _ := strconv.ParseUint(parts[2], 0, 64)
		switch class := strings.Clone(known.JavaClassName(parts[3])); parts[1] {
		case "locked":
			if address != t.address { // a thread in Object.wait has let go of it
				d.holders[address] = t.TID
			}
		case "waiting to lock", "waiting to re-lock in wait()":
			t.address, t.wait, t.class = address, profile.MonitorEnter, class
		case "waiting on":
			t.address, t.wait, t.class = address, profile.MonitorWait, class
		case "parking to wait for":
			t.address, t.condition = address, parkedOn(class, t.state)
		}
	}
}

// frameOf reads com.acme.Cart.total(shop@1.0/Cart.java:41).
func (d *dumpReader) frameOf(call string) profile.FrameID {
	name, place, _ := strings.Cut(strings.TrimSuffix(call, ")"), "(")
	file, line, _ := strings.Cut(place[strings.LastIndexByte(place, '/')+1:], ":")
	dot := strings.LastIndexByte(name, '.')
	method := profile.Method{Name: known.JavaMethodName(name[:max(dot, 0)], name[dot+1:])}
	number, _ := strconv.ParseInt(line, 10, 32)
	frame := profile.Frame{Line: int32(number), BCI: profile.NoBCI}
	if file == "Native Method" {
		frame.Tier = profile.JNI
	} else if file != "Unknown Source" {
		method.File = strings.Clone(file)
	}
	frame.Method = d.internMethod(method)
	return d.Frame(frame)
}

func (d *dumpReader) readDeadlocks(text string) {
	var waiter string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if holder, found := strings.CutPrefix(line, `which is held by "`); found {
			d.heldBy[waiter] = secret.Name(strings.TrimSuffix(holder, `"`))
		} else if name, found := strings.CutSuffix(line, `":`); found {
			waiter = secret.Name(strings.TrimPrefix(name, `"`))
		}
	}
}
