package ui

import (
	"fmt"
	"strings"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// lane is one row of the timeline.
type lane struct {
	name   string
	style  tcell.Style
	least  float64 // a full column stands for this or more, so that noise stays low
	format string  // of the peak
	value  func(*profile.Moment) float64
}

var lanes = []lane{
	{"CPU", styleAccent, 100, "%.0f%%", func(m *profile.Moment) float64 { return m.Vitals.Threads.CPU }},
	{"GC pause", styleViolet, 5, "%.1f%%", func(m *profile.Moment) float64 {
		return 100 * m.Vitals.Heap.Paused.Seconds() / float64(m.Seconds)
	}},
	{"Blocked", styleWarn, 4, "%.0f", func(m *profile.Moment) float64 { return float64(m.Vitals.Threads.Blocked) }},
}

// axis maps the seconds of the history to columns. The present is at the right edge.
type axis struct{ first, end, columns, secondsEach int }

func newAxis(rec *profile.Recording, columns int) axis {
	first := firstSecond(rec)
	return axis{first, rec.End(), columns, max(1, (rec.End()-first+columns-1)/columns)}
}

// column counts from fixed seconds, so that a spike keeps its shape as it moves left.
func (a axis) column(second int) int {
	return max(0, a.columns-1-((a.end-1)/a.secondsEach-second/a.secondsEach))
}

func (a axis) second(column int) int {
	return ((a.end-1)/a.secondsEach - (a.columns - 1 - column)) * a.secondsEach
}

// drawTimeline draws the history, if there is room or the user is moving in it, and returns the rows below.
func (d *dashboard) drawTimeline(c canvas) canvas {
	const labelWidth, peakWidth, roomyHeight = 9, 11, 30
	moving := d.window != d.defaultWindow()
	if !d.hasVitals() || c.width < 40 || c.height < 12 || c.height < roomyHeight && !moving {
		return c
	}
	area, rest := c.splitTop(len(lanes) + 1)
	area = area.inset()
	plot := area.sub(labelWidth, 0, area.width-labelWidth-peakWidth, area.height)
	axis := newAxis(d.rec, plot.width)
	from, to := axis.column(d.query.From), axis.column(max(d.query.From, d.query.To-1))+1
	for y, lane := range lanes {
		values, peak := lane.peaks(d.rec, axis)
		area.text(0, y, lane.name, styleDim)
		area.right(y, "max "+fmt.Sprintf(lane.format, peak), styleDim)
		plot.row(y).chart(values, lane.least, styleRule)
		plot.sub(from, y, to-from, 1).chart(values[from:to], max(lane.least, peak), lane.style)
	}
	d.drawAxis(plot.row(len(lanes)), axis, from, to)
	plot.onClick(func(x, _ int) { d.moveWindow(axis.second(x) + (axis.secondsEach+d.window.seconds+1)/2) })
	return rest
}

// peaks returns the highest value in each column, so that a short spike shows at any scale.
func (l lane) peaks(rec *profile.Recording, axis axis) (values []float64, peak float64) {
	values = make([]float64, axis.columns)
	for i := range rec.Moments {
		moment := &rec.Moments[i]
		value := l.value(moment)
		peak = max(peak, value)
		for x := axis.column(moment.Second); x <= axis.column(moment.End()-1); x++ {
			values[x] = max(values[x], value)
		}
	}
	return values, peak
}

func (d *dashboard) drawAxis(c canvas, axis axis, from, to int) {
	start := axis.column(axis.first)
	c.text(start, 0, strings.Repeat("─", c.width-start), styleRule)
	label := d.clock(axis.first) + " "
	if x := max(0, start-text.Width(label)); x+text.Width(label) <= from {
		c.text(x, 0, label, styleDim)
	}
	c.text(from, 0, strings.Repeat("━", to-from), styleKey)
}
