package ui

import (
	"cmp"
	"slices"
	"time"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/analysis/requests"
	"jtop/internal/text"
)

// endpointView lists an endpoint's slowest requests and those under way, above the timeline of the selected one.
type endpointView struct {
	d     *dashboard
	name  string
	table table[listedRequest, requestKey]
}

type listedRequest struct {
	requests.Request
	key requestKey
}

// requestKey counts the requests of one beginning: the threads tell theirs only roughly.
type requestKey struct {
	began time.Duration
	nth   int
}

func newEndpointView(d *dashboard, name string) *endpointView {
	type row = listedRequest
	v := &endpointView{d: d, name: name}
	v.table.empty = "None of its requests is in this window."
	v.table.key = func(q row) requestKey { return q.key }
	v.table.columns = []column[row]{
		{
			title: "TIME", width: 7, right: true, text: func(q row) string { return text.Duration(q.Duration) },
			compare: func(a, b row) int { return cmp.Compare(b.Duration, a.Duration) },
		},
		{
			title: "BEGAN", width: 12, text: func(q row) string { return d.beginningOf(&q.Request) },
			compare: func(a, b row) int { return cmp.Compare(b.Began, a.Began) },
		},
		{width: 9, text: func(q row) string { return progressOf(&q.Request) }, style: func(row) tcell.Style { return styleWarn }},
		{title: "TRACE", width: 32, needs: 130, text: func(q row) string { return q.TraceID }},
		{title: "LONGEST PART", draw: func(c canvas, q row) { drawLead(c, q.Lead()) }},
	}
	return v
}

func (d *dashboard) beginningOf(q *requests.Request) string {
	return d.rec.Start.Add(q.Began).Format(time.TimeOnly + ".000")
}

func progressOf(q *requests.Request) string {
	if q.Finished {
		return ""
	}
	return "under way"
}

func (v *endpointView) title() string { return v.name }

func (v *endpointView) refresh() {
	var rows []listedRequest
	seen := map[time.Duration]int{}
	for _, q := range v.d.requestsOf(v.name).Slow {
		rows = append(rows, listedRequest{q, requestKey{q.Began, seen[q.Began]}})
		seen[q.Began]++
	}
	v.table.setRows(rows)
}

func (v *endpointView) keys() []binding {
	return slices.Concat([]binding{
		{
			keys: "Enter", help: "open the request, to choose among its parts", hint: "parts",
			do: v.table.withSelected(func(q listedRequest) { v.d.push(newRequestView(v.d, q.Request)) }),
		},
		v.d.partSiteKey("open the method of its longest part", func() *requests.Part {
			q, _ := v.table.selected()
			return q.Lead()
		}),
	}, v.table.keys())
}

func (v *endpointView) draw(c canvas) {
	q, selected := v.table.selected()
	if !selected || c.height < 10 {
		v.table.draw(c)
		return
	}
	list, below := c.splitTop(clamp(len(v.table.rows)+2, c.height/4, c.height/2))
	v.table.draw(list)
	timelineOf(&q.Request).preview(v.d.drawRequestFacts(below.heading("timeline"), &q.Request))
}

// drawRequestFacts returns the rows below its one.
func (d *dashboard) drawRequestFacts(c canvas, q *requests.Request) canvas {
	took, trace := figure("took", text.Duration(q.Duration)), []span(nil)
	if !q.Finished {
		took = []span{{"under way for " + text.Duration(q.Duration), styleWarn}}
	}
	if q.TraceID != "" {
		trace = figure("trace", q.TraceID)
	}
	c.phrases(1, 0, took, trace, figure("began", d.beginningOf(q)))
	_, rest := c.splitTop(1)
	return rest
}
