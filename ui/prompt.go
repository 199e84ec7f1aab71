package ui

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/tview"

	"jtop/internal/text"
)

// prompt reads a line of text in the footer.
type prompt struct {
	d     *dashboard
	label string
	field *tview.InputField
	done  func(string)

	// The rest is optional.
	changed   func(string)
	cancelled func()
	extraKeys []binding
	advice    func(typed string) [][]span // lines above the prompt
	pending   func()                      // work for the last letter, which waits until that is on screen
}

// ask reads a line of text. Esc leaves without calling done.
func (d *dashboard) ask(label, initial string, done func(string)) *prompt {
	p := &prompt{d: d, label: label, done: done, field: tview.NewInputField().SetFieldStyle(stylePlain)}
	p.field.SetBackgroundColor(tcell.ColorDefault)
	p.field.Focus(func(tview.Primitive) {})
	p.setText(initial)
	d.open(p)
	return p
}

func (p *prompt) setText(s string) { p.field.SetText(text.Clean(s)) }

func (p *prompt) press(event *tcell.EventKey) {
	switch key := keyName(event); key {
	case "Enter":
		p.d.closeOverlay()
		p.done(p.field.GetText())
	case "Esc":
		p.d.closeOverlay()
		if p.cancelled != nil {
			p.cancelled()
		}
	case "Tab", "Up", "Down":
		dispatch(p.extraKeys, key)
	default:
		p.field.InputHandler()(event, func(tview.Primitive) {})
		if p.changed != nil {
			p.changed(p.field.GetText())
		}
	}
}

func (p *prompt) draw(screen canvas) {
	above, line := screen.splitTop(screen.height - 1)
	if p.advice != nil {
		lines := p.advice(p.field.GetText())
		if _, area := above.splitTop(above.height - len(lines) - 1); len(lines) > 0 {
			area.fill(stylePlain)
			new(pager).draw(area.heading("Tab completes").inset(), lines)
		}
	}
	line.fill(stylePlain)
	line = line.from(line.text(1, 0, p.label, styleKey) + 1)
	p.field.SetRect(line.left, line.top, line.width, line.height)
	p.field.Draw(screen.screen)
}

// filter is the text that a view's rows must contain, in any case.
type filter struct{ typed, lower string }

func (f *filter) set(typed string) { *f = filter{typed, strings.ToLower(typed)} }

func (f *filter) active() bool { return f.typed != "" }

// matches reports whether any of the names contains the text.
func (f *filter) matches(names ...string) bool {
	for _, name := range names {
		if !f.active() || containsFold(name, f.lower) {
			return true
		}
	}
	return false
}

// containsFold is strings.Contains of the name in lower case, without the copy for a name in ASCII.
func containsFold(name, lower string) bool {
	var room [256]byte
	folded := room[:0]
	for _, b := range []byte(name) {
		if b >= utf8.RuneSelf {
			return strings.Contains(strings.ToLower(name), lower)
		}
		if 'A' <= b && b <= 'Z' {
			b += 'a' - 'A'
		}
		folded = append(folded, b)
	}
	return bytes.Contains(folded, []byte(lower))
}

// note is for the rule above the view, which shows it if the view embeds the filter.
func (f *filter) note() string {
	if f.active() {
		return "/" + f.typed
	}
	return ""
}

// nothingMatches explains a list that the filter has emptied.
func (f *filter) nothingMatches() string {
	return fmt.Sprintf("Nothing here contains %q. Esc ends the filter.", f.typed)
}

// filterKeys edit a filter, with the view following each letter. The verb is "filter" or "search".
func (d *dashboard) filterKeys(f *filter, verb string) []binding {
	set := func(typed string) {
		if verb == "filter" && typed != f.typed { // other rows begin at the top
			dispatch(d.top().keys(), "Home")
		}
		f.set(typed)
		d.refreshView()
	}
	edit := func() {
		p := d.ask("/", f.typed, set)
		p.changed = func(typed string) { p.pending = func() { set(typed) } }
		p.cancelled = func() { set("") }
	}
	return []binding{
		{keys: "/", help: verb + " by name", hint: verb, do: edit},
		{keys: "Esc", help: "end the " + verb, hint: "end " + verb, when: f.active, do: func() { set("") }},
	}
}
