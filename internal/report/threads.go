package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"jtop/internal/analysis/verdict"
	"jtop/internal/profile"
	"jtop/internal/profile/query"
	"jtop/internal/text"
)

// threadsThen is the threads at one second of a recording. Its report may be nil.
type threadsThen struct {
	*profile.ThreadReport
	recording *profile.Recording
	query     profile.Query
	second    int
}

func threadsAt(r *profile.Recording, query profile.Query, second int) threadsThen {
	then := threadsThen{r.ThreadReport, r, query, second}
	// The latest report has more than its copy in the history.
	if readings := r.ThreadHistory.Readings; r.ThreadReport == nil || len(readings) > 0 && int(readings[len(readings)-1]) > second {
		then.ThreadReport, then.second = r.ThreadsAt(second)
	}
	return then
}

// threadsToShow returns the threads at the query's end, or when a finding could be seen best. Waits come and go, so that
// need not be at the end of the seconds that were judged.
func threadsToShow(r *profile.Recording, f *verdict.Finding, query profile.Query) threadsThen {
	if f == nil {
		return threadsAt(r, query, min(query.To, r.End()))
	}
	best := threadsAt(r, query, f.Second)
	most := best.involvedIn(f)
	for second := f.Second - 1; len(f.Focus.Threads) > 0 && second > f.Second-verdict.Window; second-- {
		then := threadsAt(r, query, second)
		if count := then.involvedIn(f); count > 2*most {
			best, most = then, count
		}
	}
	return best
}

func (then threadsThen) involvedIn(f *verdict.Finding) (count int) {
	for i := 0; then.ThreadReport != nil && i < len(then.Threads); i++ {
		if t := &then.Threads[i]; involves(f, then.ThreadReport, t) {
			count += t.Size()
		}
	}
	return count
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

func threadBlocks(then threadsThen, found findings, room *room) []block {
	if then.ThreadReport == nil || len(then.Threads) == 0 {
		return nil
	}
	r, groups := then.recording, then.groups()
	summary := []string{fmt.Sprintf("At %s: %s", clock(r, then.second), countThreads(groups))}
	if r.ThreadReport != nil && r.ThreadReport.Problem != "" {
		summary = append(summary, r.ThreadReport.Problem)
	}
	if caveat := then.Virtual.Caveat(); caveat != "" {
		summary = append(summary, caveat)
	}
	var involved, others []profile.SiteGroup
	unlisted := 0
	for _, group := range groups {
		unlisted += group.Size()
		isBackground := group.Longest.AtRest() && (!room.page || group.Longest.Role != profile.AppThread) && group.CPU() < 1
		if slices.ContainsFunc(found, func(f finding) bool { return then.concerns(group)(&f.Finding) }) {
			involved = append(involved, group)
		} else if !isBackground {
			others = append(others, group)
		}
	}
	listed := append(involved, others...)[:min(len(involved)+len(others), room.groups)]
	for _, group := range listed {
		unlisted -= group.Size()
	}
	t, stacks := then.list(listed, found, room)
	blocks := append(saying(summary...), t.titled("")...)
	if unlisted > 0 {
		blocks = append(blocks, saying(fmt.Sprintf("%d more, such as threads at rest, are not listed.", unlisted))...)
	}
	if len(stacks) > 0 {
		blocks = append(blocks, block{Caption: "Their stacks, innermost frame first", Stacks: stacks})
	}
	if room.page {
		blocks = append(blocks, threadsOfOtherTimes(then, found, room)...)
	}
	return blocks
}

// threadsOfOtherTimes serves the findings that had passed, or not yet begun, when the threads are shown.
func threadsOfOtherTimes(shown threadsThen, found findings, room *room) (blocks []block) {
	for i := range found {
		f := &found[i]
		if len(f.Focus.Threads) == 0 || f.link("Threads") != nil {
			continue
		}
		then := threadsToShow(shown.recording, &f.Finding, shown.query)
		if then.involvedIn(&f.Finding) == 0 {
			continue
		}
		groups := slices.DeleteFunc(then.groups(), func(group profile.SiteGroup) bool { return !then.concerns(group)(&f.Finding) })
		t, stacks := then.list(groups[:min(len(groups), room.groups)], found, room)
		caption := fmt.Sprintf("At %s: %s", clock(then.recording, then.second), f.Title)
		blocks = append(blocks, block{Caption: caption, Table: t, Stacks: stacks})
	}
	return blocks
}

func (then threadsThen) groups() []profile.SiteGroup {
	return then.GroupBySite(then.Admitted(then.query.Threads), then.recording.Application)
}

func (then threadsThen) concerns(group profile.SiteGroup) func(*verdict.Finding) bool {
	return func(f *verdict.Finding) bool {
		return slices.ContainsFunc(group.Threads, func(t *profile.ThreadInfo) bool { return involves(f, then.ThreadReport, t) })
	}
}

// list gives a row for each group, and the stacks of those that matter.
func (then threadsThen) list(groups []profile.SiteGroup, found findings, room *room) (t *table, stacks []listedStack) {
	t = &table{Columns: []column{{"THREADS", 7}, {"CPU%", 5}, {"NAME", 0}, {"DOING", 0}, {"WHERE", 0}}}
	for _, group := range groups {
		thread := group.Longest
		row := t.add(fmt.Sprint(group.Size()), fmt.Sprintf("%.1f", group.CPU()), group.Name(), doing(thread), group.Site.Spelled())
		row.Own, row.Alarm, row.Marks = group.Own, thread.Stall.Stuck(), found.mark("Threads", "threads", then.concerns(group))
		calls := javaCalls(then.StackOf(thread))
		matters := row.Marks != "" || !thread.AtRest() || group.Own && thread.Stall.On != profile.OnNothing
		if matters && len(calls) > 0 && len(stacks) < room.threadStacks {
			frames := shortStack(len(calls), room.threadDepth, func(i int) listedFrame {
				return listedFrame{"  " + calls[i].Spelled(), then.recording.Application.Owns(calls[i].Method)}
			})
			marks := found.mark(toStack, "threads", then.concerns(group))
			stacks = append(stacks, listedStack{fmt.Sprint(group.Size(), " ×"), group.Name() + ": " + doing(thread), frames, marks})
		}
	}
	return t, stacks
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

func lockBlocks(then threadsThen, found findings, room *room) []block {
	r := then.recording
	waits := &table{Columns: []column{{"SHARE%", 6}, {"WAITED", 10}, {"LOCK", 0}, {"WHERE", 0}}}
	sites, total := query.LockSites(r, then.query)
	for _, site := range sites[:min(len(sites), room.locks)] {
		row := waits.add(text.Percent(site.Weight, total), text.Duration(time.Duration(site.Weight)), site.Class, spelled(site.Call))
		row.Share, row.Own = text.Share(site.Weight, total), ownSite(r, site.Call)
	}
	var blocks []block
	if then.ThreadReport != nil {
		blocks = append(saying(deadlocks(then.ThreadReport)...), then.contendedLocks(found, room.locks).titled("")...)
		if blocks == nil && room.page {
			blocks = saying(fmt.Sprintf("No thread was waiting for a lock at %s.", clock(r, then.second)))
		}
	}
	return append(blocks, waits.titled("Waits over the whole time")...)
}

func (then threadsThen) contendedLocks(found findings, most int) *table {
	locks := slices.DeleteFunc(slices.Clone(then.Locks), func(lock profile.LockInfo) bool { return !lock.Kind.Contended() || len(lock.Waiters) == 0 })
	slices.SortStableFunc(locks, func(a, b profile.LockInfo) int { return then.SizeOf(b.Waiters) - then.SizeOf(a.Waiters) })
	t := &table{Columns: []column{{"WAITERS", 7}, {"LOCK", 0}, {"WAITING AT", 0}, {"HELD BY", 0}}}
	for _, lock := range locks[:min(len(locks), most)] {
		concerns := func(f *verdict.Finding) bool {
			return slices.ContainsFunc(lock.Waiters, func(tid int) bool { return slices.Contains(f.Focus.Threads, tid) })
		}
		holder, site := lock.NoOwner, then.where(lock.Waiters[0])
		if lock.Owner != 0 {
			holder = strings.TrimSuffix(then.NameOf(lock.Owner)+" at "+then.where(lock.Owner).Spelled(), " at ")
		} else if i := slices.IndexFunc(found, func(f finding) bool { return f.Focus.View == verdict.LocksView && concerns(&f.Finding) }); i >= 0 {
			holder = cmp.Or(then.likelyHolder(&lock, found[i].Focus.Site), holder)
		}
		row := t.add(fmt.Sprint(then.SizeOf(lock.Waiters)), lock.Class, site.Spelled(), holder)
		row.Own, row.Marks = ownSite(then.recording, site), found.mark("Lock", "locks", concerns)
	}
	return t
}

func (then threadsThen) where(tid int) (site profile.Call) {
	if t := then.Find(tid); t != nil {
		site, _ = then.recording.Application.Where(then.StackOf(t))
	}
	return site
}

// likelyHolder serves a lock that names no owner. A finding's site is its holder's, unless the waiters are there.
func (then threadsThen) likelyHolder(lock *profile.LockInfo, site profile.Call) string {
	var name string
	for i := range then.Threads {
		switch t := &then.Threads[i]; {
		case !passes(then.StackOf(t), site):
		case slices.Contains(lock.Waiters, t.TID):
			return ""
		case name == "":
			name = t.Name
		}
	}
	if lock.OwnerEnded || site.Name == "" {
		return ""
	}
	return fmt.Sprintf("%s at %s, going by the finding", cmp.Or(name, "a thread"), site.Spelled())
}
