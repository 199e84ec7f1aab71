package verdict

import (
	"fmt"
	"slices"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// codeCache reports a code cache that has no room for what the JIT compiles.
func codeCache(s *window) []Finding {
	const full, tight, slow = 0.9, 0.7, 0.25
	cache := s.offHeap("Code cache")
	if cache.Max == 0 {
		return s.lacks("there are no figures on the code cache")
	}
	used := text.Share(cache.Used, cache.Max)
	if used < tight {
		return nil
	}
	interpreted := s.cpu.where(s.isInterpreted)
	share := interpreted.total() / max(s.cpu.total(), 1)
	flushed := slices.ContainsFunc(s.collections(), func(c profile.Collection) bool { return c.Cause == "CodeCache GC Aggressive" })
	suffers := share >= slow && s.cores(s.cpu.total()) >= idleCores
	if used < full && !flushed && !suffers {
		return nil
	}
	f := Finding{
		Severity: Warning, Title: fmt.Sprintf("The code cache is %s full, so the JIT cannot keep code compiled", percent(used)),
		Advice: "Raise -XX:ReservedCodeCacheSize, or generate less code.", Focus: Focus{View: JVMView},
		symptoms: []string{"cpu-hot", "deoptimization"},
	}
	f.say("It holds %s of at most %s.", text.Bytes(cache.Used), text.Bytes(cache.Max))
	if !suffers {
		interpreted = s.cpu
	}
	if hot := s.blame(interpreted); hot.found() {
		f.point(hot, s.cpuEvent)
		f.say("%s of the application's CPU time is in the interpreter. The hottest site is %s.", percent(share), hot)
	}
	f.raise(Critical, suffers && share >= 2*slow)
	return []Finding{f}
}

func (s *window) isInterpreted(stack profile.StackID) bool {
	for ; stack != profile.EmptyStack; stack = s.Nodes[stack].Parent {
		if frame := s.Leaf(stack); s.Methods[frame.Method].Origin == profile.Java {
			return frame.Tier == profile.Interpreted
		}
	}
	return false
}
