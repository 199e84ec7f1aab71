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

// Among reports whether the monitor that one thread waits for is among the Holds of another. A collection between
// the two reads can hide that.
func (v *VirtualReader) Among(wait Wait, holds []uint64) bool {
	return slices.ContainsFunc(holds, func(held uint64) bool { return v.isOrBecame(held, wait.Object) })
}
