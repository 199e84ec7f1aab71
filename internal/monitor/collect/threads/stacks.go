package threads

import (
	"time"

	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/threadnames"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// unreadStack stands for the stack of a thread whose time is known, and not where it went.
const unreadStack profile.Gap = "[stack not read]"

// rereads bounds how often a thread is read again because it changed its state during the read.
const rereads = 4

// threadStacks reads the stacks of threads that sleep, without waking them.
type threadStacks struct {
	walker *stacks.Walker
	names  *threadnames.Names
}

// refresh reads the threads that have run: those in contention first, then the longest unread.
func (s *threadStacks) refresh(table *threadTable, limit time.Duration) {
	budget := newReadBudget(limit)
	due := table.dueThreads(func(t *thread) *readMark { return &t.stackRead })
	for _, contended := range []bool{true, false} {
		for _, t := range due {
			if t.wait().Kind.Contended() != contended {
				continue
			}
			if !budget.take() {
				return
			}
			s.readWithState(table, t)
		}
	}
}

// readWithState reads a stack that fits the thread's state. That was read earlier, so a thread that has woken or
// gone to sleep since then is read again.
func (s *threadStacks) readWithState(table *threadTable, t *thread) {
	for range rereads {
		s.read(table, t)
		if t.location.Address == 0 || t.stack != nil && !t.runnable() {
			return
		}
		now, lives := table.files.Task(t.task.TID)
		if !lives || now.State == t.task.State && (t.runnable() || now.Runtime == t.task.Runtime) {
			return
		}
		t.task.State, t.task.Runtime = now.State, max(now.Runtime, t.task.Runtime)
		table.read(t)
	}
	if t.stack == nil {
		t.task.State = 'R' // it never stayed asleep for the length of a read
	}
}

// read leaves the thread without a stack if it runs Java code, or moved on while it was read.
func (s *threadStacks) read(table *threadTable, t *thread) {
	lastStack, lastRest := t.stack, t.rest
	t.stack, t.rest, t.stackRead = nil, proc.Rest{}, t.mark(true)
	if t.location.Address != 0 {
		t.stack = s.walker.OfBlocked(t.location.Address)
	}
	if t.stack != nil || t.runnable() {
		return
	}
	// It has no Java frames, or a signal has stopped it among them.
	rest, resting := table.files.Resting(t.task.TID)
	switch {
	case !resting:
	case rest == lastRest && t.location.Address == 0 && profile.NativeThreadRole(t.task.Comm.String()) != profile.NativeThread:
		t.stack, t.rest = lastStack, rest // the JVM's own threads wake all the time, and go back to one place
	default:
		stack := s.walker.OfAsleep(rest.PC, rest.SP, t.location.Address)
		if again, _ := table.files.Resting(t.task.TID); again == rest && stack != nil {
			t.stack, t.rest = stack, rest
		}
	}
}

// sampled returns the stack of a thread's last CPU sample, or nil. Call it within an update of the store.
func (s *threadStacks) sampled(r *history.Recorder, t *thread) *stacks.Stack {
	if latest := s.names.LatestStack(r, t.task.InnerTID); latest != profile.EmptyStack {
		return stacks.Copy(&r.Tables, latest)
	}
	return nil
}

// attach gives a report's threads their stacks, and returns those. Call it within an update of the store.
func (s *threadStacks) attach(r *history.Recorder, table *threadTable, report *profile.ThreadReport) (shown []*stacks.Stack) {
	indexes := map[profile.StackID]int{}
	for i, t := range table.threads {
		info, stack := &report.Threads[i], t.stack
		if stack == nil {
			stack = s.sampled(r, t)
			info.Sampled = stack != nil
		} else if t.stackRead.runtime != t.task.Runtime {
			info.Stale = true
		}
		if stack == nil {
			continue
		}
		id := stack.In(r)
		if indexes[id] == 0 {
			report.Stacks, shown = append(report.Stacks, stack.Calls), append(shown, stack)
			indexes[id] = len(report.Stacks)
		}
		info.Stack = indexes[id]
	}
	return shown
}
