package unwind

import (
	"jtop/internal/jvm/hotspot"
	"jtop/internal/profile"
)

// leaveContinuation goes on in the carrier's frames. The virtual thread's outermost frame is placed anew at each
// mount, so only the thread's own pointer tells where the frame that entered it lies.
func (u *Unwinder) leaveContinuation() *step {
	entry, stack := u.continuation, &u.in.Stack
	if entry == 0 {
		entry = u.registers[rsp] // a continuation inside another
	}
	u.continuation = 0
	u.frames = append(u.frames, u.recorder.Frame(profile.Frame{
		Method: u.recorder.Method(hotspot.ContinuationEntryMethod), BCI: profile.NoBCI, Tier: profile.JNI,
	}))
	sp := entry + u.code.Frames.ContinuationEntryBytes
	return u.returnTo(stack.word(sp-wordBytes), sp, stack.word(sp-2*wordBytes))
}

// appendFrozenFrames adds the frames that a mounted virtual thread still has in the heap. It adds a marker
// instead unless they lead, frame by valid frame, to the continuation's first method.
func (u *Unwinder) appendFrozenFrames() {
	before := len(u.frames)
	// While frames are on their way to or from the heap, some are in both places.
	valid := !u.switching
	for i := range u.in.Frozen {
		valid = valid && u.walkChunk(&u.in.Frozen[i])
	}
	if !valid || len(u.frames) == before || !u.atContinuationRoot() {
		u.frames = u.frames[:before]
		u.mark(profile.FrozenFrames)
	}
}

func (u *Unwinder) atContinuationRoot() bool {
	last := u.recorder.Frames[u.frames[len(u.frames)-1]]
	return u.recorder.Methods[last.Method].Name == hotspot.ContinuationRootName
}

// walkChunk walks a stack chunk, in which an interpreted frame's pointers are counts of words from its rbp.
func (u *Unwinder) walkChunk(chunk *Bytes) bool {
	layout := &u.code.Frames
	relative := func(base uint64, slot int64) uint64 { return base + wordBytes*chunk.at(base, slot) }
	// An interpreted callee moves sp to make room for its locals, so a frame may start above it.
	sp := chunk.Start + 2*wordBytes
	frameStart := sp
	for range u.Depth {
		s := u.find(chunk.word(sp-wordBytes), returnSite)
		if s != nil && s.kind == deoptimized {
			s = u.find(chunk.word(frameStart+s.frameBytes), returnSite)
		}
		switch {
		case s != nil && s.kind == bySize:
			u.appendFrames(s)
			if u.in.WantsPointers {
				u.collectCompiled(chunk, chunk.word(sp-wordBytes), frameStart, chunk.word(sp-2*wordBytes))
			}
			frameStart += s.frameBytes
			sp = frameStart
			if sp >= chunk.end() {
				return true
			}
		case s != nil && s.kind == interpreted:
			fp := relative(sp-2*wordBytes, 0)
			frame := u.interpretedFrame(chunk.at(fp, layout.Method), chunk.at(fp, layout.BytecodePointer))
			if frame == nil || fp < sp {
				return false
			}
			u.frames = append(u.frames, frame.frames[0])
			if u.in.WantsPointers {
				u.collectInterpreted(chunk, sp, fp, relative(fp, layout.Locals)+wordBytes)
			}
			if relative(fp, layout.Locals)+wordBytes >= chunk.end() {
				return true
			}
			sp, frameStart = fp+2*wordBytes, relative(fp, layout.CallerSP)
		default:
			return false
		}
	}
	return false
}
