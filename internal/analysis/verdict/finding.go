// Package verdict says what is wrong with a JVM. Its rules are pure functions of a recording, so they give the same
// answer on a live JVM, at a rewound moment and on a file. docs/why.md has each rule's threshold and its reason.
package verdict

import (
	"fmt"
	"slices"
	"strings"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// Severity says how much a finding matters. A higher one is worse.
type Severity uint8

// The severities.
const (
	Note Severity = iota
	Warning
	Critical
)

var severityNames = []string{"note", "warning", "critical"}

func (s Severity) String() string { return severityNames[s] }

// MarshalText returns the severity's name.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText accepts the name of a severity.
func (s *Severity) UnmarshalText(name []byte) error {
	i := slices.Index(severityNames, string(name))
	if i < 0 {
		return fmt.Errorf("unknown severity %q", name)
	}
	*s = Severity(i)
	return nil
}

// Finding is one thing that is wrong. Its texts hold names from the JVM as they are, so clean or escape them.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Title    string   `json:"title"`    // one line, without a full stop
	Evidence []string `json:"evidence"` // sentences
	Site     string   `json:"site"`     // com.acme.Cart.total(Cart.java:41), or "" if no line is known
	Advice   string   `json:"advice"`
	// Cause is the rule whose finding explains this one, which is then only a note.
	Cause string `json:"caused_by,omitempty"`
	// Second is the end of the seconds that were judged, counted from the recording's start.
	Second int `json:"second"`
	// Began is the second from which it was so. For what is older than the recording, that is the first.
	Began int    `json:"began"`
	Since string `json:"-"` // the same in words, or "" if that is not known
	Basis Basis  `json:"basis"`
	Focus Focus  `json:"-"`

	until    int      // the last second in which it was so, where that is known
	harm     float64  // for a finding of the wait-for graph, the mean number of threads that it holds up
	distant  bool     // it is a leak whose limit is far, and comes after what hurts now
	symptoms []string // the rules whose findings this one explains, wherever they point
	causes   []string // the rules whose findings explain this one
}

// Basis says how far a finding's site can be trusted.
type Basis string

// The bases.
const (
	Observed Basis = "observed" // the JVM's objects or the samples name it
	Inferred Basis = "inferred" // it is the likeliest
)

// View names the part of the dashboard that shows a finding's evidence.
type View string

// The views.
const (
	MethodsView  View = "methods"
	ThreadsView  View = "threads"
	LocksView    View = "locks"
	HeapView     View = "heap"
	RequestsView View = "requests"
	JVMView      View = "jvm"
	WhyView      View = "details" // the finding's own evidence
)

// Focus says where the evidence for a finding can be seen.
type Focus struct {
	View    View
	Event   profile.Event // for MethodsView: the event in which Site has weight
	Site    profile.Call  // Finding.Site, or zero
	Threads []int         // for ThreadsView and LocksView: OS ids, the culprits before their victims
}

// Unchecked is a rule that lacked its data.
type Unchecked struct {
	Rule   string `json:"rule"`
	Reason string `json:"reason"`
}

// Verdict is what the rules found in some seconds of a recording.
type Verdict struct {
	Findings  []Finding   `json:"findings"` // the JVM's end, then the worst first, and a cause before its symptoms
	Time      []Group     `json:"time"`     // of the last window
	Caveats   []string    `json:"caveats"`
	Unchecked []Unchecked `json:"unchecked"`
	From      int         `json:"from_second"`
	To        int         `json:"to_second"`

	calm   string // the summary, where the verdict is not of a recording
	dumped bool
}

// Worst returns the first finding that is more than a note, or nil.
func (v *Verdict) Worst() *Finding {
	i := slices.IndexFunc(v.Findings, func(f Finding) bool { return f.Severity > Note })
	if i < 0 {
		return nil
	}
	return &v.Findings[i]
}

// Gaps puts into sentences all that the verdict doubts or lacks.
func (v *Verdict) Gaps() (gaps []string) {
	for _, caveat := range v.Caveats {
		gaps = append(gaps, "Caveat: "+text.Clean(strings.TrimSuffix(caveat, "."))+".")
	}
	return append(gaps, v.NotChecked()...)
}

// NotChecked puts the unchecked rules into sentences, one for each reason.
func (v *Verdict) NotChecked() []string {
	var reasons []string
	rules := map[string][]string{}
	for _, unchecked := range v.Unchecked {
		if rules[unchecked.Reason] == nil {
			reasons = append(reasons, unchecked.Reason)
		}
		rules[unchecked.Reason] = append(rules[unchecked.Reason], unchecked.Rule)
	}
	for i, reason := range reasons {
		reasons[i] = fmt.Sprintf("Not checked for %s: %s.", list(rules[reason], len(rules[reason])), reason)
	}
	return reasons
}

// say adds a sentence to the evidence.
func (f *Finding) say(format string, args ...any) {
	f.Evidence = append(f.Evidence, fmt.Sprintf(format, args...))
}

// raise makes the finding at least as severe as given, if the condition holds.
func (f *Finding) raise(severity Severity, condition bool) {
	if condition {
		f.Severity = max(f.Severity, severity)
	}
}

// follows makes the finding a symptom.
func (f *Finding) follows(cause *Finding) {
	f.Severity, f.Cause = Note, cause.Rule
	f.Advice = "This follows from the " + cause.Rule + " finding, so begin there."
}

// Headline is the title and the site, for a line of a log.
func (f *Finding) Headline() string {
	return text.Clean(strings.ToLower(f.Title[:1]) + f.Title[1:] + f.where())
}

func (f *Finding) where() string {
	switch {
	case f.Site == "":
		return ""
	case f.Basis == Inferred:
		return ", probably at " + f.Site
	}
	return ", at " + f.Site
}

// Footnote says since when the finding holds and whether it is a guess: "inferred, since 14:02:11". It may be empty.
func (f Finding) Footnote() string {
	if f.Basis != Inferred {
		return f.Since
	}
	return strings.TrimSuffix("inferred, "+f.Since, ", ")
}
