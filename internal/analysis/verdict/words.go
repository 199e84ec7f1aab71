package verdict

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"jtop/internal/text"
)

const mib = 1 << 20

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func bytes(n float64) string { return text.Bytes(int64(n)) }

func count(n float64) string { return text.Count(int64(math.Round(n))) }

// whole rounds a mean number of threads, of which there was at least one.
func whole(threads float64) int { return max(int(math.Round(threads)), 1) }

// agree picks the words that go with a number.
func agree(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

// span formats a time that is only known roughly.
func span(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f min", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0f h", d.Hours())
	}
	return fmt.Sprintf("%.0f days", d.Hours()/24)
}

// list joins names as a sentence does, and counts those past the limit.
func list(names []string, limit int) string {
	if len(names) > limit {
		names = append(slices.Clone(names[:limit]), fmt.Sprintf("%d more", len(names)-limit))
	}
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

// short returns a method's name without its package.
func short(method string) string {
	class := strings.LastIndexByte(method, '.')
	return method[strings.LastIndexByte(method[:max(class, 0)], '.')+1:]
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func contains(name string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
}
