package verdict

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"jtop/internal/profile"
)

// Window is how many seconds the rules judge behaviour by. Trends look further back.
const Window = 10

// rules lists causes before their usual symptoms. Of two findings at one site, the later is a symptom.
var rules = []struct {
	id    string
	check func(*scene) []Finding
}{
	{"deadlock", deadlock},
	{"pinned", pinned},
	{"code-cache", codeCache},
	{"class-leak", classLeak},
	{"thread-leak", func(s *scene) []Finding { return append(threadLeak(s), virtualThreadLeak(s)...) }},
	{"descriptor-leak", descriptorLeak},
	{"native-leak", nativeLeak},
	{"heap-leak", heapLeak},
	{"gc-pressure", gcPressure},
	{"throttled", throttled},
	{"pool-exhausted", poolExhausted},
	{"lock-contention", lockContention},
	{"io-wait", ioWait},
	{"deoptimization", deoptimization},
	{"safepoint", safepoint},
	{"exceptions", exceptions},
	{"allocation", allocation},
	{"cpu-hot", cpuHot},
}

// Rules lists the ids of the rules.
func Rules() []string {
	ids := make([]string, len(rules))
	for i, rule := range rules {
		ids[i] = rule.id
	}
	return ids
}

// maxFindingsOfARule keeps a JVM in which everything waits for everything from filling the screen.
const maxFindingsOfARule = 3

// At judges the JVM as it was just before the given second. For now, pass the recording's End.
func At(recording *profile.Recording, second int) Verdict {
	s := newScene(recording, second)
	verdict := Verdict{Findings: []Finding{}, Unchecked: []Unchecked{}, From: s.from, To: s.to}
	for _, rule := range rules {
		s.lacking = ""
		found := rule.check(s)
		for _, finding := range found[:min(len(found), maxFindingsOfARule)] {
			finding.Rule, finding.Second, finding.Site = rule.id, s.to, finding.Focus.Site.Spelled()
			verdict.Findings = append(verdict.Findings, finding)
		}
		if s.lacking != "" && len(found) == 0 {
			verdict.Unchecked = append(verdict.Unchecked, Unchecked{rule.id, s.lacking})
		}
	}
	rank(verdict.Findings)
	return verdict
}

// rank turns each symptom into a note, gives its weight to its cause, and sorts.
func rank(findings []Finding) {
	for _, explains := range []func(cause, symptom int) bool{
		func(cause, symptom int) bool {
			a, b := &findings[cause], &findings[symptom]
			return slices.Contains(a.symptoms, b.Rule) || slices.Contains(b.causes, a.Rule)
		},
		func(cause, symptom int) bool {
			a, b := &findings[cause], &findings[symptom]
			return cause < symptom && a.Rule != b.Rule && a.Site != "" && a.Focus.Site.Method == b.Focus.Site.Method
		},
	} {
		for i := range findings {
			for j := range findings {
				if cause, symptom := &findings[i], &findings[j]; cause.Severity > Note && symptom.Cause == "" && explains(i, j) {
					cause.Severity = max(cause.Severity, symptom.Severity)
					symptom.Severity, symptom.Cause = Note, cause.Rule
					symptom.Advice = "This follows from the " + cause.Rule + " finding, so begin there."
				}
			}
		}
	}
	sortFindings(findings)
}

func sortFindings(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) })
}

// maxWindows bounds the work on a long recording.
const maxWindows = 90

// Over judges a whole recording: how it ends, and what was wrong earlier and had passed by then.
func Over(recording *profile.Recording) Verdict {
	verdict := At(recording, recording.End())
	if len(recording.Moments) == 0 {
		return verdict
	}
	first := recording.Moments[0].Second
	step := max(Window/2, (verdict.From-first)/maxWindows)
	for _, judge := range atEach(recording, verdict.To-step, first+Window, step) {
		earlier := judge()
		for _, finding := range earlier.Findings {
			same := func(known Finding) bool { return known.Rule == finding.Rule }
			told := func(known Finding) bool { return same(known) && (known.Severity > Note || known.Cause != "") }
			if finding.Severity > Note && !slices.ContainsFunc(verdict.Findings, told) {
				finding.say("That was at %s, and no longer so at the end.", clock(recording, finding.Second))
				verdict.Findings = append(slices.DeleteFunc(verdict.Findings, same), finding)
			}
		}
		verdict.Unchecked = slices.DeleteFunc(verdict.Unchecked, func(lacking Unchecked) bool {
			return !slices.ContainsFunc(earlier.Unchecked, func(then Unchecked) bool { return then.Rule == lacking.Rule })
		})
	}
	verdict.From = first
	sortFindings(verdict.Findings)
	return verdict
}

// atEach judges the seconds from one down to another. A second goroutine works towards the caller from the far end.
func atEach(recording *profile.Recording, from, to, step int) (verdicts []func() Verdict) {
	for second := from; second >= to; second -= step {
		verdicts = append(verdicts, sync.OnceValue(func() Verdict { return At(recording, second) }))
	}
	go func() {
		defer func() { _ = recover() }() // the caller gets the same panic, and can save the history
		for _, judge := range slices.Backward(verdicts) {
			judge()
		}
	}()
	return verdicts
}

func clock(recording *profile.Recording, second int) string {
	return recording.Start.Add(time.Duration(second) * time.Second).Format(time.TimeOnly)
}
