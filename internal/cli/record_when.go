package cli

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// trigger is a condition of `record --when`.
type trigger struct {
	gauge     gauge
	threshold float64
	orEqual   bool
}

// gauge is a figure that a trigger watches.
type gauge struct {
	read     func(*profile.Vitals) float64
	describe func(float64) string
}

var (
	gauges = map[string]gauge{
		"cpu": {
			func(v *profile.Vitals) float64 { return v.Threads.CPU },
			func(percent float64) string { return fmt.Sprintf("CPU is at %.0f%%", percent) },
		},
		"heap": {
			func(v *profile.Vitals) float64 { return 100 * text.Share(v.Heap.Used, v.Heap.Max) },
			func(percent float64) string { return fmt.Sprintf("the heap is %.0f%% full", percent) },
		},
		"blocked": {
			func(v *profile.Vitals) float64 { return float64(max(v.Threads.Blocked, v.Threads.Starved)) },
			func(threads float64) string { return fmt.Sprintf("%.0f threads are blocked", threads) },
		},
		"stuck": {
			func(v *profile.Vitals) float64 { return float64(v.Threads.Stuck) },
			func(threads float64) string { return fmt.Sprintf("%.0f threads are stuck", threads) },
		},
	}
	heapBytes = gauge{
		func(v *profile.Vitals) float64 { return float64(v.Heap.Used) },
		func(bytes float64) string { return "the heap holds " + text.Bytes(int64(bytes)) },
	}
	triggerSyntax = regexp.MustCompile(`^(cpu|heap|blocked|stuck)>(=?)(\d+(?:\.\d+)?)(%|[a-z]*)$`)
)

func parseTrigger(condition string) (trigger, error) {
	errSyntax := fmt.Errorf("%q is not a condition: write it in quotes, like 'cpu>80', 'heap>90', 'heap>2g', 'blocked>10' or 'stuck>5'", condition)
	parts := triggerSyntax.FindStringSubmatch(strings.ToLower(strings.ReplaceAll(condition, " ", "")))
	if parts == nil {
		return trigger{}, errSyntax
	}
	name, number, unit := parts[1], parts[3], parts[4]
	t := trigger{gauge: gauges[name], orEqual: parts[2] != ""}
	t.threshold, _ = strconv.ParseFloat(number, 64)
	switch {
	case name == "heap" && unit != "" && unit != "%":
		bytes, err := text.ParseBytes(number + unit)
		t.gauge, t.threshold = heapBytes, float64(bytes)
		return t, err
	case name == "heap" && t.threshold >= 100:
		return t, fmt.Errorf("%q never holds: give a percentage of the heap's maximum below 100, or a size such as 2g", condition)
	case unit != "" && (unit != "%" || name == "blocked" || name == "stuck"):
		return t, errSyntax
	}
	return t, nil
}

// check says what is the case if the condition holds, and otherwise returns "".
func (t *trigger) check(vitals *profile.Vitals) string {
	if value := t.gauge.read(vitals); value > t.threshold || t.orEqual && value == t.threshold {
		return t.gauge.describe(value)
	}
	return ""
}

// awaitTrigger waits until a condition holds, or there is nothing more to wait for. It returns the first
// second to keep.
func (j *recordJob) awaitTrigger(ctx context.Context, m *monitor.Monitor, progress *progress) int {
	notef(j.cmd, "waiting for %s, to save %v before and after", strings.Join(j.when, " or "), j.duration)
	before := int((j.duration + time.Second - 1) / time.Second)
	unchecked := 0
	for stillRunning(ctx, m, time.Second/2) {
		recording := m.Recording()
		progress.warn(recording)
		for _, moment := range recording.Between(unchecked, recording.End()) {
			for _, trigger := range j.triggers {
				if news := trigger.check(&moment.Vitals); news != "" {
					notef(j.cmd, "%s at %s", news, time.Now().Format(time.DateTime))
					return moment.Second - before
				}
			}
			unchecked = moment.Second // the last one may have been still open
		}
	}
	notef(j.cmd, "the condition never held: saving the last %v", j.duration)
	return m.Recording().End() - before
}
