package format

import (
	"bufio"
	"fmt"
	"strings"

	"jtop/internal/profile"
	"jtop/internal/text"
)

func writeCollapsed(out *bufio.Writer, r *profile.Recording, options Options) error {
	paths := collectPaths(r, options)
	names := make([]string, len(paths.labels))
	for i, label := range paths.labels {
		names[i] = collapsedName(label.name)
	}
	// Rounding the running total, not each line, keeps every subtree within one of its true count.
	period := samplePeriod(r, options.Query)
	var weight, written int64
	for _, path := range paths.all {
		weight += path.weight
		count := (weight+period/2)/period - written
		if count == 0 {
			continue
		}
		written += count
		for i, label := range path.labels {
			if i > 0 {
				_ = out.WriteByte(';')
			}
			_, _ = out.WriteString(names[label])
		}
		fmt.Fprintf(out, " %d\n", count)
	}
	return nil
}

// collapsedName keeps a name from ending its frame or its line: the format has no escapes.
func collapsedName(name string) string { return strings.ReplaceAll(text.Clean(name), ";", ":") }
