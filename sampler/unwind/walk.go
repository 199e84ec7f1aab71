package unwind

import (
	"errors"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
)

// walk is the state of the stack being walked.
type walk struct {
	in *Input
	// Only where the frame was interrupted are any registers but sp and fp known. The others are then 0.
	registers   Registers
	interrupted bool
	anchor      hotspot.Anchor // of the next Java frames; its SP is 0 once it is used
	// continuation is the input's ContinuationEntry until that is passed.
	continuation uint64
	switching    bool
	frames       []profile.FrameID
	pointers     []hotspot.Pointer
	gap          profile.Gap
}

// finished is the step after a thread's outermost frame.
var finished = &step{}

// Walk returns a sample's frames, innermost first, which are valid until the next call. If frames are missing,
// a marker stands in their place, and gap is the first reason.
func (u *Unwinder) Walk(in *Input) (frames []profile.FrameID, gap profile.Gap) {
	u.walk = walk{
		in: in, registers: in.Registers, interrupted: true, anchor: in.Anchor, continuation: in.ContinuationEntry,
		frames: u.frames[:0], pointers: u.pointers[:0],
	}
	in.Stack.prefetch()
	u.noteAge(in)
	for i, pc := range in.Kernel {
		u.frames = append(u.frames, u.kernelFrame(pc-uint64(min(i, 1))))
	}
	if failure := u.walkUser(len(u.frames) + u.Depth); failure != "" {
		// The last samples of a JVM are drained when its code can no longer be read.
		if errors.Is(u.memory.Read(in.Registers[regPC], u.scratch[:1]), proc.ErrExited) {
			failure = profile.JVMExited
		}
		u.mark(failure)
		u.gap = failure
	}
	return u.frames, u.gap
}

func (u *Unwinder) walkUser(limit int) profile.Gap {
	if u.in.Unmounted {
		return u.walkUnmounted(limit)
	}
	s := u.find(u.registers[regPC], interrupted)
	if s == nil {
		s = u.resumeAtAnchor()
		if s == nil {
			return u.unknownCode()
		}
	}
	// Some steps add no frame, so the frames alone do not bound the loop.
	for steps := 0; steps < 2*u.Depth+16 && len(u.frames) <= limit; steps++ {
		u.appendFrames(s)
		u.switching = u.switching || s.switching
		caller := u.advance(s)
		if caller == nil {
			caller = u.recover(s)
		}
		switch {
		case len(u.frames) > limit:
		case caller == finished:
			return ""
		case caller == nil:
			return u.explain(s)
		}
		s = caller
	}
	u.frames = u.frames[:min(len(u.frames), limit)]
	return profile.TooDeep
}

func (u *Unwinder) appendFrames(s *step) {
	u.frames = append(u.frames, s.frames...)
	if s.nameless {
		u.noteGap(profile.Unloaded)
	}
}

// advance moves the registers to the caller of a step's frame, and returns the caller's step, or nil.
func (u *Unwinder) advance(s *step) *step {
	stack, sp := &u.in.Stack, u.registers[regSP]
	switch s.kind {
	case bySize:
		if u.in.WantsPointers {
			u.collectCompiled(stack, u.registers[regPC], sp, u.registers[regFP])
		}
		sp += s.frameBytes
		return u.returnTo(stack.word(sp-wordBytes), sp, stack.word(sp-2*wordBytes))
	case interpreted:
		return u.stepInterpreted(s)
	case entering:
		return u.stepEntering(s)
	case deoptimized:
		return u.find(stack.word(sp+s.frameBytes), returnSite)
	case entryFrame:
		return u.stepEntryFrame()
	case continuationEntry:
		return u.leaveContinuation()
	case returnBarrier:
		u.findContinuation()
		u.appendFrozenFrames()
		return u.leaveContinuation()
	case signalFrame:
		registers := u.conventions.signalRegisters(stack, sp)
		caller := u.find(registers[regPC], interrupted)
		if caller != nil {
			u.registers, u.interrupted = registers, true
		}
		return caller
	case outermost:
		return finished
	}
	if s.rebuildsFrames && (u.in.Deoptimizing || u.in.Bare) {
		return u.stepDeoptimizer(s)
	}
	caller := u.tryRules(s.rules)
	// The anchor describes the last Java frame better than its return address does.
	if caller != nil && s.native && !caller.native {
		if caller.upcall {
			return u.asIfAnchored(caller)
		}
		if last := u.resumeAtAnchor(); last != nil {
			return last
		}
		return u.asIfAnchored(caller)
	}
	return caller
}

func (u *Unwinder) tryRules(rules []rule) *step {
	for i := range rules {
		r, registers, stack := &rules[i], &u.registers, &u.in.Stack
		pc := r.pc.evaluate(registers, stack)
		// Any pointer into the code cache looks like a return to code that is gone, so that cannot decide between rules.
		if len(rules) > 1 {
			if s := u.find(pc, returnSite); s == nil || s.owner == u.fleeting && s.leadsNowhere() {
				continue
			}
		}
		if caller := u.returnTo(pc, r.sp.evaluate(registers, stack), u.callerFP(r)); caller != nil {
			return caller
		}
	}
	return nil
}

// returnTo moves to a caller, unless pc is no return address or sp cannot be the caller's.
func (u *Unwinder) returnTo(pc, sp, fp uint64) *step {
	caller := u.find(pc, returnSite)
	if caller == nil {
		return nil
	}
	// These find their frame by fp, and the adapters that they call may lose their sp.
	if caller.kind == interpreted && caller.rules == nil || caller.kind == entryFrame {
		if sp > fp || sp < u.registers[regSP] {
			sp = u.registers[regSP]
		}
	} else if sp < u.registers[regSP] {
		return nil
	}
	u.moveTo(pc, sp, fp)
	return caller
}

func (u *Unwinder) moveTo(pc, sp, fp uint64) {
	if u.interrupted {
		u.registers, u.interrupted = Registers{}, false
	}
	u.registers[regPC], u.registers[regSP], u.registers[regFP] = pc&u.addressMask, sp, fp
}

// resumeAtAnchor goes on at the last Java frame, if the thread has left one and the walk has not passed it.
func (u *Unwinder) resumeAtAnchor() *step {
	anchor := u.anchor
	if anchor.SP == 0 || anchor.SP < u.registers[regSP] || anchor.SP >= u.in.Stack.end() {
		return nil
	}
	if anchor.PC == 0 {
		anchor.PC = u.in.Stack.word(anchor.SP - wordBytes)
	}
	s := u.find(anchor.PC, anchored)
	if s == nil {
		return nil
	}
	if anchor.FP == 0 {
		anchor.FP = u.registers[regFP]
	}
	u.anchor.SP = 0
	u.moveTo(anchor.PC, anchor.SP, anchor.FP)
	return s
}

// stepEntryFrame passes the call from native code into Java. The stack ends at the first of these: below it are
// only the frames by which every Java thread starts.
func (u *Unwinder) stepEntryFrame() *step {
	const anchorBytes = 3 * wordBytes
	layout, fp := &u.code.Frames, u.registers[regFP]
	wrapper := u.in.Stack.at(fp, layout.CallWrapper)
	copied, ok := u.in.Stack.slice(wrapper+layout.WrapperAnchor, anchorBytes)
	if !ok || wrapper < fp || fp < u.registers[regSP] {
		return nil
	}
	u.anchor = hotspot.AnchorIn(copied)
	if u.anchor.SP == 0 {
		return finished
	}
	return u.tryRules(linkedRules)
}

var linkedRules = []rule{linkedRule}

// recover goes on beyond a frame that could not be passed, where the JVM has left a pointer to there.
func (u *Unwinder) recover(s *step) *step {
	if s.switching && s.kind == byRules && u.continuation != 0 {
		u.mark(profile.FrozenFrames)
		return u.leaveContinuation()
	}
	if s.native {
		if caller := u.tracer.cpu.pastLostLink(u, s); caller != nil {
			return caller
		}
	}
	last := u.resumeAtAnchor()
	if last != nil && (s.native || s.kind == entryFrame) {
		u.mark(profile.NativeFrames)
	}
	return last
}

func (u *Unwinder) explain(s *step) profile.Gap {
	// A frame of generated code takes far less than this, so a walk that fails further from the end is not cut.
	const nearEnd = 16 << 10
	switch {
	case u.in.Cut && u.registers[regSP]+nearEnd > u.in.Stack.end():
		return profile.StackCut
	case s.rebuildsFrames:
		return profile.Deoptimizing
	}
	return s.failure
}

func (u *Unwinder) mark(gap profile.Gap) {
	u.frames = append(u.frames, u.recorder.PlainFrame(gap.Method()))
	u.noteGap(gap)
}

func (u *Unwinder) noteGap(gap profile.Gap) {
	if u.gap == "" {
		u.gap = gap
	}
}
