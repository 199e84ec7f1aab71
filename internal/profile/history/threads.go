package history

import (
	"math"
	"slices"
	"unsafe"

	"jtop/internal/profile"
)

const (
	stillOpen = math.MaxInt32

	spanBytes    = int64(unsafe.Sizeof(profile.ThreadSpan{})) * 5 / 4
	readingBytes = 5
	factsBytes   = int64(unsafe.Sizeof(profile.ThreadFacts{})) * 4
)

func factsSize(f *profile.ThreadFacts) int64 {
	return factsBytes + int64(len(f.Java.Group)+len(f.Java.Carries)+len(f.LockClass)+len(f.NoOwner)+len(f.Stall.Peer)+len(f.Work.Awaits.Statement))
}

// AddThreads keeps a report that was read at the given second, unless that second has one already. stacks are
// the ids of report.Stacks.
func (r *Recorder) AddThreads(second int, report *profile.ThreadReport, stacks []profile.StackID) {
	// However small the budget, the readings that a verdict looks back on must fit.
	const leastPerThread = 2 << 10
	r.budget = max(r.budget, min(int64(len(report.Threads))*leastPerThread, DefaultBudget))
	h, now := &r.ThreadHistory, int32(second)
	if len(h.Readings) > 0 && now <= h.Readings[len(h.Readings)-1] || !r.hasRoomFor(report) {
		return
	}
	deadlocked := slices.Concat(report.Deadlocks...)
	before, open := h.Open, make([]profile.ThreadSpan, len(report.Threads))
	end := func(span profile.ThreadSpan) {
		span.Until = now
		h.Spans = append(h.Spans, span)
	}
	for i := range report.Threads {
		info := &report.Threads[i]
		for ; len(before) > 0 && r.Threads[before[0].Thread].TID < info.TID; before = before[1:] {
			end(before[0])
		}
		span, facts := describeSpan(report, info, stacks)
		facts.Deadlocked, facts.Stall = slices.Contains(deadlocked, info.TID), info.Stall.KeptAt(now)
		facts.Work = info.Work.KeptAt(now)
		// Most threads are as they were, and need no lookup.
		if len(before) > 0 && r.Threads[before[0].Thread] == info.Thread && h.Facts[before[0].Facts] == facts {
			span.From, span.Thread, span.Facts = before[0].From, before[0].Thread, before[0].Facts
		} else {
			span.Thread, span.Facts = r.Thread(info.Thread), Intern(r.factIDs, &h.Facts, facts)
		}
		if len(before) > 0 && span == before[0] {
			before = before[1:]
		} else {
			span.From = now
		}
		open[i] = span
	}
	for _, span := range before {
		end(span)
	}
	h.Readings, h.Open = append(h.Readings, now), open
}

// hasRoomFor is false for a report so large that it would fill the history again each second.
func (r *Recorder) hasRoomFor(report *profile.ThreadReport) bool {
	var bytes int64
	for i := range report.Threads {
		bytes += spanBytes + threadSize(&report.Threads[i].Thread)
	}
	return bytes <= r.roomForThreads()
}

func (r *Recorder) roomForThreads() int64 { return r.budget / 4 }

func describeSpan(report *profile.ThreadReport, info *profile.ThreadInfo, stacks []profile.StackID) (profile.ThreadSpan, profile.ThreadFacts) {
	tenths := func(percent float64) int16 { return int16(min(percent*10+0.5, math.MaxInt16)) }
	span := profile.ThreadSpan{
		Until: stillOpen, User: tenths(info.User), System: tenths(info.System), RunQueue: tenths(info.RunQueue),
		AllocatedKiB: uint32(min(info.Allocation>>10, math.MaxUint32)),
	}
	facts := profile.ThreadFacts{
		Role: info.Role, State: info.State, Recent: info.Recent & profile.NewestState, OSState: info.OSState,
		Stale: info.Stale, Sampled: info.Sampled, Count: info.Count, Pinned: info.Pinned,
	}
	if info.Stack > 0 {
		span.Stack = stacks[info.Stack-1]
	}
	if info.Java != nil {
		span.JavaID, facts.Java = info.Java.ID, *info.Java
		facts.Java.ID, facts.Java.Address = 0, 0
	}
	if lock := report.LockOf(info); lock != nil {
		span.Lock, span.Owner = int64(lock.Address), int32(lock.Owner)
		facts.Wait, facts.LockClass = lock.Kind, lock.Class
		facts.NoOwner, facts.OwnerEnded = lock.NoOwner, lock.OwnerEnded
	}
	return span, facts
}

func threadsSize(h *profile.ThreadHistory) int64 {
	bytes := listsSize(h)
	for i := range h.Facts {
		bytes += factsSize(&h.Facts[i])
	}
	return bytes
}

func listsSize(h *profile.ThreadHistory) int64 {
	return int64(len(h.Spans)+len(h.Open))*spanBytes + int64(len(h.Readings))*readingBytes
}

// thinThreads drops whole readings until the rest fit, so that what is left shows every thread as it was.
func (r *Recorder) thinThreads() {
	for density := fineSeconds; ; density /= 2 {
		spaceOut(&r.ThreadHistory, int32(r.second), int32(density))
		used := r.newUsage()
		used.addThreads()
		if used.bytes <= r.roomForThreads() {
			return
		}
	}
}

// spaceOut keeps readings at least their age over density apart, and with a density of 0 none. It changes no
// list, since published recordings share them.
func spaceOut(h *profile.ThreadHistory, now, density int32) {
	if density == 0 {
		h.Readings, h.Spans, h.Open = nil, nil, nil
		return
	}
	var readings []int32
	for _, second := range slices.Backward(h.Readings) {
		if len(readings) == 0 || readings[len(readings)-1]-second >= (now-second)/density {
			readings = append(readings, second)
		}
	}
	slices.Reverse(readings)
	h.Readings = readings
	h.Spans = slices.DeleteFunc(slices.Clone(h.Spans), func(span profile.ThreadSpan) bool { return len(h.ReadingsOf(&span, 0)) == 0 })
}
