package threads

import (
	"slices"
	"strings"
	"time"

	"jtop/internal/analysis/waits"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
)

// stir is the most CPU time that a thread uses between two reports when it wakes only to wait on, as a thread does
// that waits for a monitor.
const stir = 250 * time.Microsecond

// stallMark is what a thread waited for at the last report, with what shows whether it has moved since.
type stallMark struct {
	profile.Stall
	since     time.Time
	stack     *stacks.Stack
	runtime   time.Duration
	allocated int64
	looked    bool // at its descriptor, since it last ran
	listens   bool
}

// findStalls says what each of the application's threads waits for, and since when.
func (c *Collector) findStalls(report *profile.ThreadReport) {
	application, budget, now := c.env.Store.Latest().Application, newReadBudget(passLimit), c.table.sweptAt
	for i, t := range c.table.threads {
		if !t.isApp() {
			continue
		}
		mark := &t.stall
		if t.hasMoved() {
			*mark = stallMark{since: now, Stall: profile.Stall{Longer: c.table.sweeps == 1}}
		}
		if mark.stack != t.stack && t.stack != nil && (!t.runnable() || mark.since != now) {
			mark.stack, mark.On = t.stack, waits.ReasonOf(application, t.stack.Calls, t.sleepingState(), t.identity().IsWorker())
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
		report.Threads[i].Stall = mark.at(now)
	}
}

// hasMoved reports whether the thread has done any work since the last report.
func (t *thread) hasMoved() bool {
	mark := &t.stall
	switch ran := t.task.Runtime - mark.runtime; {
	case mark.since.IsZero():
		return true
	case ran == 0:
		return false
	case ran > stir || t.java.Allocated != mark.allocated || t.stack == nil:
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
	if mark.looked = !end.Pending; end.TCP {
		mark.since, mark.Longer = now.Add(-end.Quiet), false
	}
	if end.TCP || mark.On == profile.OnFile {
		mark.Peer = end.Name
	}
	mark.listens = (end.Pending || end.Unasked() || !end.TCP && isInput(end, fd, t.identity().IsWorker())) && waits.Listens(mark.stack.Calls)
}

// isInput reports whether a descriptor is the terminal, or a pipe that has a thread of its own to read it.
func isInput(end proc.Endpoint, fd int, worker bool) bool {
	return fd == 0 || strings.HasPrefix(end.Name, "/dev/pts/") || end.Name == "/dev/tty" || !worker && !strings.HasPrefix(end.Name, "/")
}

func (m *stallMark) at(now time.Time) profile.Stall {
	switch {
	case m.listens:
		return profile.Stall{On: profile.OnNothing}
	case !m.On.HoldsUp():
		return profile.Stall{On: m.On}
	}
	return m.Lasting(now.Sub(m.since))
}
