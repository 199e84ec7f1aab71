package report

import (
	"bufio"
	"fmt"
	"slices"
	"strings"

	"jtop/internal/analysis/verdict"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// How many steps a chart has at most.
const (
	pageSteps = 180
	textSteps = 48
)

// measure is one figure of the timeline.
type measure struct {
	name   string
	of     func(*profile.Moment) float64
	format func(float64) string
	limit  func(*profile.Moment) float64 // the top of the chart, if it has a natural one
	alarm  bool                          // anything above 0 is trouble
}

func asPercent(value float64) string { return fmt.Sprintf("%.0f%%", value) }
func asBytes(value float64) string   { return text.Bytes(int64(value)) }
func asCount(value float64) string   { return text.Count(int64(value)) }

func heapLimit(m *profile.Moment) float64 { return float64(m.Vitals.Heap.Max) }

var measures = []measure{
	{name: "CPU", of: func(m *profile.Moment) float64 { return m.Peaks().CPU }, format: asPercent, limit: func(*profile.Moment) float64 { return 100 }},
	{name: "Heap", of: func(m *profile.Moment) float64 { return float64(m.Vitals.Heap.Used) }, format: asBytes, limit: heapLimit},
	{name: "After GC", of: func(m *profile.Moment) float64 { return float64(m.Vitals.Heap.Live) }, format: asBytes, limit: heapLimit},
	{
		name: "GC pauses", of: func(m *profile.Moment) float64 { return min(m.Peaks().Paused, 100) },
		format: func(value float64) string { return fmt.Sprintf("%.1f%%", value) }, limit: func(*profile.Moment) float64 { return 20 },
	},
	{
		name: "Allocation", of: func(m *profile.Moment) float64 { return float64(m.Vitals.Heap.Allocated) / float64(m.Seconds) },
		format: func(value float64) string { return asBytes(value) + "/s" },
	},
	{name: "RSS", of: func(m *profile.Moment) float64 { return float64(m.Vitals.Heap.RSS) }, format: asBytes},
	{name: "Threads", of: func(m *profile.Moment) float64 { return float64(m.Vitals.Threads.Total) }, format: asCount},
	{name: "Virtual", of: func(m *profile.Moment) float64 { return float64(m.Vitals.Threads.Virtual) }, format: asCount},
	{name: "Blocked", of: func(m *profile.Moment) float64 { return float64(m.Vitals.Threads.AllBlocked()) }, format: asCount, alarm: true},
	{name: "Stuck", of: func(m *profile.Moment) float64 { return float64(m.Vitals.Threads.Stuck) }, format: asCount, alarm: true},
	{
		name: "Throttled", format: asPercent, limit: func(*profile.Moment) float64 { return 100 }, alarm: true,
		of: func(m *profile.Moment) float64 {
			return 100 * text.Share(m.Vitals.Heap.ThrottledPeriods, m.Vitals.Heap.Periods)
		},
	},
}

// charts draws the measures over one stretch of time.
type charts struct {
	From, To string
	Lines    []chart
	Mark     string // what happened at MarkAt
	MarkAt   float64
}

// chart is one measure. Each of its steps has the highest value of its time.
type chart struct {
	Name, Last, Peak string
	Alarm            bool
	Steps            []chartStep
}

type chartStep struct {
	Height float64 // from 0 to 1
	Label  string
}

func hasVitals(moment profile.Moment) bool {
	return moment.Vitals.Threads.Total > 0 || moment.Vitals.Heap.Committed > 0
}

// timelineBlocks shows the whole history, of which the query may pick a part.
func timelineBlocks(r *profile.Recording, query profile.Query, found *verdict.Verdict) []block {
	blocks, moments := saying(vitalLines(r.Between(query.From, query.To))...), r.Moments
	for len(moments) > 0 && !hasVitals(moments[len(moments)-1]) {
		moments = moments[:len(moments)-1]
	}
	if len(moments) < 2 {
		return blocks
	}
	from, to := moments[0].Second, moments[len(moments)-1].End()
	c := &charts{From: clock(r, from), To: clock(r, to)}
	if worst := found.Worst(); worst != nil && worst.Second < found.To {
		c.Mark, c.MarkAt = worst.Rule+" at "+clock(r, worst.Second), float64(worst.Second-from)/float64(to-from)
	}
	for _, m := range measures {
		if line, moves := m.chart(r, moments); moves {
			c.Lines = append(c.Lines, line)
		}
	}
	return append(blocks, block{Charts: c})
}

func (m *measure) chart(r *profile.Recording, moments []profile.Moment) (line chart, moves bool) {
	from, last := moments[0].Second, &moments[len(moments)-1]
	seconds := last.End() - from
	values := make([]float64, min(seconds, pageSteps))
	for i := range moments {
		moment := &moments[i]
		for step := (moment.Second - from) * len(values) / seconds; step*seconds < (moment.End()-from)*len(values); step++ {
			values[step] = max(values[step], m.of(moment))
		}
	}
	peak := slices.Max(values)
	top := peak
	if m.limit != nil {
		top = max(peak, m.limit(last))
	}
	line = chart{Name: m.name, Last: m.format(m.of(last)), Peak: m.format(peak), Alarm: m.alarm}
	for step, value := range values {
		line.Steps = append(line.Steps, chartStep{value / top, clock(r, from+step*seconds/len(values)) + ": " + m.format(value)})
	}
	return line, peak > 0
}

func (c *charts) writeText(out *bufio.Writer) {
	if len(c.Lines) == 0 {
		return
	}
	const row = "%-10s %11s %11s  %s\n"
	bars, steps := []rune(" ▁▂▃▄▅▆▇█"), len(c.Lines[0].Steps)
	width := min(steps*max(textSteps/steps, 1), textSteps)
	fmt.Fprintf(out, row, "", "LAST", "PEAK", fmt.Sprintf("%s %*s", c.From, width-len(c.From)-1, c.To))
	for _, line := range c.Lines {
		drawn := make([]rune, width)
		for x := range drawn {
			var height float64
			for _, step := range line.Steps[x*steps/width : max((x+1)*steps/width, x*steps/width+1)] {
				height = max(height, step.Height)
			}
			drawn[x] = bars[int(min(height*8+0.99, 8))]
		}
		fmt.Fprintln(out, strings.TrimRight(fmt.Sprintf(row, line.Name, line.Last, line.Peak, string(drawn)), " \n"))
	}
	if c.Mark != "" {
		fmt.Fprintf(out, row, "", "", "", strings.Repeat(" ", min(max(int(c.MarkAt*float64(width))-1, 0), width))+"^ "+c.Mark)
	}
}

// vitalLines gives means over the moments, and levels as they were at the end.
func vitalLines(moments []profile.Moment) []string {
	measured := slices.DeleteFunc(slices.Clone(moments), func(moment profile.Moment) bool { return !hasVitals(moment) })
	if len(measured) == 0 {
		return nil
	}
	vitals := profile.MergeVitals(measured)
	threads, heap := vitals.Threads, vitals.Heap
	return []string{
		fmt.Sprintf("CPU %.0f%% (app %.0f, gc %.0f, jit %.0f)  Threads %d (running %d, waiting %d, most blocked %d)",
			threads.CPU, threads.AppCPU, threads.GCCPU, threads.JITCPU, threads.Total, threads.Running, threads.Waiting, threads.Blocked),
		fmt.Sprintf("Heap %s / %s  allocated %s  GC %d (longest pause %s)  RSS %s", text.Bytes(heap.Used), text.Bytes(heap.Max),
			text.Bytes(heap.Allocated), heap.Collections, text.Pause(heap.LongestPause), text.Limit(heap.RSS)),
	}
}
