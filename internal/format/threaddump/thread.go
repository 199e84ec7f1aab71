package threaddump

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"jtop/internal/format/limits"
	"jtop/internal/known"
	"jtop/internal/profile"
)

// addFrame reads com.acme.Cart.total(shop@1.0/Cart.java:41), or app/shop@1.0/com.acme.Cart.total(Cart.java:41).
func (r *Reader) addFrame(call string) {
	call = call[:min(len(call), maxName)]
	id, found := r.frames[call]
	if !found {
		call = r.keep(call)
		id = r.tables.Frame(r.frameOf(call))
		r.frames[call] = id
		r.check(len(r.frames), limits.MaxFacts, "different frames")
	}
	if len(r.stack)+len(r.carrier) < profile.MaxDepth {
		r.stack = append(r.stack, id)
	}
}

func (r *Reader) frameOf(call string) profile.Frame {
	frame := profile.Frame{BCI: profile.NoBCI}
	if strings.HasPrefix(call, "[") {
		frame.Method = r.tables.Method(profile.Gap(call).Method())
		return frame
	}
	name, place, _ := strings.Cut(strings.TrimSuffix(call, ")"), "(")
	for i := len(name) - 2; i >= 0; i-- {
		if name[i] == '/' && (name[i+1] < '0' || name[i+1] > '9') { // a digit begins the suffix of a hidden class
			name = name[i+1:]
			break
		}
	}
	file, line, _ := strings.Cut(place[strings.LastIndexByte(place, '/')+1:], ":")
	dot := strings.LastIndexByte(name, '.')
	method := profile.Method{Name: known.JavaMethodName(name[:max(dot, 0)], name[dot+1:])}
	number, _ := strconv.ParseInt(line, 10, 32)
	frame.Line = int32(max(number, 0))
	if file == "Native Method" || number == -2 {
		frame.Tier = profile.JNI
	} else if file != "Unknown Source" {
		method.File = file
	}
	frame.Method = r.tables.Method(method)
	return frame
}

func (r *Reader) methodOf(frame profile.FrameID) string {
	return r.tables.Methods[r.tables.Frames[frame].Method].Name
}

// endThread works out what the thread does and what it holds, now that all of its lines are there.
func (r *Reader) endThread() {
	t := r.thread
	if t == nil {
		return
	}
	r.stack = append(r.stack, r.carrier...)
	t.Stack, t.State = r.tables.Stack(r.stack), profile.Idle
	r.check(len(r.tables.Nodes)-r.earlierNodes, maxNodes, "stack nodes")
	if t.Java != nil {
		r.settle(t)
	}
	for _, object := range r.held {
		// A thread in Object.wait has let go of it.
		if object != t.Lock || t.Wait == profile.LockAcquire {
			r.dump.holders[object] = t
		}
	}
	for _, frame := range r.stack {
		if class, found := strings.CutSuffix(r.methodOf(frame), ".<clinit>"); found {
			r.dump.initializers[class] = t
		}
	}
	r.thread, r.stack, r.carrier, r.held, r.topHeld, r.inWait = nil, r.stack[:0], nil, r.held[:0], 0, false
}

func (r *Reader) settle(t *Thread) {
	top, native := "", true
	if len(r.stack) > 0 {
		top, native = r.methodOf(r.stack[0]), r.tables.Frames[r.stack[0]].Tier == profile.JNI
	}
	if t.Java.State == "" {
		r.guessState(t, top)
	}
	inWait, blocked := strings.HasPrefix(top, "java.lang.Object.wait"), t.Java.State == "BLOCKED"
	// HotSpot can fail to name the object, and then lists it as the first that is locked.
	if t.Wait == "" && (inWait && len(r.held) > 0 || blocked && r.topHeld > 0) {
		t.Wait, t.Lock = profile.MonitorWait, r.held[0]
	}
	if t.Wait == "" && r.inWait && !inWait && !native && t.Java.State == "RUNNABLE" { // JDK 8 does not say more
		t.Wait, t.Lock = profile.ClassInit, Object{Class: "a class"}
	}
	switch {
	case t.Wait == profile.ClassInit:
		t.State = profile.Blocked
	case top == "jdk.internal.vm.Continuation.run": // what it carries counts in its place
		t.State = profile.Waiting
	case blocked && t.Wait != "":
		t.State, t.Wait = profile.Blocked, profile.MonitorEnter
	case blocked:
		t.State = profile.Blocked
	case !strings.HasSuffix(t.Java.State, "WAITING"):
		if t.Wait = ""; !native {
			t.State = profile.Running
		}
	case t.Wait == profile.Parked && IsLock(t.Lock.Class):
		t.State, t.Wait = profile.Blocked, profile.LockAcquire
	case t.Java.State == "WAITING":
		t.State = profile.Waiting
	default:
		t.State = profile.TimedWaiting
	}
}

// guessState serves the files of JDK 21 to 24, and a carrier, for which no dump gives the state of what it carries.
func (r *Reader) guessState(t *Thread, top string) {
	calls := func(parts ...string) bool {
		const near = 10
		return slices.ContainsFunc(r.stack[:min(len(r.stack), near)], func(frame profile.FrameID) bool {
			return known.HasAnyPrefix(r.methodOf(frame), parts)
		})
	}
	const locks = "java.util.concurrent.locks."
	waits := known.HasAnyPrefix(top, []string{
		"java.lang.Object.wait", "java.lang.Thread.sleep", "jdk.internal.misc.Unsafe.park", "sun.misc.Unsafe.park",
		"java.lang.VirtualThread.park", "jdk.internal.vm.Continuation.",
	})
	switch {
	case t.Wait == profile.MonitorEnter:
		t.Java.State = "BLOCKED"
	case !waits:
		t.Java.State = "RUNNABLE"
	case calls("java.lang.Thread.sleep", locks+"LockSupport.parkNanos", locks+"LockSupport.parkUntil"):
		t.Java.State = "TIMED_WAITING"
	default:
		t.Java.State = "WAITING"
	}
	if waits && t.Wait == "" && calls(locks+"Reentrant") {
		t.Wait, t.Lock = profile.Parked, Object{Class: locks + "ReentrantLock"}
		if calls(locks + "ReentrantReadWriteLock") {
			t.Lock.Class = locks + "ReentrantReadWriteLock"
		}
	}
}

// IsLock tells a lock that a thread parks on from a condition, a latch or a future.
func IsLock(class string) bool {
	rest, found := strings.CutPrefix(class, "java.util.concurrent.")
	return found && (strings.HasPrefix(rest, "locks.Reentrant") || rest == "locks.StampedLock" || strings.HasPrefix(rest, "Semaphore$"))
}

func (d *dump) findOwners() {
	byID, byTID := map[int64]*Thread{}, map[int]*Thread{}
	for _, t := range d.threads {
		if t.TID != 0 {
			byTID[t.TID] = t
		}
		if t.Java != nil && t.Java.ID != 0 {
			byID[t.Java.ID] = t
		}
	}
	for _, t := range d.threads {
		if t.Wait == profile.ClassInit {
			t.Owner = d.initializers[t.Lock.Class]
		} else if t.Wait.Contended() {
			t.Owner = cmp.Or(d.holders[t.Lock], byID[t.ownerID], byTID[t.ownerTID])
		}
		if t.Owner == t && t.Wait != profile.LockAcquire { // it has just got in
			t.Owner = nil
		}
	}
}
