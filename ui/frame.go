package ui

import (
	"unicode/utf8"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/uniseg"
)

// frame is a screen that passes on only the cells that differ from those it showed last. tcell alone would send
// every cell again that is cleared and then drawn as before, which is the whole screen each second.
type frame struct {
	tcell.Screen
	width, height int
	next, shown   []cell
	styles        []tcell.Style
	styleIndexes  map[tcell.Style]int
}

// cell has no text if nothing is known of it.
type cell struct {
	text  string
	style int
}

func newFrame(screen tcell.Screen) *frame {
	return &frame{Screen: screen, styles: []tcell.Style{stylePlain}, styleIndexes: map[tcell.Style]int{stylePlain: 0}}
}

// Clear begins the next frame, in the size that the screen has now.
func (f *frame) Clear() {
	if width, height := f.Screen.Size(); width != f.width || height != f.height {
		f.width, f.height, f.next, f.shown = width, height, make([]cell, width*height), make([]cell, width*height)
	}
	for i := range f.next {
		f.next[i] = cell{text: " "}
	}
}

// forget says that the screen may have lost its cells.
func (f *frame) forget() { clear(f.shown) }

func (f *frame) Size() (width, height int) { return f.width, f.height }

func (f *frame) PutStrStyled(x, y int, s string, style tcell.Style) {
	for index := f.indexOf(style); s != "" && x < f.width; {
		rest, width := f.put(x, y, s, index)
		s, x = rest, x+width
	}
}

func (f *frame) Put(x, y int, s string, style tcell.Style) (rest string, width int) {
	return f.put(x, y, s, f.indexOf(style))
}

func (f *frame) SetContent(x, y int, primary rune, combining []rune, style tcell.Style) {
	f.Put(x, y, string(primary)+string(combining), style)
}

// put takes the first character that has a width, with those before it that have none.
func (f *frame) put(x, y int, s string, style int) (rest string, width int) {
	if len(s) > 0 && s[0] < utf8.RuneSelf && (len(s) == 1 || s[1] < utf8.RuneSelf) {
		rest, width = s[1:], 1
	} else {
		for rest = s; width == 0 && rest != ""; {
			_, rest, width, _ = uniseg.FirstGraphemeClusterInString(rest, -1)
		}
	}
	if x >= 0 && y >= 0 && x < f.width && y < f.height && width > 0 {
		f.next[y*f.width+x] = cell{s[:len(s)-len(rest)], style}
	}
	return rest, width
}

func (f *frame) indexOf(style tcell.Style) int {
	index, known := f.styleIndexes[style]
	if !known {
		index = len(f.styles)
		f.styleIndexes[style], f.styles = index, append(f.styles, style)
	}
	return index
}

func (f *frame) Show() {
	for i, next := range f.next {
		if next != f.shown[i] {
			f.Screen.Put(i%f.width, i/f.width, next.text, f.styles[next.style])
		}
	}
	f.next, f.shown = f.shown, f.next
	f.Screen.Show()
}
