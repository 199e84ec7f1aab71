package verdict

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"jtop/internal/profile"
)

// deadlock reports each cycle of threads that wait for each other's locks.
func deadlock(s *window) (findings []Finding) {
	report := s.ThreadReport
	if len(s.ThreadHistory.Readings) > 0 {
		if len(s.sightingsOf(func(t *sighting) bool { return t.Deadlocked && t.when&1 != 0 })) == 0 && len(s.readings) > 0 {
			return nil
		}
		report, _ = s.ThreadsAt(s.to)
	}
	if report == nil {
		return s.lacks(noThreads)
	}
	for _, cycle := range report.Deadlocks[:min(len(report.Deadlocks), maxFindingsOfARule)] {
		f := Finding{
			Severity: Critical, Title: "Deadlock: " + report.DescribeCycle(cycle),
			Advice: "Take these locks in one order everywhere. Only a restart frees the threads.",
			Focus:  Focus{View: LocksView, Threads: slices.Clone(cycle)}, Began: s.to,
		}
		if len(cycle) > maxFindingsOfARule {
			f.Title = fmt.Sprintf("Deadlock of %d threads: %s", len(cycle), list(report.NamesOf(cycle), 2))
		}
		for i, tid := range cycle[:min(len(cycle), maxParts)] {
			thread := report.Find(tid)
			site, _ := s.Application.Where(report.StackOf(thread))
			// The line in an initializer closes the cycle. The other thread only uses a class.
			closes := strings.HasSuffix(site.Name, ".<clinit>") && !strings.HasSuffix(f.Focus.Site.Name, ".<clinit>")
			if i == 0 || s.Application.Owns(site.Method) && (closes || !s.Application.Owns(f.Focus.Site.Method)) {
				f.Focus.Site = site
			}
			lock := report.LockOf(thread)
			if lock.Kind == profile.ClassInit {
				f.say("%s waits%s until %s has initialised %s.", thread.Name, in(site), report.NameOf(lock.Owner), lock.Class)
				f.Advice = "Do not use a subclass, or a class that uses this one, in a static initializer. Only a restart frees the threads."
			} else {
				f.say("%s waits%s for a %s that %s holds.", thread.Name, in(site), lock.Class, report.NameOf(lock.Owner))
			}
			f.Began = min(f.Began, s.to-int(thread.Stall.For/time.Second))
			if thread.Java != nil && thread.Java.State == "TIMED_WAITING" {
				f.Severity, f.Advice = Warning, "Take these locks in one order everywhere. Until then the threads wait for a timeout each time."
			}
		}
		if len(cycle) == 1 {
			f.Advice = "Release the read lock before taking the write lock: a reader cannot become a writer."
		}
		if behind := queuedBehind(report, cycle); behind > 0 {
			f.say("%d more %s behind them.", behind, agree(behind, "thread waits", "threads wait"))
		}
		findings = append(findings, f)
	}
	return findings
}

func in(site profile.Call) string {
	if site.Name == "" {
		return ""
	}
	return " in " + site.Spelled()
}

func queuedBehind(report *profile.ThreadReport, cycle []int) (threads int) {
	for i := range report.Threads {
		t := &report.Threads[i]
		if lock := report.LockOf(t); lock != nil && slices.Contains(cycle, lock.Owner) && !slices.Contains(cycle, t.TID) {
			threads += t.Size()
		}
	}
	return threads
}
