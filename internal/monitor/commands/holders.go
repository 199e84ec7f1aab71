package commands

import (
	"context"
	"errors"
	"slices"
	"time"

	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/collect/holders"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/report"
)

func (p *Parts) showHolders(ctx context.Context, call *command.Call) error {
	p.awaitApplication(ctx)
	request := holders.Request{Quick: slices.Contains(call.Args, "--quick"), Progress: eachSecond(call.Progress)}
	err := p.Holders.Do(func(c *holders.Collector) error { return c.Walk(ctx, request) })
	switch {
	case err == nil:
		return report.WriteHolders(call.Out, p.Store.Current())
	case ctx.Err() != nil:
		return errors.New("the walk of the heap was interrupted")
	}
	return err
}

// awaitApplication matters to a monitor that has just opened. Walks are compared by the application's fields, so two that
// disagree on which those are would show growth that is not there.
func (p *Parts) awaitApplication(ctx context.Context) {
	const patience, pause = 2 * time.Second, 10 * time.Millisecond
	isKnown := func() bool {
		application := p.Store.Latest().Application
		return application != nil && len(application.Packages) > 0
	}
	for !isKnown() && time.Since(p.Store.Start()) < patience && collect.Sleep(ctx, pause) {
		continue
	}
}

// eachSecond thins out progress, of which `jtop ctl` prints every line.
func eachSecond(show func(string)) func(string) {
	shown := time.Now()
	return func(progress string) {
		if time.Since(shown) >= time.Second {
			shown = time.Now()
			show(progress)
		}
	}
}
