package virtual

import (
	"slices"
	"strings"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// readCarriers completes the threads that are mounted, and adds those that the sample has passed over.
func (r *reading) readCarriers() {
	var mounted []*thread
	var refs []hotspot.VirtualRef
	for i := range r.report.Threads {
		if carrier := &r.report.Threads[i]; carrier.Java != nil && carrier.Java.Carries != "" {
			if t := r.readCarrier(carrier); t != nil {
				mounted, refs = append(mounted, t), append(refs, t.VirtualRef)
			}
		}
	}
	r.find(refs)
	initializing := slices.ContainsFunc(r.report.Stacks, initializes) ||
		slices.ContainsFunc(mounted, func(t *thread) bool { return t.trace != nil && initializes(t.trace.Calls) })
	for _, t := range mounted {
		t.pinned = r.pinnedBy(t, initializing)
		switch known := r.byID[t.ID]; {
		case known != nil:
			known.update(t)
			known.carrier, known.pinned = t.carrier, t.pinned
		case r.coverage.Untracked > 0 || r.coverage.Sampled: // else it has ended
			t.Set, t.exact, r.coverage.Untracked = hotspot.NoSet(), true, max(r.coverage.Untracked-1, 0)
			r.add(t)
		}
	}
	// The others were on their way to or from a carrier, and have arrived by now.
	const attempts, most = 3, 1024
	for range attempts {
		var moving []hotspot.VirtualRef
		for _, t := range r.threads {
			if t.mounted && t.carrier == nil && len(moving) < most {
				moving = append(moving, t.VirtualRef)
			}
		}
		for id, now := range r.readAgain(moving) {
			r.byID[id].update(now)
		}
	}
}

// readCarrier returns the thread that a carrier has mounted, or nil if that changes meanwhile.
func (r *reading) readCarrier(carrier *profile.ThreadInfo) *thread {
	address := carrier.Java.Address
	before, err := r.reader.Platform.Read(address, hotspot.Thread{})
	if err != nil || before.Mounted.ID == 0 {
		return nil
	}
	stack := r.walker.OfBlocked(address)
	after, err := r.reader.Platform.Read(address, before)
	if err != nil || after.Mounted.ID != before.Mounted.ID {
		return nil
	}
	t := &thread{
		VirtualRef: hotspot.VirtualRef{ID: after.Mounted.ID}, name: after.Mounted.Name, status: after.Status, wait: after.Wait,
		mounted: true, carrier: carrier,
	}
	var calls []profile.Call
	if stack != nil && after.Status == before.Status {
		calls = stack.Calls
	} else if r.env.Process == nil { // a core file has the registers of threads that run
		calls = r.report.StackOf(carrier)
	} else {
		calls = r.latestSample(address, t.ID)
		t.sampled = len(calls) > 0
	}
	if own, _ := splitAtCarrier(calls); len(own) > 0 {
		t.trace = r.traces.of(own)
	}
	return t
}

// latestSample returns the stack of a carrier's last CPU sample, if that is of the given thread.
func (r *reading) latestSample(carrier uint64, id int64) (calls []profile.Call) {
	for _, located := range r.reader.Platform.Locate([]uint64{carrier}) {
		r.env.Store.Update(func(store *history.Recorder) {
			if r.names.LatestMounted(located.InnerTID) == id {
				calls = store.Calls(store.AppendFrames(nil, r.names.LatestStack(store, located.InnerTID)))
			}
		})
	}
	return calls
}

// pinnedBy says why a mounted thread waits without giving up its carrier. initializing says whether any thread is in
// a class initializer.
func (r *reading) pinnedBy(t *thread, initializing bool) string {
	const monitorsFreeCarriers = 24
	if t.trace == nil || len(t.trace.Calls) == 0 || t.sampled {
		return ""
	}
	runnable := t.status.String() == hotspot.Runnable
	switch calls, place := t.trace.Calls, r.reader.Platform.Place(t.carrier.Java.Address); {
	case runnable && (t.carrier.State != profile.Idle || t.carrier.OSState == "stopped" || t.carrier.CPU() > 50):
		return "" // it needs its carrier
	case runnable && place == hotspot.Outside:
		return profile.PinnedInNative
	case runnable && initializing && t.carrier.CPU() < 0.05: // Java calls this wait RUNNABLE
		return profile.PinnedForInitializer
	case runnable:
		return "" // at a safepoint
	case initializes(calls):
		return profile.PinnedInInitializer
	case slices.ContainsFunc(calls[1:], callsBack):
		return profile.PinnedUnderNative
	case r.env.VM.Version.Major < monitorsFreeCarriers:
		return profile.PinnedInMonitor
	}
	return profile.PinnedInCritical
}

func initializes(calls []profile.Call) bool {
	return slices.ContainsFunc(calls, func(call profile.Call) bool { return strings.HasSuffix(call.Name, ".<clinit>") })
}

// callsBack recognises a frame below which native code has called Java, as JNI and the foreign function API do.
func callsBack(call profile.Call) bool {
	return call.Tier == profile.JNI || strings.HasPrefix(call.Name, "jdk.internal.foreign.abi.")
}
