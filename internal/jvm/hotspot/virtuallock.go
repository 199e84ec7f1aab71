package hotspot

import (
	"slices"

	"jtop/internal/profile"
)

// An ObjectWaiter is the JVM's record of an unmounted thread at a monitor. The tables do not describe it, so its
// handle must lead back to the thread.
var (
	waiterThread  = field{offset: 24, size: 8}
	waiterMonitor = field{offset: 32, size: 8}
)

const waiterBytes = 40

// monitorWaitOf gives the zero Wait unless the copy is of the thread's own ObjectWaiter.
func (v *VirtualReader) monitorWaitOf(t *reading, waiter []byte) Wait {
	r, kind := &reader{memory: &v.cache}, profile.MonitorWait
	if t.Status == statusBlocked {
		kind = profile.MonitorEnter
	}
	r.require(v.root(r, waiterThread.in(waiter), true) == t.thread.address)
	if wait := v.Platform.monitorWait(r, kind, waiterMonitor.in(waiter)); r.err == nil {
		return wait
	}
	return Wait{}
}

// OwnerID returns the Java id of the thread that holds a lock, be that a platform or a virtual one. It is 0 for an
// unmounted thread that has the lock among its Holds, and where the text says why.
func (v *VirtualReader) OwnerID(wait Wait, platform []JavaThread) (id int64, whyNone string) {
	const firstID = 3 // the numbers below stand for no thread
	t, r := v.Platform, v.vm.reader()
	if wait.Kind == profile.LockAcquire {
		if v.classOf(r, wait.Object).extends(ownableSynchronizer) {
			if owner := v.member(r, wait.Object, "exclusiveOwnerThread"); owner != 0 && v.classOf(r, owner).extends("java/lang/Thread") {
				id = int64(r.get(owner, v.layout.id))
			}
		}
	} else if owner := int64(r.get(wait.Key, t.locks.owner)); t.locks.ownerID.found && owner >= firstID {
		id = owner
	}
	if id != 0 && r.err == nil {
		return id, ""
	}
	address, whyNone := t.Owner(wait, platform)
	if address == 0 {
		return 0, whyNone
	}
	owner, err := t.Read(address, Thread{})
	switch {
	case err != nil:
		return 0, "unknown: its thread is starting or ending"
	case owner.Mounted.ID != 0:
		return owner.Mounted.ID, ""
	}
	return owner.ID, ""
}

// Among reports whether the monitor that one thread waits for is among the Holds of another. A collection between
// the two reads can hide that.
func (v *VirtualReader) Among(wait Wait, holds []uint64) bool {
	return slices.ContainsFunc(holds, func(held uint64) bool { return v.isOrBecame(held, wait.Object) })
}
