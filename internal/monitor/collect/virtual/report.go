package virtual

import (
	"cmp"
	"fmt"
	"slices"

	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
)

const maxMembers = 100

// addRows writes the reading into the report, and returns the stacks that it has appended.
func (r *reading) addRows() []*stacks.Stack {
	rows := r.group()
	infos := make([]profile.ThreadInfo, len(rows), len(rows)+len(r.report.Threads))
	if r.detail == Listed {
		for i, w := range rows {
			w.tid, w.count = i-len(rows), 1
		}
	} else {
		r.memory.number(rows)
	}
	summary := &profile.VirtualSummary{
		Read: len(r.threads), Missed: whole(r.coverage.Missed), Untracked: r.coverage.Untracked, Carriers: r.reader.Carriers(),
		Sampled: r.coverage.Sampled,
	}
	summary.Total = summary.Missed + summary.Untracked
	appended := appender{report: r.report, indexes: map[uint64]int{}}
	byTID := map[int]*row{}
	for i, w := range rows {
		infos[i], summary.Total = r.describeRow(w), summary.Total+w.count
		infos[i].Stack = appended.index(w.trace)
		r.takeOverFromCarriers(w, &infos[i], &appended)
		r.addWaiter(w, &infos[i])
		if w.alone != 0 && w.threads[0].alone {
			byTID[w.tid] = w
		}
	}
	r.setOwners()
	if r.detail != Listed {
		r.memory.remember(r, rows, infos)
	}
	slices.SortFunc(infos, func(a, b profile.ThreadInfo) int { return cmp.Compare(a.TID, b.TID) })
	r.report.Threads, r.report.Virtual = append(infos, r.report.Threads...), summary
	r.dropUnawaitedLocks()
	r.addDeadlocks(byTID)
	return appended.stacks
}

// appender adds each trace to a report once.
type appender struct {
	report  *profile.ThreadReport
	indexes map[uint64]int
	stacks  []*stacks.Stack
}

func (a *appender) index(t *trace) int {
	if t != nil && a.indexes[t.key] == 0 {
		a.report.Stacks, a.stacks = append(a.report.Stacks, t.Calls), append(a.stacks, t.Stack)
		a.indexes[t.key] = len(a.report.Stacks)
	}
	return a.indexes[t.id()]
}

func (r *reading) describeRow(w *row) profile.ThreadInfo {
	const priority = 5 // of every virtual thread
	first := w.threads[0]
	info := profile.ThreadInfo{
		Thread:      profile.Thread{Name: w.name, TID: w.tid, Virtual: true},
		VirtualInfo: profile.VirtualInfo{Count: w.count, Pinned: w.pinned},
		Role:        profile.AppThread, State: w.state, OSState: "sleeping", Sampled: first.sampled,
		Java:  &profile.JavaThread{Group: w.executor, Daemon: true, Priority: priority, State: w.status.String(), Detail: w.status.Detail()},
		Stall: profile.Stall{On: w.on, Peer: w.peer},
	}
	if w.state <= profile.Queued {
		info.OSState = "running"
	}
	if r.detail == Listed {
		info.Java.ID, info.Stall = first.ID, first.stall.Lasting(first.stall.For)
		return info
	}
	if w.count == 1 {
		info.Java.ID, info.Name = first.ID, profile.VirtualThread{ID: first.ID, Name: first.name}.Label()
		if first.name == "" && w.alone == 0 {
			info.Name = w.name
		}
	}
	for _, t := range w.threads[:min(len(w.threads), maxMembers)] {
		info.Members = append(info.Members, profile.VirtualThread{ID: t.ID, Name: t.name})
	}
	return info
}

// takeOverFromCarriers leaves a resting carrier only its own frames, as jstack does, so that one wait counts once.
func (r *reading) takeOverFromCarriers(w *row, info *profile.ThreadInfo, appended *appender) {
	for _, t := range w.threads {
		carrier := t.carrier
		if carrier == nil || t.trace == nil || t.sampled || w.state <= profile.Queued {
			continue
		}
		if carrier.Stall.On.HoldsUp() && carrier.Stall.For >= info.Stall.For && (w.on.HoldsUp() || w.on == "") {
			info.Stall = carrier.Stall
			info.Stall.Peer = cmp.Or(carrier.Stall.Peer, w.peer)
		} else if w.on == profile.OnFile && carrier.Stall.On == profile.OnNothing {
			info.Stall = carrier.Stall // its descriptor has shown that it only listens
		}
		if _, own := splitAtCarrier(r.report.StackOf(carrier)); len(own) < len(r.report.StackOf(carrier)) {
			carrier.Stack = appended.index(r.traces.of(own))
		}
		if lock := r.report.LockOf(carrier); lock != nil {
			lock.Waiters = slices.DeleteFunc(lock.Waiters, func(tid int) bool { return tid == carrier.TID })
		}
		carrier.Lock, carrier.Stall = 0, profile.Stall{On: profile.OnNothing}
	}
}

func (r *reading) addWaiter(w *row, info *profile.ThreadInfo) {
	if w.wait == "" {
		return
	}
	l := w.lock
	if l == nil {
		l = &lock{Wait: w.threads[0].wait, noOwner: notLookedUp}
		if len(w.threads) > 1 {
			l.Object = 0 // each has its own
		}
	}
	if l.index == 0 {
		added := profile.LockInfo{Kind: l.Kind, Class: l.Class, Address: l.Object}
		if l.Kind.Contended() {
			added.NoOwner = l.noOwner
		}
		r.report.Locks = append(r.report.Locks, added)
		l.index = len(r.report.Locks)
	}
	info.Lock = l.index
	r.report.LockOf(info).Waiters = append(r.report.LockOf(info).Waiters, w.tid)
}

// setOwners names the rows of the owners, in place of their carriers or of no thread.
func (r *reading) setOwners() {
	for _, l := range r.locks.byKey {
		if l.index == 0 || l.ownerID == 0 {
			continue
		}
		info := &r.report.Locks[l.index-1]
		if tid, platform := r.locks.tids[l.ownerID]; platform {
			info.Owner, info.NoOwner = tid, ""
		} else if owner := r.byID[l.ownerID]; owner != nil && owner.alone {
			info.Owner, info.NoOwner = owner.row.tid, ""
		} else if info.Owner == 0 {
			info.NoOwner = fmt.Sprintf("thread #%d, which has ended", l.ownerID)
			if r.coverage.Untracked > 0 || r.coverage.Sampled || r.coverage.Missed > 0 {
				info.NoOwner = fmt.Sprintf("thread #%d, which was not found", l.ownerID)
			}
		}
	}
}

// dropUnawaitedLocks removes what only carriers waited for.
func (r *reading) dropUnawaitedLocks() {
	indexes := make([]int, len(r.report.Locks)+1)
	kept := r.report.Locks[:0]
	for i, lock := range r.report.Locks {
		if len(lock.Waiters) > 0 {
			kept = append(kept, lock)
			indexes[i+1] = len(kept)
		}
	}
	r.report.Locks = kept
	for i := range r.report.Threads {
		r.report.Threads[i].Lock = indexes[r.report.Threads[i].Lock]
	}
}
