package verdict

import (
	"fmt"
	"strings"

	"jtop/internal/profile"
)

// exceptions reports a site that throws so often that it costs, or that something must be failing.
func exceptions(s *scene) []Finding {
	const ofCPU, ofACore, oneSite = 0.10, 0.005, 0.4
	if !s.hasCPU() {
		return s.lacks(noCPU)
	}
	spent := s.throwers(s.with(s.cpu, throwing))
	share, site := spent.total()/max(s.cpu.total(), 1), s.blame(spent)
	if share < ofCPU || s.timed && s.cores(spent.total()) < ofACore || site.share < oneSite {
		return nil
	}
	f := Finding{
		Severity: Warning, Title: fmt.Sprintf("Exceptions take %s of the application's CPU time", percent(share)),
		Advice: "Mend what fails there, or test for it instead of throwing.",
	}
	f.point(site, s.cpuEvent)
	f.say("%s of them come from %s.", percent(site.share), site)
	if share >= 3*ofCPU {
		f.symptoms = []string{"cpu-hot", "allocation"}
	}
	s.excuseWarmUp(&f)
	return []Finding{f}
}

// throwers cuts the constructors off the stacks. Those of the application's own exceptions would be their sites.
func (s *scene) throwers(weights samples) samples {
	cut := samples{}
	for stack, weight := range weights {
		cut[s.belowConstructors(stack)] += weight
	}
	return cut
}

func (s *scene) belowConstructors(stack profile.StackID) profile.StackID {
	for at := stack; at != profile.EmptyStack; at = s.Nodes[at].Parent {
		switch method := s.Methods[s.Leaf(at).Method]; {
		case strings.HasSuffix(method.Name, ".<init>"), strings.HasSuffix(method.Name, ".fillInStackTrace"):
			stack = s.Nodes[at].Parent
		case method.Origin == profile.Java:
			return stack
		}
	}
	return stack
}
