package commands

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"jtop/internal/format/files"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/monitor/supervisor"
)

// tidyPatience is how long an interrupted command gets to remove its files, before its caller goes on without it.
const tidyPatience = 400 * time.Millisecond

type action = func(context.Context, *command.Call) error

// on makes an action of a collector's method. It reaches whichever collector is in the slot at the time.
func on[C supervisor.Collector](slot *supervisor.Slot[C], method func(C, context.Context, *command.Call) error) action {
	return func(ctx context.Context, call *command.Call) error {
		return slot.Do(func(collector C) error { return method(collector, ctx, call) })
	}
}

func costOn[C supervisor.Collector](slot *supervisor.Slot[C], method func(C, []string) string) func([]string) string {
	return func(args []string) (cost string) {
		_ = slot.Do(func(collector C) error { cost = method(collector, args); return nil }) // the action fails as well
		return cost
	}
}

// guarded gives a command what all have in common. A call that is going to be refused has no cost to ask about.
func (p *Parts) guarded(plain command.Command) command.Command {
	wrapped := plain
	if plain.Cost != nil {
		wrapped.Cost = func(args []string) string {
			if p.Link.ReadOnly() || plain.Check(args) != nil {
				return ""
			}
			return plain.Cost(args)
		}
	}
	wrapped.Run = func(ctx context.Context, call *command.Call) error {
		if err := plain.Check(call.Args); err != nil {
			return err
		}
		return p.runApart(ctx, &plain, *call)
	}
	return wrapped
}

// runApart returns soon after the context ends, even if the command is stuck in the JVM, and turns a panic into
// an error.
func (p *Parts) runApart(ctx context.Context, verb *command.Command, call command.Call) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.Life, cancel)()
	var answer bytes.Buffer
	out, done := call.Out, make(chan error, 1)
	call.Out = &answer
	if call.Files == nil {
		call.Files = files.Own{}
	}
	started := p.Go(func() {
		var err error
		bug := p.Guard(func() { err = verb.Run(ctx, &call) })
		done <- errors.Join(err, bug)
	})
	if !started {
		return fmt.Errorf("%s cannot run, as jtop is ending", verb.Name)
	}
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		select {
		case err = <-done:
		case <-time.After(tidyPatience):
			return fmt.Errorf("%s was interrupted while it waited for the JVM", verb.Name)
		}
	}
	_, writeErr := answer.WriteTo(out)
	return errors.Join(err, writeErr)
}

// pauses wraps an action that pauses the JVM.
func (p *Parts) pauses(plain action) action {
	return func(ctx context.Context, call *command.Call) error {
		if !p.pausing.TryLock() {
			return errors.New("another action on the heap is under way: try again when it has ended")
		}
		defer p.pausing.Unlock()
		err := plain(ctx, call)
		if err != nil && ctx.Err() != nil {
			return errors.New("it was interrupted; the JVM finishes what it has begun")
		}
		return err
	}
}
