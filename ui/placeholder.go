package ui

type placeholder struct{ name string }

func (p *placeholder) title() string   { return p.name }
func (p *placeholder) refresh()        {}
func (p *placeholder) draw(c canvas)   { c.notice("Nothing here yet.") }
func (p *placeholder) keys() []binding { return nil }
