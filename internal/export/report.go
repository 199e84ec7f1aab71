package export

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// How much a report lists.
const (
	reportRows   = 30
	reportStacks = 10
	reportDepth  = 40
)

func writeReport(out *bufio.Writer, r *profile.Recording, options Options) error {
	methods, total := writeOverview(out, r, options.Query, reportRows)
	if total == 0 {
		return nil
	}
	slices.SortStableFunc(methods, func(a, b profile.MethodCost) int { return cmp.Compare(b.Total, a.Total) })
	fmt.Fprint(out, "\nWith all that they call\n")
	writeMethods(out, methods[:min(len(methods), reportRows)], total, options.Query.Event.Unit())
	writeHeaviestStacks(out, collectPaths(r, options), total, reportStacks)
	return nil
}

// WriteOverview writes as plain text what the dashboard opens with: the JVM's figures, and at most so
// many of the heaviest methods and threads.
func WriteOverview(w io.Writer, r *profile.Recording, query profile.Query, rows int) error {
	out := bufio.NewWriter(w)
	writeOverview(out, r, query, rows)
	return out.Flush()
}

func writeOverview(out *bufio.Writer, r *profile.Recording, query profile.Query, rows int) (methods []profile.MethodCost, total int64) {
	fmt.Fprintln(out, text.Clean(title(r, query)))
	fmt.Fprintln(out, strings.Join(describe(r, query), "  "))
	writeVitals(out, r.Between(query.From, query.To))
	writeWarnings(out, r)
	if methods, total = r.TopMethods(query); total == 0 {
		fmt.Fprintf(out, "\nThere are no %v samples in this time.\n", query.Event)
		return nil, 0
	}
	withSelf := slices.DeleteFunc(slices.Clone(methods), func(method profile.MethodCost) bool { return method.Self == 0 })
	fmt.Fprintln(out)
	writeMethods(out, withSelf[:min(len(withSelf), rows)], total, query.Event.Unit())
	writeThreads(out, r, query, total, rows/2)
	return methods, total
}

// describe returns clean phrases on where the samples come from, and how good they are.
func describe(r *profile.Recording, query profile.Query) (phrases []string) {
	if r.Target.JDK != "" {
		jvm := strings.TrimSpace("JDK " + r.Target.JDK + " " + r.Target.Collector)
		phrases = append(phrases, text.Clean(strings.TrimSuffix(jvm+", "+string(r.Status.Mode), ", ")))
	}
	if start, length := timeSpan(r, query); !r.Start.IsZero() {
		phrases = append(phrases, fmt.Sprintf("%v from %s", length.Round(100*time.Millisecond), start.Format(time.DateTime+" -0700")))
	}
	var count, weight int64
	for _, row := range r.Rows(query) {
		count, weight = count+int64(row.Count), weight+row.Weight
	}
	switch unit := query.Event.Unit(); {
	case query.Event == profile.Samples:
		phrases = append(phrases, fmt.Sprintf("%d samples", weight))
	case unit == profile.Bytes:
		phrases = append(phrases, fmt.Sprintf("%s in %d objects", text.Bytes(weight), count))
	default:
		phrases = append(phrases, fmt.Sprintf("%s in %d samples", text.Weight(weight, unit), count))
	}
	if r.Target.PID != 0 {
		phrases = append(phrases, fmt.Sprintf("%d lost, %d unfinished", r.Status.TotalLost(), r.Status.TotalUnfinished()))
	}
	return phrases
}

// writeVitals gives means over the moments, and levels as they were at the end.
func writeVitals(out *bufio.Writer, moments []profile.Moment) {
	measured := slices.DeleteFunc(slices.Clone(moments), func(moment profile.Moment) bool {
		return moment.Vitals.Threads.Total == 0 && moment.Vitals.Heap.Committed == 0
	})
	if len(measured) == 0 {
		return
	}
	vitals := profile.MergeVitals(measured)
	threads, heap := vitals.Threads, vitals.Heap
	fmt.Fprintf(out, "CPU %.0f%% (app %.0f, gc %.0f, jit %.0f)  Threads %d (running %d, waiting %d, most blocked %d)\n",
		threads.CPU, threads.AppCPU, threads.GCCPU, threads.JITCPU, threads.Total, threads.Running, threads.Waiting, threads.Blocked)
	fmt.Fprintf(out, "Heap %s / %s  allocated %s  GC %d (longest pause %s)  RSS %s\n", text.Bytes(heap.Used), text.Bytes(heap.Max),
		text.Bytes(heap.Allocated), heap.Collections, text.Duration(heap.LongestPause), text.Bytes(heap.RSS))
}

func writeWarnings(out *bufio.Writer, r *profile.Recording) {
	if r.Status.Problem != "" {
		fmt.Fprintln(out, "Warning:", text.Clean(r.Status.Problem))
	}
	if r.ThreadReport == nil {
		return
	}
	for _, cycle := range r.ThreadReport.Deadlocks {
		fmt.Fprintln(out, "Deadlock:", text.Clean(r.ThreadReport.DescribeCycle(cycle)))
	}
}

func writeMethods(out *bufio.Writer, methods []profile.MethodCost, total int64, unit profile.Unit) {
	const row = "%6s %7s %10s  %s\n"
	fmt.Fprintf(out, row, "SELF%", "TOTAL%", "SELF", "METHOD")
	for _, method := range methods {
		fmt.Fprintf(out, row, text.Percent(method.Self, total), text.Percent(method.Total, total), text.Weight(method.Self, unit), text.Label(method))
	}
}

func writeThreads(out *bufio.Writer, r *profile.Recording, query profile.Query, total int64, rows int) {
	weights := map[profile.ThreadID]int64{}
	for _, row := range r.Rows(query) {
		weights[row.Thread] += row.Weight
	}
	ids := slices.SortedFunc(maps.Keys(weights), func(a, b profile.ThreadID) int {
		return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b))
	})
	if len(ids) == 1 && r.Threads[ids[0]] == unknownThread {
		return
	}
	const row = "%6s %7v %10s  %s\n"
	fmt.Fprintf(out, "\n"+row, "SHARE%", "TID", "TOTAL", "THREAD")
	for _, id := range ids[:min(len(ids), rows)] {
		thread := r.Threads[id]
		fmt.Fprintf(out, row, text.Percent(weights[id], total), thread.TID, text.Weight(weights[id], query.Event.Unit()), text.Clean(thread.Name))
	}
}

func writeHeaviestStacks(out *bufio.Writer, paths paths, total int64, count int) {
	slices.SortStableFunc(paths.all, func(a, b path) int { return cmp.Compare(b.weight, a.weight) })
	fmt.Fprint(out, "\nHeaviest stacks, innermost frame first\n")
	for _, path := range paths.all[:min(len(paths.all), count)] {
		margin, hidden := text.Percent(path.weight, total)+"%", max(len(path.labels)-reportDepth, 0)
		fmt.Fprintln(out)
		for _, label := range slices.Backward(path.labels[hidden:]) {
			fmt.Fprintf(out, "%6s  %s\n", margin, text.Clean(paths.labels[label].name))
			margin = ""
		}
		if hidden > 0 {
			fmt.Fprintf(out, "%6s  … and %d more\n", "", hidden)
		}
	}
}
