package ui

import (
	"math"
	"strings"

	"github.com/gdamore/tcell/v2"
)

var (
	risingEighths   = []rune(" ▁▂▃▄▅▆▇█")
	wideningEighths = []rune(" ▏▎▍▌▋▊▉█")
)

// chart fills the canvas with one column for each of the last values, against the right edge.
// A full column stands for top, or for the largest value if that is more. In one row it is a sparkline.
func (c canvas) chart(values []float64, top float64, style tcell.Style) {
	values = values[max(0, len(values)-c.width):]
	for _, value := range values {
		top = max(top, value)
	}
	line := make([]rune, len(values))
	for y := range c.height {
		for x, value := range values {
			line[x] = risingEighths[clamp(eighths(value/top, c.height)-8*(c.height-1-y), 0, 8)]
		}
		c.text(c.width-len(values), y, string(line), style)
	}
}

// bar draws a share between 0 and 1 across the first row.
func (c canvas) bar(share float64, style tcell.Style) {
	if c.highlighted {
		c.highlighted, style = false, styleSelectedBar
	}
	length := eighths(share, c.width)
	c.text(0, 0, strings.TrimSpace(strings.Repeat("█", length/8)+string(wideningEighths[length%8])), style)
}

// gauge draws a share of a limit, with the rest of the way to it.
func (c canvas) gauge(share float64, style tcell.Style) {
	full := (eighths(share, c.width) + 4) / 8
	c.spans(0, 0, span{strings.Repeat("█", full), style}, span{strings.Repeat("░", c.width-full), styleRule})
}

// eighths scales a share to eighths of a cell. Anything above zero shows.
func eighths(share float64, cells int) int {
	if share > 0 {
		return min(max(1, int(math.Round(min(share, 1)*float64(8*cells)))), 8*cells)
	}
	return 0 // also for NaN
}

// pressure colours a share of a limit.
func pressure(share float64) tcell.Style {
	switch {
	case share >= 0.9:
		return styleBad
	case share >= 0.75:
		return styleWarn
	default:
		return styleGood
	}
}
