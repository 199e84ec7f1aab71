package ui

import (
	"cmp"

	"jtop/internal/profile"
)

// threadReading is the threads as they were at one instant of the window.
type threadReading struct {
	tab    int                   // that it was chosen for
	report *profile.ThreadReport // nil if there is none
	second int                   // when it was read, if the window has been moved back
	sites  map[int]profile.Call  // by ThreadInfo.Stack
}

func (d *dashboard) readThreads() *threadReading {
	if d.threads == nil || d.threads.tab != d.tab {
		d.threads = &threadReading{tab: d.tab, report: d.rec.ThreadReport, sites: map[int]profile.Call{}}
		if d.rewound() {
			d.threads.report, d.threads.second = d.rec.ThreadsAt(d.secondOfThreads())
		}
	}
	return d.threads
}

// secondOfThreads is the window's end, which the header shows too. Locks takes the peak of blocked threads that
// the timeline shows, as a jam may last a single second.
func (d *dashboard) secondOfThreads() int {
	second, most := d.query.To, 0
	if _, inLocks := d.tabs[d.tab][0].(*locksView); inLocks {
		for _, moment := range d.moments() {
			if blocked := moment.Vitals.Threads.AllBlocked(); blocked >= most {
				second, most = moment.End(), blocked
			}
		}
	}
	return second
}

// threadReport is empty, and never nil, where the recording has none.
func (d *dashboard) threadReport() *profile.ThreadReport {
	return cmp.Or(d.readThreads().report, &profile.ThreadReport{})
}

// siteOf returns where a thread of the report is, or the zero Call. Equal lines give equal calls.
func (d *dashboard) siteOf(t *profile.ThreadInfo) profile.Call {
	sites := d.readThreads().sites
	site, known := sites[t.Stack]
	if !known {
		site, _ = d.rec.Application.Where(d.threadReport().StackOf(t))
		if site.Tier != profile.JNI {
			site.Tier = profile.NoTier
		}
		sites[t.Stack] = site
	}
	return site
}

// shownThreads lists the threads that the filters let through. Narrowing to one thread is for the profile's
// views only, so that another can be picked here.
func (d *dashboard) shownThreads() []*profile.ThreadInfo {
	filter := d.query.Threads
	filter.Only = nil
	return d.threadReport().Admitted(filter)
}

// whyNoThreads explains an empty list.
func (d *dashboard) whyNoThreads() string {
	if d.rec.ThreadReport == nil {
		return "This recording has no states of threads. Its samples are in Methods."
	}
	if d.readThreads().report == nil {
		return "The history has no states of threads this far back. --history gives it more room."
	}
	return "No thread passes the filters. U clears them."
}

// readingNote says which instant of an earlier window a view of threads shows.
func (d *dashboard) readingNote() string {
	if reading := d.readThreads(); d.rewound() && reading.report != nil {
		return "at " + d.clock(reading.second)
	}
	return ""
}
