package ui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/format"
	"jtop/internal/format/hprof"
	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/source"
)

// Options are a dashboard's settings.
type Options struct {
	Base    *profile.Recording // what Methods and Flame are compared with; may be nil
	Sources *source.Finder     // may be nil
	Memory  Memory             // of a live JVM or a core file; may be nil
	Tab     string             // the title of the tab to begin with; may be ""
	Dump    *hprof.Dump        // if not nil, the dashboard shows only this
}

// lastPatience is how long a command gets to notice that the user has quit.
const lastPatience = 200 * time.Millisecond

// Run shows the dashboard until the user quits or the context ends. It then finishes the files that it is writing,
// but waits for no command. If the terminal is lost under a live dashboard, it saves a snapshot and names it in the
// error. A panic comes back as ErrPanic.
func Run(ctx context.Context, from Source, options Options) error {
	return run(ctx, openScreen, from, options)
}

func run(ctx context.Context, open func() (tcell.Screen, error), from Source, options Options) error {
	hangUps := make(chan os.Signal, 1) // also keeps a second one from ending jtop while it saves
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)
	var d *dashboard
	err := runLoop(ctx, open, func(l *eventLoop) {
		d = newDashboard(l.ctx, from, options, l.terminal)
		if d.live {
			start := d.rec.Start
			d.spawn(func() { d.tick(start) })
		}
		l.run(d, d.posted)
	})
	if d == nil {
		return err
	}
	d.saving.Wait()
	waitAtMost(&d.working, lastPatience)
	if len(hangUps) > 0 && err == nil {
		err = errHangUp
	}
	if !errors.Is(err, errHangUp) || !d.live {
		return err
	}
	path, saveErr := format.Snapshot.SaveNew(".", d.latest, export.Options{})
	if saveErr != nil {
		return errors.Join(err, saveErr)
	}
	return fmt.Errorf("%w; saved %s", err, path)
}

func waitAtMost(group *sync.WaitGroup, patience time.Duration) {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(patience):
	}
}

// tick fetches the recording just after each of its seconds, and faster at first, while the first samples and
// names come in.
func (d *dashboard) tick(start time.Time) {
	const lag = 100 * time.Millisecond // for the monitor to close the second
	for quick := 40 * time.Millisecond; ; quick = min(quick*5/4, time.Second) {
		select {
		case <-d.ctx.Done():
			return
		case now := <-time.After(min(quick, time.Second-(time.Since(start)-lag).Abs()%time.Second)):
			update := d.fetch()
			d.post(func() {
				if now.After(d.message.until) {
					d.message = message{}
				}
				update()
			})
		}
	}
}
