package ui

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/gdamore/tcell/v2"
)

// errHangUp means that the terminal is gone.
var errHangUp = errors.New("the terminal was closed")

// ErrPanic is in the error of a dashboard that a bug has ended. The terminal has been restored, and the error's
// text has the stack.
var ErrPanic = errors.New("jtop has a bug")

// application is a whole screen.
type application interface {
	draw(screen tcell.Screen)
	press(event *tcell.EventKey)
	click(x, y int)
	// typing reports whether keys go to a line of text, so that a burst of them needs only one draw.
	typing() bool
	// catchUp does the work that typing has put off, and reports whether there was any.
	catchUp() bool
}

// terminal is what an application can ask of the loop that runs it.
type terminal struct {
	quit, suspend func()
	fail          func(error) // ends the loop with an error, from any goroutine
}

// catchPanic is deferred by every goroutine of the package.
func (t terminal) catchPanic() {
	if bug := recover(); bug != nil {
		t.fail(fmt.Errorf("%w: %v\n\n%s", ErrPanic, bug, bytes.TrimSpace(debug.Stack())))
	}
}

// eventLoop owns a screen. Its context ends when the user quits, a signal comes or something fails.
type eventLoop struct {
	terminal
	ctx    context.Context
	screen *frame
	mouse  mouse
}

// openScreen takes the terminal over.
func openScreen() (tcell.Screen, error) {
	screen, err := tcell.NewScreen()
	if err == nil {
		err = screen.Init()
	}
	switch {
	case errors.Is(err, syscall.ENXIO):
		return nil, fmt.Errorf("the dashboard needs a controlling terminal, which `su -c` and setsid take away: use sudo, or -b for plain text (%w)", err)
	case err != nil:
		return nil, fmt.Errorf("cannot use the terminal (TERM=%s): %w; try TERM=xterm-256color, or -b for plain text", os.Getenv("TERM"), err)
	}
	screen.EnableMouse(tcell.MouseButtonEvents)
	return screen, nil
}

// runLoop calls body with a loop on the screen, and then gives the terminal back, whatever has happened.
func runLoop(ctx context.Context, open func() (tcell.Screen, error), body func(*eventLoop)) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	defer stop()
	screen, err := open()
	if err != nil {
		return err
	}
	defer screen.Fini()
	ctx, cancel := context.WithCancelCause(ctx)
	l := &eventLoop{ctx: ctx, screen: newFrame(screen)}
	l.terminal = terminal{quit: func() { cancel(nil) }, suspend: l.suspendJob, fail: cancel}
	func() {
		defer l.catchPanic()
		body(l)
	}()
	cancel(nil)
	if cause := context.Cause(ctx); errors.Is(cause, ErrPanic) || errors.Is(cause, errHangUp) {
		return cause
	}
	return nil
}

// run shows an application, and gives it the user's input and what is posted, until the loop ends.
func (l *eventLoop) run(app application, posted <-chan func()) {
	const typeAhead = 64
	events := make(chan tcell.Event, typeAhead)
	go l.screen.ChannelEvents(events, l.ctx.Done())
	for changed := true; l.ctx.Err() == nil; {
		if changed && (len(events) == 0 || !app.typing()) {
			l.screen.Clear()
			app.draw(l.screen)
			l.screen.Show()
			changed = len(events) == 0 && app.catchUp()
			if changed {
				continue
			}
		}
		select {
		case <-l.ctx.Done():
		case do := <-posted:
			do()
			changed = true
		case event := <-events:
			changed = l.handle(app, event) || changed
		}
	}
}

// handle reports whether the screen must be drawn again.
func (l *eventLoop) handle(app application, event tcell.Event) bool {
	switch event := event.(type) {
	case *tcell.EventKey:
		// A slow link delivers Esc together with the next key, which then looks like Alt.
		if event.Modifiers()&tcell.ModAlt != 0 {
			app.press(tcell.NewEventKey(tcell.KeyEsc, 0, 0))
			event = tcell.NewEventKey(event.Key(), event.Rune(), event.Modifiers()&^tcell.ModAlt)
		}
		app.press(event)
	case *tcell.EventMouse:
		return l.mouse.handle(app, event)
	case *tcell.EventResize:
		l.screen.forget()
	case *tcell.EventError:
		l.fail(errHangUp)
	}
	return true
}

// suspendJob gives the terminal back and stops the job, as Ctrl-Z does in a cooked terminal.
func (l *eventLoop) suspendJob() {
	if l.screen.Suspend() != nil {
		return
	}
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, syscall.SIGCONT)
	defer signal.Stop(resumed)
	_ = syscall.Kill(0, syscall.SIGTSTP) // cannot fail for one's own group
	select {
	case <-resumed:
	case <-time.After(time.Second): // without a shell's job control, the kernel ignores the signal
	}
	l.screen.forget()
	if l.screen.Resume() != nil {
		l.fail(errHangUp)
	}
}
