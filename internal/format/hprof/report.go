package hprof

import (
	"fmt"
	"io"
	"strings"
	"time"

	"jtop/internal/report"
	"jtop/internal/text"
)

// Report is a dump's analysis. It has names and sizes, and no value from the heap but the names of threads.
type Report struct {
	Suspects []Suspect    `json:"suspects"`
	Classes  []ClassTotal `json:"classes"`
	Summary
}

// Report returns the analysis, with the classes that retain most.
func (d *Dump) Report() Report {
	const mostClasses = 3000
	return Report{d.Suspects, d.Classes[:min(len(d.Classes), mostClasses)], d.Summary}
}

// Headline says how much is alive.
func (s *Summary) Headline() string {
	return fmt.Sprintf("%s alive in %s objects", text.Bytes(s.Alive.Bytes), text.Thousands(s.Alive.Objects))
}

// InWords returns what a person is told of a suspect.
func (s Suspect) InWords() report.Suspect {
	return report.Suspect{Title: s.Title, Bytes: s.Retained, Path: s.Path, Class: s.Class}
}

// WriteText writes the top of a report for a person.
func (r Report) WriteText(to io.Writer) error {
	const mostSuspects, mostClasses = 5, 15
	var out strings.Builder
	fmt.Fprintf(&out, "%s, on %s. Another %s is weakly held, and %s is unreachable.\n",
		r.Headline(), r.Time.Format(time.DateTime), text.Bytes(r.WeaklyHeld.Bytes), text.Bytes(r.Unreachable.Bytes))
	for _, note := range r.Notes {
		fmt.Fprintln(&out, text.Clean(note))
	}
	if len(r.Suspects) == 0 {
		fmt.Fprintln(&out, "\nNo object or class retains as much as 1% of the heap.")
	}
	var suspects []report.Suspect
	for _, s := range r.Suspects[:min(len(r.Suspects), mostSuspects)] {
		suspects = append(suspects, s.InWords())
	}
	report.WriteSuspects(&out, suspects, r.Alive.Bytes)
	fmt.Fprintf(&out, "\n%9s %9s %8s  %s\n", "RETAINED", "OWN", "OBJECTS", "CLASS")
	for _, c := range r.Classes[:min(len(r.Classes), mostClasses)] {
		fmt.Fprintf(&out, "%9s %9s %8s  %s\n", text.Bytes(c.Retained), text.Bytes(c.Bytes), text.Count(c.Objects), text.Clean(c.Name))
	}
	_, err := io.WriteString(to, out.String())
	return err
}
