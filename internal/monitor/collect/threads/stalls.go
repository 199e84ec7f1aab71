package threads

import (
	"slices"
	"time"

	"jtop/internal/analysis/waits"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/waiting"
	"jtop/internal/profile"
)

// wakeUpCost is the most CPU time that a thread uses between two reports when it wakes only to wait on, as a thread does
// that waits for a monitor.
const wakeUpCost = 250 * time.Microsecond

// situation is all that the reason for a wait is worked out from. Its parts are read at different instants, so any of
// them may be put right by a later reading.
type situation struct {
	stack       *stacks.Stack
	state       profile.State
	application *profile.Application
}

// stallMark is what a thread waited for at the last report, with what shows whether it has moved since.
type stallMark struct {
	waiting.Stall
	situation
	runtime   time.Duration
	allocated int64
	looked    bool // at its descriptor, since it last ran
}

// findStalls says what each of the application's threads waits for, and since when.
func (c *Collector) findStalls(report *profile.ThreadReport) {
	application, budget, now := c.env.Store.Reports().Application, newReadBudget(passLimit), c.table.sweptAt
	for i, t := range c.table.threads {
		if !t.isApp() {
			continue
		}
		mark := &t.stall
		if t.hasMoved() {
			*mark = stallMark{Stall: waiting.Stall{Since: now, Longer: c.table.sweeps == 1}}
		}
		seen := situation{t.stack, t.sleepingState(), application}
		if mark.situation != seen && t.stack != nil && (!t.runnable() || mark.Since != now) {
			mark.situation, mark.looked = seen, false
			mark.On = waits.ReasonOf(application, t.stack.Calls, seen.state, t.identity().IsWorker())
		}
		mark.looked = mark.looked && mark.runtime == t.task.Runtime
		mark.runtime, mark.allocated = t.task.Runtime, t.java.Allocated
		if (mark.On == profile.OnSocket || mark.On == profile.OnFile) && !mark.looked && t.sleepingState() == profile.Idle {
			if !budget.take() { // until the next report, nothing tells it from a thread that listens
				report.Threads[i].Stall.On = profile.OnNothing
				continue
			}
			c.lookAtDescriptor(t, now)
		}
		report.Threads[i].Stall = mark.At(now)
	}
}

// hasMoved reports whether the thread has done any work since the last report.
func (t *thread) hasMoved() bool {
	mark := &t.stall
	switch ran := t.task.Runtime - mark.runtime; {
	case mark.Since.IsZero():
		return true
	case ran == 0:
		return false
	case ran > wakeUpCost || t.java.Allocated != mark.allocated || t.stack == nil:
		return true
	}
	return mark.stack != nil && !slices.Equal(mark.stack.Calls, t.stack.Calls)
}

// lookAtDescriptor adds the peer, and what the kernel knows of the conversation with it.
func (c *Collector) lookAtDescriptor(t *thread, now time.Time) {
	mark := &t.stall
	fd, found := c.table.files.Awaited(t.task.TID, mark.On == profile.OnSocket)
	if !found {
		mark.looked = true
		return
	}
	end := c.endpoints.Of(fd)
	mark.looked = !end.Pending
	mark.SeeDescriptor(fd, end, mark.stack.Calls, t.identity().IsWorker(), now)
}
