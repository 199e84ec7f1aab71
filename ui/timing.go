package ui

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"jtop/internal/profile"
	"jtop/internal/text"
)

func timingFeature(d *dashboard) feature {
	return feature{
		tabs:    []view{newTimingView(d)},
		details: []view{newTimedView(d, profile.Method{}), &slowCallView{}},
		keys: []binding{{
			keys: "t", help: "time every call of the selected method, or of one that you name",
			do: d.timeSelected,
		}},
		alerts: suspensionAlerts,
	}
}

func suspensionAlerts(r *profile.Recording) []string {
	var names []string
	for _, thread := range r.Status.Suspended {
		names = append(names, thread.Name)
	}
	if names == nil {
		return nil
	}
	return []string{"Suspended by jtop (:resume lets go): " + strings.Join(names, ", ")}
}

func (d *dashboard) timeSelected() {
	method, selected := d.selectedMethod()
	switch timed := d.rec.TimingReport.Find(method); {
	case !selected:
		d.askToTime()
	case timed != nil && (!timed.Stopped || !d.live):
		d.showTab("Timing")
		d.push(newTimedView(d, timed.Method))
	case method.Origin != profile.Java:
		d.complain("Only a Java method can be timed.")
	default:
		d.startTiming(patternOf(method))
	}
}

func (d *dashboard) askToTime() {
	if d.understands("trace") {
		d.ask("time CLASS.METHOD: ", "", func(typed string) { d.startTiming(strings.Fields(typed)...) })
	}
}

func (d *dashboard) startTiming(patterns ...string) {
	d.runThen(func(answer string) {
		d.showTab("Timing")
		d.say(answer)
	}, "trace", patterns...)
}

func patternOf(method profile.Method) string { return method.Name + method.Descriptor }

// timedKeys act on a timed method, in the list and in its own view.
func (d *dashboard) timedKeys(selected func() *profile.MethodTiming) []binding {
	running := func() bool { return d.live && selected() != nil && !selected().Stopped }
	run := func(command string) func() { return func() { d.run(command, patternOf(selected().Method)) } }
	return []binding{
		{keys: "c", help: "also time the methods that it calls", hint: "time callees", when: running, do: run("callees")},
		{keys: "u", help: "stop timing the method", hint: "stop", when: running, do: run("untrace")},
		{
			keys: "u", help: "time a stopped method again", hint: "time again", do: run("trace"),
			when: func() bool { return d.live && selected() != nil && selected().Stopped },
		},
		{
			keys: "z", help: "set the figures of all timed methods to zero", hint: "zero", do: func() { d.run("timings", "reset") },
			when: func() bool { return d.live && selected() != nil },
		},
	}
}

// timingView lists the timed methods, above the latencies and callers of the selected one.
type timingView struct {
	filter
	d     *dashboard
	table table[*profile.MethodTiming, profile.Method]
}

func newTimingView(d *dashboard) *timingView {
	type row = *profile.MethodTiming
	count := func(title string, width, needs int, of func(row) int64) column[row] {
		return column[row]{
			title: title, width: width, right: true, needs: needs,
			text:    func(m row) string { return exactCount(of(m), width) },
			compare: func(a, b row) int { return cmp.Compare(of(b), of(a)) },
		}
	}
	duration := func(title string, needs int, of func(row) time.Duration) column[row] {
		return column[row]{
			title: title, width: 7, right: true, needs: needs,
			text:    func(m row) string { return text.Duration(of(m)) },
			compare: func(a, b row) int { return cmp.Compare(of(b), of(a)) },
		}
	}
	v := &timingView{d: d}
	v.table.key = func(m row) profile.Method { return m.Method }
	v.table.sortBy = 2
	v.table.columns = []column[row]{
		count("CALLS", 7, 0, func(m row) int64 { return m.Calls }),
		count("THREW", 6, 0, func(m row) int64 { return m.Exceptions }),
		duration("TOTAL", 0, func(m row) time.Duration { return m.Total }),
		duration("PURE", 0, func(m row) time.Duration { return m.Pure }),
		duration("MEAN", 100, func(m row) time.Duration { return m.Mean }),
		duration("P50", 70, func(m row) time.Duration { return m.P50 }),
		duration("P99", 100, func(m row) time.Duration { return m.P99 }),
		duration("MAX", 0, func(m row) time.Duration { return m.Max }),
		{title: "METHOD", draw: drawTimedName, compare: func(a, b row) int { return cmp.Compare(a.Name, b.Name) }},
	}
	return v
}

// exactCount rounds a count only if it does not fit.
func exactCount(count int64, width int) string {
	if exact := strconv.FormatInt(count, 10); len(exact) <= width {
		return exact
	}
	return text.Count(count)
}

func drawTimedName(c canvas, m *profile.MethodTiming) {
	x, style := 0, stylePlain
	if m.Stopped {
		x, style = c.text(0, 0, "stopped ", styleWarn), styleDim
	}
	c.text(x, 0, text.Shorten(text.Signature(m.Method), c.width-x), style)
}

func (v *timingView) title() string { return "Timing" }

func (v *timingView) note() string {
	return cmp.Or(v.filter.note(), "every call since timing began")
}

func (v *timingView) refresh() {
	var rows []*profile.MethodTiming
	if report := v.d.rec.TimingReport; report != nil {
		for i := range report.Methods {
			if v.matches(report.Methods[i].Name) {
				rows = append(rows, &report.Methods[i])
			}
		}
	}
	v.table.setRows(rows)
	switch {
	case v.active():
		v.table.empty = "No timed method matches the filter."
	case v.d.live:
		v.table.empty = "No method is timed. Press t here and name one, or press t on a method in another view."
	default:
		v.table.empty = "No method was timed in this recording."
	}
}

func (v *timingView) selected() *profile.MethodTiming {
	row, _ := v.table.selected()
	return row
}

func (v *timingView) keys() []binding {
	d := v.d
	some := func() bool { return d.live && v.selected() != nil }
	return slices.Concat(
		[]binding{
			{
				keys: "Enter", help: "open the method: callers, callees and slowest calls", hint: "details",
				do: v.table.withSelected(func(m *profile.MethodTiming) { d.push(newTimedView(d, m.Method)) }),
			},
		},
		d.timedKeys(v.selected),
		[]binding{
			{keys: "X", help: "stop timing all methods", hint: "stop all", when: some, do: func() { d.run("untrace") }},
		},
		d.filterKeys(&v.filter, "filter"), v.table.keys(),
	)
}

func (v *timingView) draw(c canvas) {
	c = drawTimingProblems(c, v.d.rec.TimingReport)
	m := v.selected()
	if m == nil || c.height < 10 {
		v.table.draw(c)
		return
	}
	list, below := c.splitTop(clamp(len(v.table.rows)+1, c.height/4, c.height/2))
	v.table.draw(list)
	below = drawTimedFigures(below.heading(text.Signature(m.Method)), m)
	latency, callers := below.splitLeft(below.width / 2)
	drawLatencies(latency.heading("latency").inset(), m)
	drawTimedCallers(callers.heading("by timed caller").inset(), m)
}

// drawTimingProblems returns the rows below what it has to say.
func drawTimingProblems(c canvas, report *profile.TimingReport) canvas {
	if report == nil {
		return c
	}
	var lines []string
	if report.Problem != "" {
		lines = text.Wrap(report.Problem, c.width-2)
	}
	if len(report.Refused) > 0 {
		first := report.Refused[0]
		line := "not timed: " + text.Shorten(first.Name, c.width/3)
		if len(report.Refused) > 1 {
			line += " (and " + strconv.Itoa(len(report.Refused)-1) + " more)"
		}
		lines = append(lines, line+": "+first.Reason)
	}
	for y, line := range lines {
		c.text(1, y, line, styleWarn)
	}
	_, rest := c.splitTop(len(lines))
	return rest
}
