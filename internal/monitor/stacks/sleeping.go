package stacks

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
	"jtop/sampler/unwind"
)

// cacheTrust is how long the unwinder's last check of the code serves for threads that sleep.
const cacheTrust = 50 * time.Millisecond

// OfBlocked returns the Java frames of a thread that has left Java code. It gives nil if the thread has not, or
// went on while it was read.
func (w *Walker) OfBlocked(javaThread uint64) (stack *Stack) {
	w.WithBatch(func(b *Batch) { stack = b.Keep(b.walkBlocked(javaThread, false)) })
	return stack
}

// PointersOfBlocked returns what the frames of such a thread may refer to.
func (w *Walker) PointersOfBlocked(javaThread uint64) (pointers []hotspot.Pointer, asleep bool) {
	w.WithBatch(func(b *Batch) { pointers, asleep = b.pointersOf(b.walkBlocked(javaThread, true)) })
	return pointers, asleep
}

// Look is a sleeping thread's stack with what its frames may refer to.
type Look struct {
	At       time.Duration // by proc.Monotonic
	Stack    *Stack        // nil if the thread runs
	Pointers []hotspot.Pointer
}

// LookAtBlocked is OfBlocked and PointersOfBlocked at one instant.
func (w *Walker) LookAtBlocked(javaThread uint64) (look Look) {
	w.WithBatch(func(b *Batch) {
		look.At = proc.Monotonic()
		frames := b.walkBlocked(javaThread, true)
		if pointers, walked := b.pointersOf(frames); walked {
			look.Stack, look.Pointers = b.Keep(frames), pointers
		}
	})
	return look
}

func (b *Batch) pointersOf(frames []profile.FrameID) (_ []hotspot.Pointer, walked bool) {
	if len(frames) <= 1 { // a walk that fails leaves nothing but its marker
		return nil, false
	}
	return slices.Clone(b.Unwinder.Pointers()), true
}

func (b *Batch) walkBlocked(javaThread uint64, wantsPointers bool) []profile.FrameID {
	vm := b.walker.vm
	parked, err := vm.Parked(javaThread, &b.Unwinder.Probe)
	if err != nil || parked.SP == 0 {
		return nil
	}
	in := unwind.Input{
		Anchor: parked.Anchor, ContinuationEntry: parked.ContinuationEntry, Frozen: b.frozen(javaThread, parked), WantsPointers: wantsPointers,
	}
	if !b.copyStack(&in, parked.SP, parked.StackBase) {
		return nil
	}
	if again, err := vm.Parked(javaThread, &b.Unwinder.Probe); err != nil || again != parked {
		return nil
	}
	return b.WalkResting(&in)
}

// Guards returns those of a method that has been in some stack.
func (w *Walker) Guards(method profile.Method) (guards []hotspot.Guard, known bool) {
	w.WithBatch(func(b *Batch) { guards, known = b.Unwinder.Guards(method) })
	return guards, known
}

// OfAsleep is OfBlocked for a thread of which the kernel tells the pc and sp. javaThread may be 0.
// The caller checks that the thread has not run meanwhile.
func (w *Walker) OfAsleep(pc, sp, javaThread uint64) *Stack {
	return w.OfStopped(unwind.RegistersAt(pc, sp), javaThread)
}

// OfStopped is OfAsleep for a thread of which all registers are known, so that it may be anywhere.
func (w *Walker) OfStopped(registers unwind.Registers, javaThread uint64) (stack *Stack) {
	w.WithBatch(func(b *Batch) {
		in, sp := unwind.Input{Registers: registers}, registers.SP()
		var stackEnd uint64
		if parked, err := w.vm.Parked(javaThread, &b.Unwinder.Probe); err == nil {
			in.Anchor, in.ContinuationEntry, stackEnd = parked.Anchor, parked.ContinuationEntry, parked.StackBase
			in.Frozen = b.frozen(javaThread, parked)
		}
		if b.copyStack(&in, sp, cmp.Or(stackEnd, sp+minStackBytes)) {
			stack = b.Keep(b.fromFirstName(b.WalkResting(&in)))
		}
	})
	return stack
}

func (b *Batch) copyStack(in *unwind.Input, sp, end uint64) bool {
	const below = 128 // the return address of the last Java frame, or a native function's red zone
	if end <= sp {
		return false
	}
	start := sp - below
	size := min(end-start, uint64(b.walker.MaxBytes()))
	if uint64(cap(b.copied)) < size {
		b.copied = make([]byte, size)
	}
	copied := b.walker.process.ReadPrefix(start, b.copied[:size])
	in.Stack, in.Cut = unwind.Bytes{Start: start, Data: b.copied[:copied]}, size < end-start
	return copied > below
}

// WalkResting is for frames that exist now, so that their code cannot be younger than they are. It needs no Begin.
// The frames are valid until the next walk.
func (b *Batch) WalkResting(in *unwind.Input) []profile.FrameID {
	in.Time, in.ClassUnloads = proc.Monotonic(), math.MaxUint64
	if in.Time-b.checked > cacheTrust {
		b.Begin()
	}
	frames, _ := b.Unwinder.Walk(in)
	return frames
}

// fromFirstName leaves out the inner frames of a stripped library's own function, which have no name or one from
// a debug file, so that a wait shows as pthread_cond_wait and not as an offset in libc.
func (b *Batch) fromFirstName(frames []profile.FrameID) []profile.FrameID {
	method := func(frame profile.FrameID) profile.Method { return b.Tables.Methods[b.Tables.Frames[frame].Method] }
	named := slices.IndexFunc(frames, func(frame profile.FrameID) bool { return !method(frame).Nameless() })
	for named >= 0 && named+1 < len(frames) && strings.HasPrefix(method(frames[named]).Name, "__") && method(frames[named+1]).File == method(frames[0]).File {
		named++
	}
	if named > 0 && method(frames[named]).File == method(frames[0]).File {
		return frames[named:]
	}
	return frames
}
