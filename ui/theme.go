package ui

import (
	"github.com/gdamore/tcell/v2"

	"jtop/internal/profile"
)

// Text keeps the terminal's own background. Its colours are the middle tones of the 256-colour
// palette, which can be read on black and on white, so jtop need not ask which one it has.
var (
	stylePlain  = tcell.StyleDefault
	styleBold   = stylePlain.Bold(true)
	styleDim    = ink(244)
	styleRule   = ink(242)
	styleAccent = ink(32)
	styleKey    = styleAccent.Bold(true)
	styleGood   = ink(34)
	styleWarn   = ink(172)
	styleBad    = ink(167).Bold(true)
	styleTeal   = ink(37)
	styleViolet = ink(134)

	styleSelected    = paint(231, 25)
	styleSelectedBar = paint(75, 25)
	styleBrand       = paint(231, 25).Bold(true)
	styleAlert       = paint(231, 124).Bold(true)
	styleCaution     = paint(16, 214)
)

func ink(colour int) tcell.Style { return stylePlain.Foreground(tcell.PaletteColor(colour)) }

func paint(text, background int) tcell.Style {
	return ink(text).Background(tcell.PaletteColor(background))
}

// monochrome is the theme of NO_COLOR: whatever has a background stands out in reverse video.
func monochrome(style tcell.Style) tcell.Style {
	_, background, attributes := style.Decompose()
	if background != tcell.ColorDefault {
		attributes ^= tcell.AttrReverse
	}
	return stylePlain.Attributes(attributes)
}

// frameKind is how one kind of frame looks.
type frameKind struct {
	tag, name string
	ink       tcell.Style
	fills     [2]int // backgrounds in a flame graph
}

var (
	tierKinds = [...]frameKind{
		profile.NoTier:      {"java", "Java", styleGood, [2]int{114, 78}},
		profile.Interpreted: {"int", "interpreted", styleWarn, [2]int{223, 222}},
		profile.C1:          {"C1", "C1", ink(100), [2]int{186, 149}},
		profile.C2:          {"C2", "C2", styleGood, [2]int{114, 78}},
		profile.Inlined:     {"inl", "inlined", styleTeal, [2]int{116, 80}},
		profile.JNI:         {"jni", "JNI", ink(168), [2]int{218, 218}},
	}
	originKinds = [...]frameKind{
		profile.Stub:   {"stub", "stub", styleViolet, [2]int{183, 147}},
		profile.Native: {"nat", "native", ink(167), [2]int{210, 174}},
		profile.Kernel: {"kern", "kernel", ink(166), [2]int{215, 214}},
		profile.Marker: {"gap", "gap", styleDim, [2]int{250, 250}},
		profile.Class:  {"cls", "class", styleAccent, [2]int{153, 117}},
	}
)

func kindOf(origin profile.Origin, tier profile.Tier) frameKind {
	if origin == profile.Java {
		return tierKinds[tier]
	}
	return originKinds[origin]
}
