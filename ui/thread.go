package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"jtop/internal/profile"
	"jtop/internal/profile/query"
	"jtop/internal/text"
)

// threadView shows one thread: its figures, its stack and its hot methods.
type threadView struct {
	d *dashboard
	// report is the last that has the thread, which therefore stays on screen when it ends.
	report  *profile.ThreadReport
	thread  *profile.ThreadInfo
	ended   bool
	held    string // says when it was read, if it is not read again
	methods []query.MethodCost
	total   int64
	pager   pager
}

func (d *dashboard) openThread(tid int) {
	if thread := d.threadReport().Find(tid); thread != nil {
		d.push(&threadView{d: d, report: d.threadReport(), thread: thread})
	}
}

func (v *threadView) title() string { return "Thread" }

func (v *threadView) note() string { return cmp.Or(v.held, v.d.readingNote()) }

func (v *threadView) refresh() {
	now := v.d.threadReport().Find(v.thread.TID)
	v.ended = now == nil && v.held == ""
	if now != nil && v.held == "" {
		v.report, v.thread = v.d.threadReport(), now
	}
	selection := v.d.query
	selection.Threads.Only = &v.thread.Thread
	v.methods, v.total = query.TopMethods(v.d.rec, selection)
}

func (v *threadView) keys() []binding {
	return append([]binding{
		{keys: "Enter m", help: "narrow Methods to this thread", hint: "methods", do: func() { v.d.narrowTo(v.thread.Thread) }},
		{
			keys: "o", help: "go to the owner of the lock that it waits for", hint: "owner",
			when: func() bool { return v.report.OwnerOf(v.thread) != nil },
			do:   func() { v.d.openThread(v.report.OwnerOf(v.thread).TID) },
		},
		v.fieldsKey(),
	}, v.pager.keys()...)
}

func (v *threadView) draw(c canvas) {
	_, rest := c.splitTop(v.drawFacts(c.inset()))
	const sideBySide = 140
	stack, methods := rest.splitTop(rest.height - min(rest.height/3+1, max(len(v.methods), 1)+1))
	if c.width >= sideBySide {
		stack, methods = rest.splitLeft(c.width * 3 / 5)
	}
	title := "Stack"
	if v.thread.Sampled {
		title = "Stack, at its latest sample"
	}
	stack = stack.heading(title).inset()
	v.pager.draw(stack, v.d.stackLines(v.report, v.thread, stack.width))
	v.drawMethods(methods.heading("Hot methods: " + v.d.query.Event.String()).inset())
}

// drawFacts returns the number of rows that it took.
func (v *threadView) drawFacts(c canvas) (rows int) {
	t := v.thread
	line := threadLine(t)
	if v.ended && v.d.rewound() {
		line = []span{{t.Name, styleBold}, {"  was not there at this time", styleWarn}}
	} else if v.ended {
		line = []span{{t.Name, styleBold}, {"  has ended", styleWarn}}
	}
	c.sub(c.spans(0, 0, line...)+2, 0, profile.StripLength, 1).stateStrip(t.Recent)
	identity, usage := identityFacts(t), usageFacts(t)
	if t.Virtual {
		identity, usage = virtualFacts(t)
	}
	c.phrases(0, 1, identity...)
	c.phrases(0, 2, usage...)
	waits := v.waitLines(c.width)
	for i, line := range waits {
		c.spans(0, 3+i, line...)
	}
	return 3 + len(waits)
}

func identityFacts(t *profile.ThreadInfo) [][]span {
	tid, os := figure("tid", strconv.Itoa(t.TID)), figure("OS", t.OSState)
	if t.Java == nil {
		return [][]span{os, tid, figure("role", string(t.Role))}
	}
	facts := [][]span{figure("Java", t.Java.State), os, tid, figure("id", fmt.Sprint(t.Java.ID))}
	if t.Java.Daemon {
		facts = append(facts, []span{{"daemon", stylePlain}})
	}
	return append(facts, figure("group", t.Java.Group), figure("priority", strconv.Itoa(t.Java.Priority)), figure("role", string(t.Role)))
}

func usageFacts(t *profile.ThreadInfo) [][]span {
	facts := [][]span{
		figure("user", percentText(t.User)+"%"), figure("system", percentText(t.System)+"%"),
		figure("run queue", percentText(t.RunQueue)+"%"),
	}
	if t.Java != nil {
		facts = append(facts, figure("alloc", text.Bytes(t.Allocation)+"/s"))
	}
	// The history keeps no totals.
	if t.CPUTime > 0 {
		facts = append(facts, figure("CPU time", text.Duration(t.CPUTime)))
	}
	if t.Allocated > 0 {
		facts = append(facts, figure("allocated", text.Bytes(t.Allocated)))
	}
	return facts
}

// waitLines say what the thread carries, waits for, and keeps others waiting for.
func (v *threadView) waitLines(width int) (lines [][]span) {
	if java := v.thread.Java; java != nil && java.Carries != "" {
		lines = append(lines, figure("carries the virtual thread", java.Carries))
	}
	if lock := v.report.LockOf(v.thread); lock != nil && lock.Kind.Contended() {
		lines = append(lines, figure("waits for", text.Shorten(lockName(lock), width-10)),
			[]span{{"owner ", styleDim}, ownerName(v.report, lock)})
	} else if lock != nil {
		lines = append(lines, figure("waits on", text.Shorten(lockName(lock), width-9)))
	}
	const mostHeld = 3
	held := v.report.HeldLocks()[v.thread.TID]
	for _, lock := range held[:min(len(held), mostHeld)] {
		lines = append(lines, slices.Concat(figure("holds", text.Shorten(lockName(lock), width-22)),
			[]span{{fmt.Sprintf("  %d waiting", v.report.SizeOf(lock.Waiters)), styleBad}}))
	}
	return lines
}

func (v *threadView) drawMethods(c canvas) {
	if v.total == 0 {
		c.text(0, 0, "No samples in this window. w shows where it waits.", styleDim)
	}
	for y, method := range v.methods[:min(len(v.methods), c.height)] {
		if method.Self > 0 {
			c.sub(0, y, 6, 1).right(0, text.Percent(method.Self, v.total)+"%", stylePlain)
			drawSelfOf(c.sub(8, y, c.width-8, 1), method, method.Self)
		}
	}
}
