package ui

import (
	"unicode/utf8"

	"jtop/internal/profile/history"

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
	styleIndexes  map[tcell.Style]uint32
	texts         []string // each ASCII character is its own index
	textIndexes   map[string]uint32
}

// cell is small and without pointers, since a large screen's are all cleared and compared each second. Nothing is
// known of the zero cell.
type cell struct{ text, style uint32 }

func newFrame(screen tcell.Screen) *frame {
	f := &frame{Screen: screen, styles: []tcell.Style{stylePlain}, styleIndexes: map[tcell.Style]uint32{stylePlain: 0}, textIndexes: map[string]uint32{}}
	for character := range rune(utf8.RuneSelf) {
		f.texts = append(f.texts, string(character))
	}
	return f
}

// Clear begins the next frame, in the size that the screen has now.
func (f *frame) Clear() {
	if width, height := f.Screen.Size(); width != f.width || height != f.height {
		f.width, f.height, f.next, f.shown = width, height, make([]cell, width*height), make([]cell, width*height)
	}
	for i := range f.next {
		f.next[i] = cell{text: ' '}
	}
	const mostTexts = 1 << 16 // the target chooses them
	if len(f.texts) > mostTexts {
		f.texts = f.texts[:utf8.RuneSelf]
		clear(f.textIndexes)
		f.forget()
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
func (f *frame) put(x, y int, s string, style uint32) (rest string, width int) {
	if len(s) > 0 && s[0] < utf8.RuneSelf && (len(s) == 1 || s[1] < utf8.RuneSelf) {
		rest, width = s[1:], 1
	} else {
		for rest = s; width == 0 && rest != ""; {
			_, rest, width, _ = uniseg.FirstGraphemeClusterInString(rest, -1)
		}
	}
	if x >= 0 && y >= 0 && x < f.width && y < f.height && width > 0 {
		f.next[y*f.width+x] = cell{f.indexOfText(s[:len(s)-len(rest)]), style}
	}
	return rest, width
}

func (f *frame) indexOf(style tcell.Style) uint32 {
	return history.Intern(f.styleIndexes, &f.styles, style)
}

func (f *frame) indexOfText(text string) uint32 {
	if len(text) == 1 && text[0] < utf8.RuneSelf {
		return uint32(text[0])
	}
	return history.Intern(f.textIndexes, &f.texts, text)
}

func (f *frame) Show() {
	for i, next := range f.next {
		if next != f.shown[i] {
			f.Screen.Put(i%f.width, i/f.width, f.texts[next.text], f.styles[next.style])
		}
	}
	f.next, f.shown = f.shown, f.next
	f.Screen.Show()
}
