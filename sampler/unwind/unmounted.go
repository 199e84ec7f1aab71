package unwind

import "jtop/internal/profile"

// maxHidden bounds the methods that Hides knows of. Lambdas' classes can be made without end.
const maxHidden = 1 << 14

// walkUnmounted keeps no frame unless they all lead to the continuation's first method, or past the limit.
func (u *Unwinder) walkUnmounted(limit int) profile.Gap {
	valid := u.code != nil
	for i := 0; valid && i < len(u.in.Frozen) && len(u.frames) < limit; i++ {
		chunk := u.in.Frozen[i]
		if i == 0 {
			u.passPreemptingStub(&chunk)
		}
		valid = u.walkChunk(&chunk)
	}
	switch {
	case valid && len(u.frames) > 0 && len(u.frames) <= limit && u.atContinuationRoot():
		return ""
	case len(u.frames) >= limit:
		u.frames = u.frames[:limit]
		return profile.TooDeep
	}
	u.frames = u.frames[:0]
	return profile.FrozenFrames
}

// passPreemptingStub drops the frame by which compiled code called the JVM for a monitor, and lost its carrier.
func (u *Unwinder) passPreemptingStub(chunk *Bytes) {
	pc := chunk.word(chunk.Start+wordBytes) & u.addressMask
	if s := u.find(pc, returnSite); s != nil && s.kind != byRules || !u.code.Contains(pc) {
		return
	}
	u.forgetReads()
	if b := u.blobAt(pc); b != nil && b.Compiled == nil && b.FrameBytes < uint64(len(chunk.Data)) {
		chunk.Start, chunk.Data = chunk.Start+b.FrameBytes, chunk.Data[b.FrameBytes:]
	}
}

// Hides reports whether Java's own stack traces leave out a method that a walk has met.
func (u *Unwinder) Hides(method profile.Method) bool { return u.hidden[method] }

func (u *Unwinder) noteHidden(address uint64, m *method) {
	if !u.code.Hides(address) {
		return
	}
	if u.hidden == nil {
		u.hidden = map[profile.Method]bool{}
	}
	if len(u.hidden) < maxHidden {
		u.hidden[u.recorder.Methods[m.id]] = true
	}
}
