package ui

import (
	"slices"
	"strings"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// traceView shows the stack that was taken during a part of a request.
type traceView struct {
	d       *dashboard
	heading string
	stack   []profile.Call
	more    []binding
	pager   pager
}

func (v *traceView) title() string { return "Stack" }

func (v *traceView) refresh() {}

func (v *traceView) keys() []binding { return slices.Concat(v.more, v.pager.keys()) }

func (v *traceView) draw(c canvas) {
	c = c.heading(v.heading)
	lines := make([][]span, len(v.stack))
	first := clamp(v.pager.scroll, 0, len(lines)-c.height) // a file's stack can have any length
	copy(lines[first:], v.d.traceLines(v.stack[first:min(len(lines), first+c.height)], c.width-2))
	v.pager.draw(c.inset(), lines)
	c.scrollbar(v.pager.scroll, len(lines))
}

// traceLines lays out frames as a Java stack trace has them, with the application's in bold.
func (d *dashboard) traceLines(stack []profile.Call, width int) (lines [][]span) {
	for _, frame := range stack {
		place, style := strings.TrimPrefix(text.TraceLine(frame), text.Clean(frame.Name)), stylePlain
		if d.rec.Application.Owns(frame.Method) {
			style = styleBold
		}
		lines = append(lines, []span{{text.Shorten(frame.Name, width-text.Width(place)), style}, {place, styleDim}})
	}
	return lines
}
