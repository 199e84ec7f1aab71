package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"jtop/internal/profile"
)

// exceptions reports a site that throws so often that something must be failing, or that it costs. CPU samples also
// show what the event misses: exceptions without a stack trace, and those that are thrown again.
func exceptions(s *window) []Finding {
	const (
		notable = 20
		storm   = 100
		ofCPU   = 0.10
		ofACore = 0.005
		oneSite = 0.4
	)
	if !s.hasCPU() && !s.sampled(profile.Exception) {
		return s.lacks(noCPU)
	}
	spent := s.throwers(s.with(s.cpu, throwing))
	share, thrower := spent.total()/max(s.cpu.total(), 1), s.blame(spent)
	costly := share >= ofCPU && thrower.share >= oneSite && (!s.timed || s.cores(spent.total()) >= ofACore)
	f := Finding{Advice: "Mend what fails there, or test for it instead of throwing."}
	counted := s.blame(s.weigh(profile.Exception, 0))
	switch rate := counted.weight / s.secondsOf(profile.Exception); {
	case s.timed && rate >= notable && (rate >= storm || !costly || counted.Method == thrower.Method):
		f.Title = fmt.Sprintf("%s throws %s exceptions a second", short(counted.Name), count(rate))
		f.point(counted, profile.Exception)
		f.say("Most are %s, at %s.", cmp.Or(s.commonestClass(counted.stacks), "thrown"), counted)
		if share >= ofCPU/10 {
			f.say("Exceptions take %s of the application's CPU time.", percent(share))
		}
		s.sayCaller(&f, counted)
		// Bad input that is handled harms nobody, and a call that fails does.
		callsFail := contains(s.commonestClass(counted.stacks), "java.io.", "java.net.", "SQL", "Timeout") && s.throwsNearby(counted)
		tooMany := rate >= 10*storm || rate >= 5*storm && s.throwsNearby(counted)
		f.raise(Warning, costly || tooMany || rate >= storm && callsFail)
	case costly:
		f.Severity, f.Title = Warning, fmt.Sprintf("Exceptions take %s of the application's CPU time", percent(share))
		f.point(thrower, s.cpuEvent)
		f.say("%s of them come from %s.", percent(thrower.share), thrower)
	default:
		return nil
	}
	if share >= 3*ofCPU {
		f.symptoms = []string{"cpu-hot", "allocation"}
	}
	s.excuseWarmUp(&f)
	return []Finding{f}
}

// throwsNearby reports whether the application throws, or calls what does. Libraries use exceptions deep inside too.
func (s *window) throwsNearby(c culprit) bool {
	const near = 12
	nearby := c.stacks.where(func(stack profile.StackID) bool {
		return slices.IndexFunc(s.calls(stack), func(call profile.Call) bool { return call.Method == c.Method }) <= near
	})
	return c.own && nearby.total() > c.weight/2
}

// throwers cuts the constructors off the stacks. Those of the application's own exceptions would be their sites.
func (s *window) throwers(weights samples) samples {
	cut := samples{}
	for stack, weight := range weights {
		cut[s.belowConstructors(stack)] += weight
	}
	return cut
}

func (s *window) belowConstructors(stack profile.StackID) profile.StackID {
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
