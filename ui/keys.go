package ui

import (
	"slices"
	"strings"

	"github.com/gdamore/tcell/v2"
)

// binding is one row of a key table. The tables drive dispatch, the footer, the help and the docs.
type binding struct {
	keys string      // names, apart by spaces: "Down j", "Enter", "Space", "Ctrl-Z"
	help string      // what it does, for the help and the docs
	hint string      // a word or two, if it deserves a place in the footer
	when func() bool // nil means always
	do   func()
}

func (b binding) applies() bool { return b.when == nil || b.when() }

func keyName(event *tcell.EventKey) string {
	switch {
	case event.Key() != tcell.KeyRune:
		return tcell.KeyNames[event.Key()]
	case event.Rune() == ' ':
		return "Space"
	default:
		return string(event.Rune())
	}
}

// bound returns the first binding that applies to the key, or nil.
func bound(bindings []binding, key string) *binding {
	for i, b := range bindings {
		if slices.Contains(strings.Fields(b.keys), key) && b.applies() {
			return &bindings[i]
		}
	}
	return nil
}

func dispatch(bindings []binding, key string) {
	if b := bound(bindings, key); b != nil {
		b.do()
	}
}

// cursor is a position in a list that scrolls.
type cursor struct {
	at, scroll, page int
	centre           bool // the next reveal puts the cursor in the middle of the page
}

// movementKeys are the keys of any list. They are documented once, so they carry no help.
func (c *cursor) movementKeys(move func(by int)) []binding {
	const farthest = 1 << 30
	return []binding{
		{keys: "Up k", do: func() { move(-1) }},
		{keys: "Down j", do: func() { move(1) }},
		{keys: "PgUp", do: func() { move(-max(1, c.page)) }},
		{keys: "PgDn", do: func() { move(max(1, c.page)) }},
		{keys: "Home", do: func() { move(-farthest) }},
		{keys: "End", do: func() { move(farthest) }},
	}
}

// reveal scrolls a list so that the cursor is on the page, and returns the range to draw.
func (c *cursor) reveal(length, page int) (first, end int) {
	c.page, c.at = page, clamp(c.at, 0, length-1)
	if c.centre {
		c.scroll, c.centre = c.at-page/2, false
	}
	c.scroll = clamp(clamp(c.scroll, c.at-page+1, c.at), 0, length-page)
	return c.scroll, min(length, c.scroll+page)
}

// pager shows lines of text that scroll.
type pager struct{ cursor }

func (p *pager) keys() []binding { return p.movementKeys(func(by int) { p.scroll += by }) }

func (p *pager) draw(c canvas, lines [][]span) {
	p.page, p.scroll = c.height, clamp(p.scroll, 0, len(lines)-c.height)
	for y, line := range lines[p.scroll:min(len(lines), p.scroll+c.height)] {
		c.spans(0, y, line...)
	}
}
