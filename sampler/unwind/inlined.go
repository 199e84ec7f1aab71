package unwind

import (
	"slices"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/profile"
)

// Unless a profiler was there when a method was compiled, its debug info describes only its safepoints, and the next
// of those is often in quite another inlined method. But an instruction is seldom moved out of a frame that holds
// both what runs before it and what runs after it. So it gets the frames that the landmarks around it share. The
// innermost is then the method that runs, or one that it is inlined in.

// surroundingScopes returns those frames for the instruction that holds pc, innermost first.
func (u *Unwinder) surroundingScopes(b *blob, pc uint64) []hotspot.Scope {
	around := u.flowOf(b).landmarksAround(uint32(pc - b.Start))
	before, after := u.scopesAt(b, around.before), u.scopesAt(b, around.after)
	if len(after) == 0 {
		after = before
	}
	if len(after) == 0 {
		return nil
	}
	// The line in the innermost frame is that of the next landmark, which is only the likeliest.
	shared := after[0]
	if !around.enclosed {
		return shared[:1]
	}
	for _, scopes := range slices.Concat(before, after) {
		shared = shared[:sharedFrames(shared, scopes)]
	}
	doubtful := isDoubtful(before, after, len(shared))
	if doubtful && !around.inLoop {
		return shared[:1]
	}
	comesRound := slices.ContainsFunc(around.before, func(at uint32) bool { return slices.Contains(around.after, at) })
	if doubtful || comesRound || goesBack(before, after, len(shared)) {
		shared = u.outToLoop(shared)
	}
	slices.Reverse(shared)
	return shared
}

// scopesAt returns the frames of each safepoint, outermost first.
func (u *Unwinder) scopesAt(b *blob, safepoints []uint32) (all [][]hotspot.Scope) {
	for _, offset := range safepoints {
		scopes, err := u.code.Scopes(b.Compiled, b.Start+uint64(offset))
		if err != nil || len(scopes) == 0 {
			scopes = []hotspot.Scope{{Method: b.Compiled.Method, BCI: profile.NoBCI}}
		}
		slices.Reverse(scopes)
		all = append(all, scopes)
	}
	return all
}

// sharedFrames counts the outer frames that are the same calls in both stacks. The last may stand at different bytecodes.
func sharedFrames(a, b []hotspot.Scope) int {
	depth := 1
	for depth < min(len(a), len(b)) && a[depth-1] == b[depth-1] && a[depth].Method == b[depth].Method {
		depth++
	}
	return depth
}

// isDoubtful reports whether an instruction lies on a border between inlined methods, where the compiler puts work from
// anywhere. That is so unless the innermost shared frame itself runs at a landmark on each side.
func isDoubtful(before, after [][]hotspot.Scope, depth int) bool {
	runsAt := func(landmarks [][]hotspot.Scope) bool {
		return slices.ContainsFunc(landmarks, func(scopes []hotspot.Scope) bool { return len(scopes) == depth })
	}
	return !runsAt(before) || !runsAt(after)
}

// goesBack reports whether a landmark that runs later stands earlier in the bytecodes of the frame at a depth.
func goesBack(before, after [][]hotspot.Scope, depth int) bool {
	for _, earlier := range before {
		for _, later := range after {
			if later[depth-1].BCI < earlier[depth-1].BCI {
				return true
			}
		}
	}
	return false
}

// outToLoop drops the frames inside the innermost loop. Landmarks that are in different rounds of a loop are not in
// one call of a method that it calls.
func (u *Unwinder) outToLoop(scopes []hotspot.Scope) []hotspot.Scope {
	for i, scope := range slices.Backward(scopes) {
		if m := u.methodAt(scope.Method); m != nil && u.code.LoopsAround(m.Method, scope.BCI) {
			return scopes[:i+1]
		}
	}
	return scopes
}

func (u *Unwinder) flowOf(b *blob) *flow {
	if b.flow != nil {
		return b.flow
	}
	if u.flowBytes > maxFlowBytes {
		for _, other := range u.blobs {
			other.flow = nil
		}
		u.flowBytes = 0
	}
	b.flow = newFlow(u.tracer.cpu, u.readCompiledCode(b))
	u.flowBytes += b.flow.bytes()
	return b.flow
}

func (u *Unwinder) readCompiledCode(b *blob) *compiledCode {
	const maxCodeBytes = 1 << 20 // the compilers give up on a method long before
	length := b.Compiled.CallStubs.Start - b.Start
	if length > maxCodeBytes {
		return &compiledCode{}
	}
	code := make([]byte, length)
	if u.memory.Read(b.Start, code) != nil {
		return &compiledCode{}
	}
	return &compiledCode{
		start: b.Start, code: code, safepoints: u.code.Safepoints(b.Compiled), nullChecks: u.code.NullChecks(b.Compiled),
		callee: func(address uint64) (slowPath, returns bool) {
			if b.Contains(address) {
				address = u.tracer.cpu.callee(u.cache, address)
			}
			callee := u.blobAt(address)
			return callee != nil && callee.IsSlowPath(), callee == nil || !callee.NeverReturns()
		},
	}
}
