package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"jtop/internal/profile"
	"jtop/internal/profile/query"
	"jtop/internal/text"
)

func locksFeature(d *dashboard) feature {
	return feature{
		tabs:    []view{newLocksView(d)},
		details: []view{&lockView{d: d}},
		keys: []binding{{
			keys: "!", help: "show the deadlocks", hint: "deadlock",
			when: func() bool { return d.rec.ThreadReport != nil && len(d.rec.ThreadReport.Deadlocks) > 0 },
			do:   func() { d.showTab("Locks"); d.push(&deadlockView{d: d}) },
		}},
		alerts: d.threadAlerts,
	}
}

func (d *dashboard) threadAlerts(r *profile.Recording) (alerts []string) {
	report := cmp.Or(r.ThreadReport, &profile.ThreadReport{})
	switch count := len(report.Deadlocks); {
	case d.headlines("deadlock"):
	case count == 1:
		alerts = append(alerts, "DEADLOCK (! shows it): "+report.DescribeCycle(report.Deadlocks[0]))
	case count > 1:
		alerts = append(alerts, fmt.Sprintf("%d DEADLOCKS (! shows them): %s, …", count, report.DescribeCycle(report.Deadlocks[0])))
	}
	if d.recordsSomeThreads() {
		alerts = append(alerts, "A filter is on (U clears it). Recording "+report.Filter.String())
	} else if !report.Filter.IsZero() {
		alerts = append(alerts, "Recorded with a filter: "+report.Filter.String())
	}
	return alerts
}

// lockRow is a lock, with those of its waiters that the filters let through.
type lockRow struct {
	*profile.LockInfo
	waiters    []*profile.ThreadInfo
	deadlocked bool
}

type lockKey struct {
	kind    profile.WaitKind
	address uint64
}

func (r lockRow) key() lockKey { return lockKey{r.Kind, r.Address} }

func (r lockRow) size() int { return (&profile.ThreadGroup{Threads: r.waiters}).Size() }

// shownLocks lists the locks in contention, and the monitors on which the application's threads await a notify.
func (d *dashboard) shownLocks() []lockRow {
	report := d.threadReport()
	waiters := map[*profile.LockInfo][]*profile.ThreadInfo{}
	for _, thread := range d.shownThreads() {
		if lock := report.LockOf(thread); lock != nil && (lock.Kind.Contended() || thread.Role == profile.AppThread) {
			waiters[lock] = append(waiters[lock], thread)
		}
	}
	deadlocked := slices.Concat(report.Deadlocks...)
	var rows []lockRow
	for i := range report.Locks {
		if lock := &report.Locks[i]; lock.Kind != profile.Parked && len(waiters[lock]) > 0 {
			inCycle := func(tid int) bool { return slices.Contains(deadlocked, tid) }
			rows = append(rows, lockRow{lock, waiters[lock], slices.ContainsFunc(lock.Waiters, inCycle)})
		}
	}
	return rows
}

func (r lockRow) kind() span {
	switch {
	case r.deadlocked:
		return span{"DEADLOCK", styleBad}
	case r.Kind.Contended():
		return span{string(r.Kind), styleWarn}
	}
	return span{"wait()", styleDim}
}

func (r lockRow) rank() int {
	switch {
	case r.deadlocked:
		return 0
	case r.Kind.Contended():
		return 1
	}
	return 2
}

// locksView shows who waits for what, and below it where time has gone to waiting.
type locksView struct {
	d *dashboard
	filter
	locks table[lockRow, lockKey]
	sites table[query.LockSite, query.LockSite]
	total int64
}

func newLocksView(d *dashboard) *locksView {
	v := &locksView{d: d}
	v.locks = table[lockRow, lockKey]{key: lockRow.key, columns: v.lockColumns()}
	v.sites = table[query.LockSite, query.LockSite]{
		key:     func(site query.LockSite) query.LockSite { site.Weight = 0; return site },
		columns: v.siteColumns(), blurred: true,
	}
	return v
}

func (v *locksView) lockColumns() []column[lockRow] {
	return []column[lockRow]{
		{
			title: "WAITERS", width: 8, right: true, text: func(r lockRow) string { return strconv.Itoa(r.size()) },
			compare: func(a, b lockRow) int { return cmp.Or(a.rank()-b.rank(), b.size()-a.size()) },
		},
		{title: "KIND", width: 8, draw: func(c canvas, r lockRow) { c.spans(0, 0, r.kind()) }},
		{
			title: "LOCK", draw: func(c canvas, r lockRow) { c.text(0, 0, className(r.Class, c.width), stylePlain) },
			compare: func(a, b lockRow) int { return strings.Compare(a.Class, b.Class) },
		},
		{title: "OWNER", draw: func(c canvas, r lockRow) { c.spans(0, 0, ownerName(v.d.threadReport(), r.LockInfo)) }},
		{title: "OWNER IS AT", needs: 120, draw: func(c canvas, r lockRow) { v.drawSite(c, v.d.threadReport().Find(r.Owner)) }},
		{title: "WAITED FOR AT", draw: func(c canvas, r lockRow) { v.drawSite(c, r.waiters[0]) }},
	}
}

// className drops the package before anything else.
func className(name string, width int) string {
	if text.Width(text.Clean(name)) <= width {
		return name
	}
	return name[strings.LastIndex(name, ".")+1:]
}

func (v *locksView) drawSite(c canvas, thread *profile.ThreadInfo) {
	if thread != nil {
		v.d.drawSite(c, v.d.siteOf(thread))
	}
}

func (v *locksView) siteColumns() []column[query.LockSite] {
	type site = query.LockSite
	return []column[site]{
		{
			title: "WAITED", width: 8, right: true, text: func(s site) string { return text.Duration(time.Duration(s.Weight)) },
			compare: func(a, b site) int { return cmp.Compare(b.Weight, a.Weight) },
		},
		{title: "SHARE%", width: 8, right: true, text: func(s site) string { return text.Percent(s.Weight, v.total) }},
		{title: "LOCK", draw: func(c canvas, s site) { c.text(0, 0, className(s.Class, c.width), stylePlain) }},
		{title: "CALL SITE", draw: func(c canvas, s site) { c.text(0, 0, cmp.Or(callName(s.Call, c.width), "unknown"), stylePlain) }},
	}
}

func (v *locksView) title() string { return "Locks" }

func (v *locksView) note() string { return cmp.Or(v.filter.note(), v.d.readingNote()) }

func (v *locksView) refresh() {
	v.locks.empty = "No thread waits for a lock."
	if v.d.readThreads().report == nil {
		v.locks.empty = v.d.whyNoThreads()
	}
	v.locks.setRows(slices.DeleteFunc(v.d.shownLocks(), func(r lockRow) bool {
		return !v.matches(r.Class, ownerName(v.d.threadReport(), r.LockInfo).text)
	}))
	var sites []query.LockSite
	sites, v.total = query.LockSites(v.d.rec, v.d.query)
	v.sites.setRows(slices.DeleteFunc(sites, func(s query.LockSite) bool { return !v.matches(s.Class, s.Call.Name) }))
	switch {
	case slices.Contains(v.d.rec.Status.Events, profile.Lock) || slices.Contains(v.d.rec.RecordedEvents(), profile.Lock):
		v.sites.empty = "No thread has waited for a lock in this window."
	case v.d.canStart():
		v.sites.empty = "l starts to measure the time waited for locks."
	default:
		v.sites.empty = "Not recorded: use -e lock."
	}
}

func (v *locksView) draw(c canvas) {
	siteRows := max(min(len(v.sites.rows)+2, c.height/2), 2)
	locks, sites := c.splitTop(min(c.height-siteRows, max(len(v.locks.rows)+1, c.height-len(v.sites.rows)-4, c.height/2)))
	v.locks.draw(locks)
	v.sites.draw(sites.heading("Time waited, by call site"))
}

func (v *locksView) keys() []binding {
	inLocks := func() bool { return v.sites.blurred }
	pane := v.locks.keys()
	if !inLocks() {
		pane = v.sites.keys()
	}
	return slices.Concat([]binding{
		{
			keys: "Enter", help: "show the lock's owner and waiters, with their stacks", hint: "stacks", when: inLocks,
			do: v.locks.withSelected(func(r lockRow) { v.d.push(&lockView{d: v.d, report: v.d.threadReport(), lock: r}) }),
		},
		{keys: "Enter", help: "on a call site, show its callers", hint: "callers", when: func() bool { return !inLocks() }, do: v.sites.withSelected(v.openSite)},
		{
			keys: "l", help: "measure the time waited for locks, and show it in every view", hint: "measure waits",
			when: func() bool { return v.d.canStart() && !slices.Contains(v.d.rec.Status.Events, profile.Lock) },
			do:   func() { v.d.showEvent(profile.Lock) },
		},
		{
			keys: "Tab", help: "move between the locks and the call sites", hint: "pane",
			do: func() { v.locks.blurred, v.sites.blurred = v.sites.blurred, v.locks.blurred },
		},
	}, v.d.filterKeys(&v.filter, "filter"), pane)
}

func (v *locksView) openSite(site query.LockSite) {
	if site.Call.Name != "" {
		v.d.query.Event = profile.Lock
		v.d.invalidate()
		v.d.openMethod(site.Call.Method)
	}
}
