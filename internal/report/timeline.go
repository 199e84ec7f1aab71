package report

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"time"

	"jtop/internal/analysis/verdict"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// How many steps a chart has at most.
const (
	pageSteps = 180
	textSteps = 46
)

// measure is one figure of the timeline.
type measure struct {
	name   string
	of     func(*profile.Moment) float64
	format func(float64) string
	top    float64 // the least top of the chart, so that a trifle looks like one
	level  bool    // its chart begins at its lowest value, and 0 means unknown
	alarm  bool    // anything above 0 is trouble
}

func asPercent(value float64) string { return fmt.Sprintf("%.0f%%", value) }
func asBytes(value float64) string   { return text.Bytes(int64(value)) }
func asCount(value float64) string   { return text.Count(int64(value)) }

var measures = []measure{
	{name: "CPU", of: func(m *profile.Moment) float64 { return m.Peaks().CPU }, format: asPercent, top: 25},
	{name: "Heap", of: func(m *profile.Moment) float64 { return float64(m.Vitals.Heap.Used) }, format: asBytes, level: true},
	{name: "After GC", of: func(m *profile.Moment) float64 { return float64(m.Vitals.Heap.Live) }, format: asBytes, level: true},
	{
		name: "GC pauses", of: func(m *profile.Moment) float64 { return m.Peaks().Paused },
		format: func(value float64) string { return fmt.Sprintf("%.1f%%", value) }, top: 5,
	},
	{
		name: "Allocation", of: func(m *profile.Moment) float64 { return float64(m.Vitals.Heap.Allocated) / float64(m.Seconds) },
		format: func(value float64) string { return asBytes(value) + "/s" },
	},
	{name: "RSS", of: func(m *profile.Moment) float64 { return float64(m.Vitals.Heap.RSS) }, format: asBytes, level: true},
	{name: "Threads", of: func(m *profile.Moment) float64 { return float64(m.Vitals.Threads.Total) }, format: asCount, level: true},
	{name: "Virtual", of: func(m *profile.Moment) float64 { return float64(m.Vitals.Threads.Virtual) }, format: asCount},
	{name: "Blocked", of: func(m *profile.Moment) float64 { return float64(m.Vitals.Threads.AllBlocked()) }, format: asCount, alarm: true},
	{name: "Stuck", of: func(m *profile.Moment) float64 { return float64(m.Vitals.Threads.Stuck) }, format: asCount, alarm: true},
	{
		name: "Throttled", format: asPercent, top: 100, alarm: true,
		of: func(m *profile.Moment) float64 {
			return 100 * text.Share(m.Vitals.Heap.ThrottledPeriods, m.Vitals.Heap.Periods)
		},
	},
}

// charts draws the measures over one stretch of time.
type charts struct {
	From, To      string
	Times         []string // of the steps
	Lines         []chart
	Ticks, Onsets []instant
}

// instant is a labelled place on the axis.
type instant struct {
	At      float64 // from 0 to 1
	Label   string
	Finding int // for an onset, the index of what began
}

// chart is one measure. Each of its steps has the highest value of its time.
type chart struct {
	Name, Last, Low, Peak string
	Alarm, Level          bool
	Values                []string
	heights               []float64 // from 0 to 1, or unknown
}

const unknown = -1

func hasVitals(moment profile.Moment) bool {
	return moment.Vitals.Threads.Total > 0 || moment.Vitals.Heap.Committed > 0
}

// timelineBlocks shows the whole history, of which the query may pick a part.
func timelineBlocks(r *profile.Recording, query profile.Query, found findings) []block {
	blocks, moments := saying(vitalLines(r.Between(query.From, query.To))...), r.Moments
	for len(moments) > 0 && !hasVitals(moments[len(moments)-1]) {
		moments = moments[:len(moments)-1]
	}
	if len(moments) < 2 {
		return blocks
	}
	from, to := moments[0].Second, moments[len(moments)-1].End()
	c := &charts{From: clock(r, from), To: clock(r, to), Ticks: ticks(r, from, to), Onsets: onsets(found, from, to)}
	steps := min(to-from, pageSteps)
	for step := range steps {
		c.Times = append(c.Times, clock(r, from+step*(to-from)/steps))
	}
	for _, m := range measures {
		if line, moves := m.chart(moments, steps); moves {
			c.Lines = append(c.Lines, line)
		}
	}
	if len(c.Lines) == 0 {
		return blocks
	}
	return append(blocks, block{Charts: c})
}

// ticks are at round times, and few enough for a phone.
func ticks(r *profile.Recording, from, to int) (all []instant) {
	most := 48 / max(len(clock(r, to)), len(time.TimeOnly))
	every := 1
	for _, round := range []int{2, 3, 5, 10, 15, 30, 60, 120, 180, 300, 600, 900, 1800, 3600, 2 * 3600, 3 * 3600} {
		if every*most < to-from {
			every = round
		}
	}
	for every*most < to-from {
		every *= 2
	}
	hour, minute, second := r.Start.Clock()
	past := (3600*hour + 60*minute + second + from) % every
	for at := from + (every-past)%every; at <= to; at += every {
		all = append(all, instant{At: float64(at-from) / float64(to-from), Label: clock(r, at)})
	}
	return all
}

// onsets says when the worst few findings began.
func onsets(found findings, from, to int) (all []instant) {
	const most = 3
	for i := range found[:min(len(found), most)] {
		f := &found[i]
		if f.Severity == verdict.Note || f.Since == "" {
			continue
		}
		label := f.Rule + " " + f.Since
		if !slices.ContainsFunc(all, func(other instant) bool { return other.Label == label }) {
			all = append(all, instant{min(max(float64(f.Began-from)/float64(to-from), 0), 1), label, i})
		}
		f.Links = append(f.Links, link{Label: "Timeline", Section: "timeline"})
	}
	return all
}

func (m *measure) chart(moments []profile.Moment, steps int) (line chart, moves bool) {
	from, last := moments[0].Second, &moments[len(moments)-1]
	seconds, values := last.End()-from, make([]float64, steps)
	for i := range moments {
		moment := &moments[i]
		for step := (moment.Second - from) * steps / seconds; step*seconds < (moment.End()-from)*steps; step++ {
			values[step] = max(values[step], m.of(moment))
		}
	}
	isUnknown := func(value float64) bool { return m.level && value == 0 }
	peak := slices.Max(values)
	if peak == 0 {
		return line, false
	}
	low := slices.Min(slices.DeleteFunc(slices.Clone(values), isUnknown))
	bottom, top := 0.0, max(peak, m.top)
	if m.level {
		const leastRange = 0.1 // of the level, so that a steady one is flat
		bottom, top = low, max(peak, low*(1+leastRange))
	}
	line = chart{Name: m.name, Last: m.format(m.of(last)), Low: m.format(low), Peak: m.format(peak), Alarm: m.alarm, Level: m.level}
	for _, value := range values {
		height, words := (value-bottom)/(top-bottom), m.format(value)
		if isUnknown(value) {
			height, words = unknown, "-"
		} else if m.level {
			height = 0.1 + 0.9*height // its lowest is not nothing
		}
		line.heights, line.Values = append(line.heights, height), append(line.Values, words)
	}
	return line, true
}

// Curve is an SVG path, with one unit across for each step and 100 down.
func (c chart) Curve() string {
	var path strings.Builder
	for step, height := range c.heights {
		switch y := 100 * (1 - height); {
		case height == unknown:
		case step == 0 || c.heights[step-1] == unknown:
			fmt.Fprintf(&path, "M%d %.0fh1", step, y)
		default:
			fmt.Fprintf(&path, "V%.0fh1", y)
		}
	}
	return path.String()
}

func (c *charts) writeText(out *bufio.Writer) {
	write := func(name, low, peak, drawn string) {
		fmt.Fprintln(out, strings.TrimRight(fmt.Sprintf("%-10s %10s %10s  %s", name, low, peak, drawn), " "))
	}
	bars, steps := []rune(" ▁▂▃▄▅▆▇█"), len(c.Times)
	width := min(steps*max(textSteps/steps, 1), textSteps)
	write("", "LOW", "PEAK", fmt.Sprintf("%s %*s", c.From, width-len(c.From)-1, c.To))
	for _, line := range c.Lines {
		drawn := make([]rune, width)
		for x := range drawn {
			height := max(0, slices.Max(line.heights[x*steps/width:max((x+1)*steps/width, x*steps/width+1)]))
			drawn[x] = bars[int(min(height*8+0.99, 8))]
		}
		write(line.Name, line.Low, line.Peak, string(drawn))
	}
	for _, onset := range c.Onsets {
		const margin = 34 // the width of the figures
		column := margin + min(int(onset.At*float64(width)), width-1)
		if len(onset.Label) < column {
			fmt.Fprintf(out, "%*s ^\n", column-1, onset.Label)
		} else {
			fmt.Fprintf(out, "%*s^ %s\n", column, "", onset.Label)
		}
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
