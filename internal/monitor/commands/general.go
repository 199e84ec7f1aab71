package commands

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"syscall"

	"jtop/internal/monitor/collect/perf"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/text"
)

func (p *Parts) depth(_ context.Context, call *command.Call) error {
	if len(call.Args) > 0 {
		frames, err := strconv.Atoi(strings.Join(call.Args, " "))
		if err != nil {
			return fmt.Errorf("depth takes a number of frames, and not %q", strings.Join(call.Args, " "))
		}
		if err := p.Samples.Do(func(c *perf.Collector) error { return c.SetDepth(frames) }); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintf(call.Out, "keeping %d frames of each stack\n", p.Stacks.Depth())
	return err
}

func (p *Parts) attach(ctx context.Context, call *command.Call) error {
	_, err := p.Link.Attach(ctx)
	if err == nil {
		_, err = fmt.Fprintln(call.Out, "attached")
	}
	return err
}

func (p *Parts) exitCost([]string) string {
	return fmt.Sprintf("This ends %s (%d): it gets SIGTERM, and runs its shutdown hooks.",
		text.Clean(p.Store.Reports().Target.Name), p.Process.PID)
}

func (p *Parts) exit(_ context.Context, call *command.Call) error {
	if p.Link.ReadOnly() {
		return errors.New("--read-only sends no signal: run jtop without it")
	}
	if err := p.Process.Signal(syscall.SIGTERM); err != nil {
		return fmt.Errorf("cannot signal process %d: %w", p.Process.PID, err)
	}
	_, err := fmt.Fprintf(call.Out, "sent SIGTERM to %d\n", p.Process.PID)
	return err
}

func (p *Parts) help(_ context.Context, call *command.Call) error {
	commands := p.Commands()
	if len(call.Args) > 0 {
		one, err := commands.Need(strings.Join(call.Args, " "))
		if err != nil {
			return err
		}
		commands = command.Set{*one}
	}
	var help strings.Builder
	for _, c := range commands {
		fmt.Fprintf(&help, "%s\n    %s\n", c.Synopsis(), c.Summary)
	}
	_, err := io.WriteString(call.Out, help.String())
	return err
}
