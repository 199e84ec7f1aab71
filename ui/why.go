package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/analysis/verdict"
	"jtop/internal/text"
)

func whyFeature(d *dashboard) feature { return feature{tabs: []view{&whyView{d: d}}} }

var severityLooks = [...]struct{ badge, ink tcell.Style }{
	verdict.Note:     {styleDim, stylePlain},
	verdict.Warning:  {styleCaution, styleWarn.Bold(true)},
	verdict.Critical: {styleAlert, styleBad},
}

const badgeWidth = len(" critical ")

func badge(severity verdict.Severity) span {
	return span{text.Pad(" "+severity.String(), badgeWidth), severityLooks[severity].badge}
}

// findingKeys give Enter to the finding in the header, until the user begins to steer.
func (d *dashboard) findingKeys() []binding {
	worst := d.worst()
	if worst == nil || d.steering {
		return nil
	}
	return []binding{{keys: "Enter", help: "show the evidence for the finding in the header", hint: evidenceName(worst), do: func() { d.follow(worst) }}}
}

// drawFinding draws the worst finding, if there is one, and returns the rows below it.
func (d *dashboard) drawFinding(c canvas) canvas {
	worst := d.worst()
	if worst == nil || c.height < 8 {
		return c
	}
	titles := text.Wrap(worst.Title, c.width-badgeWidth-2)
	if len(titles) > 2 || len(titles) > 1 && c.height < 16 {
		titles = []string{worst.Title}
	}
	banner, rest := c.splitTop(len(titles) + 1)
	banner.onClick(func(int, int) { d.follow(worst) })
	ink := severityLooks[worst.Severity].ink
	banner.spans(0, 0, badge(worst.Severity))
	for y, title := range titles {
		banner.text(badgeWidth+1, y, title, ink)
	}
	way := d.wayToEvidence(worst)
	left, right := banner.row(len(titles)).inset().splitLeft(c.width - 2 - spansWidth(way))
	right.spans(0, 0, way...)
	x := max(badgeWidth, left.text(0, 0, strings.ToUpper(worst.Rule), ink)+1)
	left.text(x, 0, spelledSite(worst.Focus.Site, left.width-x-1), styleBold)
	return rest
}

func (d *dashboard) wayToEvidence(worst *verdict.Finding) []span {
	if !d.steering {
		return []span{{"Enter", styleKey}, {": " + evidenceName(worst), styleDim}}
	}
	way := []span{{tabKey(d.tabNamed("Why")), styleKey}, {": why", styleDim}}
	if more := len(d.findings()) - 1; more > 0 {
		way = append(way, span{fmt.Sprintf(", and %d more", more), styleDim})
	}
	return way
}

// whyView shows every finding with its evidence.
type whyView struct {
	d      *dashboard
	chosen *findingKey // nil follows the worst
	pager  pager
	moved  bool // the next draw scrolls to the selected finding
}

type findingKey struct{ rule, site string }

func (v *whyView) title() string { return "Why" }

func (v *whyView) note() string {
	shown := v.d.verdicts.shown
	if shown == nil || !v.d.hasVitals() || shown.To == 0 {
		return ""
	}
	return "judged " + v.d.clock(shown.From) + "–" + v.d.clock(shown.To)
}

func (v *whyView) refresh() {}

// at returns the index of the selected finding, which is 0 if there are none.
func (v *whyView) at() int {
	return max(0, slices.IndexFunc(v.d.findings(), func(f verdict.Finding) bool {
		return v.chosen != nil && *v.chosen == findingKey{f.Rule, f.Site}
	}))
}

func (v *whyView) selected() *verdict.Finding { return &v.d.findings()[v.at()] }

func (v *whyView) choose(i int) {
	f := v.d.findings()[i]
	v.chosen, v.moved = &findingKey{f.Rule, f.Site}, true
}

// step goes to the next finding, and past the first or the last one it scrolls.
func (v *whyView) step(by int) {
	if next := v.at() + by; next >= 0 && next < len(v.d.findings()) {
		v.choose(next)
	} else {
		v.pager.scroll += by
	}
}

func (v *whyView) keys() []binding {
	found := func() bool { return len(v.d.findings()) > 0 }
	return append([]binding{
		{keys: "Enter", help: "show the finding's evidence", hint: "evidence", when: found, do: func() { v.d.follow(v.selected()) }},
		{
			keys: "m", help: "open the method of the finding's line", hint: "method",
			when: func() bool { return found() && v.selected().Site != "" },
			do:   func() { v.d.openSiteOf(v.selected()) },
		},
		{keys: "Up k", do: func() { v.step(-1) }},
		{keys: "Down j", do: func() { v.step(1) }},
		{keys: "Home", do: func() { v.chosen, v.pager.scroll = nil, 0 }},
	}, v.pager.keys()...)
}

func (v *whyView) draw(c canvas) {
	shown := v.d.verdicts.shown
	if shown == nil {
		c.notice("Looking for what is wrong…")
		return
	}
	width := min(c.width-2, 120)
	var lines [][]span
	if summary := shown.Summary(); summary != "" {
		lines = append(indented(summary, 1, width, styleGood), nil)
	}
	starts := make([]int, len(shown.Findings)+1)
	for i := range shown.Findings {
		starts[i] = len(lines)
		lines = append(append(lines, findingLines(&shown.Findings[i], width)...), nil)
		starts[i+1] = len(lines)
	}
	lines = append(lines, budgetLines(&shown.Verdict, width)...)
	for _, gap := range shown.Gaps() {
		lines = append(lines, indented(gap, 1, width, styleDim)...)
	}
	at := v.at()
	if v.moved && at < len(shown.Findings) {
		v.pager.scroll, v.moved = min(max(v.pager.scroll, starts[at+1]-1-c.height), starts[at]), false
	}
	v.pager.draw(c, lines)
	for i := range shown.Findings {
		top, end := starts[i]-v.pager.scroll, starts[i+1]-v.pager.scroll
		c.sub(0, top, c.width, end-max(top, 0)).onClick(func(int, int) { v.choose(i) })
		if i == at && top >= 0 {
			c.row(top).from(badgeWidth).highlight().spans(0, 0, lines[starts[i]][1:]...)
		}
	}
	c.scrollbar(v.pager.scroll, len(lines))
}

func findingLines(f *verdict.Finding, width int) [][]span {
	const margin = badgeWidth + 1
	lines := indented(f.Title+" ["+f.Rule+"]", margin, width, severityLooks[f.Severity].ink)
	lines[0] = []span{badge(f.Severity), {" ", stylePlain}, lines[0][1]}
	if f.Site != "" {
		lines = append(lines, []span{{text.Pad("", margin) + "at ", styleDim}, {spelledSite(f.Focus.Site, width-margin-3), styleBold}})
	}
	if note := f.Footnote(); note != "" {
		lines = append(lines, indented(note, margin, width, styleDim)...)
	}
	for _, sentence := range f.Evidence {
		lines = append(lines, indented(sentence, margin, width, stylePlain)...)
	}
	return append(lines, indented(f.Advice, margin, width, styleAccent)...)
}

func budgetLines(v *verdict.Verdict, width int) (lines [][]span) {
	const partWidth = 34
	if len(v.Time) == 0 {
		return nil
	}
	lines = indented(v.BudgetTitle(), 1, width, styleBold)
	for _, group := range v.Time {
		lines = append(lines, []span{{"   " + text.Fit(text.Clean(group.Name), width/2), styleAccent}, {"  " + group.Load(), stylePlain}})
		for _, part := range group.Main() {
			what := text.Pad(text.Fit("    "+text.Clean(part.What()), partWidth+2), partWidth+3)
			lines = append(lines, []span{{what, stylePlain}, {spelledSite(part.Call, width-partWidth-3), styleDim}})
		}
	}
	return append(lines, nil)
}

// indented wraps text behind a margin. Each line is two spans.
func indented(body string, margin, width int, style tcell.Style) (lines [][]span) {
	for _, line := range text.Wrap(text.Clean(body), max(1, width-margin)) {
		lines = append(lines, []span{{text.Pad("", margin), stylePlain}, {line, style}})
	}
	return lines
}
