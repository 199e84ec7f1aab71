package ui

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// timedView shows one timed method. Its table leads up to a caller, down to a callee, or to a slow call.
type timedView struct {
	d      *dashboard
	method profile.Method
	timing *profile.MethodTiming // nil once it has been forgotten
	table  table[timedLink, timedLinkKey]
}

// timedLink is a caller, a callee or a slow call.
type timedLink struct {
	profile.CallerTiming
	relation string
	slow     *profile.SlowCall
	note     string
}

type timedLinkKey struct {
	relation string
	method   profile.Method
	slow     time.Duration
}

func newTimedView(d *dashboard, method profile.Method) *timedView {
	v := &timedView{d: d, method: method}
	v.table.empty = "No call has ended since timing began."
	v.table.key = func(link timedLink) timedLinkKey {
		if link.slow != nil {
			return timedLinkKey{slow: link.Total}
		}
		return timedLinkKey{relation: link.relation, method: link.Method}
	}
	v.table.columns = []column[timedLink]{
		{width: 7, text: func(link timedLink) string { return link.relation }, style: func(timedLink) tcell.Style { return styleDim }},
		{title: "CALLS", width: 9, right: true, text: func(link timedLink) string { return exactCount(link.Calls, 9) }},
		{title: "TIME", width: 7, right: true, text: func(link timedLink) string { return text.CallerTime(link.CallerTiming) }},
		{width: 10, draw: func(c canvas, link timedLink) {
			c.bar(text.Share(int64(link.Total), int64(v.timing.Total)), styleAccent)
		}},
		{draw: drawTimedLink},
	}
	return v
}

func drawTimedLink(c canvas, link timedLink) {
	if link.slow != nil {
		ended, cause := text.SlowCall(*link.slow), ""
		if link.slow.Explained() {
			cause = "  " + fitPart(link.slow.Parts[0], c.width-text.Width(ended)-2)
			if text.Width(ended+cause) > c.width {
				cause = "  " + text.Clean(link.slow.Parts[0].Kind.Describe(""))
			}
		}
		c.spans(0, 0, span{ended, stylePlain}, span{cause, styleAccent})
	} else {
		name := text.Shorten(text.Signature(link.Method), c.width-text.Width(link.note))
		c.spans(0, 0, span{name, stylePlain}, span{link.note, styleWarn})
	}
}

func (v *timedView) title() string { return "Timed method" }

func (v *timedView) refresh() {
	var links []timedLink
	report := v.d.rec.TimingReport
	v.timing = report.Find(v.method)
	if v.timing != nil {
		for _, callee := range report.Callees(v.method) {
			links = append(links, timedLink{CallerTiming: callee, relation: "callee", note: lateness(report.Find(callee.Method), v.timing)})
		}
		for _, caller := range v.timing.Callers {
			links = append(links, timedLink{CallerTiming: caller, relation: "caller"})
		}
		for _, call := range v.timing.Slowest {
			links = append(links, timedLink{CallerTiming: profile.CallerTiming{Calls: 1, Total: call.Duration}, relation: "slowest", slow: &call})
		}
	}
	v.table.setRows(links)
}

// lateness warns of a callee that was added later: its earlier calls are in the caller's pure time.
func lateness(callee, caller *profile.MethodTiming) string {
	if callee.TimedFor >= caller.TimedFor-caller.TimedFor/20 {
		return ""
	}
	return "  only " + text.Duration(callee.TimedFor)
}

func (v *timedView) keys() []binding {
	return slices.Concat(
		[]binding{{
			keys: "Enter", help: "open the callee or caller, or the slow call's stack", hint: "open",
			do: v.table.withSelected(v.follow),
		}},
		v.d.timedKeys(func() *profile.MethodTiming { return v.timing }), v.table.keys(),
	)
}

func (v *timedView) follow(link timedLink) {
	switch {
	case link.slow != nil:
		v.d.push(&slowCallView{d: v.d, call: *link.slow})
	case link.Origin == profile.Java && link.Method != v.method:
		v.d.push(newTimedView(v.d, link.Method))
	}
}

func (v *timedView) draw(c canvas) {
	if v.timing == nil {
		c.notice(text.Signature(v.method) + " is no longer timed.")
		return
	}
	name, c := drawTimingProblems(c, v.d.rec.TimingReport).splitTop(1)
	drawTimedName(name.inset(), v.timing)
	c = drawTimedFigures(c, v.timing)
	links, below := c.splitTop(clamp(len(v.table.rows)+1, 3, max(3, c.height*3/5)))
	v.table.draw(links)
	if link, ok := v.table.selected(); ok && link.slow != nil {
		(&slowCallView{d: v.d, call: *link.slow}).draw(below)
	} else {
		drawLatencies(below.heading("latency").inset(), v.timing)
	}
}

// drawTimedFigures returns the rows below its two.
func drawTimedFigures(c canvas, m *profile.MethodTiming) canvas {
	duration := func(label string, d time.Duration) []span { return figure(label, text.Duration(d)) }
	count := func(label string, n int64) []span { return figure(label, strconv.FormatInt(n, 10)) }
	var missed []span
	if m.Missed > 0 {
		missed = []span{{"missed " + strconv.FormatInt(m.Missed, 10), styleWarn}}
	}
	c.phrases(1, 0, count("calls", m.Calls), count("threw", m.Exceptions), missed,
		duration("total", m.Total), duration("pure", m.Pure), duration("timed for", m.TimedFor))
	c.phrases(1, 1, duration("mean", m.Mean), duration("p50", m.P50), duration("p99", m.P99), duration("max", m.Max))
	_, rest := c.splitTop(2)
	return rest
}

func drawLatencies(c canvas, m *profile.MethodTiming) {
	buckets := m.Histogram.Coarse(c.height)
	var most int64
	for _, bucket := range buckets {
		most = max(most, bucket.Calls)
	}
	for y, bucket := range buckets {
		line := c.row(y)
		line.sub(0, 0, 7, 1).right(0, text.Duration(bucket.From), styleDim)
		line.text(7, 0, "–"+text.Duration(bucket.To), styleDim)
		line.sub(15, 0, 8, 1).right(0, exactCount(bucket.Calls, 7), stylePlain)
		line.from(24).bar(text.Share(bucket.Calls, most), styleTeal)
	}
}

func drawTimedCallers(c canvas, m *profile.MethodTiming) {
	for y, caller := range m.Callers {
		line := c.row(y)
		line.sub(0, 0, 7, 1).right(0, exactCount(caller.Calls, 7), stylePlain)
		line.sub(8, 0, 7, 1).right(0, text.CallerTime(caller), stylePlain)
		drawTimedLink(line.from(16), timedLink{CallerTiming: caller})
	}
}

// slowCallView shows where one call spent its time, and then the stack of each part.
type slowCallView struct {
	pager
	d    *dashboard
	call profile.SlowCall
}

func (v *slowCallView) title() string { return "Slow call" }

func (v *slowCallView) refresh() {}

func (v *slowCallView) draw(c canvas) {
	var lines [][]span
	addStack := func(title string, stack []profile.Call) {
		if len(stack) > 0 {
			lines = append(lines, nil, []span{{title, styleAccent}})
		}
		lines = append(lines, v.d.traceLines(stack, c.width-2)...)
	}
	if v.call.Explained() {
		for _, part := range v.call.Parts {
			figures := fmt.Sprintf("%7s %5s%%  ", text.Duration(part.Spent), text.Percent(int64(part.Spent), int64(v.call.Duration)))
			lines = append(lines, []span{{figures, stylePlain}, {fitPart(part, c.width-2-text.Width(figures)), stylePlain}})
		}
	} else {
		lines = append(lines, []span{{"Not seen while it ran.", styleDim}})
	}
	for _, part := range v.call.Parts {
		addStack(fitPart(part, c.width-2), part.Stack)
	}
	addStack("as it ended", v.call.Stack)
	v.pager.draw(c.heading(text.Duration(v.call.Duration)+", ended "+text.SlowCall(v.call)).inset(), lines)
}

// fitPart shortens the method's name, and keeps the line.
func fitPart(part profile.CallPart, width int) string {
	name, _, _ := strings.Cut(part.Site, "(")
	part.Site = text.Shorten(name, width-text.Width(text.CallPart(part))+text.Width(text.Clean(name))) + part.Site[len(name):]
	return text.CallPart(part)
}
