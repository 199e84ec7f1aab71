package ui

import (
	"slices"
	"strings"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/text"
)

// overlay lies over the view and takes all keys. Overlays wait in line, so that the answer of a slow
// command never takes the keys from a prompt.
type overlay interface {
	draw(screen canvas)
	press(event *tcell.EventKey)
}

func (d *dashboard) open(o overlay) { d.overlays = append(d.overlays, o) }

func (d *dashboard) closeOverlay() { d.overlays = d.overlays[1:] }

// choice is one answer in a dialog.
type choice struct {
	key, label, detail string
	do                 func() // may be nil
}

// dialog is a box with text that scrolls, and perhaps choices below it.
type dialog struct {
	d       *dashboard
	title   string
	lines   func(width int) [][]span
	choices []choice
	chosen  int
	pager   pager
}

const proseWidth = 68

func prose(body string, widest int) func(width int) [][]span {
	return func(width int) (lines [][]span) {
		for _, line := range text.Wrap(body, min(width, widest)) {
			lines = append(lines, []span{{line, stylePlain}})
		}
		return lines
	}
}

// inform shows text until the user closes it.
func (d *dashboard) inform(title, body string) {
	widest := proseWidth
	if strings.Contains(strings.TrimSpace(body), "\n") {
		widest = len(body) // a table, probably: wrap only at the screen's edge
	}
	d.open(&dialog{d: d, title: title, lines: prose(body, widest)})
}

// choose asks the user to pick one of the choices, or none.
func (d *dashboard) choose(title, body string, choices ...choice) {
	d.open(&dialog{d: d, title: title, lines: prose(body, proseWidth), choices: choices})
}

// confirm asks before doing something. A stray Enter says no.
func (d *dashboard) confirm(title, cost string, do func()) {
	d.choose(title, cost, choice{key: "n", label: "No"}, choice{key: "y", label: "Yes, go on", do: do})
}

func (g *dialog) pick(i int) {
	g.d.closeOverlay()
	if do := g.choices[i].do; do != nil {
		do()
	}
}

func (g *dialog) press(event *tcell.EventKey) {
	var keys []binding
	for i, c := range g.choices {
		keys = append(keys, binding{keys: c.key, do: func() { g.pick(i) }})
	}
	if len(g.choices) > 0 {
		keys = append(keys, binding{keys: "Enter", do: func() { g.pick(g.chosen) }})
		keys = append(keys, g.pager.movementKeys(func(by int) { g.chosen = clamp(g.chosen+by, 0, len(g.choices)-1) })...)
	}
	keys = append(keys, binding{keys: "Esc Enter q ?", do: g.d.closeOverlay})
	dispatch(append(keys, g.pager.keys()...), keyName(event))
}

func (g *dialog) draw(screen canvas) {
	lines, choices := g.lines(screen.width-6), g.choiceLines()
	if len(lines) > 0 && len(choices) > 0 {
		lines = append(lines, nil)
	}
	width := max(30, text.Width(g.title)+4)
	for _, line := range slices.Concat(lines, choices) {
		width = max(width, spansWidth(line))
	}
	width, height := min(width+4, screen.width), min(len(lines)+len(choices)+2, screen.height)
	box := screen.sub((screen.width-width)/2, (screen.height-height)/2, width, height)
	screen.onClick(func(int, int) { g.d.closeOverlay() })
	box.onClick(func(int, int) {})
	inside := box.frame(g.title, "Esc closes")
	body, menu := inside.splitTop(inside.height - len(choices))
	g.pager.draw(body.inset(), lines)
	body.scrollbar(g.pager.scroll, len(lines))
	for i, spans := range choices {
		line := menu.row(i)
		if i == g.chosen {
			line = line.highlight()
		}
		line.spans(1, 0, spans...)
		line.onClick(func(int, int) { g.pick(i) })
	}
}

func (g *dialog) choiceLines() (lines [][]span) {
	labelWidth := 0
	for _, c := range g.choices {
		labelWidth = max(labelWidth, text.Width(c.label)+2)
	}
	for _, c := range g.choices {
		lines = append(lines, []span{{text.Pad(c.key, 3), styleKey}, {text.Pad(c.label, labelWidth), stylePlain}, {c.detail, styleDim}})
	}
	return lines
}

// frame clears the canvas, draws a border round it and returns the inside.
func (c canvas) frame(title, footnote string) canvas {
	c.fill(stylePlain)
	edge := strings.Repeat("─", max(0, c.width-2))
	for y := range c.height {
		c.text(0, y, "│", styleAccent)
		c.right(y, "│", styleAccent)
	}
	c.text(0, 0, "╭"+edge+"╮", styleAccent)
	c.text(0, c.height-1, "╰"+edge+"╯", styleAccent)
	c.inset().text(1, 0, " "+title+" ", styleBold)
	c.inset().inset().right(c.height-1, " "+footnote+" ", styleDim)
	return c.sub(1, 1, c.width-2, c.height-2)
}
