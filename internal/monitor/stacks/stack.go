package stacks

import (
	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// maxKnown bounds the stacks that are remembered so that equal ones can be shared.
const maxKnown = 4096

// Stack outlives the renumbering of the store's tables, as a thread can sleep for days.
type Stack struct {
	Calls  []profile.Call // innermost first
	frames []profile.Frame

	// The store's lock guards these.
	id         profile.StackID
	generation int // the store's, plus 1
}

// Copy takes a stack out of its tables.
func Copy(tables *profile.Tables, id profile.StackID) *Stack {
	ids := tables.AppendFrames(nil, id)
	stack := &Stack{Calls: tables.Calls(ids), frames: make([]profile.Frame, len(ids))}
	for i, frame := range ids {
		stack.frames[i] = tables.Frames[frame]
	}
	return stack
}

// In returns the stack's id in the store's present tables. Call it within an update of the store.
func (s *Stack) In(r *history.Recorder) profile.StackID {
	if s.generation != r.Generation()+1 {
		ids := make([]profile.FrameID, len(s.frames))
		for i, frame := range s.frames {
			frame.Method = r.Method(s.Calls[i].Method)
			ids[i] = r.Frame(frame)
		}
		s.id, s.generation = r.Stack(ids), r.Generation()+1
	}
	return s.id
}

// Keep returns the frames of a walk as a Stack, or nil if there are none. Equal frames mostly give the same one.
func (b *Batch) Keep(frames []profile.FrameID) *Stack {
	if len(frames) == 0 {
		return nil
	}
	id := b.Tables.Stack(frames)
	if b.known[id] == nil {
		if len(b.known) >= maxKnown {
			clear(b.known)
		}
		b.known[id] = Copy(&b.Tables.Tables, id)
	}
	return b.known[id]
}
