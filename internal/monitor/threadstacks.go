package monitor

import (
	"slices"
	"time"

	"jtop/internal/profile"
	"jtop/symbols"
)

// unreadStack stands for the stack of a thread whose time is known, and not where it went.
const unreadStack profile.Gap = "[stack not read]"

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
func (s *threadStacks) refresh(table *threadTable, limit time.Duration) {
	budget := newReadBudget(limit)
	due := table.dueThreads(func(t *thread) readMark { return t.stackRead })
	for _, contended := range []bool{true, false} {
		for _, t := range due {
			if t.wait().Kind.Contended() == contended && budget.take() {
				s.read(table, t)
			}
		}
	}
}

// read leaves the thread without a stack if it runs Java code, or moved on while it was read.
func (s *threadStacks) read(table *threadTable, t *thread) {
	t.stack, t.stackRead = nil, t.mark(true)
	stacks, javaThread := s.monitor.stacks, t.location.Address
	if javaThread != 0 {
		t.stack = s.unwind(func() ([]profile.FrameID, bool) { return stacks.ofBlocked(javaThread) })
	}
	if t.stack != nil || t.runnable() {
		return
	}
	// It has no Java frames, or a signal has stopped it among them.
	if rest, ok := table.files.Resting(t.task.TID); ok {
		stack := s.unwind(func() ([]profile.FrameID, bool) {
			frames, ok := stacks.ofAsleep(rest.PC, rest.SP, 0, javaThread)
			return fromFirstName(&s.monitor.recorder.Tables, frames), ok
		})
		if again, _ := table.files.Resting(t.task.TID); again == rest {
			t.stack = stack
		}
	}
}

// fromFirstName leaves out the nameless inner frames of a stripped library's own function, so that a wait shows
// as pthread_cond_wait and not as an offset in libc.
func fromFirstName(tables *profile.Tables, frames []profile.FrameID) []profile.FrameID {
	method := func(frame profile.FrameID) profile.Method { return tables.Methods[tables.Frames[frame].Method] }
	named := slices.IndexFunc(frames, func(frame profile.FrameID) bool { return !symbols.Nameless(method(frame)) })
	if named > 0 && method(frames[named]).File == method(frames[0]).File {
		return frames[named:]
	}
	return frames
}

func (s *threadStacks) unwind(walk func() ([]profile.FrameID, bool)) (stack *sharedStack) {
	s.monitor.update(func(r *profile.Recorder) {
		if frames, ok := walk(); ok && len(frames) > 0 {
			stack = s.share(r, r.Stack(frames))
		}
	})
	return stack
}

// attach gives a report's threads their stacks, and returns the ids of those. It needs the monitor's lock.
func (s *threadStacks) attach(r *profile.Recorder, table *threadTable, names *threadNames, report *profile.ThreadReport) (ids []profile.StackID) {
	indexes := map[profile.StackID]int{}
	kept := map[profile.StackID]*sharedStack{}
	for i, t := range table.threads {
		info, stack := &report.Threads[i], t.stack
		if latest := names.latestStack(r, t); stack == nil && latest != profile.EmptyStack {
			stack, info.Sampled = s.share(r, latest), true
		} else if stack != nil && t.stackRead.runtime != t.task.Runtime {
			info.Stale = true
		}
		if stack == nil {
			continue
		}
		id := stack.in(r)
		if indexes[id] == 0 {
			report.Stacks, ids = append(report.Stacks, stack.calls), append(ids, id)
			indexes[id], kept[id] = len(report.Stacks), stack
		}
		info.Stack = indexes[id]
	}
	s.known, s.generation = kept, r.Generation()
	return ids
}
