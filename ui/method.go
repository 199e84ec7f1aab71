package ui

import (
	"cmp"
	"strings"

	"jtop/internal/profile"
	"jtop/internal/profile/query"
	"jtop/internal/text"
)

// methodView shows where one method's weight comes from and where it goes.
type methodView struct {
	d      *dashboard
	method profile.Method
	cost   query.MethodCost
	found  bool
	tiers  []query.Part[profile.Tier]
	trend  []float64

	callers, callees table[query.Part[profile.MethodID], profile.Method]
	threads          table[query.Part[profile.Thread], profile.Thread]
	lines            linesPane
	focus            pane
	focusSet         bool
}

type pane int

const (
	callersPane pane = iota
	calleesPane
	linePane
	threadsPane
	paneCount
)

func newMethodView(d *dashboard, method profile.Method) *methodView {
	v := &methodView{d: d, method: method, lines: linesPane{d: d}}
	type neighbour = query.Part[profile.MethodID]
	v.callers.key = func(row neighbour) profile.Method { return d.profile().Methods[row.Of] }
	v.callers.columns = []column[neighbour]{
		shareColumn[profile.MethodID](d), barColumn[profile.MethodID](v),
		{title: "METHOD", draw: func(c canvas, row neighbour) { drawMethod(c, d.profile().CostOf(row.Of)) }},
	}
	v.callees = v.callers
	v.callers.empty, v.callees.empty = "None: stacks begin here.", "None: all its weight is its own."
	v.threads.key = func(row query.Part[profile.Thread]) profile.Thread { return row.Of }
	v.threads.columns = []column[query.Part[profile.Thread]]{
		shareColumn[profile.Thread](d), barColumn[profile.Thread](v),
		{title: "THREAD", text: func(row query.Part[profile.Thread]) string { return cmp.Or(row.Of.Name, "(unnamed)") }},
	}
	return v
}

func shareColumn[K comparable](d *dashboard) column[query.Part[K]] {
	return column[query.Part[K]]{title: "TOTAL%", width: 6, right: true, text: func(row query.Part[K]) string { return d.share(row.Total) }}
}

// barColumn shows a part against the whole method.
func barColumn[K comparable](v *methodView) column[query.Part[K]] {
	return column[query.Part[K]]{width: 8, needs: 52, draw: func(c canvas, row query.Part[K]) {
		c.bar(text.Share(row.Total, v.cost.Total), styleAccent)
	}}
}

func (v *methodView) title() string {
	if words := strings.Split(v.method.Name, "."); v.method.Origin == profile.Java {
		return strings.Join(words[max(0, len(words)-2):], ".")
	}
	return v.method.Name
}

func (v *methodView) selectedMethod() (profile.Method, bool) { return v.method, true }

func (v *methodView) refresh() {
	p := v.d.profile()
	var id profile.MethodID
	var detail query.Detail
	id, v.found = p.Find(v.method)
	if v.found {
		v.cost, detail, v.trend = p.CostOf(id), p.Detail(id), p.Trends([]profile.MethodID{id}, 2*trendWidth)[0]
	}
	v.tiers = detail.Tiers
	v.callers.setRows(detail.Callers)
	v.callees.setRows(detail.Callees)
	v.threads.setRows(detail.Threads)
	v.lines.show(v.method, detail)
	if !v.focusSet && len(detail.Callers) == 0 {
		v.focus = calleesPane
	}
}

func (v *methodView) keys() []binding {
	step := func(by pane) func() { return func() { v.focusOn((v.focus + by) % paneCount) } }
	paneKeys := [paneCount]func() []binding{v.callers.keys, v.callees.keys, v.lines.table.keys, v.threads.keys}
	return append([]binding{
		{
			keys: "Enter", help: "open the caller or callee; narrow to the thread", hint: "open", do: v.enter,
			when: func() bool { return v.focus != linePane },
		},
		{keys: "Tab Right", help: "go to the next pane", hint: "next pane", do: step(1)},
		{keys: "Backtab Left", help: "go to the pane before", do: step(paneCount - 1)},
	}, paneKeys[v.focus]()...)
}

func (v *methodView) focusOn(p pane) { v.focus, v.focusSet = p, true }

func (v *methodView) enter() {
	if v.focus == threadsPane {
		v.threads.withSelected(func(row query.Part[profile.Thread]) { v.d.narrowTo(row.Of) })()
		return
	}
	neighbours := &v.callers
	if v.focus == calleesPane {
		neighbours = &v.callees
	}
	neighbours.withSelected(func(row query.Part[profile.MethodID]) {
		next := newMethodView(v.d, v.d.profile().Methods[row.Of])
		next.focusOn(v.focus) // Enter again goes on in the same direction
		v.d.push(next)
	})()
}

func (v *methodView) draw(c canvas) {
	if !v.found {
		c.notice(v.method.Name + " has no samples in this window. + widens it, and Esc goes back.")
		return
	}
	summary, rest := c.splitTop(3)
	v.drawSummary(summary.inset())
	neighbours := max(len(v.callers.rows), len(v.callees.rows), 2) + 2
	upper, lower := rest.splitTop(min(neighbours, rest.height*2/5))
	callers, callees := upper.splitLeft(c.width / 2)
	lines, threads := lower.splitLeft(c.width - clamp(c.width/3, 24, 56))
	if v.focus == linePane && (v.lines.source != nil || v.lines.branches.counted != nil) && c.width < 110 { // code and counts need the room
		lines, threads = lower.splitLeft(c.width)
	}
	v.callers.blurred, v.callees.blurred = v.focus != callersPane, v.focus != calleesPane
	v.lines.table.blurred, v.threads.blurred = v.focus != linePane, v.focus != threadsPane
	v.drawPane(callers, callersPane, "Callers", v.callers.draw)
	v.drawPane(callees, calleesPane, "Callees", v.callees.draw)
	v.drawPane(lines, linePane, v.lines.title(), v.lines.draw)
	v.drawPane(threads, threadsPane, "Threads", v.threads.draw)
}

func (v *methodView) drawPane(c canvas, p pane, title string, draw func(canvas)) {
	style := styleBold
	if p == v.focus {
		style = styleKey
	}
	first := len(c.targets)
	draw(c.styledHeading(title, style))
	for i := first; i < len(c.targets); i++ {
		click := c.targets[i].click
		c.targets[i].click = func(x, y int) { v.focusOn(p); click(x, y) }
	}
}

func (v *methodView) drawSummary(c canvas) {
	d, named := v.d, v.cost
	named.Overloaded = named.Descriptor != "" // spell the parameters out
	x := c.text(0, 0, fitMethod(named, c.width), styleBold)
	c.phrases(x+2, 0, []span{{v.method.File, styleDim}})

	cost := func(label string, weight int64) []span {
		return []span{{label, styleDim}, {d.share(weight) + "% ", styleBold}, {d.amount(weight), stylePlain}}
	}
	x = c.phrases(0, 1, cost("self ", v.cost.Self), cost("total ", v.cost.Total))
	drawTrend(c.sub(x, 1, len(v.trend), 1), v.trend)
	if v.cost.Approximate > 0 {
		c.phrases(x+len(v.trend)+2, 1, []span{{"~ " + d.share(v.cost.Approximate) + "% here" + profile.OrInlined, styleWarn}})
	}
	v.drawTiers(c.row(2))
}

// drawTiers draws the split between tiers as one bar, then in figures.
func (v *methodView) drawTiers(c canvas) {
	const barWidth = 20
	var all, drawn int64
	for _, tier := range v.tiers {
		all += tier.Total
	}
	x := 0
	var legend [][]span
	for _, tier := range v.tiers {
		kind := kindOf(v.method.Origin, tier.Of)
		drawn += tier.Total
		x = c.text(x, 0, strings.Repeat("━", max(0, int(barWidth*text.Share(drawn, all)+0.5)-x)), kind.ink)
		legend = append(legend, []span{{kind.name + " ", kind.ink}, {text.Percent(tier.Total, all) + "%", stylePlain}})
	}
	c.phrases(x+2, 0, legend...)
}
