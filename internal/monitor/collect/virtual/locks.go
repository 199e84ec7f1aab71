package virtual

import (
	"slices"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/monitor/waiting"
)

const maxHolders = 1024

// readLocks enters the threads in the graph of who waits for whom.
func (r *reading) readLocks() {
	limit := waiting.ManyLocks
	if r.detail == Grouped {
		limit = waiting.FewLocks
	}
	waiters := make([]waiting.Waiter, len(r.threads))
	for i, t := range r.threads {
		waiters[i] = t.waiter()
	}
	r.graph.AddVirtual(r, waiters, limit)
}

// lock is for what the graph asks, which it does both during Extend and afterwards.
func (r *reading) lock() (unlock func()) {
	if !r.ended {
		return func() {}
	}
	r.mu.Lock()
	return r.mu.Unlock
}

func (t *thread) waiter() waiting.Waiter {
	return waiting.Waiter{ID: t.ID, Wait: t.wait, Weight: t.weight()}
}

func (r *reading) LookAgain(ids []int64) map[int64]waiting.Look {
	defer r.lock()()
	var refs []hotspot.VirtualRef
	for _, id := range ids {
		if t := r.byID[id]; t != nil {
			refs = append(refs, t.VirtualRef)
		}
	}
	looks := map[int64]waiting.Look{}
	for id, now := range r.readAgain(refs) {
		if then := r.byID[id]; now.sameWait(then.trace.id(), then.imprint) {
			looks[id] = waiting.Look{Wait: now.wait, Progress: now.imprint}
		}
	}
	return looks
}

func (r *reading) Single(ids []int64) (found []waiting.Waiter) {
	defer r.lock()()
	platform := map[int64]bool{}
	for i := range r.report.Threads {
		if java := r.report.Threads[i].Java; java != nil {
			platform[java.ID] = true
		}
	}
	var refs []hotspot.VirtualRef
	for _, id := range ids {
		if !platform[id] {
			refs = append(refs, hotspot.VirtualRef{ID: id})
		}
	}
	r.find(refs)
	for _, ref := range refs {
		if owner := r.byID[ref.ID]; owner != nil {
			owner.alone, found = true, append(found, owner.waiter())
		}
	}
	return found
}

func (r *reading) Complete() bool {
	return !r.coverage.Sampled && r.coverage.Untracked == 0 && r.coverage.Missed == 0
}

// HolderOf reads the holders of monitors when it first needs them.
func (r *reading) HolderOf(monitor hotspot.Wait) int64 {
	defer r.lock()()
	if r.holders == nil {
		r.holders = r.readAgain(r.likelyHolders(monitor))
	}
	for _, t := range r.holders {
		if r.reader.Among(monitor, t.holds) {
			return t.ID
		}
	}
	return 0
}

// likelyHolders lists threads that hold monitors: first those that seem to hold this one, or that wait for another.
func (r *reading) likelyHolders(monitor hotspot.Wait) []hotspot.VirtualRef {
	var likely, others []hotspot.VirtualRef
	for _, t := range r.threads {
		switch {
		case len(t.holds) == 0:
		case slices.Contains(t.holds, monitor.Object):
			likely = slices.Insert(likely, 0, t.VirtualRef)
		case t.wait.Kind.Contended():
			likely = append(likely, t.VirtualRef)
		default:
			others = append(others, t.VirtualRef)
		}
	}
	all := append(likely, others...)
	return all[:min(len(all), maxHolders)]
}
