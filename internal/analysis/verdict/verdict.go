package verdict

import (
	"cmp"
	"slices"

	"jtop/internal/profile"
)

// Window is how many seconds the rules judge behaviour by. Trends look further back.
const Window = 10

// rules lists causes before their usual symptoms. Of two findings at one line, the later is a symptom.
var rules = []struct {
	id    string
	check func(*window) []Finding
}{
	{"deadlock", deadlock},
	{"pinned", pinned},
	{"code-cache", codeCache},
	{"class-leak", classLeak},
	{"thread-leak", func(s *window) []Finding { return append(threadLeak(s), virtualThreadLeak(s)...) }},
	{"descriptor-leak", descriptorLeak},
	{"native-leak", nativeLeak},
	{"heap-leak", heapLeak},
	{"gc-pressure", gcPressure},
	{"throttled", throttled},
	{"memory-limit", memoryLimit},
	{"pool-exhausted", waitRule("pool-exhausted")},
	{"lock-contention", waitRule("lock-contention")},
	{"io-wait", waitRule("io-wait")},
	{"deoptimization", deoptimization},
	{"safepoint", safepoint},
	{"exceptions", exceptions},
	{"allocation", allocation},
	{"cpu-hot", cpuHot},
	{"cpu-starved", cpuStarved},
}

// Rules lists the ids of the rules.
func Rules() []string {
	ids := make([]string, len(rules))
	for i, rule := range rules {
		ids[i] = rule.id
	}
	return append(ids, DeathRule)
}

// maxFindingsOfARule keeps a JVM in which everything waits for everything from filling the screen.
const maxFindingsOfARule = 3

// At judges the JVM as it was just before the given second. For now, pass the recording's End.
func At(recording *profile.Recording, second int) Verdict {
	if second < recording.End() {
		return alive(recording, second)
	}
	return alive(recording, second).withDeath(recording)
}

// alive is At without the JVM's end.
func alive(recording *profile.Recording, second int) Verdict {
	s := newWindow(recording, second)
	verdict := s.findings()
	verdict.Time, verdict.Caveats = s.budget(), caveats(recording)
	for i := range verdict.Findings {
		// What was there in the window's first second may be older.
		if f := &verdict.Findings[i]; len(recording.Moments) > 0 && (f.Began != s.from || s.from == recording.Moments[0].Second) {
			f.date(recording)
		}
	}
	return verdict
}

func (s *window) findings() Verdict {
	verdict := Verdict{Findings: []Finding{}, Unchecked: []Unchecked{}, From: s.from, To: s.to, dumped: s.dumped()}
	for _, rule := range rules {
		s.lacking = ""
		found := rule.check(s)
		slices.SortStableFunc(found, byHarm)
		for _, f := range found[:min(len(found), maxFindingsOfARule)] {
			f.Rule, f.Second, f.Site = rule.id, s.to, f.Focus.Site.Spelled()
			f.Basis = cmp.Or(f.Basis, Observed)
			if f.Began == 0 {
				f.Began = s.from
			}
			verdict.Findings = append(verdict.Findings, f)
		}
		if s.lacking != "" && len(found) == 0 {
			verdict.Unchecked = append(verdict.Unchecked, Unchecked{rule.id, s.lacking})
		}
	}
	rank(verdict.Findings)
	return verdict
}

func byHarm(a, b Finding) int {
	return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(b.harm, a.harm))
}

// rank turns each symptom into a note, gives its weight to its cause, and sorts.
func rank(findings []Finding) {
	// The graph's findings stand together, and go by the time that is lost to them.
	first := slices.IndexFunc(findings, func(f Finding) bool { return f.harm > 0 })
	if first >= 0 {
		count := len(slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.harm == 0 }))
		slices.SortStableFunc(findings[first:first+count], byHarm)
	}
	for _, explains := range []func(cause, symptom int) bool{
		func(cause, symptom int) bool {
			a, b := &findings[cause], &findings[symptom]
			return slices.Contains(a.symptoms, b.Rule) || slices.Contains(b.causes, a.Rule)
		},
		func(cause, symptom int) bool {
			return cause < symptom && sameLine(&findings[cause], &findings[symptom])
		},
	} {
		for i := range findings {
			for j := range findings {
				if cause, symptom := &findings[i], &findings[j]; cause.Severity > Note && symptom.Cause == "" && explains(i, j) {
					cause.Severity = max(cause.Severity, symptom.Severity)
					symptom.follows(cause)
				}
			}
		}
	}
	// A leak that is not yet critical can wait, and a client cannot.
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.urgency(), a.urgency()) })
}

func (f *Finding) urgency() int {
	if f.Severity == Warning && f.distant {
		return 2*int(f.Severity) - 1
	}
	return 2 * int(f.Severity)
}

func bySeverity(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) })
}
