package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/profile/query"
	"jtop/internal/text"
)

// WriteOverview writes as plain text what the dashboard opens with: the JVM's figures, and at most so
// many of the heaviest methods and threads.
func WriteOverview(w io.Writer, r *profile.Recording, selection profile.Query, rows int) error {
	out := bufio.NewWriter(w)
	lines := append([]string{export.Title(r, selection), strings.Join(describe(r, selection, amount(r, selection)), "  ")}, vitalLines(r.Between(selection.From, selection.To))...)
	if r.Status.Problem != "" {
		lines = append(lines, "Warning: "+r.Status.Problem)
	}
	for _, line := range append(lines, deadlocks(r.ThreadReport)...) {
		fmt.Fprintln(out, text.Clean(line))
	}
	if methods, total := query.TopMethods(r, selection); total == 0 {
		writeBlocks(out, noSamples(selection))
	} else {
		self := methodTable(r, withSelf(methods), rows, total, selection.Event.Unit())
		writeBlocks(out, slices.Concat(self.titled(""), threadShares(r, selection, total, rows/2).titled("")))
	}
	return out.Flush()
}

func noSamples(query profile.Query) []block {
	return saying(fmt.Sprintf("There are no %v samples in this time.", query.Event))
}

// WriteMethods lists at most so many methods, the most self weight first.
func WriteMethods(w io.Writer, r *profile.Recording, selection profile.Query, count int) error {
	out := bufio.NewWriter(w)
	writeTotal(out, r, selection)
	methods, total := query.TopMethods(r, selection)
	methodTable(r, withSelf(methods), count, total, selection.Event.Unit()).writeText(out)
	return out.Flush()
}

// WriteStacks lists at most so many stacks, the heaviest first.
func WriteStacks(w io.Writer, r *profile.Recording, query profile.Query, count int) error {
	out := bufio.NewWriter(w)
	writeTotal(out, r, query)
	paths := export.CollectPaths(r, export.Options{Query: query})
	writeBlocks(out, heaviestStacks(paths, paths.Total(), count, onPage.profileDepth))
	return out.Flush()
}

func writeTotal(out *bufio.Writer, r *profile.Recording, query profile.Query) {
	fmt.Fprintf(out, "%v: %s\n", query.Event, strings.Join(describe(r, query, amount(r, query)), "  "))
}

// describe returns clean phrases on where the samples come from, what they are, and how good they are.
func describe(r *profile.Recording, query profile.Query, content string) (phrases []string) {
	if r.Target.JDK != "" {
		jvm := strings.TrimSpace("JDK " + r.Target.JDK + " " + r.Target.Collector)
		phrases = append(phrases, text.Clean(strings.TrimSuffix(jvm+", "+string(r.Status.Mode), ", ")))
	}
	if start, length := export.TimeSpan(r, query); !r.Start.IsZero() {
		phrases = append(phrases, fmt.Sprintf("%v from %s", length.Round(100*time.Millisecond), start.Format(time.DateTime+" -0700")))
	}
	phrases = append(phrases, content)
	if r.Target.PID != 0 {
		phrases = append(phrases, fmt.Sprintf("%d lost, %d unfinished", r.Status.TotalLost(), r.Status.TotalUnfinished()))
	}
	return phrases
}

func amount(r *profile.Recording, query profile.Query) string {
	var count, weight int64
	for _, row := range r.Rows(query) {
		count, weight = count+int64(row.Count), weight+row.Weight
	}
	switch unit := query.Event.Unit(); {
	case query.Event == profile.Samples:
		return fmt.Sprintf("%d samples", weight)
	case unit == profile.Bytes:
		return fmt.Sprintf("%s in %d objects", text.Bytes(weight), count)
	default:
		return fmt.Sprintf("%s in %d samples", text.Weight(weight, unit), count)
	}
}
