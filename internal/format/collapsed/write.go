package collapsed

import (
	"bufio"
	"fmt"
	"strings"

	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/text"
)

// Write writes the query's event.
func Write(out *bufio.Writer, r *profile.Recording, options export.Options) error {
	paths := export.CollectPaths(r, options)
	names := make([]string, len(paths.Labels))
	for i, label := range paths.Labels {
		names[i] = collapsedName(label.Name)
	}
	// Rounding the running total, not each line, keeps every subtree within one of its true count.
	period := export.SamplePeriod(r, options.Query)
	var weight, written int64
	for _, path := range paths.All {
		weight += path.Weight
		count := (weight+period/2)/period - written
		if count == 0 {
			continue
		}
		written += count
		for i, label := range path.Labels {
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
