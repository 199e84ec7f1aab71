package unwind

import (
	"slices"
	"strings"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/profile"
)

type blob struct {
	*hotspot.Blob
	owner *owner
	flow  *flow // read when a sample first needs it
}

func (u *Unwinder) blobAt(pc uint64) *blob {
	address, err := u.code.Find(pc)
	if err != nil {
		return nil
	}
	b := u.blobs[address]
	if b == nil || !b.owner.alive() {
		read, err := u.code.Blob(address)
		if err != nil {
			return nil
		}
		b = &blob{Blob: read, owner: u.codeEpoch.adopt(read.Witnesses...)}
		if read.Compiled != nil {
			b.owner.compileID, b.owner.classUnloads = read.Compiled.ID, u.readClassUnloads()
		} else if read.SharedByStubs() {
			u.stubs = u.code.Stubs(u.private)
		}
		u.blobs[address] = b
	}
	if !b.Contains(pc) {
		return nil
	}
	return b
}

// freed reports whether pc is in the code cache, where no code is now, or only code that may have come after the sample.
func (u *Unwinder) freed(pc uint64) bool {
	if u.code == nil || !u.code.Contains(pc) || u.code.Interpreter.Contains(pc) {
		return false
	}
	b := u.blobAt(pc)
	return b == nil || b.Compiled != nil && b.owner.mayBeYoungerThan(u.in)
}

func (u *Unwinder) resolveGenerated(pc uint64, from site) *step {
	b := u.blobAt(pc)
	switch {
	case b == nil:
		return nil
	case b.Compiled == nil:
		return u.resolveStub(b, pc, from)
	case from == interrupted && b.Compiled.CallStubs.Contains(pc):
		return u.stubInMethod(b, pc, u.conventions.callStub)
	case from == interrupted && b.Compiled.InDeoptHandler(pc):
		return u.stubInMethod(b, pc, "deoptimization handler")
	}
	s := u.resolveCompiled(b, pc, from)
	// The code may have been freed while its names were read.
	u.codeEpoch.verify(b.owner)
	if b.owner.dead {
		b.owner.used = 0
		return nil
	}
	return s
}

// stubInMethod is the step for code in a method's blob that runs as if the method had called it.
func (u *Unwinder) stubInMethod(b *blob, pc uint64, name string) *step {
	frames := u.plain(profile.Method{Name: name, Origin: profile.Stub})
	return &step{owner: b.owner, frames: frames, rules: u.tracer.stubRules(pc, b.Range), failure: profile.BadStub}
}

func (u *Unwinder) resolveStub(b *blob, pc uint64, from site) *step {
	s := &step{owner: b.owner, failure: profile.BadStub, switching: b.SwitchesContinuations(), rebuildsFrames: b.Deoptimizes()}
	s.upcall = b.IsUpcall()
	if from == returnSite && s.switching && u.code.IsReturnBarrier(pc) {
		s.kind, s.switching = returnBarrier, false
		return s
	}
	if from == returnSite && !u.followsCall(pc) {
		return nil
	}
	s.frames = u.plain(profile.Method{Name: u.stubName(b, pc), Origin: profile.Stub})
	if from == anchored && b.FrameBytes > 0 {
		s.rules = []rule{sizedRule(b.FrameBytes)}
	}
	if b.IsAdapter() {
		s.rules = append(s.rules, u.tracer.adapterRules(pc, b.Range)...)
	} else {
		s.rules = append(s.rules, u.tracer.stubRules(pc, b.Range)...)
	}
	return s
}

func (u *Unwinder) stubName(b *blob, pc uint64) string {
	if !b.SharedByStubs() {
		return b.Name
	}
	if i := slices.IndexFunc(u.stubs, func(stub hotspot.Stub) bool { return stub.Contains(pc) }); i >= 0 {
		return u.stubs[i].Name
	}
	if code, ok := u.agent.At(pc, u.in.Time); ok && code.Method.Origin == profile.Stub {
		return code.Method.Name
	}
	name, _, _ := strings.Cut(b.Name, " (")
	return name
}

func (u *Unwinder) resolveCompiled(b *blob, pc uint64, from site) *step {
	root := u.methodAt(b.Compiled.Method)
	if root == nil {
		return nil
	}
	s := &step{owner: b.owner, kind: bySize, frameBytes: b.FrameBytes, failure: profile.BadCompiled, switching: root.Yields()}
	if slices.Contains(b.Compiled.DeoptHandlers[:], pc) {
		s.kind, s.frameBytes = deoptimized, b.Compiled.OriginalPC
		return s
	}
	if from != interrupted {
		scopes, err := u.code.Scopes(b.Compiled, pc)
		switch {
		case err != nil:
			return nil
		case root.EntersContinuation():
			s.kind = continuationEntry
			return s
		case root.Native && b.FrameBytes > 0, u.code.HasRecord(b.Compiled, pc):
			return u.name(s, b, root, scopes, false)
		case !u.followsCall(pc):
			return nil
		}
	}
	s.kind, s.rules = byRules, u.compiledRules(b, pc)
	// Debug info means nothing in a prologue or an epilogue.
	if !inBody(s.rules[0], b.FrameBytes) {
		return u.name(s, b, root, nil, false)
	}
	if from == interrupted {
		pc++
	}
	if b.Compiled.Precise && !u.SafepointsOnly {
		scopes, _ := u.code.Scopes(b.Compiled, pc)
		return u.name(s, b, root, scopes, false)
	}
	return u.name(s, b, root, u.surroundingScopes(b, pc-1), true)
}

func (u *Unwinder) compiledRules(b *blob, pc uint64) []rule {
	return u.tracer.compiledRules(pc, b.Blob, func(returnAddress uint64) bool {
		return u.code.HasRecord(b.Compiled, returnAddress)
	})
}

// inBody reports whether a rule is of a frame that is at least whole.
func inBody(r rule, frameBytes uint64) bool {
	return r.sp.base != regSP || r.sp.loads > 0 || int64(r.sp.offsets[0]) >= int64(frameBytes)
}

// name gives a step the frames of its scopes, or of the compiled method alone.
func (u *Unwinder) name(s *step, b *blob, root *method, scopes []hotspot.Scope, approximate bool) *step {
	if len(scopes) == 0 {
		s.frames = []profile.FrameID{u.frameOf(root, profile.NoBCI, b.Compiled.Tier, approximate)}
		return s
	}
	for i, scope := range scopes {
		m, tier := u.methodAt(scope.Method), profile.Inlined
		if m == nil {
			return nil
		}
		if i == len(scopes)-1 {
			tier = b.Compiled.Tier
		}
		s.frames = append(s.frames, u.frameOf(m, max(scope.BCI, 0), tier, approximate && i == 0))
	}
	return s
}

// nameless is the step for code that is probably what the sample ran, but could have replaced it. The walk goes on
// by its rules, which lead to no valid caller if it did, unless it is of the same shape.
func (u *Unwinder) nameless(s *step) *step {
	doubted := *s
	doubted.owner, doubted.failure = u.fleeting, profile.Unloaded
	if len(s.frames) > 0 {
		doubted.frames, doubted.nameless = u.plain(profile.Unloaded.Method()), true
	}
	return &doubted
}

// vanished is the step for code that was freed before it could be read.
func (u *Unwinder) vanished(pc uint64) *step {
	// With other code there now, the agent's events may not have caught up.
	if u.freed(pc) {
		return u.namedByAgent(pc, profile.Unloaded)
	}
	return &step{owner: u.fleeting, failure: profile.Unloaded}
}

func (u *Unwinder) namedByAgent(pc uint64, gap profile.Gap) *step {
	s := &step{owner: u.fleeting, failure: gap}
	if code, ok := u.agent.At(pc, u.in.Time); ok {
		frame := profile.Frame{Method: u.recorder.Method(code.Method), Line: code.LineAt(pc), BCI: profile.NoBCI}
		s.frames = []profile.FrameID{u.recorder.Frame(frame)}
	}
	return s
}

// agentVouches reports whether the agent saw the step's method at pc before the sample was taken.
func (u *Unwinder) agentVouches(pc uint64, s *step) bool {
	code, ok := u.agent.At(pc, u.in.Time)
	if !ok || len(s.frames) == 0 {
		return false
	}
	root := u.recorder.Methods[u.recorder.Frames[s.frames[len(s.frames)-1]].Method]
	return root.Name == code.Method.Name && root.Descriptor == code.Method.Descriptor
}
