package virtual

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/profile"
)

const (
	// These many objects are told apart in a grouped report. The waiters for others go by the object's class alone.
	maxLocks, maxListedLocks = 256, 16_384
	longestChain             = 16
	maxHolders               = 1024
	notLookedUp              = "unknown: too many locks have waiters"
)

type lockKey struct {
	kind profile.WaitKind
	key  uint64
}

func keyOf(wait hotspot.Wait) lockKey { return lockKey{wait.Kind, wait.Key} }

// lock is an object that threads of either kind wait for.
type lock struct {
	hotspot.Wait
	ownerID int64
	noOwner string
	index   int // in the report, from 1; 0 until a row waits for it
}

type locks struct {
	byKey    map[lockKey]*lock
	platform []hotspot.JavaThread
	// tids are the platform threads' OS ids, by their Java ids.
	tids map[int64]int
}

// readLocks finds which threads wait for the same objects, and follows the chains of their owners.
func (r *reading) readLocks() {
	l := &r.locks
	l.byKey, l.tids = map[lockKey]*lock{}, map[int64]int{}
	for i := range r.report.Threads {
		if t := &r.report.Threads[i]; t.Java != nil {
			l.tids[t.Java.ID] = t.TID
		}
	}
	fresh := slices.Concat(r.adoptPlatformLocks(), r.identifyLocks(r.threads))
	for range longestChain {
		if len(fresh) == 0 {
			break
		}
		fresh = r.identifyLocks(r.findOwners(fresh))
	}
}

func (r *reading) lockFor(wait hotspot.Wait) (_ *lock, isNew bool) {
	if known := r.locks.byKey[keyOf(wait)]; known != nil {
		return known, false
	}
	r.locks.byKey[keyOf(wait)] = &lock{Wait: wait}
	return r.locks.byKey[keyOf(wait)], true
}

// adoptPlatformLocks reads the report's locks again, since a virtual thread may hold them or wait for them too.
func (r *reading) adoptPlatformLocks() (adopted []*lock) {
	for i, info := range r.report.Locks {
		if !info.Kind.Contended() || len(info.Waiters) == 0 || len(adopted) >= maxLocks {
			continue
		}
		waiter := r.report.Find(info.Waiters[0])
		if waiter == nil || waiter.Java == nil {
			continue
		}
		now, err := r.reader.Platform.Read(waiter.Java.Address, hotspot.Thread{})
		if err != nil || now.Wait.Kind != info.Kind || now.Wait.Class != info.Class {
			continue
		}
		if l, isNew := r.lockFor(now.Wait); isNew {
			l.index, adopted = i+1, append(adopted, l)
		}
	}
	return adopted
}

// identifyLocks gives waiters their locks, and returns those that are new. Waiters that were read before and after
// a collection have different addresses for one lock, so it reads one of each again, all at once.
func (r *reading) identifyLocks(threads []*thread) (fresh []*lock) {
	type crowd struct {
		waiters []*thread
		weight  float64
	}
	byKey := map[lockKey]*crowd{}
	for _, t := range threads {
		if t.wait.Kind == "" || t.lock != nil {
			continue
		}
		if byKey[keyOf(t.wait)] == nil {
			byKey[keyOf(t.wait)] = &crowd{}
		}
		c := byKey[keyOf(t.wait)]
		c.waiters, c.weight = append(c.waiters, t), c.weight+t.weight()
	}
	// A future or a latch with one waiter says nothing that its class does not.
	crowds := slices.DeleteFunc(slices.Collect(maps.Values(byKey)), func(c *crowd) bool {
		return !c.waiters[0].wait.Kind.Contended() && len(c.waiters) == 1
	})
	slices.SortFunc(crowds, func(a, b *crowd) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.waiters[0].ID, b.waiters[0].ID))
	})
	limit := maxLocks
	if r.detail != Grouped {
		limit = maxListedLocks
	}
	crowds = crowds[:min(len(crowds), limit)]
	var refs []hotspot.VirtualRef
	for _, c := range crowds {
		refs = append(refs, c.waiters[0].VirtualRef)
	}
	again := r.readAgain(refs)
	for _, c := range crowds {
		first := c.waiters[0]
		wait := first.wait
		if now := again[first.ID]; now != nil && now.sameWait(first.trace.id(), first.imprint) && now.wait.Class == wait.Class {
			wait = now.wait
		}
		l, isNew := r.lockFor(wait)
		for _, t := range c.waiters {
			t.lock = l
		}
		if isNew && wait.Kind.Contended() {
			fresh = append(fresh, l)
		}
	}
	return fresh
}

// findOwners returns the virtual threads among the owners of some locks.
func (r *reading) findOwners(locks []*lock) (owners []*thread) {
	var refs []hotspot.VirtualRef
	var holders map[int64]*thread
	for _, l := range locks {
		l.ownerID, l.noOwner = r.ownerOf(l.Wait, &holders)
		if _, platform := r.locks.tids[l.ownerID]; l.ownerID != 0 && !platform {
			refs = append(refs, hotspot.VirtualRef{ID: l.ownerID})
		}
	}
	r.find(refs)
	for _, ref := range refs {
		if owner := r.byID[ref.ID]; owner != nil {
			owner.alone, owners = true, append(owners, owner)
		}
	}
	return owners
}

// ownerOf reads the holders of monitors when it first needs them.
func (r *reading) ownerOf(wait hotspot.Wait, holders *map[int64]*thread) (id int64, whyNone string) {
	if r.locks.platform == nil {
		addresses, _ := r.reader.Platform.Addresses()
		r.locks.platform = r.reader.Platform.Locate(addresses)
	}
	if id, whyNone = r.reader.OwnerID(wait, r.locks.platform); id != 0 || !strings.HasPrefix(whyNone, "unknown") || wait.Kind != profile.MonitorEnter {
		return id, whyNone
	}
	// The JVM does not note who holds a monitor that was taken before anybody else wanted it.
	if *holders == nil {
		*holders = r.readAgain(r.holders(wait))
	}
	for _, t := range *holders {
		if r.reader.Among(wait, t.holds) {
			return t.ID, ""
		}
	}
	if r.coverage.Sampled {
		whyNone = "unknown: probably a virtual thread that no sample has met yet"
	}
	return 0, whyNone
}

// holders lists threads that hold monitors: first those that seem to hold this one, or that wait for another.
func (r *reading) holders(wait hotspot.Wait) []hotspot.VirtualRef {
	var likely, others []hotspot.VirtualRef
	for _, t := range r.threads {
		switch {
		case len(t.holds) == 0:
		case slices.Contains(t.holds, wait.Object):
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

// addDeadlocks replaces the cycles that were found among the platform threads alone, where a carrier stood for its
// virtual thread.
func (r *reading) addDeadlocks(rows map[int]*row) {
	known := slices.Concat(r.report.Deadlocks...)
	r.report.Deadlocks = slices.DeleteFunc(r.report.WaitCycles(), func(cycle []int) bool {
		if slices.Min(cycle) > 0 {
			return !slices.Contains(known, cycle[0])
		}
		for range 2 {
			if !r.confirmDeadlock(cycle, rows) {
				return true
			}
		}
		return false
	})
}

// confirmDeadlock reads a cycle again, since edges that were read at different instants can make one that never was.
func (r *reading) confirmDeadlock(cycle []int, rows map[int]*row) bool {
	var holders map[int64]*thread
	for i, tid := range cycle {
		info, wait := r.report.Find(tid), hotspot.Wait{}
		var t *thread
		if tid < 0 {
			if t = rows[tid].threads[0]; t.carrier != nil {
				info = t.carrier
			}
		}
		if t == nil || t.carrier != nil {
			now, _ := r.reader.Platform.Read(info.Java.Address, hotspot.Thread{})
			wait = now.Wait
		} else if now := r.readAgain([]hotspot.VirtualRef{t.VirtualRef})[t.ID]; now != nil && now.sameWait(t.trace.id(), t.imprint) {
			wait = now.wait
		}
		if !wait.Kind.Contended() {
			return false
		}
		if owner, _ := r.ownerOf(wait, &holders); owner != r.report.Find(cycle[(i+1)%len(cycle)]).Java.ID {
			return false
		}
	}
	return true
}
