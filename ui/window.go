package ui

import (
	"fmt"
	"slices"
	"time"

	"jtop/internal/profile"
)

// window is the stretch of history that the views show.
type window struct {
	seconds int // 0 is all of it
	end     int // 0 follows the present
}

// windowLengths are the steps by which a window widens, in seconds, before it covers everything.
var windowLengths = []int{1, 2, 5, 10, 30, 60, 120, 300, 900, 3600, 6 * 3600}

func (d *dashboard) defaultWindow() window {
	if d.live {
		return window{seconds: 10}
	}
	return window{}
}

// bounds returns the window's seconds, widened to whole moments: old history is coarse.
func (w window) bounds(rec *profile.Recording) (from, to int) {
	from, to = rec.FirstSecond(), rec.End()
	if w.end > 0 {
		to = min(max(w.end, from+1), to)
	}
	if w.seconds > 0 {
		from = max(from, to-w.seconds)
	}
	if moments := rec.Between(from, to); len(moments) > 0 {
		return moments[0].Second, moments[len(moments)-1].End()
	}
	return from, to
}

func (d *dashboard) rewound() bool { return d.window.end > 0 }

// moments returns the moments in the window.
func (d *dashboard) moments() []profile.Moment { return d.rec.Between(d.query.From, d.query.To) }

// clock returns the time of day of a second in the recording.
func (d *dashboard) clock(second int) string {
	return d.rec.Start.Add(time.Duration(second) * time.Second).Format(time.TimeOnly)
}

func (d *dashboard) timeKeys() []binding {
	return []binding{
		{keys: "Space", help: "pause the screen, or go on; sampling never stops", hint: "pause", when: func() bool { return d.live }, do: d.togglePause},
		{keys: "[", help: "move the window back by half its length", hint: "rewind", do: func() { d.stepWindow(-1) }},
		{keys: "]", help: "move the window forward by half its length", do: func() { d.stepWindow(1) }},
		{keys: "{", help: "move the window back by a minute", do: func() { d.moveWindow(d.query.To - 60) }},
		{keys: "}", help: "move the window forward by a minute", do: func() { d.moveWindow(d.query.To + 60) }},
		{keys: "+ =", help: "widen the window, up to the whole history", do: d.widenWindow},
		{keys: "-", help: "narrow the window, down to one second", do: d.narrowWindow},
		{keys: "L", help: "return to live; in a file, to the whole recording", do: d.goLive},
		{keys: "R", help: "reset: forget the history", do: d.reset},
	}
}

func (d *dashboard) togglePause() {
	d.paused = !d.paused
	d.update()
}

func (d *dashboard) stepWindow(direction int) {
	if d.window.seconds == 0 {
		d.narrowWindow()
		return
	}
	step := max(1, d.window.seconds/2)
	if moments := d.moments(); direction < 0 && len(moments) > 0 {
		step = max(step, moments[len(moments)-1].Seconds)
	}
	d.moveWindow(d.query.To + direction*step)
}

// moveWindow ends the window at the given second. At the present, it follows again.
func (d *dashboard) moveWindow(end int) {
	if d.window.seconds == 0 {
		d.narrowWindow()
	}
	d.window.end = max(end, d.rec.FirstSecond()+d.window.seconds)
	if d.window.end >= d.rec.End() {
		d.window.end = 0
	}
	d.invalidate()
}

// widenWindow goes to the whole history once the window holds all that there is.
func (d *dashboard) widenWindow() {
	next := slices.Index(windowLengths, d.window.seconds) + 1
	if next == 0 || next == len(windowLengths) || d.window.seconds >= d.rec.End()-d.rec.FirstSecond() {
		d.window = window{}
		d.invalidate()
		return
	}
	d.window.seconds = windowLengths[next]
	d.moveWindow(d.query.To)
}

func (d *dashboard) narrowWindow() {
	length := d.window.seconds
	if length == 0 {
		length = d.query.To - d.query.From
	}
	shorter, _ := slices.BinarySearch(windowLengths, length)
	d.window.seconds = windowLengths[max(0, shorter-1)]
	d.invalidate()
}

func (d *dashboard) goLive() {
	d.paused, d.window.end = false, 0
	if !d.live {
		d.window = window{}
	}
	d.invalidate()
	d.update()
}

func (d *dashboard) reset() {
	if d.understands("reset") {
		d.confirm("Reset", "This forgets the whole history. The key s saves it first.", func() {
			d.execute(d.commands.Find("reset"), nil, func(string) { d.goLive(); d.say("The history begins anew.") })
		})
	}
}

// windowLabel names the window: last 10 s, or 14:02:11–14:02:21.
func (d *dashboard) windowLabel() string {
	switch {
	case d.rewound():
		return d.clock(d.query.From) + "–" + d.clock(d.query.To)
	case d.window.seconds == 0:
		return "all " + lengthLabel(d.query.To-d.query.From)
	default:
		return "last " + lengthLabel(d.window.seconds)
	}
}

func lengthLabel(seconds int) string {
	switch {
	case seconds < 120:
		return fmt.Sprintf("%d s", seconds)
	case seconds < 2*3600:
		return fmt.Sprintf("%d min", seconds/60)
	default:
		return fmt.Sprintf("%d h", seconds/3600)
	}
}
