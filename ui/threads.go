package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"jtop/internal/profile"
)

// smallestPool is how many threads it takes to fold them into one row.
const smallestPool = 3

func threadsFeature(d *dashboard) feature {
	return feature{
		tabs:    []view{newThreadsView(d, "Threads", nil)},
		details: []view{&threadView{d: d}, newStacksView(d, nil), &stackView{d: d}, newMembersView(d, nil, nil)},
		keys: append([]binding{
			{keys: "w", help: "show wall-clock time, on and off the CPU, or CPU time again", do: d.toggleWall},
		}, d.threadFilterKeys()...),
	}
}

func (d *dashboard) toggleWall() {
	if d.query.Event == profile.Wall {
		d.showEvent(profile.CPU)
	} else if d.canStart() || slices.Contains(d.rec.RecordedEvents(), profile.Wall) {
		d.showEvent(profile.Wall)
	} else {
		d.complain("This recording has no wall-clock time: record one with -e wall.")
	}
}

// threadRow is a thread, or a pool of them.
type threadRow struct {
	*profile.ThreadInfo // of a pool, the one that matters most
	pool                *profile.ThreadGroup
	virtual             virtualKey // of a pool of virtual threads
}

type threadKey struct {
	pool    string
	virtual virtualKey
	tid     int
}

func (r threadRow) key() threadKey {
	if r.pool != nil {
		return threadKey{pool: r.pool.Key, virtual: r.virtual}
	}
	return threadKey{tid: r.TID}
}

func (r threadRow) rates() profile.ThreadRates {
	if r.pool != nil {
		return r.pool.ThreadRates
	}
	return r.ThreadRates
}

func (r threadRow) name() string {
	if r.pool != nil {
		return r.pool.Key
	}
	return r.Name
}

func (r threadRow) threads() []*profile.ThreadInfo {
	if r.pool != nil {
		return r.pool.Threads
	}
	return []*profile.ThreadInfo{r.ThreadInfo}
}

func (r threadRow) size() int {
	if r.pool != nil {
		return r.pool.Size()
	}
	return r.Size()
}

// threadsView lists threads: all of them, or those of one pool.
type threadsView struct {
	d *dashboard
	filter
	name     string
	member   func(*profile.ThreadInfo) bool // nil for all threads
	ranks    map[int]int                    // by OS id: the order of rows that are otherwise equal; may be nil
	unfolded bool
	table    table[threadRow, threadKey]
}

func newThreadsView(d *dashboard, name string, member func(*profile.ThreadInfo) bool) *threadsView {
	v := &threadsView{d: d, name: name, member: member, unfolded: member != nil}
	v.table = table[threadRow, threadKey]{columns: v.columns(), key: threadRow.key}
	v.table.sortBy = slices.IndexFunc(v.table.columns, func(c column[threadRow]) bool { return c.title == "CPU%" })
	return v
}

func (v *threadsView) title() string { return v.name }

func (v *threadsView) note() string { return cmp.Or(v.filter.note(), v.d.readingNote()) }

func (v *threadsView) threads() []*profile.ThreadInfo {
	return slices.DeleteFunc(v.d.shownThreads(), func(t *profile.ThreadInfo) bool {
		return v.member != nil && !v.member(t) || v.active() && !v.matches(t.Name, t.Doing(), threadState(t).text, t.Stall.Peer, v.d.siteOf(t).Name, strconv.Itoa(t.TID))
	})
}

func (v *threadsView) refresh() {
	threads := v.threads()
	var rows []threadRow
	folds := !v.unfolded && !v.active()
	if isVirtual := func(t *profile.ThreadInfo) bool { return t.Virtual }; folds && slices.ContainsFunc(threads, isVirtual) {
		virtual := slices.DeleteFunc(slices.Clone(threads), func(t *profile.ThreadInfo) bool { return !t.Virtual })
		rows, threads = v.d.foldVirtual(virtual), slices.DeleteFunc(threads, isVirtual)
		rows = sortedStably(rows, func(a, b threadRow) int { return b.size() - a.size() })
	}
	for _, pool := range profile.Pools(threads) {
		if len(pool.Threads) >= smallestPool && folds {
			rows = append(rows, threadRow{ThreadInfo: slices.MinFunc(pool.Threads, byConcern), pool: pool})
			continue
		}
		for _, thread := range pool.Threads {
			rows = append(rows, threadRow{ThreadInfo: thread})
		}
	}
	if v.ranks != nil {
		rows = sortedStably(rows, func(a, b threadRow) int { return v.ranks[a.TID] - v.ranks[b.TID] })
	}
	v.table.empty = v.d.whyNoThreads()
	if v.member != nil && len(v.d.shownThreads()) > 0 {
		v.table.empty = "None of these threads is there at this time."
	}
	if v.active() {
		v.table.empty = "No thread's name, state, site, peer or OS id contains that. Esc clears it."
	}
	v.table.setRows(rows)
}

// byConcern puts threads in trouble first, and then busy ones.
func byConcern(a, b *profile.ThreadInfo) int {
	return cmp.Or(urgency(a)-urgency(b), byPercent(a.CPU(), b.CPU()))
}

// byPercent compares figures as they are shown, so that sleepers do not change places over a microsecond.
func byPercent(a, b float64) int { return cmp.Compare(int(b*10+0.5), int(a*10+0.5)) }

// urgency puts threads in trouble first, then the application's, of which those with work before the idle.
func urgency(t *profile.ThreadInfo) int {
	switch activity := t.Activity(); {
	case activity <= profile.IsBlocked:
		return int(activity)
	case t.Role != profile.AppThread:
		return int(profile.IsIdle) + 1
	case activity == profile.IsIdle:
		return int(profile.IsIdle)
	}
	return int(profile.IsRunning)
}

func (v *threadsView) draw(c canvas) {
	if problem := v.d.threadReport().Problem; problem != "" {
		c.inset().text(0, 0, problem, styleWarn)
		_, c = c.splitTop(1)
	}
	if caveat := v.d.threadReport().Virtual.Caveat(); caveat != "" {
		c.inset().text(0, 0, caveat, styleDim)
		_, c = c.splitTop(1)
	}
	row, ok := v.table.selected()
	if !ok || c.height < 10 {
		v.table.draw(c)
		return
	}
	// The pane's height depends on the screen alone, so that the list holds still.
	list, pane := c.splitTop(c.height - 1 - clamp(c.height/7, 2, 5))
	v.table.draw(list)
	title := row.name()
	if row.size() > 1 {
		title += fmt.Sprintf(" ×%d", row.size())
	}
	groups := v.d.bySite(row.threads())
	if hidden := len(groups) - (pane.height - 1); hidden > 0 {
		title += fmt.Sprintf(" · in %d ways: Enter shows all", len(groups))
	}
	pane = pane.heading(title).inset()
	for y, group := range groups[:min(len(groups), pane.height)] {
		v.d.drawSiteGroup(pane.row(y), group, row.size() > 1)
	}
}

func (v *threadsView) keys() []binding {
	selected := v.table.withSelected
	return slices.Concat([]binding{
		{keys: "Enter", help: "show the thread's stack and hot methods, or the pool's threads", hint: "open", do: selected(v.open)},
		{keys: "m", help: "show the methods of this thread or pool", hint: "methods", do: selected(v.showMethods)},
		{keys: "S", help: "group the threads by identical stack", hint: "stacks", do: func() { v.d.push(newStacksView(v.d, v.threads)) }},
		{
			keys: "p", help: "fold threads into pools, or unfold them", hint: "pools", when: func() bool { return v.member == nil },
			do: func() { v.unfolded = !v.unfolded; v.d.refreshView() },
		},
		{
			keys: "f", help: "filter in: show only this thread or pool, in every view", hint: "only",
			do: selected(func(r threadRow) { v.d.setThreadFilter(v.d.query.Threads.Including(v.pattern(r))) }),
		},
		{
			keys: "o", help: "filter out: hide this thread or pool, in every view", hint: "out",
			do: selected(func(r threadRow) { v.d.setThreadFilter(v.d.query.Threads.Excluding(v.pattern(r))) }),
		},
	}, v.d.filterKeys(&v.filter, "filter"), v.table.keys())
}

// pattern names a row's threads in a filter: by name, unless that would take in other threads too.
func (v *threadsView) pattern(r threadRow) string {
	namesake := func(t profile.ThreadInfo) bool { return t.TID != r.TID && t.Matches(r.Name) }
	if r.pool == nil && !r.Virtual && (!r.Matches(r.Name) || slices.ContainsFunc(v.d.threadReport().Threads, namesake)) {
		return profile.TIDPattern(r.TID)
	}
	return r.name()
}

func (v *threadsView) open(r threadRow) {
	if r.Virtual {
		v.d.openVirtual(r)
		return
	}
	if r.pool == nil {
		v.d.openThread(r.TID)
		return
	}
	pool := r.pool.Key
	v.d.push(newThreadsView(v.d, pool, func(t *profile.ThreadInfo) bool { return !t.Virtual && profile.PoolName(t.Name) == pool }))
}

func (v *threadsView) showMethods(r threadRow) {
	if r.pool == nil {
		v.d.narrowTo(r.Thread)
		return
	}
	v.d.setThreadFilter(profile.ThreadFilter{Include: []string{r.pool.Key}, Ignored: v.d.query.Threads.Ignored})
	v.d.showTab("Methods")
}
