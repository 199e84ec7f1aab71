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

const (
	histogramRows  = 12
	histogramWidth = 40
	slowCallFrames = 12
)

// WriteTimings prints a table of the timed methods, and then the details of each that was called.
func WriteTimings(to io.Writer, report *profile.TimingReport) error {
	out := bufio.NewWriter(to)
	const row = "%12v %10v %9s %9s %9s %9s %9s %9s  %s\n"
	fmt.Fprintf(out, row, "CALLS", "EXCEPTIONS", "TOTAL", "PURE", "MEAN", "P50", "P99", "MAX", "METHOD")
	for i := range report.Methods {
		m := &report.Methods[i]
		cells := []any{m.Calls, m.Exceptions}
		for _, duration := range []time.Duration{m.Total, m.Pure, m.Mean, m.P50, m.P99, m.Max} {
			cells = append(cells, text.Duration(duration))
		}
		fmt.Fprintf(out, row, append(cells, text.Signature(m.Method))...)
	}
	if report.Problem != "" {
		fmt.Fprintln(out, text.Clean(report.Problem))
	}
	for i := range report.Methods {
		if m := &report.Methods[i]; m.Calls > 0 || m.Missed > 0 {
			writeTiming(out, m)
		}
	}
	return out.Flush()
}

func writeTiming(out *bufio.Writer, m *profile.MethodTiming) {
	fmt.Fprintf(out, "\n%s, timed for %s\n", text.Signature(m.Method), text.Duration(m.TimedFor))
	if m.Missed > 0 {
		fmt.Fprintf(out, "  %d calls were not recorded in full, for want of stack or heap\n", m.Missed)
	}
	fmt.Fprintln(out, "  latency")
	buckets := m.Histogram.Coarse(histogramRows)
	for _, bucket := range buckets {
		bar := strings.Repeat("#", int(math.Ceil(histogramWidth*min(max(text.Share(bucket.Calls, m.Calls), 0), 1))))
		line := fmt.Sprintf("    %9s to %9s %12d  %s", text.Duration(bucket.From), text.Duration(bucket.To), bucket.Calls, bar)
		fmt.Fprintln(out, strings.TrimRight(line, " "))
	}
	fmt.Fprintln(out, "  by timed caller")
	for _, caller := range m.Callers {
		fmt.Fprintf(out, "    %22s %12d  %s\n", text.CallerTime(caller), caller.Calls, text.Signature(caller.Method))
	}
	fmt.Fprintln(out, "  slowest calls")
	shown := new([][]profile.Call)
	for _, call := range m.Slowest {
		fmt.Fprintf(out, "    %9s  %s\n", text.Duration(call.Duration), text.SlowCall(call))
		if !call.Explained() {
			fmt.Fprintln(out, "               not seen while it ran; it ended")
			writeSlowStack(out, call.Stack, shown)
			continue
		}
		for _, part := range call.Parts {
			fmt.Fprintf(out, "      %9s %5s%%  %s\n", text.Duration(part.Spent), text.Percent(int64(part.Spent), int64(call.Duration)), text.CallPart(part))
			writeSlowStack(out, part.Stack, shown)
		}
	}
}

func writeSlowStack(out *bufio.Writer, stack []profile.Call, shown *[][]profile.Call) {
	const indent = "                 "
	same := func(a, b profile.Call) bool { return a.Method == b.Method && a.Line == b.Line } // in whichever tier
	if len(stack) > 0 && slices.ContainsFunc(*shown, func(other []profile.Call) bool { return slices.EqualFunc(stack, other, same) }) {
		fmt.Fprintln(out, indent+"with a stack shown above")
		return
	}
	*shown = append(*shown, stack)
	for _, frame := range stack[:min(len(stack), slowCallFrames)] {
		fmt.Fprintln(out, indent+"at", text.TraceLine(frame))
	}
	if len(stack) > slowCallFrames {
		fmt.Fprintf(out, "%s... %d more\n", indent, len(stack)-slowCallFrames)
	}
}
