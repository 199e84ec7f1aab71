package verdict

import (
	"strings"

	"jtop/internal/text"
)

// Suspect is something that alone keeps a part of a heap dump alive.
type Suspect struct {
	Title string
	Bytes int64
	Path  []string // from a GC root
}

// OfDump judges a heap dump by its suspects, the largest first. A dump shows size and not growth, so none is called a leak.
func OfDump(suspects []Suspect, alive int64, notes []string) Verdict {
	const most, lastSteps = 5, 4
	verdict := Verdict{
		Findings: []Finding{}, Time: []Group{}, Unchecked: []Unchecked{}, calm: "No one holder has most of this heap.",
		Caveats: append([]string{"a heap dump shows what is large, and not what grows or where the time goes"}, notes...),
	}
	for _, suspect := range suspects[:min(len(suspects), most)] {
		f := Finding{Rule: "heap-holder", Title: suspect.Title, Basis: Observed, Advice: "`jtop open` on this file shows its objects."}
		f.say("That is %s%% of the %s that are alive.", text.Percent(suspect.Bytes, alive), text.Bytes(alive))
		if path := suspect.Path; len(path) > lastSteps {
			f.say("It is reached by … → %s.", strings.Join(path[len(path)-lastSteps:], " → "))
		} else if len(path) > 0 {
			f.say("It is reached by %s.", strings.Join(path, " → "))
		}
		if suspect.Bytes > alive/2 {
			f.Severity = Warning
			f.Advice = "If it should not be that large, remove entries or give it a bound. `jtop heap -p PID --holders` says whether it grows."
		}
		verdict.Findings = append(verdict.Findings, f)
	}
	return verdict
}
