// Package events knows which events are being recorded, and turns them on and off at their collectors.
package events

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/collect"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/text"
)

// endPatience keeps a collector that is stuck in a read of the JVM from holding back a recording.
const endPatience = 5 * time.Second

var errStopped = errors.New("the event was stopped before it had started")

// Board is safe for concurrent use. Only work on one and the same event takes turns, so an event that waits for
// the JVM holds up no other, and no question.
type Board struct {
	env collect.Env
	// reach calls the collector with the given name.
	reach func(collector string, work func(collect.Source) error) error

	mu       sync.Mutex
	active   []profile.Event // the last one asked for comes first
	stopped  []profile.Event // those that were on before the last end
	rates    map[profile.Event]collect.Rate
	turns    map[profile.Event]collect.Turn
	starting map[*context.CancelCauseFunc]profile.Event
	// resetting are the events that a reset is to start again, unless they are ended meanwhile.
	resetting map[profile.Event]bool
}

// NewBoard returns a board on which no event is on. reach calls a collector by its name in the table of events.
func NewBoard(env collect.Env, reach func(collector string, work func(collect.Source) error) error) *Board {
	return &Board{
		env: env, reach: reach, rates: map[profile.Event]collect.Rate{}, turns: map[profile.Event]collect.Turn{},
		starting: map[*context.CancelCauseFunc]profile.Event{}, resetting: map[profile.Event]bool{},
	}
}

func (b *Board) locked(work func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	work()
}

// Active returns the events that are on.
func (b *Board) Active() (active []profile.Event) {
	b.locked(func() { active = b.active })
	return active
}

// Latest returns the events that are on, or else those that ran last.
func (b *Board) Latest() []profile.Event {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case len(b.active) > 0:
		return b.active
	case len(b.stopped) > 0:
		return b.stopped
	}
	return []profile.Event{profile.CPU}
}

func (b *Board) settings(events []profile.Event) (settings []Setting) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, event := range events {
		settings = append(settings, Setting{event, b.rates[event]})
	}
	return settings
}

func (b *Board) turn(event profile.Event) collect.Turn {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.turns[event] == nil {
		b.turns[event] = collect.NewTurn()
	}
	return b.turns[event]
}

// Start begins to record an event, beside those that are on. It returns when samples are being taken.
func (b *Board) Start(ctx context.Context, event profile.Event, rate collect.Rate) error {
	if b.env.Process.Exited() {
		return fmt.Errorf("cannot record %v: %w", event, proc.ErrExited)
	}
	// Wall-clock time takes its running part from the CPU samples.
	if event == profile.Wall {
		if err := b.Start(ctx, profile.CPU, rate); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	b.locked(func() { b.starting[&cancel] = event })
	defer b.locked(func() { delete(b.starting, &cancel) })
	return b.turn(event).Take(ctx, func() error {
		if rate == (collect.Rate{}) && slices.Contains(b.Active(), event) {
			rate = b.settings([]profile.Event{event})[0].Rate
		}
		if err := b.reach(event.Info().Collector, func(s collect.Source) error { return s.Start(ctx, event, rate) }); err != nil {
			return err
		}
		b.locked(func() {
			b.rates[event] = rate
			b.publish(append([]profile.Event{event}, b.without(event)...))
		})
		return nil
	})
}

// StartAll starts all or none. The first of the plan comes to be the main event.
func (b *Board) StartAll(ctx context.Context, plan []Setting) error {
	before := b.Active()
	for _, s := range slices.Backward(plan) {
		if err := b.Start(ctx, s.Event, s.Rate); err != nil {
			for _, event := range b.Active() {
				planned := slices.ContainsFunc(plan, func(s Setting) bool { return s.Event == event || s.Event == profile.Wall && event == profile.CPU })
				if planned && !slices.Contains(before, event) {
					b.Stop(event)
				}
			}
			return err
		}
	}
	return nil
}

// Stop ends the recording of an event, or the attempt to start it. Its history stays.
func (b *Board) Stop(event profile.Event) {
	if event == profile.CPU {
		b.Stop(profile.Wall)
	}
	b.locked(func() {
		for cancel, starting := range b.starting {
			if starting == event {
				(*cancel)(errStopped)
			}
		}
	})
	_ = b.turn(event).Take(context.Background(), func() error {
		if slices.Contains(b.Active(), event) {
			// A collector that has panicked records nothing any more.
			_ = b.reach(event.Info().Collector, func(s collect.Source) error { s.Stop(event); return nil })
			b.locked(func() { b.publish(b.without(event)) })
		}
		return nil
	})
}

// End stops the events, or all if none is given, and remembers what was on for a start that names none.
func (b *Board) End(events ...profile.Event) {
	b.locked(func() {
		if len(b.active) > 0 {
			b.stopped = b.active
		}
		if len(events) == 0 {
			events = slices.Clone(b.active)
			for _, starting := range b.starting {
				events = append(events, starting)
			}
			events = slices.AppendSeq(events, maps.Keys(b.resetting))
		}
		for _, event := range events {
			delete(b.resetting, event)
		}
	})
	stopped := make(chan struct{}, len(events))
	for _, event := range events {
		if !b.env.Go(func() { b.Stop(event); stopped <- struct{}{} }) {
			return
		}
	}
	patience := time.After(endPatience)
	for range events {
		select {
		case <-stopped:
		case <-patience:
			return
		}
	}
}

// Reset forgets the history. Unless all events have only just begun, it must restart them, since older samples may
// still be in a ring, in the agent, or in a thread's account.
func (b *Board) Reset(restart bool) error {
	var running []Setting
	if restart {
		running = b.settings(b.Active())
	}
	for _, s := range running {
		b.locked(func() { b.resetting[s.Event] = true })
	}
	for _, s := range running {
		b.Stop(s.Event)
	}
	b.env.Store.Forget()
	var failures []error
	for _, s := range slices.Backward(running) {
		var wanted bool
		b.locked(func() { wanted = b.resetting[s.Event]; delete(b.resetting, s.Event) })
		if !wanted {
			continue
		}
		// These must go on even if the caller has gone.
		if err := b.Start(b.env.Life, s.Event, s.Rate); err != nil {
			failures = append(failures, fmt.Errorf("the history is empty, but %v did not start again: %w", s.Event, err))
		}
	}
	return errors.Join(failures...)
}

// Resume gives a collector that has been built anew the events that its predecessor recorded.
func (b *Board) Resume(ctx context.Context, collector string) {
	for _, s := range b.settings(b.Active()) {
		if s.Event.Info().Collector != collector {
			continue
		}
		_ = b.turn(s.Event).Take(ctx, func() error {
			if !slices.Contains(b.Active(), s.Event) {
				return nil
			}
			if err := b.reach(collector, func(source collect.Source) error { return source.Start(ctx, s.Event, s.Rate) }); err != nil {
				b.env.Store.Log(profile.LogNote, fmt.Sprintf("%v did not start again: %v", s.Event, err))
				b.locked(func() { b.publish(b.without(s.Event)) })
			}
			return nil
		})
	}
}

func (b *Board) without(event profile.Event) []profile.Event {
	return slices.DeleteFunc(slices.Clone(b.active), func(other profile.Event) bool { return other == event })
}

func (b *Board) publish(active []profile.Event) {
	b.active = active
	b.env.Store.Update(func(r *history.Recorder) { r.Status.Events = active })
}

// Describe names the events that are on, with their rates.
func (b *Board) Describe() string {
	var phrases []string
	for _, s := range b.settings(b.Active()) {
		var rate string
		switch interval := cmp.Or(s.Rate.Interval, s.Event.Info().Interval); {
		case s.Event == profile.CPU:
			rate = fmt.Sprintf("at %d Hz", b.env.Store.Current().Status.Hz) // which overload may have lowered
		case s.Event.Unit() == profile.Nanoseconds:
			rate = fmt.Sprintf("at %d Hz", cmp.Or(s.Rate.Hz, profile.DefaultHz))
		case s.Event.Unit() == profile.Bytes:
			rate = "every " + text.Bytes(interval)
		default:
			rate = fmt.Sprintf("every %d", interval)
		}
		phrases = append(phrases, s.Event.String()+" "+rate)
	}
	return cmp.Or(strings.Join(phrases, ", "), "nothing")
}
