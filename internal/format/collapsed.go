package format

import (
	"bufio"
	"fmt"
	"math"
	"strings"
	"time"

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

// samplePeriod returns the weight that counts as one sample. When all samples weigh the same, that
// is their weight. Otherwise, counting them would distort the picture, so heavy ones count as several.
func samplePeriod(r *profile.Recording, query profile.Query) int64 {
	if query.Event.Unit() != profile.Nanoseconds {
		return 1
	}
	var weight, count int64
	shortest := int64(math.MaxInt64)
	for _, row := range r.Rows(query) {
		weight, count = weight+row.Weight, count+int64(row.Count)
		if row.Count > 0 && row.Weight > 0 {
			shortest = min(shortest, row.Weight/int64(row.Count))
		}
	}
	period := weight / max(count, 1)
	switch {
	case query.Event == profile.CPU && shortest < period/4*3: // the rate changed
		period = shortest
	case query.Event != profile.CPU && r.Status.Hz > 0: // one look at a waiting thread stands for many ticks
		period = min(period, int64(time.Second)/int64(r.Status.Hz))
	}
	return max(period, 1)
}
