package unwind

import "jtop/internal/profile"

// A bare sample has no anchor and no red zone. These make up for them.

// asIfAnchored returns the step for generated code that has called native code. A stub that has a frame size sets an
// anchor for such a call, and the code ahead in it can lead anywhere: to an exception's handler, or to frames that
// are not there yet. Any sample lacks that anchor while the JVM moves it to call back into Java.
func (u *Unwinder) asIfAnchored(caller *step) *step {
	if caller.kind == byRules && caller.failure == profile.BadStub {
		if whole := u.find(u.registers[regPC], anchored); whole != nil {
			return whole
		}
	}
	return caller
}

// findContinuation serves the return barrier. The frame that entered the virtual thread begins above the arguments
// that the outermost thawed frame has on the stack, and holds no return address but its own.
func (u *Unwinder) findContinuation() {
	const maxArgumentBytes = 32 * wordBytes
	if !u.in.Bare {
		return
	}
	for sp, entry := u.registers[regSP], u.registers[regSP]; entry <= sp+maxArgumentBytes; entry += wordBytes {
		pc := u.in.Stack.word(entry + u.code.Frames.ContinuationEntryBytes - wordBytes)
		if s := u.find(pc, returnSite); s != nil && !s.native && !s.leadsNowhere() {
			u.continuation = entry
			return
		}
	}
}

// callerFP evaluates a rule's frame pointer. Unwind tables go on naming its slot after it has been popped, and so
// is below sp and back in its register.
func (u *Unwinder) callerFP(r *rule) uint64 {
	if u.in.Bare && r.fp.base == regSP && r.fp.loads == 1 && r.fp.offsets[0] < 0 {
		return u.registers[regFP]
	}
	return r.fp.evaluate(&u.registers, &u.in.Stack)
}
