package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"jtop/internal/command"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// maxGuestHz limits the JVM's own user, because the timer interrupts every CPU, whatever runs there.
const maxGuestHz = 1000

// setting is an event with the rate to start it at.
type setting struct {
	event profile.Event
	rate  Rate
}

// parseEvents takes the words that begin with a letter for events, which commas may also part.
func parseEvents(words []string) (events []profile.Event, rest []string, err error) {
	for _, word := range words {
		if word == "" || word[0] < 'A' {
			rest = append(rest, word)
			continue
		}
		for name := range strings.SplitSeq(word, ",") {
			var event profile.Event
			if event.UnmarshalText([]byte(name)) != nil || event == profile.Samples {
				return nil, nil, fmt.Errorf("unknown event %q: use one of %s", name, strings.Join(profile.EventNames(), ", "))
			}
			if !slices.Contains(events, event) {
				events = append(events, event)
			}
		}
	}
	return events, rest, nil
}

// ParseRate reads an interval. A bare number is in the event's unit, and 0 means its default.
func ParseRate(event profile.Event, word string) (Rate, error) {
	if word == "0" {
		return Rate{}, nil
	}
	if event.Unit() != profile.Nanoseconds {
		interval, err := text.ParseBytes(word)
		if err != nil || interval == 0 {
			return Rate{}, fmt.Errorf("%q is no interval for %v: write a number above 0, like 1000 or 512k", word, event)
		}
		return Rate{Interval: interval}, nil
	}
	var hz int
	if number, isRate := strings.CutSuffix(strings.ToLower(word), "hz"); isRate {
		hz, _ = strconv.Atoi(number)
	} else {
		period, err := time.ParseDuration(word)
		if err != nil {
			period, _ = time.ParseDuration(word + "ns")
		}
		if period > 0 && period <= time.Second {
			hz = int((time.Second + period/2) / period)
		}
	}
	if hz < 1 || hz > MaxHz {
		return Rate{}, fmt.Errorf("%q is no interval for %v: write a time from %v to 1s, or a rate from 1hz to %dhz",
			word, event, time.Second/MaxHz, MaxHz)
	}
	return Rate{Hz: hz}, nil
}

// planStart returns what the arguments of start ask for, the main event first. It needs the events' lock.
func (e *events) planStart(args []string) (plan []setting, err error) {
	named, rest, err := parseEvents(args)
	if err != nil {
		return nil, err
	}
	if len(rest) > 1 || len(rest) == 1 && strings.HasPrefix(rest[0], "--") {
		return nil, fmt.Errorf("start takes events, one interval and --reset, and not %q", strings.Join(rest, " "))
	}
	for _, event := range named {
		plan = append(plan, setting{event: event})
	}
	if len(plan) == 0 {
		plan = e.settings(latestEvents(e.active, e.stopped))
	}
	if len(rest) == 0 {
		return plan, nil
	}
	rate, err := ParseRate(plan[0].event, rest[0])
	for i := range plan {
		if plan[i].event.Unit() == plan[0].event.Unit() {
			plan[i].rate = rate
		}
	}
	return plan, err
}

// latestEvents returns the events that are on, or else those that ran last.
func latestEvents(active, stopped []profile.Event) []profile.Event {
	switch {
	case len(active) > 0:
		return active
	case len(stopped) > 0:
		return stopped
	}
	return []profile.Event{profile.CPU}
}

func (e *events) settings(events []profile.Event) (settings []setting) {
	for _, event := range events {
		settings = append(settings, setting{event, e.rates[event]})
	}
	return settings
}

func (s setting) needsAgent() bool { return s.event == profile.Alloc || s.event == profile.Live }

func (m *Monitor) startCost(args []string) string {
	named, _, _ := parseEvents(args)
	if slices.ContainsFunc(named, func(event profile.Event) bool { return setting{event: event}.needsAgent() }) {
		return m.attachment.cost()
	}
	return ""
}

// checkGuest refuses the JVM's own user what would write a file, or weigh on other processes.
func (m *Monitor) checkGuest(s setting) error {
	switch least := defaultIntervals[s.event]; {
	case s.needsAgent() && m.attachment.current() == nil:
		return fmt.Errorf("%v needs the agent, which the JVM's user may not load: run `sudo jtop ctl -p %d attach`", s.event, m.process.PID)
	case s.rate.Hz > maxGuestHz:
		return fmt.Errorf("the JVM's user may sample at up to %d Hz: lower the rate, or use sudo", maxGuestHz)
	case s.rate.Interval != 0 && s.rate.Interval < least:
		return fmt.Errorf("the JVM's user may sample %v at an interval of %d or more: raise it, or use sudo", s.event, least)
	}
	return nil
}

func (m *Monitor) startCommand(ctx context.Context, call *command.Call) error {
	e := m.events
	e.mu.Lock()
	defer e.mu.Unlock()
	args, reset := command.CutFlag(call.Args, "--reset")
	plan, err := e.planStart(args)
	for _, s := range plan {
		if err == nil && call.Guest {
			err = m.checkGuest(s)
		}
	}
	if err != nil {
		return err
	}
	// The reset comes second, so that an event that cannot be had costs no history.
	before := e.active
	for _, s := range slices.Backward(plan) {
		if err := e.begin(ctx, s.event, s.rate); err != nil {
			e.stopEach(slices.DeleteFunc(slices.Clone(e.active), func(event profile.Event) bool { return slices.Contains(before, event) }))
			return err
		}
	}
	if reset {
		if err := e.reset(ctx, len(before) > 0); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintln(call.Out, "recording", e.describe())
	return err
}

func (m *Monitor) stopCommand(_ context.Context, call *command.Call) error {
	named, rest, err := parseEvents(call.Args)
	if err == nil && len(rest) > 0 {
		err = fmt.Errorf("stop takes only events, and not %q", rest[0])
	}
	if err != nil {
		return err
	}
	e := m.events
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(named) == 0 {
		named = e.active
	}
	e.end(named)
	_, err = fmt.Fprintf(call.Out, "recording %s; %d samples so far\n", e.describe(), countSamples(m.Recording()))
	return err
}

func (m *Monitor) resetCommand(ctx context.Context, call *command.Call) error {
	if err := noArguments("reset", call); err != nil {
		return err
	}
	e := m.events
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.reset(ctx, true); err != nil {
		return err
	}
	_, err := fmt.Fprintln(call.Out, "the history is empty; recording", e.describe())
	return err
}

// reset forgets the history. Unless all events have only just begun, it must restart them, since older samples may
// still be in a ring, in the agent, or in a thread's account.
func (e *events) reset(ctx context.Context, restart bool) error {
	var running []setting
	if restart {
		running = e.settings(e.active)
		e.stopEach(e.active)
	}
	e.monitor.update(forget)
	var failures []error
	for _, s := range slices.Backward(running) {
		// These must go on even if the caller has gone.
		if err := e.begin(e.monitor.life, s.event, s.rate); err != nil {
			failures = append(failures, fmt.Errorf("the history is empty, but %v did not start again: %w", s.event, err))
		}
	}
	return errors.Join(append(failures, e.monitor.timing.reset(ctx))...)
}

func forget(r *profile.Recorder) {
	r.Reset()
	r.Status.Samples, r.Status.Lost, r.Status.Unfinished = 0, nil, nil
}

// describe names the events that are on, with their rates. It needs the events' lock.
func (e *events) describe() string {
	var phrases []string
	for _, s := range e.settings(e.active) {
		var rate string
		switch {
		case s.event == profile.CPU:
			rate = fmt.Sprintf("at %d Hz", e.monitor.Recording().Status.Hz) // which overload may have lowered
		case s.event.Unit() == profile.Nanoseconds:
			rate = fmt.Sprintf("at %d Hz", cmp.Or(s.rate.Hz, DefaultHz))
		case s.needsAgent():
			rate = "every " + text.Bytes(cmp.Or(s.rate.Interval, defaultAllocInterval))
		default:
			rate = fmt.Sprintf("every %d", cmp.Or(s.rate.Interval, defaultIntervals[s.event]))
		}
		phrases = append(phrases, s.event.String()+" "+rate)
	}
	return cmp.Or(strings.Join(phrases, ", "), "nothing")
}
