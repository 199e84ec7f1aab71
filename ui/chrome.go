package ui

import (
	"slices"
	"strconv"
	"strings"

	"jtop/internal/text"
)

// tabKey counts along the keyboard's row, which ends in 0.
func tabKey(tab int) string { return strconv.Itoa((tab + 1) % 10) }

// drawTabs closes up keys and names where that is needed: ten tabs then take exactly 80 columns.
func (d *dashboard) drawTabs(c canvas) {
	roomy := -1
	for _, stack := range d.tabs {
		roomy += len(" 1 " + stack[0].title() + " ")
	}
	x := 0
	for i, stack := range d.tabs {
		before, between, after := " ", " ", " "
		if roomy > c.width {
			before, between = before[:min(i, 1)], ""
		}
		if x+len(before+"1"+between+stack[0].title()) == c.width {
			after = ""
		}
		number, name := span{before + tabKey(i), styleKey}, span{between + stack[0].title() + after, stylePlain}
		if i == d.tab {
			number.style, name.style = styleBrand, styleBrand
		}
		end := c.spans(x, 0, number, name)
		c.sub(x, 0, end-x, 1).onClick(func(int, int) { d.selectTab(i) })
		x = end
	}
}

// drawRule says where the user is, and which samples the view is of.
func (d *dashboard) drawRule(c canvas) {
	c.text(0, 0, strings.Repeat("─", c.width), styleRule)
	scope := d.scope()
	left, right := c.splitLeft(max(c.width/4, c.width-spansWidth(scope)-1))
	right.spans(0, 0, scope...)
	var path []string
	for _, v := range d.tabs[d.tab] {
		path = append(path, text.Clean(v.title()))
	}
	if noted, ok := d.view().(interface{ note() string }); ok && noted.note() != "" {
		path[len(path)-1] += " · " + text.Clean(noted.note())
	}
	trail := strings.Join(path, " › ")
	for len(path) > 1 && text.Width(trail) > left.width-4 {
		path = path[1:]
		trail = "… › " + strings.Join(path, " › ")
	}
	for last := strings.LastIndex(trail, " · "); last > 0 && text.Width(trail) > left.width-4; last = strings.LastIndex(trail, " · ") {
		trail = trail[:last] // notes come in order of importance
	}
	left.text(1, 0, " "+text.Fit(trail, left.width-4)+" ", styleBold)
}

func (d *dashboard) scope() []span {
	if slices.ContainsFunc(d.tabs[d.tab], isOfDump) || d.walks.isShownBy(d.top()) {
		return nil
	}
	dot := span{" · ", styleDim}
	scope := []span{{" ", stylePlain}}
	if d.paused {
		scope = append(scope, span{" PAUSED ", styleCaution}, span{" ", stylePlain})
	}
	scope = append(scope, span{d.query.Event.String(), styleKey})
	if d.rewound() {
		scope = append(scope, dot, span{d.windowLabel(), styleWarn.Bold(true)})
	} else if d.hasVitals() {
		scope = append(scope, dot, span{d.windowLabel(), stylePlain})
	}
	threads := span{"all threads", stylePlain}
	if label := threadScope(&d.query.Threads); label != "" {
		threads = span{text.Fit(label, 32), styleWarn.Bold(true)}
	}
	return append(scope, dot, threads, span{" ", stylePlain})
}

// drawFooter shows a message, or what runs in the background, or else the keys that fit.
func (d *dashboard) drawFooter(c canvas) {
	c = c.inset()
	if d.message.text != "" {
		c.spans(0, 0, d.message.span)
		return
	}
	if len(d.tasks) > 0 {
		progress := d.tasks[len(d.tasks)-1].String()
		c.right(0, progress, styleWarn)
		c = c.sub(0, 0, c.width-text.Width(progress)-2, 1)
	}
	drawHints(c, d.bindings())
}

// drawHints draws the keys that have a hint. The last two, help and quit, always get their place.
func drawHints(c canvas, bindings []binding) {
	var hinted []binding
	for _, b := range bindings {
		shadowed := slices.ContainsFunc(hinted, func(earlier binding) bool { return earlier.keys == b.keys })
		if b.hint != "" && b.applies() && !shadowed {
			hinted = append(hinted, b)
		}
	}
	hint := func(b binding) []span {
		return []span{{strings.Fields(b.keys)[0], styleKey}, {" " + b.hint + "  ", styleDim}}
	}
	width := -2
	for _, b := range hinted {
		width += spansWidth(hint(b))
	}
	for width > c.width && len(hinted) > 2 {
		last := len(hinted) - 3
		width -= spansWidth(hint(hinted[last]))
		hinted = slices.Delete(hinted, last, last+1)
	}
	x := 0
	for _, b := range hinted {
		spans := hint(b)
		spans[1].text = strings.TrimRight(spans[1].text, " ")
		end := c.spans(x, 0, spans...)
		c.sub(x, 0, end-x, 1).onClick(func(int, int) { b.do() })
		x = end + 2
	}
}
