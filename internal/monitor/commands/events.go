package commands

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"jtop/internal/monitor/collect/timing"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/monitor/events"
	"jtop/internal/profile"
)

// maxGuestHz limits the JVM's own user, because the timer interrupts every CPU, whatever runs there.
const maxGuestHz = 1000

func (p *Parts) startCost(args []string) string {
	named, _, _ := events.Parse(args)
	var costs []string
	if slices.ContainsFunc(named, func(event profile.Event) bool { return event.Info().Agent }) {
		costs = append(costs, p.Link.Cost())
	}
	for _, event := range named {
		if hooks := event.Info().Hooks; hooks != "" && !slices.Contains(p.Events.Active(), event) {
			costs = append(costs, hooks)
		}
	}
	return strings.TrimSpace(strings.Join(costs, " "))
}

// checkGuest refuses the JVM's own user what would write a file, or weigh on other processes.
func (p *Parts) checkGuest(s events.Setting) error {
	switch info := s.Event.Info(); {
	case info.Agent && p.Link.Current() == nil:
		return fmt.Errorf("%v needs the agent, which the JVM's user may not load: run `sudo jtop ctl -p %d attach`", s.Event, p.Process.PID)
	case info.Hooks != "":
		return fmt.Errorf("%v hooks the JVM's calls, which the JVM's user may not ask for: use sudo", s.Event)
	case s.Rate.Hz > maxGuestHz:
		return fmt.Errorf("the JVM's user may sample at up to %d Hz: lower the rate, or use sudo", maxGuestHz)
	case !info.Agent && s.Rate.Interval != 0 && s.Rate.Interval < info.Interval:
		return fmt.Errorf("the JVM's user may sample %v at an interval of %d or more: raise it, or use sudo", s.Event, info.Interval)
	}
	return nil
}

func (p *Parts) start(ctx context.Context, call *command.Call) error {
	args, reset := command.CutFlag(call.Args, "--reset")
	plan, err := p.Events.Plan(args)
	for _, s := range plan {
		if err == nil && call.Guest {
			err = p.checkGuest(s)
		}
	}
	if err != nil {
		return err
	}
	// The reset comes second, so that an event that cannot be had costs no history.
	anyWasOn := len(p.Events.Active()) > 0
	err = p.Events.StartAll(ctx, plan)
	if err == nil && reset {
		err = p.forget(ctx, anyWasOn)
	}
	if err == nil {
		_, err = fmt.Fprintln(call.Out, "recording", p.Events.Describe())
	}
	return err
}

func (p *Parts) stop(_ context.Context, call *command.Call) error {
	named, rest, err := events.Parse(call.Args)
	if err == nil && len(rest) > 0 {
		err = fmt.Errorf("stop takes only events, and not %q", rest[0])
	}
	if err != nil {
		return err
	}
	p.Events.End(named...)
	_, err = fmt.Fprintf(call.Out, "recording %s; %d samples so far\n", p.Events.Describe(), CountSamples(p.Store.Current()))
	return err
}

func (p *Parts) reset(ctx context.Context, call *command.Call) error {
	err := p.forget(ctx, true)
	if err == nil {
		_, err = fmt.Fprintln(call.Out, "the history is empty; recording", p.Events.Describe())
	}
	return err
}

func (p *Parts) forget(ctx context.Context, restart bool) error {
	return errors.Join(p.Events.Reset(restart), p.Timing.Do(func(c *timing.Collector) error { return c.Reset(ctx) }))
}
