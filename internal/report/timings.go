package report

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// How much the text has. JSON has all.
const (
	timedRows      = 15
	detailedRows   = 3
	timedCallers   = 3
	histogramRows  = 6
	histogramWidth = 40
	slowCalls      = 3 // in all, if fewer methods are detailed
	slowCallFrames = 2 // innermost ones
)

// WriteTimings prints a table of the methods that were called, and then the details of those that took longest.
func WriteTimings(to io.Writer, report *profile.TimingReport) error {
	out := bufio.NewWriter(to)
	called, notes := byCalls(report)
	const row = "%12v %10v %9s %9s %9s %9s %9s %9s  %s\n"
	if len(called) > 0 {
		fmt.Fprintf(out, row, "CALLS", "EXCEPTIONS", "TOTAL", "PURE", "MEAN", "P50", "P99", "MAX", "METHOD")
	}
	for _, m := range called[:min(len(called), timedRows)] {
		cells := []any{m.Calls, m.Exceptions}
		for _, duration := range []time.Duration{m.Total, m.Pure, m.Mean, m.P50, m.P99, m.Max} {
			cells = append(cells, text.Duration(duration))
		}
		fmt.Fprintf(out, row, append(cells, text.Signature(m.Method))...)
	}
	if len(called) > timedRows {
		fmt.Fprintf(out, "… and %d more that took less time, which jtop trace --json lists\n", len(called)-timedRows)
	}
	for _, m := range called {
		if m.Missed > 0 {
			notes = append(notes, fmt.Sprintf("%d calls of %s were not recorded in full, for want of stack or heap.", m.Missed, text.Signature(m.Method)))
		}
	}
	for _, note := range append(notes, report.Problem) {
		if note != "" {
			fmt.Fprintln(out, text.Clean(note))
		}
	}
	detailed := called[:min(len(called), detailedRows)]
	for _, m := range detailed {
		writeTiming(out, m, slowCalls/len(detailed))
	}
	return out.Flush()
}

// byCalls returns the methods that were called, and a sentence on the others if there are any.
func byCalls(report *profile.TimingReport) (called []*profile.MethodTiming, others []string) {
	const mostNamed = 3
	var names []string
	for i := range report.Methods {
		if m := &report.Methods[i]; m.Calls > 0 || m.Missed > 0 {
			called = append(called, m)
		} else {
			names = append(names, text.Signature(m.Method))
		}
	}
	switch {
	case len(names) > mostNamed:
		others = []string{fmt.Sprintf("No call ended in %s and %d more methods.", names[0], len(names)-1)}
	case len(names) > 0:
		others = []string{fmt.Sprintf("No call ended in %s.", strings.Join(names, " or "))}
	}
	return called, others
}

func writeTiming(out *bufio.Writer, m *profile.MethodTiming, calls int) {
	fmt.Fprintf(out, "\n%s, timed for %s\n", text.Signature(m.Method), text.Duration(m.TimedFor))
	for _, bucket := range m.Histogram.Coarse(histogramRows) {
		if bucket.Calls > 0 {
			bar := strings.Repeat("#", int(math.Ceil(histogramWidth*min(max(text.Share(bucket.Calls, m.Calls), 0), 1))))
			fmt.Fprintf(out, "    %9s to %9s %12d  %s\n", text.Duration(bucket.From), text.Duration(bucket.To), bucket.Calls, bar)
		}
	}
	if slices.ContainsFunc(m.Callers, func(caller profile.CallerTiming) bool { return caller.Name != profile.UntimedCaller }) {
		fmt.Fprintln(out, "  by timed caller")
		for _, caller := range m.Callers[:min(len(m.Callers), timedCallers)] {
			fmt.Fprintf(out, "    %22s %12d  %s\n", text.CallerTime(caller), caller.Calls, text.Signature(caller.Method))
		}
	}
	fmt.Fprintln(out, "  slowest calls")
	shown := map[string]bool{}
	for _, call := range m.Slowest[:min(len(m.Slowest), calls)] {
		fmt.Fprintf(out, "    %9s  %s\n", text.Duration(call.Duration), text.SlowCall(call))
		if !call.Explained() {
			writeSlowStack(out, "               not seen while it ran; it ended\n", call.Stack, "", shown)
			continue
		}
		for i, part := range call.Parts {
			if part.Spent >= call.Duration/20 {
				fmt.Fprintf(out, "      %9s %5s%%  %s\n", text.Duration(part.Spent), text.Percent(int64(part.Spent), int64(call.Duration)), text.CallPart(part))
			}
			if i == 0 {
				writeSlowStack(out, "", part.Stack, part.Site, shown)
			}
		}
	}
}

// writeSlowStack writes the innermost frames and the site with its caller, unless the same were shown before.
func writeSlowStack(out *bufio.Writer, heading string, stack []profile.Call, site string, shown map[string]bool) {
	const indent = "                 "
	at := slices.IndexFunc(stack, func(call profile.Call) bool { return call.Spelled() == site })
	lines := heading
	for _, frame := range shortStack(len(stack), slowCallFrames, func(i int) listedFrame {
		return listedFrame{"at " + text.TraceLine(stack[i]), at >= 0 && (i == at || i == at+1)}
	}) {
		lines += indent + frame.Text + "\n"
	}
	if !shown[lines] {
		shown[lines] = true
		fmt.Fprint(out, lines)
	}
}
