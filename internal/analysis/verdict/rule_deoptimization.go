package verdict

import (
	"fmt"
	"slices"
	"strings"

	"jtop/internal/profile"
)

// deoptimization reports compiled code that is thrown away, or left for the interpreter, again and again.
func deoptimization(s *window) []Finding {
	const ofCPU, ofACore, oneSite = 0.05, 0.01, 0.5
	if !s.hasCPU() {
		return s.lacks(noCPU)
	}
	spent := s.with(s.cpu, deoptimizing)
	share, site := spent.total()/max(s.cpu.total(), 1), s.blame(spent)
	costly := share >= ofCPU && (!s.timed || s.cores(spent.total()) >= ofACore)
	if site.share < oneSite || !costly && !s.recompilesInALoop(spent) {
		return nil
	}
	f := Finding{
		Severity: Warning, Title: fmt.Sprintf("Deoptimization takes %s of the application's CPU time", percent(share)),
		Advice:   "Keep what the compiler relies on steady there: call site targets, the classes that reach a call, and redefined classes.",
		symptoms: []string{"cpu-hot", "safepoint"},
	}
	if !costly {
		f.Title = "Compiled code is thrown away and compiled again, over and over"
	}
	f.point(site, s.cpuEvent)
	f.say("%s of it happens in %s.", percent(site.share), site)
	if compiled := s.vitals.JVM.Compilations; compiled > 0 {
		f.say("The JIT compiles %s methods a second, with %.0f%% of a core.", count(float64(compiled)/s.seconds), s.vitals.Threads.JITCPU)
	}
	// A start deoptimizes a little everywhere. A call site that keeps changing makes classes too, and only looks like one.
	if share < 3*ofCPU || site.share < 0.9 {
		s.excuseWarmUp(&f)
	}
	return []Finding{f}
}

// recompilesInALoop reports whether one method keeps deoptimizing while the JIT keeps compiling. That takes little
// time itself, but the code never gets fast.
func (s *window) recompilesInALoop(spent samples) bool {
	const perSecond, fewestSeconds, oneMethod = 3, 5, 0.6
	// Each thread that slept while its code was thrown away leaves that code once, when it wakes.
	spent = spent.where(func(stack profile.StackID) bool { return !s.runs(stack, "LockSupport.park", "ConditionObject.await") })
	seconds := 0
	for _, moment := range s.moments {
		if slices.ContainsFunc(moment.Rows, func(row profile.Row) bool { return row.Event == profile.CPU && spent[row.Stack] > 0 }) {
			seconds++
		}
	}
	leaves := s.leaves(spent)
	return seconds >= fewestSeconds && float64(s.vitals.JVM.Compilations) >= perSecond*s.seconds &&
		leaves[heaviest(leaves, strings.Compare)] >= oneMethod*spent.total()
}
