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
	case v.Worst() != nil:
		return ""
	case len(v.Unchecked) == len(rules):
		return "There is nothing to judge by yet."
	case len(v.Unchecked) > len(rules)/2:
		return "Nothing is wrong, as far as this recording can tell."
	}
	return fmt.Sprintf("Nothing was wrong in these %d s.", v.To-v.From)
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
			lines = append(lines, "at "+f.Site)
		}
		for _, line := range lines {
			fmt.Fprintf(&block, "%-9s %s\n", label, text.Clean(line))
			label = ""
		}
		blocks = append(blocks, block.String())
	}
	if gaps := v.Gaps(); len(gaps) > 0 {
		blocks = append(blocks, strings.Join(gaps, "\n")+"\n")
	}
	fmt.Fprint(out, strings.Join(blocks, "\n"))
}
