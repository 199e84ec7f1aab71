package unwind

import (
	"jtop/internal/jvm/hotspot"
	"jtop/internal/profile"
)

type method struct {
	*hotspot.Method
	id    profile.MethodID
	owner *owner
}

// methodAt returns nil if no method is at the address.
func (u *Unwinder) methodAt(address uint64) *method {
	if known := u.methods[address]; known != nil && known.owner.alive() {
		return known
	}
	read, err := u.code.Method(address)
	if err != nil {
		return nil
	}
	m := &method{Method: read, id: u.recorder.Method(read.Method), owner: u.methodEpoch.adopt(read.Witnesses...)}
	// What passes for an unloaded method is a later copy of it, and the JDK's own classes have no copies.
	if !read.Permanent() {
		m.owner.classUnloads = u.readClassUnloads()
	}
	u.methods[address] = m
	u.noteHidden(address, m)
	u.noteGuards(m)
	u.methodBytes += read.Bytes()
	return m
}

func (u *Unwinder) frameOf(m *method, bci int32, tier profile.Tier, approximate bool) profile.FrameID {
	if m.Native {
		bci, tier = profile.NoBCI, profile.JNI
	}
	frame := profile.Frame{Method: m.id, BCI: bci, Tier: tier, Approximate: approximate}
	if bci != profile.NoBCI {
		frame.Line = m.Line(bci)
	}
	return u.recorder.Frame(frame)
}

func (u *Unwinder) resolveInterpreter(pc uint64, from site) *step {
	s := &step{owner: u.permanent, kind: interpreted, failure: profile.BadInterpreted}
	if from == anchored {
		return s
	}
	var before bool
	s.rules, before = u.tracer.interpreterRules(pc, u.code.Interpreter)
	if before {
		s.kind = entering
	}
	return s
}

// interpretedFrame names the frame of a method that stands at a bytecode pointer. It returns nil if no method is
// at the address. The step's method is 0 if the pointer is not into that method's bytecodes.
func (u *Unwinder) interpretedFrame(address, bytecode uint64) *step {
	if bytecode < addressLimit {
		known := u.steps.slot(bytecode | uint64(bytecodeSite)).step
		if known != nil && known.method == address && u.holds(known) {
			return known
		}
	}
	return u.interpretedFrameAnew(address, bytecode)
}

func (u *Unwinder) interpretedFrameAnew(address, bytecode uint64) *step {
	known := u.methods[address]
	m := known
	if known == nil || !known.owner.alive() {
		u.forgetReads()
		m = u.methodAt(address)
	}
	switch {
	case m == nil && known != nil && known.owner.diedAfter(u.in):
		m = known
	case m == nil && u.classUnloads <= u.in.ClassUnloads:
		return nil
	case m == nil || m.owner.mayBeYoungerThan(u.in):
		u.noteGap(profile.Unloaded)
		return &step{frames: u.plain(profile.Unloaded.Method())}
	}
	key, bci, exact := address%addressLimit|uint64(methodSite), int32(profile.NoBCI), uint64(0)
	if m.Bytecodes.Contains(bytecode) && bytecode < addressLimit {
		key, bci, exact = bytecode|uint64(bytecodeSite), int32(bytecode-m.Bytecodes.Start), address
	}
	s := u.steps.slot(key).step
	if s == nil || s.owner != m.owner {
		s = &step{owner: m.owner, method: exact, frames: []profile.FrameID{u.frameOf(m, bci, profile.Interpreted, false)}}
		u.steps.put(key, s)
	}
	return s
}

// stepInterpreted passes a frame of the interpreter.
func (u *Unwinder) stepInterpreted(s *step) *step {
	// The frame may be gone, with only the jump to the caller left.
	if caller := u.tryRules(s.rules); caller != nil {
		return caller
	}
	layout, stack, r := &u.code.Frames, &u.in.Stack, &u.registers
	fp, sp := r[regFP], r[regSP]
	if fp < sp {
		return nil
	}
	address, callerSP := stack.at(fp, layout.Method), stack.at(fp, layout.CallerSP)
	bytecode := stack.at(fp, layout.BytecodePointer)
	var frame *step
	if u.interrupted {
		// The slots are pushed one by one, and the bytecode pointer is saved only around calls.
		pushed := func(slot int64) bool { return sp <= fp+uint64(slot) }
		if !pushed(layout.CallerSP) {
			callerSP = r[u.conventions.callerSP]
		}
		if !pushed(layout.Method) {
			address = r[u.conventions.method]
		}
		if !pushed(layout.BytecodePointer) {
			bytecode = 0
		}
		frame = u.interpretedFrame(address, r[u.conventions.bytecode])
	}
	if frame == nil || frame.method == 0 {
		frame = u.interpretedFrame(address, bytecode)
	}
	if frame == nil {
		return nil
	}
	u.frames = append(u.frames, frame.frames[0])
	if u.in.WantsPointers {
		u.collectInterpreted(stack, sp, fp, callerSP)
	}
	return u.returnTo(stack.at(fp, wordBytes), max(callerSP, fp+2*wordBytes), stack.word(fp))
}

// stepEntering passes a method that the interpreter has not yet given a frame.
func (u *Unwinder) stepEntering(s *step) *step {
	if u.interrupted {
		if frame := u.interpretedFrame(u.registers[u.conventions.method], 0); frame != nil {
			u.frames = append(u.frames, frame.frames[0])
		}
	}
	return u.tryRules(s.rules)
}

// stepDeoptimizer passes the stub that has pushed empty interpreted frames for the JVM to fill in, outermost first.
// Those that it has yet to fill hold whatever was on the stack, and all have the same pc.
func (u *Unwinder) stepDeoptimizer(s *step) *step {
	if u.interrupted {
		return nil
	}
	caller := u.tryRules(s.rules)
	if caller == nil || caller.kind != interpreted {
		return caller
	}
	u.mark(profile.Deoptimizing)
	stack, empty := &u.in.Stack, u.registers[regPC]
	for caller != nil && u.registers[regPC] == empty && u.registers[regFP] >= u.registers[regSP] {
		fp := u.registers[regFP]
		caller = u.returnTo(stack.at(fp, wordBytes), max(stack.at(fp, u.code.Frames.CallerSP), fp+2*wordBytes), stack.word(fp))
		if u.registers[regPC] == empty && u.registers[regFP] <= fp {
			return nil // a ring of frames
		}
	}
	return caller
}
