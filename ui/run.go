package ui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/tview"

	"jtop/internal/export"
	"jtop/internal/profile"
	"jtop/internal/source"
)

// Options are a dashboard's settings.
type Options struct {
	Base    *profile.Recording // what Methods and Flame are compared with; may be nil
	Sources *source.Finder     // may be nil
}

// errHangUp means that the terminal is gone.
var errHangUp = errors.New("the terminal was closed")

// Run shows the dashboard until the user quits or the context ends. If the terminal is lost under
// a live dashboard, it saves a snapshot and names it in the error.
func Run(ctx context.Context, from Source, options Options) error {
	hangUps := make(chan os.Signal, 1) // also keeps a second one from ending jtop while it saves
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)
	ctx, cancel := context.WithCancel(ctx)
	app := tview.NewApplication()
	d := newDashboard(ctx, from, options, terminalOf(app))
	defer d.working.Wait()
	defer cancel()
	if d.live {
		go d.tick(d.rec.Start)
	}
	err := runApplication(ctx, app, d, d.posted)
	if len(hangUps) > 0 {
		err = errHangUp
	}
	if !errors.Is(err, errHangUp) || !d.live {
		return err
	}
	path, saveErr := export.Snapshot.SaveNew(".", from.Recording(), export.Options{})
	if saveErr != nil {
		return errors.Join(err, saveErr)
	}
	return fmt.Errorf("%w; saved %s", err, path)
}

// tick refreshes the screen just after each second of the recording, and faster at first, while the
// first samples and names come in.
func (d *dashboard) tick(start time.Time) {
	const lag = 100 * time.Millisecond // for the monitor to close the second
	for quick := 40 * time.Millisecond; ; quick = min(quick*5/4, time.Second) {
		select {
		case <-d.ctx.Done():
			return
		case now := <-time.After(min(quick, time.Second-(time.Since(start)-lag).Abs()%time.Second)):
			d.post(func() {
				if now.After(d.message.until) {
					d.message = message{}
				}
				d.update()
			})
		}
	}
}

// application is a whole screen.
type application interface {
	draw(screen tcell.Screen)
	press(event *tcell.EventKey)
	click(x, y int)
}

func (d *dashboard) click(x, y int) { d.surface.click(x, y) }

// runApplication owns the terminal until the application stops, and runs what is posted on the event loop.
func runApplication(ctx context.Context, app *tview.Application, screen application, posted <-chan func()) error {
	root := tview.NewBox().SetBackgroundColor(tcell.ColorDefault)
	app.SetRoot(root, true).EnableMouse(true)
	app.SetBeforeDrawFunc(func(s tcell.Screen) bool { screen.draw(s); return true })
	app.SetInputCapture(func(event *tcell.EventKey) *tcell.EventKey {
		// A slow link delivers Esc together with the next key, which then looks like Alt.
		if event.Modifiers()&tcell.ModAlt != 0 {
			screen.press(tcell.NewEventKey(tcell.KeyEsc, 0, 0))
			event = tcell.NewEventKey(event.Key(), event.Rune(), event.Modifiers()&^tcell.ModAlt)
		}
		screen.press(event)
		return nil
	})
	app.SetMouseCapture(mouseHandler(screen))

	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	defer stop()
	go func() {
		// QueueUpdate never returns once the loop has ended, so nobody waits for this goroutine.
		for ctx.Err() == nil {
			select {
			case do := <-posted:
				app.QueueUpdateDraw(do)
			case <-ctx.Done():
			}
		}
		app.QueueUpdate(app.Stop)
	}()

	err := app.Run()
	if _, unreadable := errors.AsType[*tcell.EventError](err); unreadable {
		return errHangUp
	}
	if errors.Is(err, syscall.ENXIO) {
		return fmt.Errorf("the dashboard needs a controlling terminal, which `su -c` and setsid take away: use sudo, or -b for plain text (%w)", err)
	}
	if err != nil {
		return fmt.Errorf("cannot use the terminal (TERM=%s): %w; try TERM=xterm-256color, or -b for plain text", os.Getenv("TERM"), err)
	}
	return nil
}

// mouseHandler makes a double click Enter, the right button Esc, and the wheel the arrows.
func mouseHandler(screen application) func(*tcell.EventMouse, tview.MouseAction) (*tcell.EventMouse, tview.MouseAction) {
	keys := map[tview.MouseAction]tcell.Key{
		tview.MouseRightClick: tcell.KeyEsc, tview.MouseScrollUp: tcell.KeyUp, tview.MouseScrollDown: tcell.KeyDown,
	}
	var clickedX, clickedY int
	return func(event *tcell.EventMouse, action tview.MouseAction) (*tcell.EventMouse, tview.MouseAction) {
		x, y := event.Position()
		switch key, bound := keys[action]; {
		case action == tview.MouseLeftDoubleClick && x == clickedX && y == clickedY:
			screen.press(tcell.NewEventKey(tcell.KeyEnter, 0, 0))
		case action == tview.MouseLeftClick || action == tview.MouseLeftDoubleClick:
			clickedX, clickedY = x, y
			screen.click(x, y)
		case bound:
			screen.press(tcell.NewEventKey(key, 0, 0))
		default:
			return event, action
		}
		return nil, action
	}
}

func terminalOf(app *tview.Application) terminal {
	return terminal{quit: app.Stop, suspend: func() { suspend(app) }}
}

// suspend gives the terminal back and stops the job, as Ctrl-Z does in a cooked terminal.
func suspend(app *tview.Application) {
	app.Suspend(func() {
		resumed := make(chan os.Signal, 1)
		signal.Notify(resumed, syscall.SIGCONT)
		defer signal.Stop(resumed)
		_ = syscall.Kill(0, syscall.SIGTSTP) // cannot fail for one's own group
		select {
		case <-resumed:
		case <-time.After(time.Second): // without a shell's job control, the kernel ignores the signal
		}
	})
}
