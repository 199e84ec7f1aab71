package report

import (
	"fmt"
	"io"
	"strings"

	"jtop/internal/text"
)

// Suspect is something that holds much of a heap, in words. A dump's analysis and a walk of the live heap both give them.
type Suspect struct {
	Title   string
	Bytes   int64
	Path    []string // from a GC root
	Class   string   // of the object at the path's end, or ""
	Remarks []string
}

// WriteSuspects numbers suspects, and gives each with its share of the whole and its path.
func WriteSuspects(out io.Writer, suspects []Suspect, whole int64) {
	for i, s := range suspects {
		fmt.Fprintf(out, "\n%d. %s (%s%%)\n", i+1, text.Clean(s.Title), text.Percent(s.Bytes, whole))
		for j, step := range s.Path {
			fmt.Fprintf(out, "   %s%s\n", strings.Repeat("→ ", min(j, 1)), text.Clean(step))
		}
		if s.Class != "" {
			fmt.Fprintf(out, "   = %s\n", text.Clean(s.Class))
		}
		for _, remark := range s.Remarks {
			fmt.Fprintf(out, "   %s\n", text.Clean(remark))
		}
	}
}
