package jfr

import (
	"cmp"
	"slices"
	"time"

	"jtop/internal/profile"
)

const (
	maxPendingCalls = 2_000_000
	maxUnfreed      = 4_000_000
)

// nativeMemory matches the calls of malloc that async-profiler sampled with those of free.
type nativeMemory struct {
	pending []memoryCall // a free can be in the file before its malloc
	unfreed map[int64]block
}

type memoryCall struct {
	at      time.Duration
	address int64
	block   // empty for a free
}

type block struct {
	stack  profile.StackID
	thread profile.ThreadID
	size   int64
}

func (r *reader) readMemoryCall(event value) {
	call := memoryCall{at: r.timeOf(event), address: event.get("address").int()}
	if size := event.get("size"); size.present() {
		row := r.rowOf(event, profile.NativeAlloc, value{}, size.amount())
		call.block = block{row.Stack, row.Thread, row.Weight}
	}
	r.native.pending = append(r.native.pending, call)
	if len(r.native.pending) >= maxPendingCalls {
		r.matchMemoryCalls()
	}
}

func (r *reader) matchMemoryCalls() {
	n := &r.native
	slices.SortStableFunc(n.pending, func(a, b memoryCall) int { return cmp.Compare(a.at, b.at) })
	for _, call := range n.pending {
		if call.size == 0 {
			delete(n.unfreed, call.address)
		} else {
			n.unfreed[call.address] = call.block
		}
	}
	n.pending = n.pending[:0]
	if len(n.unfreed) > maxUnfreed {
		r.fail(overLimit(maxUnfreed, "blocks of native memory"))
	}
}

func (r *reader) addUnfreed() {
	for _, b := range r.native.unfreed {
		r.addRow(r.last, profile.Row{Key: profile.Key{Stack: b.stack, Thread: b.thread, Event: profile.NativeAlloc}, Count: 1, Weight: b.size})
	}
}
