package verdict

import "fmt"

// deoptimization reports compiled code that is thrown away, or left for the interpreter, again and again.
func deoptimization(s *scene) []Finding {
	const ofCPU, ofACore, oneSite = 0.05, 0.01, 0.5
	if !s.hasCPU() {
		return s.lacks(noCPU)
	}
	spent := s.with(s.cpu, deoptimizing)
	share, site := spent.total()/max(s.cpu.total(), 1), s.blame(spent)
	if share < ofCPU || s.timed && s.cores(spent.total()) < ofACore || site.share < oneSite {
		return nil
	}
	f := Finding{
		Severity: Warning, Title: fmt.Sprintf("Deoptimization takes %s of the application's CPU time", percent(share)),
		Advice:   "Keep what the compiler relies on steady there: call site targets, the classes that reach a call, and redefined classes.",
		symptoms: []string{"cpu-hot", "safepoint"},
	}
	f.point(site, s.cpuEvent)
	f.say("%s of it happens in %s.", percent(site.share), site)
	if compiled := s.vitals.JVM.Compilations; compiled > 0 {
		f.say("The JIT compiles %s methods a second, with %.0f%% of a core.", count(float64(compiled)/s.seconds), s.vitals.Threads.JITCPU)
	}
	s.excuseWarmUp(&f)
	return []Finding{f}
}
