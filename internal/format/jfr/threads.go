package jfr

import (
	"cmp"
	"maps"
	"slices"
	"time"
	"unique"

	"jtop/internal/analysis/waits"
	"jtop/internal/profile"
)

// maxThreadReadings bounds the threads of all readings together. Past it, only some moments get a reading.
const maxThreadReadings = 500_000

// threadEvidence is all that a file says of single threads, other than their samples.
type threadEvidence struct {
	facts map[profile.ThreadID]*threadFacts // of those with an OS id
	waits []sighting
	dumps []dump
}

type threadFacts struct {
	role   profile.Role
	java   profile.JavaThread
	isJava bool
}

func newThreadFacts(thread profile.Thread, java profile.JavaThread, isJava bool) *threadFacts {
	facts := &threadFacts{role: profile.NativeThreadRole(thread.Name), java: java, isJava: isJava}
	if isJava {
		// A file that names no group leaves the thread's name to decide.
		facts.role = profile.JavaThreadRole(thread.Name, cmp.Or(java.Group, "system"))
	}
	return facts
}

// lasting returns the waits that dumps show to go on: a deadlock for good, and a thread that two dumps in a row
// find in one place for the time between them.
func (e *threadEvidence) lasting(end time.Duration) (waits []sighting) {
	slices.SortStableFunc(e.dumps, func(a, b dump) int { return cmp.Compare(a.at, b.at) })
	later := map[profile.ThreadID]sighting{}
	for i, d := range slices.Backward(e.dumps) {
		now := make(map[profile.ThreadID]sighting, len(d.threads))
		for _, s := range d.threads {
			now[s.thread] = s
			next, found := later[s.thread]
			switch {
			case s.condition.Value().deadlocked && i == len(e.dumps)-1:
				s.to = end
			case found && next.stack == s.stack && next.condition == s.condition && s.condition.Value().state != profile.Running:
				s.to = next.from
			default:
				continue
			}
			waits = append(waits, s)
		}
		later = now
	}
	return waits
}

// sweep goes through sightings in the order of time.
type sweep struct {
	coming, open []sighting
}

func newSweep(sightings []sighting) *sweep {
	slices.SortStableFunc(sightings, func(a, b sighting) int { return cmp.Compare(a.from, b.from) })
	return &sweep{coming: sightings}
}

func (s *sweep) at(now time.Duration) []sighting {
	for ; len(s.coming) > 0 && s.coming[0].from <= now; s.coming = s.coming[1:] {
		s.open = append(s.open, s.coming[0])
	}
	s.open = slices.DeleteFunc(s.open, func(s sighting) bool { return s.to < now })
	return s.open
}

// fillThreads makes a reading of the threads for the end of each moment. The better evidence overrules the worse.
func (r *reader) fillThreads(t *timeline) {
	lasting, waits, dumps := newSweep(r.threads.lasting(t.endOf(len(t.moments)))), newSweep(r.threads.waits), r.threads.dumps
	made := 0
	for i := range t.moments {
		moment, now, last := &t.moments[i], t.endOf(i), i == len(t.moments)-1
		vitals := &moment.Vitals.Threads
		dumped := 0
		for dumped < len(dumps) && t.indexOf(dumps[dumped].at) <= i {
			dumped++
		}
		if !last && made > maxThreadReadings/len(t.moments)*(i+1) {
			before := t.moments[i-1].Vitals.Threads
			vitals.Running, vitals.Blocked, vitals.Stuck, vitals.Starved = before.Running, before.Blocked, before.Stuck, before.Starved
			vitals.Total = max(vitals.Total, vitals.Running+vitals.Blocked)
		} else {
			g := gathering{reader: r, now: now, seen: map[int]glimpse{}}
			g.addAll(lasting.at(now), false)
			g.addSamples(moment)
			if dumped > 0 {
				g.addAll(dumps[dumped-1].threads, false)
			}
			g.addAll(waits.at(now), true)
			made += len(lasting.open) + len(waits.open) + g.publish(moment)
		}
		vitals.Waiting, dumps = max(vitals.Total-vitals.Running-vitals.Blocked, 0), dumps[dumped:]
	}
}

// gathering is a reading of the threads while it is being made.
type gathering struct {
	*reader
	now  time.Duration
	seen map[int]glimpse // by OS id
}

type glimpse struct {
	sighting
	rates  profile.ThreadRates
	timed  bool  // it is known when the wait began
	weight int64 // of the samples that the stack is from
}

func (g *gathering) addAll(sightings []sighting, timed bool) {
	for _, s := range sightings {
		tid := g.Threads[s.thread].TID
		// A dump knows a lock's owner and a deadlock, which the event of a wait does not.
		if before := g.seen[tid]; timed && before.owner != 0 && before.condition.Value().wait == s.condition.Value().wait {
			s.owner, s.address = before.owner, before.address
		}
		if tid != 0 {
			g.seen[tid] = glimpse{sighting: s, rates: g.seen[tid].rates, timed: timed}
		}
	}
}

func (g *gathering) addSamples(moment *profile.Moment) {
	seconds := float64(moment.Seconds)
	for _, row := range moment.Rows {
		tid := g.Threads[row.Thread].TID
		seen, known := g.seen[tid]
		switch {
		case tid == 0:
			continue
		case row.Event == profile.CPU:
			seen.rates.User += float64(row.Weight) / 1e7 / seconds
		case row.Event == profile.Alloc:
			seen.rates.Allocation += row.Weight / int64(moment.Seconds)
		}
		tellsState := row.Event == profile.CPU || row.Event == profile.Wall
		deadlocked := known && seen.condition.Value().deadlocked
		tellsMore := tellsState && row.Weight > seen.weight && !deadlocked
		if tellsMore || !known && row.Event == profile.Alloc {
			seen.sighting = sighting{thread: row.Thread, stack: row.Stack, condition: unique.Make(condition{state: row.State})}
			seen.weight, known = row.Weight, true
			if !tellsState {
				seen.stack, seen.weight = g.Nodes[row.Stack].Parent, 0
			}
		}
		if known {
			g.seen[tid] = seen
		}
	}
}

var javaStates = map[profile.State]string{profile.Blocked: "BLOCKED", profile.Waiting: "WAITING", profile.TimedWaiting: "TIMED_WAITING"}

// publish adds the reading to the history, and returns the work that it took.
func (g *gathering) publish(moment *profile.Moment) (work int) {
	if len(g.seen) == 0 && len(g.ThreadHistory.Readings) == 0 {
		return 0
	}
	report, vitals := &profile.ThreadReport{}, &moment.Vitals.Threads
	var stacks []profile.StackID
	stackIndex, lockIndex := map[profile.StackID]int{}, map[[2]any]int{}
	tids := slices.Sorted(maps.Keys(g.seen))
	for _, tid := range tids {
		seen := g.seen[tid]
		info, p := g.infoOf(seen), seen.condition.Value()
		if seen.stack != profile.EmptyStack && stackIndex[seen.stack] == 0 && work < maxThreadReadings {
			g.scratch = g.AppendFrames(g.scratch[:0], seen.stack)
			report.Stacks, stacks = append(report.Stacks, g.Calls(g.scratch)), append(stacks, seen.stack)
			stackIndex[seen.stack], work = len(stacks), work+len(g.scratch)/64
		}
		if key := [2]any{[2]string{string(p.wait), p.class}, seen.address}; p.wait != "" {
			if lockIndex[key] == 0 {
				report.Locks = append(report.Locks, profile.LockInfo{Kind: p.wait, Class: p.class, Address: seen.address})
				lockIndex[key] = len(report.Locks)
			}
			info.Lock = lockIndex[key]
			lock := report.LockOf(&info)
			lock.Waiters = append(lock.Waiters, tid)
			// The last to let go of a monitor may itself be waiting for it just now.
			if owner, found := g.seen[int(seen.owner)]; found && (owner.address != seen.address || owner.condition.Value().wait != p.wait) {
				lock.Owner = int(seen.owner)
			}
		}
		info.Stack = stackIndex[seen.stack]
		report.Threads = append(report.Threads, info)
		switch p.state {
		case profile.Running:
			vitals.Running++
		case profile.Blocked:
			vitals.Blocked++
		}
	}
	g.explainWaits(report)
	vitals.Total = max(vitals.Total, vitals.Running+vitals.Blocked)
	if g.sampling.byAsync {
		vitals.Total = max(vitals.Total, len(tids))
	}
	vitals.CountStalls(report)
	g.AddThreads(moment.End(), report, stacks)
	return work + len(tids)
}

func (g *gathering) infoOf(seen glimpse) profile.ThreadInfo {
	facts, p := g.threads.facts[seen.thread], seen.condition.Value()
	info := profile.ThreadInfo{
		Thread: g.Threads[seen.thread], ThreadRates: seen.rates, Role: facts.role, State: p.state, OSState: "sleeping",
		Recent: profile.StateStrip(0).Push(p.state),
	}
	if p.state == profile.Running {
		info.OSState, info.Sampled = "running", true
	}
	if facts.isJava {
		info.Java = new(facts.java)
		info.Java.State = cmp.Or(javaStates[p.state], "RUNNABLE")
		if p.wait == profile.LockAcquire {
			info.Java.State = "WAITING"
		}
	}
	return info
}

func (g *gathering) explainWaits(report *profile.ThreadReport) {
	for i := range report.Locks {
		if lock := &report.Locks[i]; lock.Owner == 0 && lock.Kind.Contended() {
			lock.NoOwner = "unknown: JFR does not say"
		}
	}
	report.Deadlocks = slices.DeleteFunc(report.WaitCycles(), func(cycle []int) bool { return !g.seen[cycle[0]].condition.Value().deadlocked })
	for i := range report.Threads {
		t := &report.Threads[i]
		if means := g.seen[t.TID].condition.Value().means; means != "" && t.Role == profile.AppThread {
			stack := append([]profile.Call{{Method: profile.Method{Name: means}}}, report.StackOf(t)...)
			t.Stall.On = waits.ReasonOf(g.Application, stack, t.State, t.IsWorker())
		}
	}
	waits.FindStalls(report, g.Application)
	for i := range report.Threads {
		t := &report.Threads[i]
		seen := g.seen[t.TID]
		if !t.Stall.On.HoldsUp() {
			continue
		}
		t.Stall.Peer, t.Stall.Longer = seen.condition.Value().peer, seen.condition.Value().deadlocked
		if waited := g.now - seen.from; seen.timed && waited >= profile.StuckWait {
			t.Stall.For = waited.Truncate(time.Second)
		} else if seen.timed && seen.to-seen.from >= profile.SlowWait {
			t.Stall.For = profile.SlowWait
		}
	}
}
