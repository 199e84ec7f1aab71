package ui

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/analysis/requests"
	"jtop/internal/text"
)

func requestsFeature(d *dashboard) feature {
	return feature{
		tabs:    []view{newRequestsView(d)},
		details: []view{newEndpointView(d, "Slowest requests"), newRequestView(d, requests.Request{})},
	}
}

// requestsOf sums the window. Its slow requests are those of one endpoint, or of all.
func (d *dashboard) requestsOf(endpoint string) requests.Summary {
	return requests.Of(d.rec, requests.Selection{From: d.query.From, To: d.query.To, Endpoint: endpoint})
}

// requestsView lists the endpoints, above the parts of the selected one.
type requestsView struct {
	filter
	d       *dashboard
	table   table[*requests.Row, string]
	caveats []string
	longest int // of the names, in cells
}

const taskMark = "task "

func newRequestsView(d *dashboard) *requestsView {
	type row = *requests.Row
	figure := func(title string, width int, of func(requests.Figures) string, size func(row) float64) column[row] {
		return column[row]{
			title: title, width: width, right: true,
			text:    func(r row) string { return of(r.Figures()) },
			compare: func(a, b row) int { return cmp.Compare(size(b), size(a)) },
		}
	}
	longest := figure("MAX", 8, func(f requests.Figures) string { return f.Max }, func(r row) float64 { return r.Longest().Seconds() })
	longest.style = func(r row) tcell.Style {
		if r.Stuck() && !r.Task {
			return styleBad
		}
		return stylePlain
	}
	v := &requestsView{d: d}
	v.table.key = func(r row) string { return r.Name }
	v.table.columns = []column[row]{
		{title: "ENDPOINT", draw: v.drawName},
		figure("/s", 6, func(f requests.Figures) string { return f.Rate }, func(r row) float64 { return r.Rate }),
		figure("P50", 7, func(f requests.Figures) string { return f.P50 }, func(r row) float64 { return r.P50.Seconds() }),
		figure("P99", 7, func(f requests.Figures) string { return f.P99 }, func(r row) float64 { return r.P99.Seconds() }),
		longest,
		{draw: func(c canvas, r row) { drawLead(c.from(1), r.Lead()) }},
	}
	return v
}

func (v *requestsView) drawName(c canvas, r *requests.Row) {
	if r.Task {
		c.spans(0, 0, span{taskMark, styleViolet}, span{text.Shorten(r.Name, c.width-len(taskMark)), stylePlain})
	} else {
		c.text(0, 0, v.table.fit(func(r *requests.Row) string { return r.Name }, r, c.width), stylePlain)
	}
}

func (v *requestsView) title() string { return "Requests" }

func (v *requestsView) refresh() {
	summary := v.d.requestsOf("")
	var rows []*requests.Row
	v.caveats, v.longest = summary.Caveats, 0
	for _, r := range summary.Rows() {
		lead := cmp.Or(r.Lead(), &requests.Part{})
		if v.matches(r.Name, lead.Statement, lead.Peer, lead.ShortSite()) {
			rows, v.longest = append(rows, &r), max(v.longest, nameWidth(&r))
		}
	}
	v.table.setRows(rows)
	v.table.empty = v.whyEmpty()
}

func nameWidth(r *requests.Row) int {
	if r.Task {
		return len(taskMark) + text.Width(r.Name)
	}
	return text.Width(r.Name)
}

func (v *requestsView) whyEmpty() string {
	report := v.d.rec.RequestReport
	switch {
	case v.active():
		return v.nothingMatches()
	case report == nil && v.d.live:
		return "Requests are not timed yet: jtop must first read the JVM's threads."
	case report == nil:
		return "This file has no requests. A .jtop file has them if it comes from the dashboard, or from jtop requests, why or record."
	case time.Duration(v.d.query.To)*time.Second < report.From:
		return "Requests are known only from " + v.d.clock(int(report.From/time.Second)) + " on. ] moves the window forward."
	case v.d.live && !v.d.rewound():
		return "No request or executor's task has run in this window. They show here as soon as the JVM gets some. + widens the window."
	}
	return "No request or executor's task ran in this window."
}

func (v *requestsView) keys() []binding {
	return slices.Concat(
		[]binding{
			{
				keys: "Enter", help: "show the endpoint's slowest requests, and those under way", hint: "slowest",
				do: v.table.withSelected(func(r *requests.Row) { v.d.push(newEndpointView(v.d, r.Name)) }),
			},
			v.d.partSiteKey("open the method in which the slow ones spend more", func() *requests.Part {
				r, _ := v.table.selected()
				return cmp.Or(r, &requests.Row{}).Lead()
			}),
		},
		v.d.filterKeys(&v.filter, "filter"), v.table.keys(),
	)
}

func (v *requestsView) draw(c canvas) {
	c = drawCaveats(c, v.caveats)
	name, where := &v.table.columns[0], &v.table.columns[len(v.table.columns)-1]
	name.width, where.title = clamp(v.longest, len(name.title), c.width/4+1), " WHERE THE SLOW ONES SPEND MORE"
	if v.table.widths(c.width)[len(v.table.columns)-1] < len(where.title) {
		where.title = " SLOW ONES SPEND MORE"
	}
	r, selected := v.table.selected()
	if !selected || c.height < 10 {
		v.table.draw(c)
		return
	}
	list, below := c.splitTop(clamp(len(v.table.rows)+2, c.height/4, c.height/2))
	v.table.draw(list)
	drawEndpoint(below, r)
}

func drawEndpoint(c canvas, r *requests.Row) {
	figures, c := c.heading(r.Name).splitTop(1)
	count := []span{{r.About() + text.Thousands(r.Count), stylePlain}, {" finished", styleDim}}
	if r.Pending() {
		figures.phrases(1, 0, count, figure("the oldest under way, for", text.Duration(r.Oldest.Duration)+":"))
		timelineOf(r.Oldest).preview(c)
		return
	}
	mean := figure("they take on average", text.Duration(r.SlowMean)+":")
	if r.HasTail {
		mean = figure(fmt.Sprintf("the slowest %s%.0f take on average", r.About(), math.Ceil(r.SlowCount)), text.Duration(r.SlowMean)+":")
	}
	figures.phrases(1, 0, count, mean)
	sharesOf(r.Parts, r.SlowMean).preview(c)
}

// drawCaveats returns the rows below what it has to say.
func drawCaveats(c canvas, caveats []string) canvas {
	const mostLines = 2
	var lines []string
	for _, caveat := range caveats {
		lines = append(lines, wrapped(caveat, c.width-2, mostLines)...)
	}
	for y, line := range lines {
		c.text(1, y, line, styleWarn)
	}
	_, rest := c.splitTop(len(lines))
	return rest
}

// wrapped breaks text of any length into a few lines. The last one may be too long, and is cut when it is drawn.
func wrapped(body string, width, most int) []string {
	lines := text.Wrap(text.Fit(body, 2*width*most), width)
	if len(lines) > most {
		lines[most-1] += " " + lines[most] + " …"
	}
	return lines[:min(len(lines), most)]
}
