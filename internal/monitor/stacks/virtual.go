package stacks

import (
	"slices"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/profile"
	"jtop/sampler/unwind"
)

// Of makes a stack of calls, innermost first.
func Of(calls []profile.Call) *Stack {
	stack := &Stack{Calls: calls, frames: make([]profile.Frame, len(calls))}
	for i, call := range calls {
		stack.frames[i] = profile.Frame{Line: call.Line, BCI: profile.NoBCI, Tier: call.Tier}
	}
	return stack
}

// OfUnmounted returns the frames that a virtual thread has in the heap, or nil unless all are valid.
func (w *Walker) OfUnmounted(thread *hotspot.VirtualThread) (stack *Stack) {
	w.WithBatch(func(b *Batch) {
		frames := b.WalkResting(&unwind.Input{Unmounted: true, Frozen: bytesOf(thread.Chunks)})
		// A walk that fails leaves nothing but its marker.
		if len(frames) > 1 && thread.FitsInnermost(b.Tables.Methods[b.Tables.Frames[frames[0]].Method].Name) {
			stack = b.Keep(frames)
		}
	})
	return stack
}

// PointersOfUnmounted returns what those frames may refer to.
func (w *Walker) PointersOfUnmounted(thread *hotspot.VirtualThread) (pointers []hotspot.Pointer, valid bool) {
	w.WithBatch(func(b *Batch) {
		pointers, valid = b.pointersOf(b.WalkResting(&unwind.Input{Unmounted: true, Frozen: bytesOf(thread.Chunks), WantsPointers: true}))
	})
	return pointers, valid
}

// AsJavaPrints returns the calls that a stack trace of Java's own has, and the markers.
func (w *Walker) AsJavaPrints(calls []profile.Call) (shown []profile.Call) {
	w.WithBatch(func(b *Batch) {
		shown = slices.DeleteFunc(slices.Clone(calls), func(call profile.Call) bool {
			return call.Origin != profile.Marker && (call.Origin != profile.Java || b.Unwinder.Hides(call.Method))
		})
	})
	return shown
}

// frozen returns the frames in the heap of the virtual thread that a resting carrier has mounted, if any.
func (b *Batch) frozen(javaThread uint64, parked hotspot.Parked) []unwind.Bytes {
	if parked.ContinuationEntry == 0 {
		return nil
	}
	if b.chunks == nil {
		reader, err := b.walker.vm.NewFrozenReader()
		if err != nil {
			return nil // the walk leaves a marker
		}
		b.chunks = reader
	}
	return bytesOf(b.chunks.Read(javaThread))
}

func bytesOf(chunks []hotspot.Chunk) []unwind.Bytes {
	copies := make([]unwind.Bytes, len(chunks))
	for i, chunk := range chunks {
		copies[i] = unwind.Bytes(chunk)
	}
	return copies
}
