package ui

import (
	"fmt"
	"slices"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// lockView shows one lock's owner and waiters.
type lockView struct {
	d *dashboard
	// report is the last in which the lock had waiters.
	report *profile.ThreadReport
	lock   lockRow
	over   bool
	pager  pager
}

func (v *lockView) title() string { return "Lock" }

func (v *lockView) note() string { return v.d.readingNote() }

// refresh finds the lock again by its address or, if a collection has moved it, by a waiter.
func (v *lockView) refresh() {
	rows := slices.DeleteFunc(v.d.shownLocks(), func(r lockRow) bool { return r.Kind != v.lock.Kind || r.Class != v.lock.Class })
	i := slices.IndexFunc(rows, func(r lockRow) bool { return r.Address == v.lock.Address })
	if i < 0 {
		i = slices.IndexFunc(rows, func(r lockRow) bool { return slices.Contains(r.Waiters, v.lock.waiters[0].TID) })
	}
	v.over = i < 0
	if !v.over {
		v.report, v.lock = v.d.threadReport(), rows[i]
	}
}

func (v *lockView) draw(c canvas) {
	c = c.inset()
	lines := [][]span{{v.lock.kind(), {" " + text.Shorten(lockName(v.lock.LockInfo), c.width-9), styleBold}}}
	if v.over {
		lines = append(lines, []span{{"No thread waits for it at this time. This is how it was last seen.", styleWarn}})
	}
	if owner := v.report.Find(v.lock.Owner); owner != nil {
		lines = append(lines, nil, append([]span{{"Owner  ", styleKey}}, threadLine(owner)...))
		lines = append(lines, v.d.stackLines(v.report, owner, c.width)...)
	} else if v.lock.Kind.Contended() {
		lines = append(lines, nil, []span{{"Owner  ", styleKey}, ownerName(v.report, v.lock.LockInfo)})
	}
	for _, group := range v.report.StackGroups(v.lock.waiters) {
		lines = append(lines, nil, []span{{fmt.Sprintf("%d waiting", group.Size()), styleKey}})
		lines = append(lines, v.d.groupLines(v.report, group, c.width)...)
	}
	v.pager.draw(c, lines)
}

func (v *lockView) keys() []binding {
	return append([]binding{
		{
			keys: "o", help: "go to the owner", hint: "owner",
			when: func() bool { return v.lock.Owner != 0 }, do: func() { v.d.openThread(v.lock.Owner) },
		},
		{keys: "Enter", help: "list the waiters", hint: "waiters", do: func() { v.d.listThreads("Waiters", tidsOf(v.lock.waiters)) }},
		v.fieldsKey(),
	}, v.pager.keys()...)
}

// deadlockView shows every cycle that the header announces, whatever the window and the filters, and then the stacks in it.
type deadlockView struct {
	d     *dashboard
	pager pager
}

func (v *deadlockView) title() string { return "Deadlocks" }

func (v *deadlockView) refresh() {}

func (v *deadlockView) keys() []binding { return v.pager.keys() }

func (v *deadlockView) draw(c canvas) {
	c = c.inset()
	report := v.d.rec.ThreadReport
	if report == nil || len(report.Deadlocks) == 0 {
		c.notice("The deadlock is over: one of its threads timed out or was interrupted.")
		return
	}
	var cycles, stacks [][]span
	for _, cycle := range report.Deadlocks {
		cycles = append(cycles, []span{{report.DescribeCycle(cycle), styleBad}})
		for _, tid := range cycle {
			thread := report.Find(tid)
			lock := report.LockOf(thread)
			cycles = append(cycles, []span{
				{"  " + thread.Name, styleBold}, {" waits for ", styleDim}, {className(lockName(lock), c.width/3), stylePlain},
				{", held by ", styleDim}, ownerName(report, lock),
			})
			stacks = append(append(stacks, nil, threadLine(thread)), v.d.stackLines(report, thread, c.width)...)
		}
	}
	v.pager.draw(c, append(cycles, stacks...))
}
