package format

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

// How much a report lists of the threads.
const (
	reportParties      = 25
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

// The urgencies of what a thread does.
const (
	stuck = iota
	heldUp
	working
	resting
)

func doing(t *profile.ThreadInfo) (urgency int, words string) {
	switch on := t.Stall.On; {
	case t.Stall.Stuck():
		return stuck, "stuck on " + t.Stall.What()
	case on.HoldsUp():
		return heldUp, "waits on " + t.Stall.What()
	case on == profile.OnNothing:
		return resting, "idle"
	case on == profile.OnTimer:
		return resting, "sleeps"
	case t.State == profile.Blocked:
		return heldUp, t.Doing()
	case t.State <= profile.Queued:
		return working, profile.Running.String()
	}
	return resting, t.Doing()
}

// party is the threads of a pool that do the same at the same line.
type party struct {
	*profile.ThreadGroup
	longest *profile.ThreadInfo // the one that has waited longest
	urgency int
	doing   string
	site    profile.Call
}

func partiesOf(r *profile.Recording, report *profile.ThreadReport, threads []*profile.ThreadInfo) (parties []party) {
	sites := map[int]profile.Call{}
	groups := profile.GroupThreads(threads, func(t *profile.ThreadInfo) string {
		if _, known := sites[t.Stack]; !known {
			sites[t.Stack], _ = r.Application.Where(report.StackOf(t))
		}
		urgency, _ := doing(t)
		return fmt.Sprint(profile.PoolName(t.Name), urgency, t.Stall.On, t.Pinned, sites[t.Stack].Spelled())
	})
	for _, group := range groups {
		p := party{ThreadGroup: group}
		p.longest = slices.MaxFunc(group.Threads, func(a, b *profile.ThreadInfo) int { return cmp.Compare(a.Stall.For, b.Stall.For) })
		p.urgency, p.doing = doing(p.longest)
		if age := p.longest.Stall.Age(); age != "" {
			p.doing += " for " + age
		}
		if p.longest.Pinned != "" {
			p.doing += ", pinned"
		}
		p.site = sites[p.longest.Stack]
		parties = append(parties, p)
	}
	foreign := func(p party) int {
		if ownSite(r, p.site) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(parties, func(a, b party) int {
		return cmp.Or(a.urgency-b.urgency, foreign(a)-foreign(b), cmp.Compare(b.CPU(), a.CPU()), b.Size()-a.Size())
	})
	return parties
}

func ownSite(r *profile.Recording, site profile.Call) bool {
	return site.Name != "" && r.Application.Owns(site.Method)
}

func (p *party) name() string {
	if len(p.Threads) == 1 {
		return p.longest.Name
	}
	return profile.PoolName(p.longest.Name)
}

func threadBlocks(r *profile.Recording, report *profile.ThreadReport, second int, query profile.Query) []block {
	if report == nil || len(report.Threads) == 0 {
		return nil
	}
	parties := partiesOf(r, report, report.Admitted(query.Threads))
	t := &table{Columns: []column{{"THREADS", 7}, {"CPU%", 5}, {"NAME", 0}, {"DOING", 0}, {"WHERE", 0}}}
	stacks := block{Caption: "Their stacks, innermost frame first"}
	var counts [resting + 1]int
	unlisted := 0
	for _, p := range parties {
		if counts[p.urgency] += p.Size(); len(t.Rows) >= reportParties || p.urgency == resting && p.longest.Role != profile.AppThread && p.CPU() < 1 {
			unlisted += p.Size()
			continue
		}
		own, calls := ownSite(r, p.site), javaCalls(report.StackOf(p.longest))
		row := t.add(fmt.Sprint(p.Size()), fmt.Sprintf("%.1f", p.CPU()), p.name(), p.doing, p.site.Spelled())
		row.Own, row.Alarm = own, p.urgency == stuck
		if len(calls) > 0 && len(stacks.Stacks) < reportThreadStacks && (p.urgency < resting || own && p.longest.Stall.On != profile.OnNothing) {
			frames := shortStack(len(calls), threadStackDepth, func(i int) listedFrame {
				return listedFrame{"  " + calls[i].Spelled(), r.Application.Owns(calls[i].Method)}
			})
			stacks.Stacks = append(stacks.Stacks, listedStack{fmt.Sprint(p.Size(), " ×"), p.name() + ": " + p.doing, frames})
		}
	}
	summary := []string{fmt.Sprintf("At %s: %d stuck in the middle of work, %d more held up, %d running and %d at rest.",
		clock(r, second), counts[stuck], counts[heldUp], counts[working], counts[resting])}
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
		if blocks = append(saying(deadlocks(report)...), contendedLocks(r, report).titled("")...); blocks == nil {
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
