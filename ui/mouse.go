package ui

import (
	"image"
	"time"

	"github.com/gdamore/tcell/v2"
)

const doubleClickTime = 500 * time.Millisecond

// mouse makes a double click Enter, the right button Esc, and the wheel the arrows.
type mouse struct {
	held      tcell.ButtonMask
	pressedAt image.Point
	clickedAt image.Point
	clicked   time.Time
}

// handle reports whether the event has reached the application.
func (m *mouse) handle(app application, event *tcell.EventMouse) bool {
	const wheel = tcell.WheelUp | tcell.WheelDown | tcell.WheelLeft | tcell.WheelRight
	press := func(key tcell.Key) { app.press(tcell.NewEventKey(key, 0, 0)) }
	at, buttons := image.Pt(event.Position()), event.Buttons()
	held := m.held
	if buttons&wheel == 0 { // a turn of the wheel does not say which buttons are held
		m.held = buttons
	}
	switch {
	case buttons&tcell.WheelUp != 0:
		press(tcell.KeyUp)
	case buttons&tcell.WheelDown != 0:
		press(tcell.KeyDown)
	case held == 0:
		m.pressedAt = at
		return false
	case buttons != 0 || at != m.pressedAt:
		return false
	case held == tcell.ButtonSecondary:
		press(tcell.KeyEsc)
	case held != tcell.ButtonPrimary:
		return false
	case at == m.clickedAt && event.When().Sub(m.clicked) < doubleClickTime:
		m.clicked = time.Time{}
		press(tcell.KeyEnter)
	default:
		m.clickedAt, m.clicked = at, event.When()
		app.click(at.X, at.Y)
	}
	return true
}
