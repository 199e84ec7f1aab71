package commands

import (
	"context"
	"errors"
	"slices"
	"time"

	"jtop/internal/monitor/collect/holders"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/report"
)

func (p *Parts) showHolders(ctx context.Context, call *command.Call) error {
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
