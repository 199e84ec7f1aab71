package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// smallestPool is how many threads it takes to fold them into one row.
const smallestPool = 3

func threadsFeature(d *dashboard) feature {
	return feature{
		tabs:    []view{newThreadsView(d, "Threads", nil)},
		details: []view{&threadView{d: d}, newStacksView(d, nil), &stackView{d: d}},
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
	*profile.ThreadInfo // of a pool, its busiest
	pool                *profile.ThreadGroup
}

type threadKey struct {
	pool string
	tid  int
}

func (r threadRow) key() threadKey {
	if r.pool != nil {
		return threadKey{pool: r.pool.Key}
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

// threadsView lists threads: all of them, or those of one pool.
type threadsView struct {
	d *dashboard
	filter
	name     string
	member   func(*profile.ThreadInfo) bool // nil for all threads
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
		return v.member != nil && !v.member(t) || v.active() && !v.matches(t.Name, t.Doing(), strconv.Itoa(t.TID))
	})
}

func (v *threadsView) refresh() {
	threads := v.threads()
	rows := make([]threadRow, 0, len(threads))
	for _, pool := range profile.Pools(threads) {
		if len(pool.Threads) >= smallestPool && !v.unfolded && !v.active() {
			rows = append(rows, threadRow{slices.MinFunc(pool.Threads, byInterest), pool})
			continue
		}
		for _, thread := range pool.Threads {
			rows = append(rows, threadRow{ThreadInfo: thread})
		}
	}
	v.table.empty = v.d.whyNoThreads()
	if v.active() {
		v.table.empty = "No thread's name, state or OS id contains that. Esc clears it."
	}
	v.table.setRows(rows)
}

// byInterest puts busy threads first, then those in trouble, then the application's. CPU counts as it is
// shown, so that sleepers do not change places over a microsecond.
func byInterest(a, b *profile.ThreadInfo) int {
	return cmp.Or(byPercent(a.CPU(), b.CPU()), urgency(a)-urgency(b))
}

func byPercent(a, b float64) int { return cmp.Compare(int(b*10+0.5), int(a*10+0.5)) }

func urgency(t *profile.ThreadInfo) int {
	switch {
	case t.State == profile.Blocked:
		return 0
	case t.Role == profile.AppThread:
		return 1
	}
	return 2
}

func (v *threadsView) draw(c canvas) {
	if problem := v.d.threadReport().Problem; problem != "" {
		c.inset().text(0, 0, problem, styleWarn)
		_, c = c.splitTop(1)
	}
	v.table.draw(c)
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
	if r.pool == nil && (!r.Matches(r.Name) || slices.ContainsFunc(v.d.threadReport().Threads, namesake)) {
		return profile.TIDPattern(r.TID)
	}
	return r.name()
}

func (v *threadsView) open(r threadRow) {
	if r.pool == nil {
		v.d.openThread(r.TID)
		return
	}
	pool := r.pool.Key
	v.d.push(newThreadsView(v.d, pool, func(t *profile.ThreadInfo) bool { return profile.PoolName(t.Name) == pool }))
}

func (v *threadsView) showMethods(r threadRow) {
	if r.pool == nil {
		v.d.narrowTo(r.Thread)
		return
	}
	v.d.setThreadFilter(profile.ThreadFilter{Include: []string{r.pool.Key}, Ignored: v.d.query.Threads.Ignored})
	v.d.showTab("Methods")
}

func (v *threadsView) columns() []column[threadRow] {
	cpu := percentColumn("CPU%", 0, profile.ThreadRates.CPU)
	cpu.compare = func(a, b threadRow) int {
		return cmp.Or(byPercent(a.rates().CPU(), b.rates().CPU()), urgency(a.ThreadInfo)-urgency(b.ThreadInfo))
	}
	return []column[threadRow]{
		{title: "TID", width: 7, right: true, needs: 100, text: threadRow.tid, style: dimRow, compare: func(a, b threadRow) int { return a.TID - b.TID }},
		javaColumn("ID", 5, 150, func(j *profile.JavaThread) string { return strconv.FormatInt(j.ID, 10) }),
		cpu,
		percentColumn("USR%", 140, func(r profile.ThreadRates) float64 { return r.User }),
		percentColumn("SYS%", 100, func(r profile.ThreadRates) float64 { return r.System }),
		percentColumn("RUNQ%", 0, func(r profile.ThreadRates) float64 { return r.RunQueue }),
		{
			title: "ALLOC/s", width: 8, right: true, text: threadRow.allocation,
			compare: func(a, b threadRow) int { return cmp.Compare(b.rates().Allocation, a.rates().Allocation) },
		},
		javaColumn("JAVA", 13, 120, func(j *profile.JavaThread) string { return j.State }),
		{
			title: "STATE", width: 13, draw: func(c canvas, r threadRow) { c.spans(0, 0, r.state()) },
			compare: func(a, b threadRow) int { return stateLooks[a.State].rank - stateLooks[b.State].rank },
		},
		{title: "RECENT", width: 10, draw: func(c canvas, r threadRow) { c.stateStrip(r.Recent) }},
		javaColumn("GROUP", 10, 180, func(j *profile.JavaThread) string { return j.Group }),
		{title: "THREAD", draw: v.drawName, compare: func(a, b threadRow) int { return strings.Compare(a.name(), b.name()) }},
		{title: "WHERE", width: 32, needs: 160, draw: v.drawSite},
	}
}

func dimRow(threadRow) tcell.Style { return styleDim }

func percentColumn(title string, needs int, pick func(profile.ThreadRates) float64) column[threadRow] {
	return column[threadRow]{
		title: title, width: len(title) + 1, right: true, needs: needs,
		text: func(r threadRow) string { return percentText(pick(r.rates())) },
		style: func(r threadRow) tcell.Style {
			if pick(r.rates()) < 0.05 {
				return styleDim
			}
			return stylePlain
		},
		compare: func(a, b threadRow) int { return byPercent(pick(a.rates()), pick(b.rates())) },
	}
}

func percentText(percent float64) string {
	if percent >= 999.95 {
		return fmt.Sprintf("%.0f", percent)
	}
	return fmt.Sprintf("%.1f", percent)
}

func javaColumn(title string, width, needs int, pick func(*profile.JavaThread) string) column[threadRow] {
	return column[threadRow]{title: title, width: width, needs: needs, style: dimRow, text: func(r threadRow) string {
		if r.Java == nil || r.pool != nil {
			return ""
		}
		return pick(r.Java)
	}}
}

func (r threadRow) tid() string {
	if r.pool != nil {
		return ""
	}
	return strconv.Itoa(r.TID)
}

func (r threadRow) allocation() string {
	if r.rates().Allocation == 0 {
		return ""
	}
	return text.Bytes(r.rates().Allocation)
}

func (r threadRow) state() span {
	if r.pool != nil {
		return groupState(r.pool)
	}
	return threadState(r.ThreadInfo)
}

func (v *threadsView) drawName(c canvas, r threadRow) {
	name := span{r.name(), stylePlain}
	var notes []string
	if r.Role != profile.AppThread {
		name.style, notes = styleTeal, append(notes, "["+string(r.Role)+"]")
	}
	if r.pool != nil {
		size := fmt.Sprintf(" ×%d", len(r.pool.Threads))
		c.spans(0, 0, span{text.Fit(name.text, c.width-text.Width(size)), name.style.Bold(true)}, span{size, styleAccent},
			span{" " + strings.Join(notes, " "), styleDim})
		return
	}
	if note := v.d.threadReport().Note(r.ThreadInfo); note != "" {
		notes = append(notes, "("+note+")")
	}
	if x := c.spans(0, 0, name); x+3 < c.width {
		c.text(x+1, 0, strings.Join(notes, " "), styleDim)
	}
}

func (v *threadsView) drawSite(c canvas, r threadRow) {
	c.text(0, 0, v.d.siteName(v.d.threadReport().StackOf(r.ThreadInfo), c.width), styleDim)
}
