package ui

import (
	"slices"

	"jtop/internal/analysis/requests"
	"jtop/internal/text"
)

// requestView shows one request's timeline, above the selected part in full. The request stays when the window moves on.
type requestView struct {
	d       *dashboard
	request requests.Request
	parts   *partsPane
}

func newRequestView(d *dashboard, q requests.Request) *requestView {
	v := &requestView{d: d, request: q, parts: timelineOf(&q)}
	v.parts.moveTo(slices.IndexFunc(v.parts.rows, func(row partRow) bool { return row.Spent == q.Lead().Spent }))
	return v
}

func (v *requestView) title() string { return "Request" }

// refresh follows a request that is under way, if no other can be taken for it.
func (v *requestView) refresh() {
	if v.request.Finished {
		return
	}
	same := slices.DeleteFunc(v.d.requestsOf(v.request.Endpoint).Slow, func(q requests.Request) bool { return q.Began != v.request.Began })
	if len(same) == 1 {
		v.request = same[0]
		v.parts.show(v.request.InOrder(), v.request.Duration)
	}
}

func (v *requestView) selected() *requests.Part {
	row, _ := v.parts.selected()
	return row.Part
}

func (v *requestView) keys() []binding {
	site := v.d.partSiteKey("open the method of the part", v.selected)
	return append([]binding{
		{
			keys: "Enter", help: "show the stack that was taken during the part", hint: "stack",
			when: func() bool { return v.selected() != nil && len(v.selected().Stack) > 0 },
			do: func() {
				part := v.selected()
				stack := v.stackOf(part)
				stack.more = []binding{v.d.partSiteKey(site.help, func() *requests.Part { return part })}
				v.d.push(stack)
			},
		},
		site,
	}, v.parts.keys()...)
}

func (v *requestView) stackOf(part *requests.Part) *traceView {
	return &traceView{d: v.d, heading: part.Time() + ", " + part.What(), stack: part.Stack}
}

func (v *requestView) draw(c canvas) {
	c = v.d.drawRequestFacts(c, &v.request)
	part := v.selected()
	if part == nil || c.height < 10 {
		v.parts.draw(c)
		return
	}
	timeline, below := c.splitTop(min(len(v.parts.rows)+2, c.height*3/5))
	v.parts.draw(timeline)
	below = below.heading(part.What() + ", from " + text.Duration(part.From) + " to " + text.Duration(part.To)).inset()
	var lines [][]span
	if part.Statement != "" {
		for _, line := range wrapped(part.Statement, below.width, max(1, below.height/2)) {
			lines = append(lines, []span{{line, styleTeal}})
		}
	}
	if part.Site != "" {
		lines = append(lines, []span{{"at ", styleDim}, {spelledSite(part.Call, below.width-3), styleBold}}, nil)
	}
	if len(part.Stack) == 0 {
		lines = append(lines, []span{{"No stack was taken during this part.", styleDim}})
	}
	new(pager).draw(below, append(lines, v.d.traceLines(part.Stack[:min(len(part.Stack), below.height)], below.width)...))
}
