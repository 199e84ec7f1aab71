package coroutines

import (
	"cmp"
	"hash/maphash"
	"slices"
	"time"

	"jtop/internal/known"
	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
)

const (
	maxRows = 256
	// longQueue is a length that shows a queue to be more than a brief one, even if no wait in it could be timed.
	longQueue = 8
	// firstTID lies below the numbers of the rows of virtual threads.
	firstTID, tids = -1<<30 - 1, 1 << 29
)

// otherStacks stands for the stacks of the smallest rows, when there are too many.
const otherStacks profile.Gap = "[other stacks]"

// rowKey is what the coroutines of a row have in common. It stays the same from one search to the next.
type rowKey struct {
	name  string
	stack uint64
	nth   int // tells apart rows that differ only in their mutexes, whose addresses change
}

type row struct {
	rowKey
	stack  *stacks.Stack
	wait   string
	heldIn string
	waited []time.Duration // by each member
	mutex  uint64
	holder *row
	tid    int
}

var seed = maphash.MakeSeed()

func hashOf(calls []profile.Call) uint64 {
	var hash maphash.Hash
	hash.SetSeed(seed)
	for _, call := range calls {
		maphash.WriteComparable(&hash, call)
	}
	return hash.Sum64()
}

// group gives the likely holder of a mutex with waiters a row of its own, and says so in its name for every view.
func group(found []*coroutine) (rows []*row) {
	type place struct {
		rowKey
		mutex, alone uint64
	}
	awaited, byPlace, holders := map[uint64]bool{}, map[place]*row{}, map[uint64]*row{}
	for _, co := range found {
		awaited[co.ticket.mutex] = true
	}
	for _, co := range found {
		at := place{rowKey: rowKey{name: cmp.Or(profile.PoolName(co.name), profile.UnnamedCoroutine), stack: hashOf(co.calls)}, mutex: co.ticket.mutex}
		if slices.ContainsFunc(co.guards, func(mutex uint64) bool { return awaited[mutex] }) {
			at.name, at.alone = at.name+" (likely holder)", co.address
		}
		if byPlace[at] == nil {
			byPlace[at] = &row{rowKey: at.rowKey, stack: stacks.Of(co.calls), wait: co.wait, heldIn: co.heldIn, mutex: at.mutex}
			rows = append(rows, byPlace[at])
		}
		byPlace[at].waited = append(byPlace[at].waited, co.waited)
		for _, mutex := range co.guards {
			holders[mutex] = byPlace[at]
		}
	}
	for _, w := range rows {
		w.holder = holders[w.mutex]
		slices.Sort(w.waited)
	}
	slices.SortStableFunc(rows, func(a, b *row) int { return len(b.waited) - len(a.waited) })
	return foldSmall(rows)
}

// foldSmall keeps the holders that the largest rows wait for.
func foldSmall(rows []*row) []*row {
	if len(rows) <= maxRows {
		return rows
	}
	kept := slices.Clone(rows[:maxRows])
	rest := &row{rowKey: rowKey{name: profile.UnnamedCoroutine}, stack: stacks.Of([]profile.Call{{Method: otherStacks.Method()}})}
	for _, w := range rows[maxRows:] {
		if slices.ContainsFunc(kept[:maxRows], func(waiter *row) bool { return waiter.holder == w }) {
			w.holder, kept = nil, append(kept, w)
		} else {
			rest.waited = append(rest.waited, w.waited...)
		}
	}
	if len(rest.waited) == 0 {
		return kept
	}
	return append(kept, rest)
}

// numbers gives rows the ids that they had before, by which the history follows them.
type numbers struct {
	byKey map[rowKey]int
	given int
}

func (n *numbers) give(rows []*row) []*row {
	before := n.byKey
	n.byKey = map[rowKey]int{}
	for _, w := range rows {
		for n.byKey[w.rowKey] != 0 {
			w.nth++
		}
		w.tid = before[w.rowKey]
		if w.tid == 0 {
			w.tid, n.given = firstTID-n.given, (n.given+1)%tids
		}
		n.byKey[w.rowKey] = w.tid
	}
	slices.SortFunc(rows, func(a, b *row) int { return cmp.Compare(a.tid, b.tid) })
	return rows
}

func addRows(report *profile.ThreadReport, rows []*row) (added []*stacks.Stack) {
	infos, locks := make([]profile.ThreadInfo, len(rows)), map[uint64]int{}
	for i, w := range rows {
		report.Stacks, added = append(report.Stacks, w.stack.Calls), append(added, w.stack)
		infos[i] = w.describe()
		infos[i].Stack = len(report.Stacks)
		if w.mutex == 0 {
			continue
		}
		if locks[w.mutex] == 0 {
			lock := profile.LockInfo{Kind: profile.LockAcquire, Class: known.Coroutine.MutexClass, Address: w.mutex, NoOwner: "unknown: a Mutex does not say"}
			if w.holder != nil {
				lock.Owner, lock.NoOwner = w.holder.tid, ""
			}
			report.Locks = append(report.Locks, lock)
			locks[w.mutex] = len(report.Locks)
		}
		infos[i].Lock = locks[w.mutex]
		lock := report.LockOf(&infos[i])
		lock.Waiters = append(lock.Waiters, w.tid)
	}
	report.Threads = append(infos, report.Threads...)
	return added
}

// describe takes only a slow queue for a hold-up. Any other wait is also how a sound coroutine spends its life.
func (w *row) describe() profile.ThreadInfo {
	info := profile.ThreadInfo{
		Thread: profile.Thread{Name: w.name, TID: w.tid, Virtual: true}, VirtualInfo: profile.VirtualInfo{Count: len(w.waited)},
		Role: profile.AppThread, State: profile.Waiting, OSState: "sleeping", Stall: profile.Stall{On: profile.OnNothing},
		Java: &profile.JavaThread{Group: profile.CoroutineGroup, State: "SUSPENDED"}, Work: profile.Work{HeldIn: w.heldIn},
	}
	median := w.waited[len(w.waited)/2]
	switch slow := median > 0 || len(w.waited) >= longQueue; {
	case w.wait == known.InDelay:
		info.State, info.Stall.On = profile.TimedWaiting, profile.OnTimer
	case w.wait == known.InMutex && slow:
		info.State, info.Stall = profile.Blocked, profile.Stall{On: profile.OnLock}.Lasting(median)
	case w.wait == known.InSemaphore && slow:
		info.Stall = profile.Stall{On: profile.OnPool}.Lasting(median)
	}
	info.Recent = info.Recent.Push(info.State)
	return info
}
