package profile

import (
	"cmp"
	"slices"
)

// maxReportCalls bounds the frames of an earlier report, which a few shared nodes in a file can stand for.
const maxReportCalls = 1 << 20

// ThreadsAt returns the last report on threads that was read by the given second, and when that was. It returns
// nil if there is none. The report lacks the totals of each thread's whole life.
func (r *Recording) ThreadsAt(second int) (report *ThreadReport, readAt int) {
	h := &r.ThreadHistory
	count, _ := slices.BinarySearch(h.Readings, int32(second+1))
	if count == 0 {
		return nil, 0
	}
	then := h.Readings[count-1]
	var spans []*ThreadSpan
	strips := map[int]StateStrip{}
	for span := range h.AllSpans {
		if span.From > then || span.Until <= then-StripLength {
			continue
		}
		if span.Until > then {
			spans = append(spans, span)
		}
		var strip StateStrip
		for _, reading := range h.ReadingsOf(span, then-StripLength+1) {
			if reading > then {
				break
			}
			strip |= h.Facts[span.Facts].Recent << (4 * (then - reading))
		}
		strips[r.Threads[span.Thread].TID] |= strip
	}
	byTID := func(a, b *ThreadSpan) int { return cmp.Compare(r.Threads[a.Thread].TID, r.Threads[b.Thread].TID) }
	slices.SortFunc(spans, byTID)
	spans = slices.CompactFunc(spans, func(a, b *ThreadSpan) bool { return byTID(a, b) == 0 })
	report = r.reportOf(spans, then)
	for i := range report.Threads {
		report.Threads[i].Recent = strips[report.Threads[i].TID]
	}
	return report, int(then)
}

func (r *Recording) reportOf(spans []*ThreadSpan, second int32) *ThreadReport {
	type lockKey struct {
		kind    WaitKind
		class   string
		address int64
	}
	report := &ThreadReport{Threads: make([]ThreadInfo, len(spans))}
	if r.ThreadReport != nil {
		report.Filter = r.ThreadReport.Filter
	}
	stacks, locks, deadlocked, calls := map[StackID]int{}, map[lockKey]int{}, map[int]bool{}, 0
	for i, span := range spans {
		facts := &r.ThreadHistory.Facts[span.Facts]
		info := span.info(r.Threads[span.Thread], facts)
		info.Stall, info.Work = facts.Stall.At(second), facts.Work.At(second)
		if span.Stack != EmptyStack && stacks[span.Stack] == 0 && calls < maxReportCalls {
			stack := r.Calls(r.AppendFrames(nil, span.Stack))
			report.Stacks, calls = append(report.Stacks, stack), calls+len(stack)
			stacks[span.Stack] = len(report.Stacks)
		}
		if key := (lockKey{facts.Wait, facts.LockClass, span.Lock}); key.kind != "" {
			if locks[key] == 0 {
				report.Locks = append(report.Locks, LockInfo{
					Kind: key.kind, Class: key.class, Address: uint64(key.address),
					Owner: int(span.Owner), NoOwner: facts.NoOwner, OwnerEnded: facts.OwnerEnded,
				})
				locks[key] = len(report.Locks)
			}
			info.Lock = locks[key]
			lock := report.LockOf(&info)
			lock.Waiters = append(lock.Waiters, info.TID)
		}
		info.Stack, deadlocked[info.TID] = stacks[span.Stack], facts.Deadlocked
		report.Threads[i] = info
	}
	report.Deadlocks = slices.DeleteFunc(report.WaitCycles(), func(cycle []int) bool { return !deadlocked[cycle[0]] })
	return report
}

func (s *ThreadSpan) info(thread Thread, facts *ThreadFacts) ThreadInfo {
	info := ThreadInfo{
		Thread: thread, Role: facts.Role, State: facts.State, OSState: facts.OSState, Stale: facts.Stale, Sampled: facts.Sampled,
		VirtualInfo: VirtualInfo{Count: facts.Count, Pinned: facts.Pinned},
		ThreadRates: ThreadRates{
			User: float64(s.User) / 10, System: float64(s.System) / 10, RunQueue: float64(s.RunQueue) / 10,
			Allocation: int64(s.AllocatedKiB) << 10,
		},
	}
	if facts.Java != (JavaThread{}) {
		info.Java = new(facts.Java)
		info.Java.ID = s.JavaID
	}
	return info
}
