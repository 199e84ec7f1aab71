package threads

import (
	"cmp"
	"slices"
	"time"

	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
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
	turn    int
}

// systemAccount is one thread's part since it was last settled.
type systemAccount struct {
	counted  time.Duration         // the kernel's count then
	looks    int                   // that found it awake
	inNative map[*stacks.Stack]int // looks that found it running there
}

// round looks at the threads whose turn it is, and reports whether there are any.
func (s *systemTime) round() bool {
	c := s.watch
	c.mu.Lock()
	defer c.mu.Unlock()
	for range min(len(s.busy), looksPerSecond/usualRounds) {
		s.turn = (s.turn + 1) % len(s.busy)
		t := s.busy[s.turn]
		if c.offCPU.asleep(t) {
			continue
		}
		t.system.looks++
		if stack := c.stacks.walker.OfBlocked(t.location.Address); stack != nil {
			t.system.inNative[stack]++
		}
	}
	s.looking = len(s.busy) > 0
	return s.looking
}

func (s *systemTime) keepLooking() {
	for s.round() {
		select {
		case <-s.watch.env.Life.Done():
			return
		case <-time.After(about(time.Second / usualRounds)):
		}
	}
}

// settle records the system time up to the last sweep. Call it within an update of the store.
func (s *systemTime) settle(r *profile.Recorder) {
	table, wasOn := s.watch.table, s.on
	s.busy = s.busy[:0]
	if s.on = r.Status.UserOnly && slices.Contains(r.Status.Events, profile.CPU); !s.on {
		return
	}
	samples := readRecentSamples(r)
	for _, t := range table.threads {
		spent := t.task.System - t.system.counted
		if wasOn && spent > 0 {
			s.record(r, t, t.system.divide(r, spent, samples[t.task.TID]))
		}
		t.system = systemAccount{counted: t.task.System}
		if spent > 0 && t.location.Address != 0 {
			s.busy, t.system.inNative = append(s.busy, t), map[*stacks.Stack]int{}
		}
	}
	if len(s.busy) > 0 && !s.looking {
		s.looking = s.watch.env.Go(s.keepLooking)
	}
}

// divide gives system time to the calls of native code, less the time that samples found there outside the kernel.
// What those cannot explain is of faults and interrupts, which come where the thread runs.
func (a *systemAccount) divide(r *profile.Recorder, spent time.Duration, samples []placed) []placed {
	native := map[profile.StackID]time.Duration{}
	for stack, looks := range a.inNative {
		native[stack.In(r)] += (spent + total(samples)) * time.Duration(looks) / time.Duration(a.looks)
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

func (s *systemTime) record(r *profile.Recorder, t *thread, places []placed) {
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
