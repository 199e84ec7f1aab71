package verdict

import (
	"jtop/internal/known"
	"jtop/internal/profile"
)

// knownCause returns the entry of the table that fits most of some samples, or nil.
func (s *window) knownCause(weights samples) *known.Cause {
	const most = 0.4
	shares, firstOf := make([]float64, len(known.Causes)), map[profile.MethodID]int{}
	for stack, weight := range weights {
		first := len(known.Causes)
		for at := stack; at != profile.EmptyStack; at = s.Nodes[at].Parent {
			method := s.Leaf(at).Method
			if _, seen := firstOf[method]; !seen {
				firstOf[method] = firstCause(s.Methods[method].Name)
			}
			first = min(first, firstOf[method])
			// The application's equals or hashCode may be what a library calls.
			if s.sites.Owns(method) && !isCallback(s.Methods[method].Name) {
				break
			}
		}
		if first < len(shares) {
			shares[first] += weight
		}
	}
	for i, share := range shares {
		if share > 0 && share >= most*weights.total() {
			return &known.Causes[i]
		}
	}
	return nil
}

func firstCause(method string) (i int) {
	for i < len(known.Causes) && !known.HasAnyPrefix(method, known.Causes[i].Frames) {
		i++
	}
	return i
}

func isCallback(method string) bool {
	name := method[len(known.Qualifier(method, "")):]
	return name == ".equals" || name == ".hashCode" || name == ".compareTo"
}

// explain adds what is known of some samples, with its cure in place of any other.
func (s *window) explain(f *Finding, weights samples) *known.Cause {
	cause := s.knownCause(weights)
	if cause != nil {
		f.say("%s", cause.Says)
		f.Advice = cause.Cure
	}
	return cause
}
