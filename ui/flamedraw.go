package ui

import (
	"math"
	"slices"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/analysis/diff"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// The backgrounds of frames that are not coloured by kind.
const (
	neutralFill = 252
	matchFill   = 213
)

var (
	grownFills  = []int{224, 217, 210, 203}
	shrunkFills = []int{195, 153, 117, 75}
)

func (v *flameView) draw(c canvas) {
	if v.root.Total == 0 {
		c.notice(v.d.whyNoSamples())
		return
	}
	graph, below := c.splitTop(c.height - 2)
	if width := graph.inset().width; width != v.width {
		v.width, v.levels = width, nil
	}
	depth, index := v.locate()
	selected := v.levels[depth][index]
	// Show what the selected frame calls, and not only the frame.
	v.at = depth + min(graph.height/3, len(v.levels)-1-depth)
	v.reveal(len(v.levels), graph.height)
	v.at = depth
	first, end := v.reveal(len(v.levels), graph.height)
	for y, level := range v.levels[first:end] {
		for _, box := range level {
			v.drawBox(graph.inset().sub(box.x, y, box.width, 1), box, box.Branch == selected.Branch)
		}
	}
	graph.scrollbar(first, len(v.levels))
	v.drawSelected(below.inset().row(0), selected)
	v.drawLegend(below.inset().row(1))
}

func (v *flameView) drawBox(c canvas, box flameBox, selected bool) {
	fill := v.fill(box)
	style := paint(16, fill)
	if selected {
		style = styleSelected
	}
	if c.noColor { // only the selection is in reverse video, and matches are bold
		style = style.Reverse(!selected).Bold(v.isMatch(box))
	}
	c.text(0, 0, "▏"+text.Pad(v.label(box, c.width-1), c.width-1), style)
	c.onClick(func(int, int) { v.choose(box) })
}

// label is the name and the share, as far as there is room.
func (v *flameView) label(box flameBox, width int) string {
	if box.Branch == v.root {
		return "all"
	}
	if width < 3 {
		return ""
	}
	method := v.profile.CostOf(box.Method)
	name := fitMethod(method, width)
	if marked := name + profile.OrInlined; method.Approximate > 0 && box.Self > box.Total/2 && text.Width(marked) < width {
		name = marked
	}
	if both := name + " " + v.d.share(box.Total) + "%"; text.Width(both) < width {
		return both
	}
	return name
}

func (v *flameView) fill(box flameBox) int {
	switch {
	case v.isMatch(box):
		return matchFill
	case box.Branch == v.root || v.active():
		return neutralFill
	case v.against != nil:
		return changeFill(box.change)
	}
	method := &v.profile.Methods[box.Method]
	return kindOf(method.Origin, box.Tier).fills[len(method.Name)%2]
}

// changeFill is the deeper, the larger the change is for a frame of this size.
func changeFill(change diff.Frame) int {
	relative := change.Relative()
	strength, _ := slices.BinarySearch([]float64{0.2, 0.45, 0.75}, math.Abs(relative))
	switch {
	case !change.Delta().Significant:
		return neutralFill
	case relative > 0:
		return grownFills[strength]
	default:
		return shrunkFills[strength]
	}
}

func (v *flameView) drawSelected(c canvas, box flameBox) {
	d := v.d
	x := c.phrases(0, 0, []span{{d.share(box.Total) + "% ", styleBold}, {d.amount(box.Total), stylePlain}}, figure("self", d.share(box.Self)+"%"))
	if v.against != nil {
		x = c.phrases(x, 0, []span{{box.change.Delta().String(), changeInk(box.change.Delta())}, {" vs base", styleDim}})
	}
	if box.Branch == v.root {
		c.text(x, 0, "all", stylePlain)
		return
	}
	method := v.profile.CostOf(box.Method)
	drawTier(c.from(x), method.Origin, box.Tier)
	drawSelfOf(c.from(x+5), method, box.Self)
}

func (v *flameView) drawLegend(c canvas) {
	if c.noColor {
		return
	}
	var legend [][]span
	add := func(name string, fill int) {
		legend = append(legend, []span{{"■ ", stylePlain.Foreground(tcell.PaletteColor(fill))}, {name, styleDim}})
	}
	switch {
	case v.active():
		add("matches "+v.d.share(v.matched)+"% of all", matchFill)
	case v.against != nil:
		add("grew", grownFills[2])
		add("within the noise", neutralFill)
		add("shrank", shrunkFills[2])
	default:
		for _, kind := range slices.Concat(tierKinds[profile.Interpreted:], originKinds[profile.Stub:]) {
			add(kind.name, kind.fills[0])
		}
	}
	c.phrases(0, 0, legend...)
}
