package ui

import (
	"strings"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/text"
)

// canvas is a rectangle of the screen with its own coordinates. All drawing goes through it:
// it clips, and it cleans every string, so that no name can be markup or an escape sequence.
type canvas struct {
	*surface
	left, top     int
	width, height int
	highlighted   bool // of a selected row: its background wins over any style
}

// surface is the screen during one draw.
type surface struct {
	screen  tcell.Screen
	noColor bool
	targets []clickTarget
}

type clickTarget struct {
	area  canvas
	click func(x, y int)
}

// span is a piece of text in one style.
type span struct {
	text  string
	style tcell.Style
}

func newCanvas(screen tcell.Screen) canvas {
	width, height := screen.Size()
	return canvas{surface: &surface{screen: screen, noColor: screen.Colors() < 8}, width: width, height: height}
}

// sub returns the part of a rectangle that lies within the canvas.
func (c canvas) sub(x, y, width, height int) canvas {
	x, y = clamp(x, 0, c.width), clamp(y, 0, c.height)
	c.left, c.top = c.left+x, c.top+y
	c.width, c.height = clamp(width, 0, c.width-x), clamp(height, 0, c.height-y)
	return c
}

func clamp(n, least, most int) int { return max(least, min(n, most)) }

func (c canvas) row(y int) canvas { return c.sub(0, y, c.width, 1) }

// from returns the columns from x on.
func (c canvas) from(x int) canvas { return c.sub(x, 0, c.width, c.height) }

// inset leaves a margin of one column on both sides.
func (c canvas) inset() canvas { return c.sub(1, 0, c.width-2, c.height) }

func (c canvas) splitTop(height int) (top, rest canvas) {
	return c.sub(0, 0, c.width, height), c.sub(0, height, c.width, c.height)
}

func (c canvas) splitLeft(width int) (left, rest canvas) {
	return c.sub(0, 0, width, c.height), c.from(width)
}

// text draws a string, cut to fit, and returns the column after it.
func (c canvas) text(x, y int, s string, style tcell.Style) int {
	if x < 0 || y < 0 || y >= c.height {
		return x
	}
	if c.highlighted {
		_, _, attributes := style.Decompose()
		style = styleSelected.Attributes(attributes)
	}
	if c.noColor {
		style = monochrome(style)
	}
	s = text.Fit(s, c.width-x)
	c.screen.PutStrStyled(c.left+x, c.top+y, s, style)
	return x + text.Width(s)
}

// right draws a string against the right edge.
func (c canvas) right(y int, s string, style tcell.Style) {
	s = text.Fit(s, c.width)
	c.text(c.width-text.Width(s), y, s, style)
}

// spans draws pieces of text in a row and returns the column after them.
func (c canvas) spans(x, y int, spans ...span) int {
	for _, s := range spans {
		x = c.text(x, y, s.text, s.style)
	}
	return x
}

func spansWidth(spans []span) (width int) {
	for _, s := range spans {
		width += text.Width(text.Clean(s.text))
	}
	return width
}

// phrases draws as many groups of spans as fit whole, two columns apart, and returns the column after them.
func (c canvas) phrases(x, y int, phrases ...[]span) int {
	for _, phrase := range phrases {
		if len(phrase) > 0 && x+spansWidth(phrase) <= c.width {
			x = c.spans(x, y, phrase...) + 2
		}
	}
	return x
}

// figure is the phrase for a value after its quiet label.
func figure(label, value string) []span { return []span{{label + " ", styleDim}, {value, stylePlain}} }

func (c canvas) fill(style tcell.Style) {
	for y := range c.height {
		c.text(0, y, strings.Repeat(" ", c.width), style)
	}
}

// highlight paints the canvas as selected and returns one that draws to match.
func (c canvas) highlight() canvas {
	c.highlighted = true
	c.fill(stylePlain)
	return c
}

// heading draws a titled rule in the first row and returns the rows below it.
func (c canvas) heading(title string) canvas { return c.styledHeading(title, styleBold) }

func (c canvas) styledHeading(title string, style tcell.Style) canvas {
	c.text(0, 0, strings.Repeat("─", c.width), styleRule)
	c.text(1, 0, " "+title+" ", style)
	_, rest := c.splitTop(1)
	return rest
}

// notice draws a message in the middle: an empty view says why it is empty.
func (c canvas) notice(message string) {
	lines := text.Wrap(message, min(c.width-4, 72))
	for i, line := range lines {
		c.text((c.width-text.Width(line))/2, max(0, (c.height-len(lines))/2)+i, line, styleDim)
	}
}

// onClick has a click within the canvas reported in its coordinates, until the next draw.
func (c canvas) onClick(click func(x, y int)) {
	c.targets = append(c.targets, clickTarget{c, click})
}

// click reports a click to the target that was drawn last at that place.
func (s *surface) click(x, y int) {
	for i := len(s.targets) - 1; i >= 0; i-- {
		area := s.targets[i].area
		if x, y := x-area.left, y-area.top; x >= 0 && y >= 0 && x < area.width && y < area.height {
			s.targets[i].click(x, y)
			return
		}
	}
}
