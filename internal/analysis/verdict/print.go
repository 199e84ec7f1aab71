package verdict

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"jtop/internal/text"
)

// Summary is the sentence to show when no finding is more than a note.
func (v *Verdict) Summary() string {
	switch {
	case v.Worst() != nil, len(v.Findings) > 0 && v.Findings[0].Rule == DeathRule:
		return ""
	case v.calm != "":
		return v.calm
	case len(v.Unchecked) == len(rules):
		return "There is nothing to judge by yet."
	case len(v.Unchecked) > len(rules)/2:
		return "No cause stands out, as far as this recording can tell."
	}
	return fmt.Sprintf("No cause stands out in these %d s.", v.To-v.From)
}

// WriteText writes the verdict for a person to read. It leaves errors to the writer, which should be buffered.
func (v *Verdict) WriteText(out io.Writer) {
	var blocks []string
	if summary := v.Summary(); summary != "" {
		blocks = append(blocks, summary+"\n")
	}
	for _, f := range v.Findings {
		var block strings.Builder
		label := f.Severity.String()
		lines := slices.Concat([]string{fmt.Sprintf("%s [%s]", f.Title, f.Rule)}, f.Evidence, []string{f.Advice})
		if f.Site != "" {
			lines = append(lines, strings.TrimSuffix("at "+f.Site+", "+f.Footnote(), ", "))
		} else if f.Footnote() != "" {
			lines = append(lines, f.Footnote())
		}
		for _, line := range lines {
			fmt.Fprintf(&block, "%-9s %s\n", label, text.Clean(line))
			label = ""
		}
		blocks = append(blocks, block.String())
	}
	if len(v.Time) > 0 {
		blocks = append(blocks, v.budgetText())
	}
	if gaps := v.Gaps(); len(gaps) > 0 {
		blocks = append(blocks, strings.Join(gaps, "\n")+"\n")
	}
	fmt.Fprint(out, strings.Join(blocks, "\n"))
}

// BudgetTitle heads the budget.
func (v Verdict) BudgetTitle() string {
	if v.dumped {
		return "Where the threads are"
	}
	if v.To-v.From > Window+1 {
		return fmt.Sprintf("Where the time goes, in the last %d s", Window)
	}
	return "Where the time goes"
}

// Main returns the parts that a person should see first.
func (g Group) Main() []Part {
	const most, least = 4, 0.05
	parts := g.Parts[:min(len(g.Parts), most)]
	return slices.DeleteFunc(slices.Clone(parts), func(p Part) bool { return p.Share < least })
}

func (v *Verdict) budgetText() string {
	var lines strings.Builder
	fmt.Fprintln(&lines, v.BudgetTitle())
	for _, group := range v.Time {
		fmt.Fprintf(&lines, "  %s: %s\n", text.Clean(group.Name), group.Load())
		for _, part := range group.Main() {
			fmt.Fprintln(&lines, strings.TrimRight(fmt.Sprintf("    %-32s %s", text.Clean(part.What()), text.Clean(part.Site)), " "))
		}
	}
	return lines.String()
}
