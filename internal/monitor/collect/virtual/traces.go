package virtual

import (
	"hash/maphash"
	"slices"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
)

const maxTraces = 4096

// trace is a stack as Java prints it. Threads at the same lines share one, however their frames were compiled.
type trace struct {
	*stacks.Stack
	key uint64 // the same for the same lines, for as long as jtop runs
	// polls is true if the thread is parked until a socket is ready.
	polls bool
}

func (t *trace) id() uint64 {
	if t == nil {
		return 0
	}
	return t.key
}

type traces struct {
	walker  *stacks.Walker
	byStack map[*stacks.Stack]*trace
	byKey   map[uint64]*trace
}

var traceSeed = maphash.MakeSeed()

// ofUnmounted gives a nil trace for a thread that has no frames in the heap, and false if those are invalid.
func (ts *traces) ofUnmounted(t *hotspot.VirtualThread) (_ *trace, valid bool) {
	if len(t.Chunks) == 0 {
		return nil, true
	}
	stack := ts.walker.OfUnmounted(t)
	if stack == nil {
		return nil, false
	}
	if ts.byStack[stack] == nil {
		known := ts.of(stack.Calls)
		ts.byStack[stack] = known
	}
	return ts.byStack[stack], true
}

func (ts *traces) of(calls []profile.Call) *trace {
	if ts.byKey == nil || len(ts.byStack) >= maxTraces || len(ts.byKey) >= maxTraces {
		ts.byStack, ts.byKey = map[*stacks.Stack]*trace{}, map[uint64]*trace{}
	}
	calls = ts.walker.AsJavaPrints(calls)
	var hash maphash.Hash
	hash.SetSeed(traceSeed)
	for i := range calls {
		if calls[i].Tier != profile.JNI {
			calls[i].Tier = profile.NoTier
		}
		maphash.WriteComparable(&hash, calls[i])
	}
	key := hash.Sum64()
	if ts.byKey[key] == nil {
		polls := slices.ContainsFunc(calls, func(call profile.Call) bool { return call.Name == "sun.nio.ch.Poller.poll" })
		ts.byKey[key] = &trace{Stack: stacks.Of(calls), key: key, polls: polls}
	}
	return ts.byKey[key]
}

// marker returns the trace that stands for frames that are not shown.
func (ts *traces) marker(gap profile.Gap) *trace {
	return ts.of([]profile.Call{{Method: gap.Method()}})
}

// splitAtCarrier divides a carrier's stack into the virtual thread's calls and its own.
func splitAtCarrier(calls []profile.Call) (virtual, carrier []profile.Call) {
	for i, call := range slices.Backward(calls) {
		if call.Name == hotspot.ContinuationEntryMethod.Name {
			return calls[:i], calls[i:]
		}
	}
	return nil, calls
}
