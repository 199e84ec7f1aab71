package ui

import (
	"cmp"
	"slices"
	"strconv"

	"jtop/internal/profile"
)

// stacksView groups threads by identical stack.
type stacksView struct {
	d       *dashboard
	threads func() []*profile.ThreadInfo
	filter
	table table[*profile.ThreadGroup, string]
}

func newStacksView(d *dashboard, threads func() []*profile.ThreadInfo) *stacksView {
	type group = *profile.ThreadGroup
	v := &stacksView{d: d, threads: threads}
	v.table = table[group, string]{
		key: func(g group) string { return g.Key },
		columns: []column[group]{
			{
				title: "THREADS", width: 8, right: true, text: func(g group) string { return strconv.Itoa(g.Size()) },
				compare: func(a, b group) int {
					return cmp.Or(b.Size()-a.Size(), urgency(a.Threads[0])-urgency(b.Threads[0]))
				},
			},
			{
				title: "CPU%", width: 5, right: true, text: func(g group) string { return percentText(g.CPU()) },
				compare: func(a, b group) int { return byPercent(a.CPU(), b.CPU()) },
			},
			{title: "STATE", width: stateWidth, draw: canvas.drawMix},
			{title: "WHERE", draw: v.drawSite},
			{title: "WHO", text: func(g group) string { return membersText(g.Threads) }},
		},
	}
	return v
}

func (v *stacksView) title() string { return "Stacks" }

func (v *stacksView) note() string { return cmp.Or(v.filter.note(), v.d.readingNote()) }

func (v *stacksView) refresh() {
	v.table.empty = "No stack passes the filters."
	v.table.setRows(slices.DeleteFunc(v.d.threadReport().StackGroups(v.threads()), func(g *profile.ThreadGroup) bool {
		return !v.matches(g.Key)
	}))
}

func (v *stacksView) drawSite(c canvas, group *profile.ThreadGroup) {
	if site := v.d.siteOf(group.Threads[0]); site.Name != "" {
		v.d.drawSite(c, site)
	} else {
		c.text(0, 0, "no Java frames", styleDim)
	}
}

func (v *stacksView) draw(c canvas) {
	list, preview := c.splitTop(min(len(v.table.rows)+1, c.height/2+1))
	group, ok := v.table.selected()
	if !ok {
		v.table.draw(c)
		return
	}
	v.table.draw(list)
	preview = preview.heading("Stack").inset()
	new(pager).draw(preview, v.d.stackLines(v.d.threadReport(), group.Threads[0], preview.width))
}

func (v *stacksView) keys() []binding {
	open := func(group *profile.ThreadGroup) {
		v.d.push(&stackView{d: v.d, report: v.d.threadReport(), group: group})
	}
	return slices.Concat([]binding{
		{keys: "Enter", help: "show the whole stack", hint: "stack", do: v.table.withSelected(open)},
	}, v.d.filterKeys(&v.filter, "filter"), v.table.keys())
}

// stackView shows one group's stack, as it was when the group was chosen.
type stackView struct {
	d      *dashboard
	report *profile.ThreadReport
	group  *profile.ThreadGroup
	pager  pager
}

func (v *stackView) title() string { return "Stack" }

func (v *stackView) refresh() {}

func (v *stackView) draw(c canvas) {
	v.pager.draw(c.inset(), v.d.groupLines(v.report, v.group, c.inset().width))
}

func (v *stackView) keys() []binding {
	list := func() { v.d.listThreads("Its threads", tidsOf(v.group.Threads)) }
	return append([]binding{{keys: "Enter", help: "list the threads that had this stack", hint: "threads", do: list}}, v.pager.keys()...)
}

// listThreads opens a live list of the threads with some OS ids. Equally busy ones stay in that order.
func (d *dashboard) listThreads(title string, tids []int) {
	ranks := make(map[int]int, len(tids))
	for i, tid := range slices.Backward(tids) {
		ranks[tid] = i + 1
	}
	v := newThreadsView(d, title, func(t *profile.ThreadInfo) bool { return ranks[t.TID] > 0 })
	v.ranks = ranks
	d.push(v)
}

func tidsOf(threads []*profile.ThreadInfo) (tids []int) {
	for _, thread := range threads {
		tids = append(tids, thread.TID)
	}
	return tids
}
