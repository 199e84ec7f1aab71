package threads

import (
	"cmp"
	"slices"
	"time"

	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// inKernel is the leaf of the time that only the kernel's counters tell of.
var inKernel = profile.Method{Name: "[kernel]", File: "kernel", Origin: profile.Kernel}

// systemTime completes the CPU profile of a sampler that gets no sample while a thread is in the kernel.
//
// The kernel counts each thread's system time. A thread makes its system calls from native code, where its Java frames
// can be read from outside. So looks at the threads that use such time divide it among stacks.
type systemTime struct {
	watch   *Collector
	on      bool
	looking bool // a goroutine does
	busy    []*thread
	next    int
}

// systemAccount is one thread's part since it was last settled.
type systemAccount struct {
	counted  time.Duration         // the kernel's count then
	looks    int                   // that found it on a CPU
	inNative map[*stacks.Stack]int // of those, by stack; nil stands for Java code
}

// look is where a thread was at an instant, with the kernel's counters then.
type look struct {
	*thread
	stack             *stacks.Stack // nil in Java code
	runtime, runQueue time.Duration
}

// lookAtNext looks at the threads whose turn it is, and reports whether any use system time.
func (s *systemTime) lookAtNext() (looks []look, more bool) {
	c := s.watch
	c.mu.Lock()
	defer c.mu.Unlock()
	for range min(len(s.busy), looksPerSecond/usualRounds) {
		s.next = (s.next + 1) % len(s.busy)
		if t := s.busy[s.next]; !c.offCPU.asleep(t) {
			runtime, runQueue := c.table.files.Schedule(t.task.TID)
			looks = append(looks, look{t, c.stacks.walker.OfBlocked(t.location.Address), runtime, runQueue})
		}
	}
	s.looking = len(s.busy) > 0
	return looks, s.looking
}

// countOnCPU keeps the looks whose threads have since run without waiting for a CPU. A thread that waits for one
// stands where it was preempted, and some system calls invite that.
func (s *systemTime) countOnCPU(looks []look) {
	const wakeUp = 200 * time.Microsecond
	c := s.watch
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range looks {
		runtime, runQueue := c.table.files.Schedule(l.task.TID)
		if runtime > l.runtime && runQueue-l.runQueue < wakeUp && l.system.inNative != nil {
			l.system.looks++
			l.system.inNative[l.stack]++
		}
	}
}

func (s *systemTime) keepLooking() {
	const tick = 4 * time.Millisecond // after which the kernel has counted a running thread's time
	for life := s.watch.env.Life; ; {
		looks, more := s.lookAtNext()
		if !more || !collect.Sleep(life, tick) {
			return
		}
		s.countOnCPU(looks)
		collect.Sleep(life, about(time.Second/usualRounds/2))
	}
}

// settle records the system time up to the last sweep. Call it within an update of the store.
func (s *systemTime) settle(r *history.Recorder) {
	table, wasOn := s.watch.table, s.on
	s.busy = s.busy[:0]
	s.on = r.Status.UserOnly && slices.Contains(r.Status.Events, profile.CPU)
	if !s.on {
		return
	}
	samples := readRecentSamples(r)
	for _, t := range table.threads {
		spent := t.task.System - t.system.counted
		if wasOn && spent > 0 {
			s.record(r, t, t.system.divide(r, spent, samples[t.task.TID]))
		}
		// On a busy machine few looks count, so they serve until there are enough.
		const enoughLooks = 40
		if t.system.looks >= enoughLooks {
			t.system = systemAccount{}
		}
		t.system.counted = t.task.System
		if spent > 0 && t.location.Address != 0 {
			s.busy = append(s.busy, t)
			if t.system.inNative == nil {
				t.system.inNative = map[*stacks.Stack]int{}
			}
		}
	}
	if len(s.busy) > 0 && !s.looking {
		s.looking = s.watch.env.Go(s.keepLooking)
	}
}

// divide gives system time to the calls of native code, less the time that samples found there outside the kernel.
// What those cannot explain is of faults and interrupts, which come where the thread runs.
func (a *systemAccount) divide(r *history.Recorder, spent time.Duration, samples []placed) []placed {
	native := map[profile.StackID]time.Duration{}
	for stack, looks := range a.inNative {
		if stack != nil {
			native[stack.In(r)] += (spent + total(samples)) * time.Duration(looks) / time.Duration(a.looks)
		}
	}
	for _, sample := range samples {
		stack := sample.stack
		for stack != profile.EmptyStack && r.Methods[r.Leaf(stack).Method].Origin != profile.Java {
			stack = r.Nodes[stack].Parent
		}
		native[stack] -= sample.time
	}
	var calls []placed
	for stack, inCalls := range native {
		if inCalls > 0 {
			calls = append(calls, placed{stack, inCalls})
		}
	}
	if explained := total(calls); explained < spent/2 {
		return append(calls, spread(spent-explained, samples)...)
	}
	return spread(spent, calls)
}

func (s *systemTime) record(r *history.Recorder, t *thread, places []placed) {
	if filter := s.watch.names.Filter(); !filter.Admits(t.identity()) || !filter.AdmitsState(profile.Running) {
		return
	}
	period := time.Second / time.Duration(cmp.Or(r.Status.Hz, profile.DefaultHz))
	for _, place := range places {
		for _, event := range []profile.Event{profile.CPU, profile.Wall} {
			if place.time > 0 && slices.Contains(r.Status.Events, event) {
				key := profile.Key{Stack: below(r, place.stack, inKernel), Thread: r.Thread(t.identity()), Event: event, State: profile.Running}
				r.Add(key, periodsIn(place.time, period), int64(place.time))
			}
		}
	}
}
