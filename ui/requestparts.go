package ui

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/analysis/requests"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// partsPane shows parts as bars within a whole. A statement has a row of its own, below its part.
type partsPane struct {
	table[partRow, partRowKey]
	whole time.Duration
}

type partRow struct {
	*requests.Part
	partRowKey
}

type partRowKey struct {
	index       int
	isStatement bool
}

func timelineOf(q *requests.Request) *partsPane { return newPartsPane("WHEN", q.InOrder(), q.Duration) }

// sharesOf is for the parts of a mean request, which have no place in time.
func sharesOf(parts []requests.Part, whole time.Duration) *partsPane {
	parts = slices.Clone(parts)
	for i := range parts {
		parts[i].From, parts[i].To = 0, parts[i].Spent
	}
	return newPartsPane("SHARE", parts, whole)
}

func newPartsPane(bars string, parts []requests.Part, whole time.Duration) *partsPane {
	p := &partsPane{}
	p.empty = "Its time has not been divided into parts."
	p.key = func(row partRow) partRowKey { return row.partRowKey }
	ofPart := func(draw func(canvas, *requests.Part)) func(canvas, partRow) {
		return func(c canvas, row partRow) {
			if !row.isStatement {
				draw(c, row.Part)
			}
		}
	}
	p.columns = []column[partRow]{
		{title: "TIME", width: 7, right: true, draw: ofPart(func(c canvas, part *requests.Part) { c.right(0, part.Time(), stylePlain) })},
		{title: bars, draw: ofPart(p.drawBar)},
		{title: "PART", weight: 3, draw: drawPartRow},
	}
	p.show(parts, whole)
	return p
}

func (p *partsPane) show(parts []requests.Part, whole time.Duration) {
	var rows []partRow
	for i := range parts {
		rows = append(rows, partRow{&parts[i], partRowKey{i, false}})
		if parts[i].Statement != "" {
			rows = append(rows, partRow{&parts[i], partRowKey{i, true}})
		}
	}
	p.whole = whole
	p.setRows(rows)
}

// preview draws the pane below a list that has the keys.
func (p *partsPane) preview(c canvas) {
	p.blurred = true
	p.draw(c)
}

// drawBar shades a part that has others between its beginning and its end.
func (p *partsPane) drawBar(c canvas, part *requests.Part) {
	cell := func(at time.Duration) int {
		return int(math.Round(min(max(text.Share(int64(at), int64(p.whole)), 0), 1) * float64(c.width)))
	}
	from := clamp(cell(part.From), 0, c.width-1)
	length, block := max(1, cell(part.To)-from), "█"
	if part.Spent < (part.To-part.From)/4*3 {
		block = "▒"
	}
	c.text(0, 0, strings.Repeat("·", c.width), styleRule)
	c.text(from, 0, strings.Repeat(block, length), styleOfTime(part.Kind))
}

func styleOfTime(kind profile.TimeKind) tcell.Style {
	switch kind {
	case profile.OnCPU, profile.InNative:
		return styleGood
	case profile.AtDatabase, profile.AtSocket, profile.AtFile, profile.AtProcess:
		return styleAccent
	case profile.AtLock, profile.AtPool, profile.InQueue, profile.InRunQueue, profile.Paused:
		return styleWarn
	case profile.Elsewhere:
		return styleDim
	}
	return styleViolet
}

func drawPartRow(c canvas, row partRow) {
	if row.isStatement {
		c.text(2, 0, row.Statement, styleTeal)
		return
	}
	x := c.text(0, 0, row.What(), stylePlain) + 2
	c.text(x, 0, spelledSite(row.Call, c.width-x), styleDim)
}

// drawLead draws a part in one line. Where room is short, the statement gives way before the site.
func drawLead(c canvas, part *requests.Part) {
	const leastLegible = 10
	if part == nil {
		return
	}
	x := c.text(0, 0, part.Brief(), styleOfTime(part.Kind)) + 2
	site, subject := text.Clean(part.ShortSite()), cmp.Or(part.Statement, part.Peer)
	room := c.width - x
	if site != "" {
		room -= text.Width(site) + 2
	}
	if subject != "" && room >= leastLegible {
		x = c.text(x, 0, text.Fit(subject, room), stylePlain) + 2
	}
	if c.width-x < text.Width(site) {
		site = callName(part.Call, c.width-x)
	}
	if c.width-x >= min(leastLegible, text.Width(part.ShortSite())) {
		c.text(x, 0, site, styleDim)
	}
}

// partSiteKey opens a part's line. A wait has no CPU samples, so it is shown in wall-clock time if there is any.
func (d *dashboard) partSiteKey(help string, selected func() *requests.Part) binding {
	return binding{
		keys: "m", help: help, hint: "method",
		when: func() bool { return selected() != nil && selected().Site != "" },
		do: func() {
			part, event := selected(), profile.Wall
			if part.Kind == profile.OnCPU {
				event = profile.CPU
			}
			d.openLineIn(event, part.Call)
		},
	}
}
