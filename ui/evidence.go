package ui

import (
	"slices"

	"jtop/internal/analysis/verdict"
	"jtop/internal/profile"
)

// evidenceName says where following a finding leads.
func evidenceName(f *verdict.Finding) string {
	switch lead := &f.Focus; {
	case lead.View == verdict.MethodsView && lead.Site.Name != "":
		return "the line"
	case lead.View == verdict.JVMView:
		return "the JVM"
	}
	return "the " + string(f.Focus.View)
}

// follow opens the evidence for a finding over the present view, at the time when it was made.
func (d *dashboard) follow(f *verdict.Finding) {
	d.steering = true
	if !d.live && f.Second < d.query.To {
		d.window = window{seconds: verdict.Window, end: f.Second}
	}
	d.setThreadFilter(profile.ThreadFilter{}) // the rules look at all threads
	switch lead := &f.Focus; lead.View {
	case verdict.MethodsView:
		d.query.Event = lead.Event
		if lead.Site.Name == "" {
			d.push(newMethodsView(d))
		} else {
			d.openLine(lead.Site)
		}
	case verdict.ThreadsView:
		d.listThreads("Its threads", lead.Threads)
	case verdict.LocksView:
		d.openLockOf(lead.Threads)
	case verdict.HeapView:
		if f.Rule == "heap-leak" && d.rec.HolderReport != nil {
			d.walks.openAt(lead.Site)
		} else {
			d.pushTab("Heap")
		}
	case verdict.JVMView:
		d.pushTab("JVM")
	case verdict.RequestsView:
		d.pushTab("Requests")
	case verdict.WhyView:
		d.pushTab("Why")
	}
}

// openLockOf shows the deadlock that some threads are in, or the lock that the last of them waits for.
func (d *dashboard) openLockOf(tids []int) {
	report := d.threadReport()
	if len(tids) > 0 && slices.Contains(slices.Concat(report.Deadlocks...), tids[0]) {
		d.push(&deadlockView{d: d})
		return
	}
	for _, lock := range d.shownLocks() {
		if len(tids) > 0 && slices.Contains(lock.Waiters, tids[len(tids)-1]) {
			d.push(&lockView{d: d, report: report, lock: lock})
			return
		}
	}
	d.pushTab("Locks")
}

// pushTab opens a tab's first view over the present one, so that Esc comes back.
func (d *dashboard) pushTab(title string) {
	if first := d.tabs[d.tabNamed(title)][0]; first != d.top() {
		d.push(first)
	}
}

// openSiteOf shows a finding's line in the event that says most about it.
func (d *dashboard) openSiteOf(f *verdict.Finding) { d.openLineIn(f.Focus.Event, f.Focus.Site) }

// openLineIn keeps the event on screen if the given one was not recorded.
func (d *dashboard) openLineIn(event profile.Event, site profile.Call) {
	if slices.Contains(d.rec.RecordedEvents(), event) {
		d.query.Event = event
	}
	d.openLine(site)
}
