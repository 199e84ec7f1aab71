package monitor

import (
	"time"

	"jtop/internal/profile"
)

// noJavaFrames is the stack of a sleeping thread that runs no Java code.
const noJavaFrames profile.Gap = "[no Java frames]"

// sharedStack is a stack that outlives the renumbering of the recorder's tables. A thread can sleep for days.
type sharedStack struct {
	calls  []profile.Call // innermost first
	frames []profile.Frame

	id         profile.StackID
	generation int
}

// in returns the stack's id in the recorder's present tables.
func (s *sharedStack) in(r *profile.Recorder) profile.StackID {
	if s.generation != r.Generation() {
		ids := make([]profile.FrameID, len(s.frames))
		for i, frame := range s.frames {
			frame.Method = r.Method(s.calls[i].Method)
			ids[i] = r.Frame(frame)
		}
		s.id, s.generation = r.Stack(ids), r.Generation()
	}
	return s.id
}

// threadStacks reads the stacks of threads that sleep, without waking them.
type threadStacks struct {
	monitor *Monitor
	// known holds the stacks of the last report, and those read since.
	known      map[profile.StackID]*sharedStack
	generation int
}

func newThreadStacks(m *Monitor) *threadStacks {
	return &threadStacks{monitor: m, known: map[profile.StackID]*sharedStack{}}
}

// share needs the monitor's lock.
func (s *threadStacks) share(r *profile.Recorder, id profile.StackID) *sharedStack {
	if s.generation != r.Generation() {
		s.generation = r.Generation()
		clear(s.known)
	}
	if s.known[id] == nil {
		ids := r.AppendFrames(nil, id)
		stack := &sharedStack{calls: r.Calls(ids), frames: make([]profile.Frame, len(ids)), id: id, generation: s.generation}
		for i, frame := range ids {
			stack.frames[i] = r.Frames[frame]
		}
		s.known[id] = stack
	}
	return s.known[id]
}

// refresh reads the threads that have run: those in contention first, then the longest unread.
func (s *threadStacks) refresh(table *threadTable, deadline time.Time) {
	due := table.dueThreads(func(t *thread) readMark { return t.stackRead })
	for _, contended := range []bool{true, false} {
		for _, t := range due {
			if t.wait().Kind.Contended() == contended && time.Now().Before(deadline) {
				s.read(t)
			}
		}
	}
}

// read leaves the thread without a stack if it is in Java code, or moved on while it was read.
func (s *threadStacks) read(t *thread) {
	t.stack = nil
	if t.location.Address != 0 {
		s.monitor.update(func(r *profile.Recorder) {
			if frames, ok := ofBlocked(s.monitor.stacks, t.location.Address); ok {
				t.stack = s.share(r, r.Stack(frames))
			}
		})
	}
	t.stackRead = t.mark(true)
}

// attach gives a report's threads their stacks. It needs the monitor's lock.
func (s *threadStacks) attach(r *profile.Recorder, table *threadTable, names *threadNames, report *profile.ThreadReport) {
	indexes := map[profile.StackID]int{}
	kept := map[profile.StackID]*sharedStack{}
	for i, t := range table.threads {
		info, stack := &report.Threads[i], t.stack
		if latest := names.latestStack(r, t); stack == nil && latest != profile.EmptyStack && t.runnable() {
			stack, info.Sampled = s.share(r, latest), true
		} else if stack != nil && t.stackRead.runtime != t.task.Runtime {
			info.Stale = true
		}
		if stack == nil {
			continue
		}
		id := stack.in(r)
		if indexes[id] == 0 {
			report.Stacks = append(report.Stacks, stack.calls)
			indexes[id], kept[id] = len(report.Stacks), stack
		}
		info.Stack = indexes[id]
	}
	s.known, s.generation = kept, r.Generation()
}

func ofBlocked(s *stacks, javaThread uint64) ([]profile.FrameID, bool) {
	if unwinder, ok := any(s).(interface {
		ofBlocked(uint64) ([]profile.FrameID, bool)
	}); ok {
		return unwinder.ofBlocked(javaThread)
	}
	return nil, false
}
