package stacks

import (
	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// interned is what a Batch knows of one generation of the store's tables.
type interned struct {
	generation int
	frames     []profile.FrameID // by the ids of the Batch's tables: the store's id plus 1, or 0
	paths      [256][]node       // each thread's last stack, outermost first; threads may share one
}

// node is a frame of a walk, with the store's id for the stack that ends there.
type node struct {
	frame profile.FrameID
	stack profile.StackID
}

// Intern returns the store's id for the frames of a walk. It looks up only those that differ from the thread's last
// stack. Call it within an update of the store.
func (b *Batch) Intern(r *history.Recorder, frames []profile.FrameID, tid int) profile.StackID {
	known := &b.interned
	if known.generation != r.Generation() {
		*known = interned{generation: r.Generation()}
	}
	known.frames = append(known.frames, make([]profile.FrameID, len(b.Tables.Frames)-len(known.frames))...)
	path, stack, shared := known.paths[uint8(tid)], profile.EmptyStack, 0
	for ; shared < min(len(path), len(frames)) && path[shared].frame == frames[len(frames)-1-shared]; shared++ {
		stack = path[shared].stack
	}
	path = path[:shared]
	for i := len(frames) - 1 - shared; i >= 0; i-- {
		id := frames[i]
		if known.frames[id] == 0 {
			frame := b.Tables.Frames[id]
			frame.Method = r.Method(b.Tables.Methods[frame.Method])
			known.frames[id] = r.Frame(frame) + 1
		}
		stack = r.Child(stack, known.frames[id]-1)
		path = append(path, node{id, stack})
	}
	known.paths[uint8(tid)] = path
	return stack
}
