package main

import (
	"cmp"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	cellWidth, cellHeight = 8, 17
	margin                = 12
	paper, defaultInk     = "#14161b", "#dcdfe4"
	secondsEach           = 4
)

// picture shows the screens in turn. A viewer that does not animate shows the first.
func picture(screens []string) string {
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-size="13.3" `+
		`font-family="ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace">`+"\n", columns*cellWidth+2*margin, rows*cellHeight+2*margin)
	fmt.Fprintf(&svg, "<style>text{white-space:pre} path{shape-rendering:crispEdges} @keyframes turn{0%%{opacity:1} %.2f%%,100%%{opacity:0}}"+
		" @media (prefers-reduced-motion){g{animation:none!important}}</style>\n", 100/float64(len(screens)))
	fmt.Fprintf(&svg, `<rect width="100%%" height="100%%" rx="8" fill="%s"/>`+"\n", paper)
	for i, screen := range screens {
		fmt.Fprintf(&svg, `<g opacity="%d" style="animation:turn %ds step-end %ds infinite">`+"\n", 1-min(i, 1), len(screens)*secondsEach, i*secondsEach)
		drawScreen(&svg, screen)
		svg.WriteString("</g>\n")
	}
	return svg.String() + "</svg>\n"
}

// pen is the state that escape sequences set.
type pen struct {
	ink, background string
	bold            bool
}

var token = regexp.MustCompile("\x1b\\[[0-9;]*m|\n|[^\x1b\n]+")

func drawScreen(svg *strings.Builder, screen string) {
	var p pen
	x, y := margin, margin
	for _, piece := range token.FindAllString(screen, -1) {
		switch piece[0] {
		case '\x1b':
			p.apply(strings.Split(piece[2:len(piece)-1], ";"))
		case '\n':
			x, y = margin, y+cellHeight
			svg.WriteString("\n")
		default:
			p.draw(svg, x, y, []rune(piece))
			x += len([]rune(piece)) * cellWidth
		}
	}
}

// apply knows the codes that the dashboard's 256 colours come back as.
func (p *pen) apply(codes []string) {
	for i := 0; i < len(codes); i++ {
		switch codes[i] {
		case "", "0":
			*p = pen{}
		case "1":
			p.bold = true
		case "39":
			p.ink = ""
		case "49":
			p.background = ""
		case "38":
			p.ink, i = paletteColour(codes[i+2]), i+2
		case "48":
			p.background, i = paletteColour(codes[i+2]), i+2
		}
	}
}

func paletteColour(code string) string {
	n, _ := strconv.Atoi(code)
	if n >= 232 {
		return fmt.Sprintf("#%06x", (8+10*(n-232))*0x010101)
	}
	levels := [6]int{0, 95, 135, 175, 215, 255}
	n = max(0, n-16)
	return fmt.Sprintf("#%02x%02x%02x", levels[n/36], levels[n/6%6], levels[n%6])
}

// draw draws blocks and rules as shapes, because fonts leave gaps between them.
func (p *pen) draw(svg *strings.Builder, x, y int, cells []rune) {
	if p.background != "" {
		fmt.Fprintf(svg, `<path fill="%s" d="%s"/>`, p.background, box(x, y, len(cells)*cellWidth, cellHeight-1))
	}
	var shapes strings.Builder
	for i := 0; i < len(cells); {
		count := 1
		for i+count < len(cells) && cells[i+count] == cells[i] {
			count++
		}
		if shape := shapeOf(cells[i], x+i*cellWidth, y, count); shape != "" {
			shapes.WriteString(shape)
			copy(cells[i:], slices.Repeat([]rune{' '}, count))
		}
		i += count
	}
	ink := cmp.Or(p.ink, defaultInk)
	if shapes.Len() > 0 {
		fmt.Fprintf(svg, `<path fill="%s" d="%s"/>`, ink, &shapes)
	}
	indented := strings.TrimRight(string(cells), " ")
	if words := strings.TrimLeft(indented, " "); words != "" {
		weight := map[bool]string{true: ` font-weight="bold"`}[p.bold]
		fmt.Fprintf(svg, `<text x="%d" y="%d" textLength="%d" fill="%s"%s xml:space="preserve">%s</text>`,
			x+(len(indented)-len(words))*cellWidth, y+cellHeight-5, len([]rune(words))*cellWidth, ink, weight, html.EscapeString(words))
	}
}

// shapeOf returns the outline of a run of one block or rule character, or "" for any other.
func shapeOf(r rune, x, y, count int) string {
	width := count * cellWidth
	switch {
	case r >= '▁' && r <= '█':
		height := int(r-'▁'+1) * (cellHeight - 1) / 8
		return box(x, y+cellHeight-1-height, width, height)
	case r >= '▉' && r <= '▏':
		var eighths strings.Builder
		for i := range count {
			eighths.WriteString(box(x+i*cellWidth, y, int('▏'-r+1)*cellWidth/8, cellHeight-1))
		}
		return eighths.String()
	case r == '─' || r == '░':
		return box(x, y+cellHeight/2, width, 1)
	case r == '━':
		return box(x, y+cellHeight/2-1, width, 3)
	case r == '┃':
		return box(x+cellWidth/2-1, y, 2, cellHeight)
	}
	return ""
}

func box(x, y, width, height int) string {
	return fmt.Sprintf("M%d %dh%dv%dh%dz", x, y, width, height, -width)
}
