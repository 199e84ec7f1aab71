package ui

import (
	"fmt"
	"slices"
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

var usualLanes = []lane{
	{"CPU", styleAccent, 100, "%.0f%%", func(m *profile.Moment) float64 { return m.Peaks().CPU }},
	{"GC pause", styleViolet, 5, "%.1f%%", func(m *profile.Moment) float64 { return m.Peaks().Paused }},
	{"Blocked", styleWarn, 4, "%.0f", func(m *profile.Moment) float64 { return float64(m.Vitals.Threads.AllBlocked()) }},
}

var stuckLane = lane{"Stuck", styleBad, 4, "%.0f", func(m *profile.Moment) float64 { return float64(m.Vitals.Threads.Stuck) }}

// lanes has one for stuck threads once there has been any.
func (d *dashboard) lanes() []lane {
	for i := range d.rec.Moments {
		if d.rec.Moments[i].Vitals.Threads.Stuck > 0 {
			return append(slices.Clone(usualLanes), stuckLane)
		}
	}
	return usualLanes
}

// axis maps the seconds of the history to columns, in steps of whole seconds and whole columns.
// The present is at the right edge.
type axis struct{ first, end, columns, stepSeconds, stepColumns int }

func (d *dashboard) axis(columns int) axis {
	first, end := d.rec.FirstSecond(), d.rec.End()
	seconds := max(1, end-first)
	if d.live {
		seconds = max(seconds, 60) // or the scale would change with each of the first seconds
	}
	return axis{first, end, columns, (seconds + columns - 1) / columns, max(1, columns/seconds)}
}

// span returns the columns of the seconds [from, to). Steps start at fixed seconds, so that a spike
// keeps its shape as it moves left.
func (a axis) span(from, to int) (left, right int) {
	edge := func(step int) int {
		return clamp(a.columns-((a.end-1)/a.stepSeconds+1-step)*a.stepColumns, 0, a.columns)
	}
	return edge(from / a.stepSeconds), edge(max(from, to-1)/a.stepSeconds + 1)
}

func (a axis) second(column int) int {
	return ((a.end-1)/a.stepSeconds - (a.columns-1-column)/a.stepColumns) * a.stepSeconds
}

// drawTimeline draws the history, if there is room or the user is moving in it, and returns the rows below.
func (d *dashboard) drawTimeline(c canvas) canvas {
	const labelWidth, peakWidth, roomyHeight = 9, 11, 30
	moving := d.window != d.defaultWindow()
	if !d.hasVitals() || c.width < 40 || c.height < 12 || c.top+c.height < roomyHeight && !moving {
		return c
	}
	lanes := d.lanes()
	area, rest := c.splitTop(len(lanes) + 1)
	area = area.inset()
	plot := area.sub(labelWidth, 0, area.width-labelWidth-peakWidth, area.height)
	axis := d.axis(plot.width)
	from, to := axis.span(d.query.From, d.query.To)
	for y, lane := range lanes {
		values, peak := lane.peaks(d.rec, axis)
		area.text(0, y, lane.name, styleDim)
		area.right(y, "max "+fmt.Sprintf(lane.format, peak), styleDim)
		plot.row(y).chart(values, lane.least, styleRule)
		plot.sub(from, y, to-from, 1).chart(values[from:to], max(lane.least, peak), lane.style)
	}
	d.drawAxis(plot.row(len(lanes)), axis, from, to)
	plot.onClick(func(x, _ int) { d.moveWindow(axis.second(x) + (axis.stepSeconds+d.window.seconds+1)/2) })
	return rest
}

// peaks returns the highest value in each column, so that a short spike shows at any scale.
func (l lane) peaks(rec *profile.Recording, axis axis) (values []float64, peak float64) {
	values = make([]float64, axis.columns)
	for i := range rec.Moments {
		moment := &rec.Moments[i]
		value := l.value(moment)
		peak = max(peak, value)
		for x, end := axis.span(moment.Second, moment.End()); x < end; x++ {
			values[x] = max(values[x], value)
		}
	}
	return values, peak
}

func (d *dashboard) drawAxis(c canvas, axis axis, from, to int) {
	start, _ := axis.span(axis.first, axis.end)
	c.text(start, 0, strings.Repeat("─", c.width-start), styleRule)
	label := d.clock(axis.first) + " "
	if x := max(0, start-text.Width(label)); x+text.Width(label) <= from {
		c.text(x, 0, label, styleDim)
	}
	c.text(from, 0, strings.Repeat("━", to-from), styleKey)
}
