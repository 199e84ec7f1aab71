package waiting

import (
	"fmt"
	"slices"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/profile"
)

// Describe adds the locks and the deadlocks to a report that has all of its rows.
func (g *Graph) Describe(report *profile.ThreadReport) {
	g.resolve(nil)
	for i := range report.Threads {
		row := &report.Threads[i]
		waiter, waits := g.waiters[row.TID]
		if !waits {
			continue
		}
		lock := g.byWaiter[waiter.ID]
		if lock == nil {
			lock = &Lock{Wait: waiter.Wait, owner: hotspot.Owner{WhyNone: "unknown: too many locks have waiters"}}
		}
		if lock.index == 0 {
			report.Locks = append(report.Locks, g.describeLock(lock, report))
			lock.index = len(report.Locks)
		}
		row.Lock = lock.index
		report.LockOf(row).Waiters = append(report.LockOf(row).Waiters, row.TID)
	}
	report.Deadlocks = slices.DeleteFunc(report.WaitCycles(), func(cycle []int) bool { return !g.isDeadlock(cycle) })
}

func (g *Graph) describeLock(lock *Lock, report *profile.ThreadReport) profile.LockInfo {
	info, owner := profile.LockInfo{Kind: lock.Kind, Class: lock.Class, Address: lock.Object}, lock.owner
	who := fmt.Sprintf("thread #%d", owner.ID)
	if owner.Name != "" {
		who += fmt.Sprintf(" %q", owner.Name)
	}
	switch row := g.rowOf(owner.ID); {
	case !lock.Kind.Contended():
	case owner.ID == 0:
		info.NoOwner = owner.WhyNone
	case report.Find(row) != nil:
		info.Owner = row
	case owner.Ended || g.virtual != nil && g.virtual.Complete() && owner.Virtual:
		info.NoOwner, info.OwnerEnded = who+", which has ended", true
	default:
		info.NoOwner = who + ", which was not found"
	}
	return info
}

// isDeadlock reads a cycle again while none of its threads runs, since edges that were read at different instants can
// make a cycle that never was. A thread that waits for a monitor wakes now and then to look.
func (g *Graph) isDeadlock(cycle []int) bool {
	const attempts = 4
	ids := make([]int64, len(cycle))
	for i, row := range cycle {
		ids[i] = g.waiters[row].ID
	}
	for range attempts {
		before := g.lookAgain(ids)
		if len(before) < len(ids) {
			continue
		}
		for i, id := range ids {
			wait := before[id].Wait
			if !wait.Kind.Contended() || g.rowOf(g.ownerOf(wait).ID) != cycle[(i+1)%len(cycle)] {
				return false
			}
		}
		after := g.lookAgain(ids)
		moved := func(id int64) bool { return after[id].Wait.Kind == "" || after[id].Progress != before[id].Progress }
		if !slices.ContainsFunc(ids, moved) {
			return true
		}
	}
	return false
}
