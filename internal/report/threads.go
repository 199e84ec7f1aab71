package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"jtop/internal/analysis/verdict"
	"jtop/internal/profile"
	"jtop/internal/profile/query"
	"jtop/internal/text"
)

// How much a report lists of the threads.
const (
	reportGroups       = 25
	reportThreadStacks = 12
	threadStackDepth   = 12
	reportLocks        = 15
)

// threadsToShow returns the threads as they were at the worst finding, or else at the query's end.
func threadsToShow(r *profile.Recording, found *verdict.Verdict, query profile.Query) (report *profile.ThreadReport, second int) {
	second = min(query.To, r.End())
	if worst := found.Worst(); worst != nil {
		second = worst.Second
	}
	// The latest report has more than its copy in the history.
	if readings := r.ThreadHistory.Readings; r.ThreadReport != nil && (len(readings) == 0 || int(readings[len(readings)-1]) <= second) {
		return r.ThreadReport, second
	}
	return r.ThreadsAt(second)
}

// clock names a second of the recording.
func clock(r *profile.Recording, second int) string {
	if r.Start.IsZero() {
		return text.Duration(time.Duration(second) * time.Second)
	}
	layout := time.TimeOnly
	if r.End() > 24*60*60 {
		layout = time.Stamp
	}
	return r.Start.Add(time.Duration(second) * time.Second).Format(layout)
}

func doing(t *profile.ThreadInfo) (words string) {
	switch on := t.Stall.On; {
	case on.HoldsUp():
		words = t.Stall.String()
	case on == profile.OnNothing:
		words = "idle"
	case on == profile.OnTimer:
		words = "sleeps"
	case t.Activity() == profile.IsRunning:
		words = profile.Running.String()
	default:
		words = t.Doing()
	}
	if t.Pinned != "" {
		words += ", pinned"
	}
	return words
}

func countThreads(groups []profile.SiteGroup) string {
	var stuck, heldUp, running, resting int
	for _, group := range groups {
		switch activity := group.Longest.Activity(); {
		case activity == profile.IsStuck:
			stuck += group.Size()
		case activity == profile.IsRunning:
			running += group.Size()
		case group.Longest.AtRest():
			resting += group.Size()
		default:
			heldUp += group.Size()
		}
	}
	return fmt.Sprintf("%d stuck in the middle of work, %d more held up, %d running and %d at rest.", stuck, heldUp, running, resting)
}

func ownSite(r *profile.Recording, site profile.Call) bool {
	return site.Name != "" && r.Application.Owns(site.Method)
}

func threadBlocks(r *profile.Recording, report *profile.ThreadReport, second int, query profile.Query) []block {
	if report == nil || len(report.Threads) == 0 {
		return nil
	}
	groups := report.GroupBySite(report.Admitted(query.Threads), r.Application)
	t := &table{Columns: []column{{"THREADS", 7}, {"CPU%", 5}, {"NAME", 0}, {"DOING", 0}, {"WHERE", 0}}}
	stacks := block{Caption: "Their stacks, innermost frame first"}
	unlisted := 0
	for _, group := range groups {
		thread := group.Longest
		isBackground := thread.AtRest() && thread.Role != profile.AppThread && group.CPU() < 1
		if len(t.Rows) >= reportGroups || isBackground {
			unlisted += group.Size()
			continue
		}
		row := t.add(fmt.Sprint(group.Size()), fmt.Sprintf("%.1f", group.CPU()), group.Name(), doing(thread), group.Site.Spelled())
		row.Own, row.Alarm = group.Own, thread.Stall.Stuck()
		calls := javaCalls(report.StackOf(thread))
		matters := !thread.AtRest() || group.Own && thread.Stall.On != profile.OnNothing
		if matters && len(calls) > 0 && len(stacks.Stacks) < reportThreadStacks {
			frames := shortStack(len(calls), threadStackDepth, func(i int) listedFrame {
				return listedFrame{"  " + calls[i].Spelled(), r.Application.Owns(calls[i].Method)}
			})
			stacks.Stacks = append(stacks.Stacks, listedStack{fmt.Sprint(group.Size(), " ×"), group.Name() + ": " + doing(thread), frames})
		}
	}
	summary := []string{fmt.Sprintf("At %s: %s", clock(r, second), countThreads(groups))}
	if r.ThreadReport != nil && r.ThreadReport.Problem != "" {
		summary = append(summary, r.ThreadReport.Problem)
	}
	if caveat := report.Virtual.Caveat(); caveat != "" {
		summary = append(summary, caveat)
	}
	blocks := append(saying(summary...), t.titled("")...)
	if unlisted > 0 {
		blocks = append(blocks, saying(fmt.Sprintf("%d more, such as the JVM's own threads at rest, are not listed.", unlisted))...)
	}
	if len(stacks.Stacks) > 0 {
		blocks = append(blocks, stacks)
	}
	return blocks
}

func javaCalls(stack []profile.Call) []profile.Call {
	if !slices.ContainsFunc(stack, func(call profile.Call) bool { return call.Origin == profile.Java }) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(stack), func(call profile.Call) bool { return call.Origin != profile.Java && call.Origin != profile.Marker })
}

func deadlocks(report *profile.ThreadReport) (lines []string) {
	if report != nil {
		for _, cycle := range report.Deadlocks {
			lines = append(lines, "Deadlock: "+report.DescribeCycle(cycle))
		}
	}
	return lines
}

func lockBlocks(r *profile.Recording, report *profile.ThreadReport, selection profile.Query) []block {
	waits := &table{Columns: []column{{"SHARE%", 6}, {"WAITED", 10}, {"LOCK", 0}, {"WHERE", 0}}}
	sites, total := query.LockSites(r, selection)
	for _, site := range sites[:min(len(sites), reportLocks)] {
		row := waits.add(text.Percent(site.Weight, total), text.Duration(time.Duration(site.Weight)), site.Class, spelled(site.Call))
		row.Share, row.Own = text.Share(site.Weight, total), ownSite(r, site.Call)
	}
	var blocks []block
	if report != nil {
		blocks = append(saying(deadlocks(report)...), contendedLocks(r, report).titled("")...)
		if blocks == nil {
			blocks = saying("No thread was waiting for a lock at that moment.")
		}
	}
	return append(blocks, waits.titled("Waits over the whole time")...)
}

func contendedLocks(r *profile.Recording, report *profile.ThreadReport) *table {
	locks := slices.DeleteFunc(slices.Clone(report.Locks), func(lock profile.LockInfo) bool { return !lock.Kind.Contended() || len(lock.Waiters) == 0 })
	slices.SortStableFunc(locks, func(a, b profile.LockInfo) int { return report.SizeOf(b.Waiters) - report.SizeOf(a.Waiters) })
	where := func(tid int) (site profile.Call) {
		if t := report.Find(tid); t != nil {
			site, _ = r.Application.Where(report.StackOf(t))
		}
		return site
	}
	t := &table{Columns: []column{{"WAITERS", 7}, {"LOCK", 0}, {"THEY WAIT AT", 0}, {"HELD BY", 0}}}
	for _, lock := range locks[:min(len(locks), reportLocks)] {
		holder, site := lock.NoOwner, where(lock.Waiters[0])
		if lock.Owner != 0 {
			holder = strings.TrimSuffix(report.NameOf(lock.Owner)+" at "+where(lock.Owner).Spelled(), " at ")
		}
		t.add(fmt.Sprint(report.SizeOf(lock.Waiters)), lock.Class, site.Spelled(), holder).Own = ownSite(r, site)
	}
	return t
}
