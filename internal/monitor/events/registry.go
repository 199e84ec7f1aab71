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

// Registry is safe for concurrent use. Only work on one and the same event takes turns, so an event that waits for
// the JVM holds up no other, and no question.
type Registry struct {
	env collect.Env
	// reach calls the collector with the given name.
	reach func(collector string, work func(collect.Source) error) error

	mu       sync.Mutex
	active   []profile.Event // the last one asked for comes first
	stopped  []profile.Event // those that were on before the last end
	rates    map[profile.Event]collect.Rate
	mutexes  map[profile.Event]collect.Mutex
	starting map[*context.CancelCauseFunc]profile.Event
	// resetting are the events that a reset is to start again, unless they are ended meanwhile.
	resetting map[profile.Event]bool
}

// NewRegistry returns a board on which no event is on. reach calls a collector by its name in the table of events.
func NewRegistry(env collect.Env, reach func(collector string, work func(collect.Source) error) error) *Registry {
	return &Registry{
		env: env, reach: reach, rates: map[profile.Event]collect.Rate{}, mutexes: map[profile.Event]collect.Mutex{},
		starting: map[*context.CancelCauseFunc]profile.Event{}, resetting: map[profile.Event]bool{},
	}
}

func (reg *Registry) locked(work func()) {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	work()
}

// Active returns the events that are on.
func (reg *Registry) Active() (active []profile.Event) {
	reg.locked(func() { active = reg.active })
	return active
}

// Latest returns the events that are on, or else those that ran last.
func (reg *Registry) Latest() []profile.Event {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	switch {
	case len(reg.active) > 0:
		return reg.active
	case len(reg.stopped) > 0:
		return reg.stopped
	}
	return []profile.Event{profile.CPU}
}

func (reg *Registry) settings(events []profile.Event) (settings []Setting) {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	for _, event := range events {
		settings = append(settings, Setting{event, reg.rates[event]})
	}
	return settings
}

func (reg *Registry) mutex(event profile.Event) collect.Mutex {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	if reg.mutexes[event] == nil {
		reg.mutexes[event] = collect.NewMutex()
	}
	return reg.mutexes[event]
}

// Start begins to record an event, beside those that are on. It returns when samples are being taken.
func (reg *Registry) Start(ctx context.Context, event profile.Event, rate collect.Rate) error {
	if reg.env.Process.Exited() {
		return fmt.Errorf("cannot record %v: %w", event, proc.ErrExited)
	}
	// Wall-clock time takes its running part from the CPU samples.
	if event == profile.Wall {
		if err := reg.Start(ctx, profile.CPU, rate); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	reg.locked(func() { reg.starting[&cancel] = event })
	defer reg.locked(func() { delete(reg.starting, &cancel) })
	return reg.mutex(event).Do(ctx, func() error {
		if rate == (collect.Rate{}) && slices.Contains(reg.Active(), event) {
			rate = reg.settings([]profile.Event{event})[0].Rate
		}
		if err := reg.reach(event.Info().Collector, func(s collect.Source) error { return s.Start(ctx, event, rate) }); err != nil {
			return err
		}
		reg.locked(func() {
			reg.rates[event] = rate
			reg.publish(append([]profile.Event{event}, reg.without(event)...))
		})
		return nil
	})
}

// StartAll starts all or none. The first of the plan comes to be the main event.
func (reg *Registry) StartAll(ctx context.Context, plan []Setting) error {
	before := reg.Active()
	for _, s := range slices.Backward(plan) {
		if err := reg.Start(ctx, s.Event, s.Rate); err != nil {
			for _, event := range reg.Active() {
				planned := slices.ContainsFunc(plan, func(s Setting) bool { return s.Event == event || s.Event == profile.Wall && event == profile.CPU })
				if planned && !slices.Contains(before, event) {
					reg.Stop(event)
				}
			}
			return err
		}
	}
	return nil
}

// Stop ends the recording of an event, or the attempt to start it. Its history stays.
func (reg *Registry) Stop(event profile.Event) {
	if event == profile.CPU {
		reg.Stop(profile.Wall)
	}
	reg.locked(func() {
		for cancel, starting := range reg.starting {
			if starting == event {
				(*cancel)(errStopped)
			}
		}
	})
	_ = reg.mutex(event).Do(context.Background(), func() error {
		if slices.Contains(reg.Active(), event) {
			// A collector that has panicked records nothing any more.
			_ = reg.reach(event.Info().Collector, func(s collect.Source) error { s.Stop(event); return nil })
			reg.locked(func() { reg.publish(reg.without(event)) })
		}
		return nil
	})
}

// End stops the events, or all if none is given, and remembers what was on for a start that names none.
func (reg *Registry) End(events ...profile.Event) {
	reg.locked(func() {
		if len(reg.active) > 0 {
			reg.stopped = reg.active
		}
		if len(events) == 0 {
			events = slices.Clone(reg.active)
			for _, starting := range reg.starting {
				events = append(events, starting)
			}
			events = slices.AppendSeq(events, maps.Keys(reg.resetting))
		}
		for _, event := range events {
			delete(reg.resetting, event)
		}
	})
	stopped := make(chan struct{}, len(events))
	for _, event := range events {
		if !reg.env.Go(func() { reg.Stop(event); stopped <- struct{}{} }) {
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
func (reg *Registry) Reset(restart bool) error {
	var running []Setting
	if restart {
		running = reg.settings(reg.Active())
	}
	for _, s := range running {
		reg.locked(func() { reg.resetting[s.Event] = true })
	}
	for _, s := range running {
		reg.Stop(s.Event)
	}
	reg.env.Store.Forget()
	var failures []error
	for _, s := range slices.Backward(running) {
		var wanted bool
		reg.locked(func() { wanted = reg.resetting[s.Event]; delete(reg.resetting, s.Event) })
		if !wanted {
			continue
		}
		// These must go on even if the caller has gone.
		if err := reg.Start(reg.env.Life, s.Event, s.Rate); err != nil {
			failures = append(failures, fmt.Errorf("the history is empty, but %v did not start again: %w", s.Event, err))
		}
	}
	return errors.Join(failures...)
}

// Resume gives a collector that has been built anew the events that its predecessor recorded.
func (reg *Registry) Resume(ctx context.Context, collector string) {
	for _, s := range reg.settings(reg.Active()) {
		if s.Event.Info().Collector != collector {
			continue
		}
		_ = reg.mutex(s.Event).Do(ctx, func() error {
			if !slices.Contains(reg.Active(), s.Event) {
				return nil
			}
			if err := reg.reach(collector, func(source collect.Source) error { return source.Start(ctx, s.Event, s.Rate) }); err != nil {
				reg.env.Store.Log(profile.LogNote, fmt.Sprintf("%v did not start again: %v", s.Event, err))
				reg.locked(func() { reg.publish(reg.without(s.Event)) })
			}
			return nil
		})
	}
}

func (reg *Registry) without(event profile.Event) []profile.Event {
	return slices.DeleteFunc(slices.Clone(reg.active), func(other profile.Event) bool { return other == event })
}

func (reg *Registry) publish(active []profile.Event) {
	reg.active = active
	reg.env.Store.Update(func(r *history.Recorder) { r.Status.Events = active })
}

// Describe names the events that are on, with their rates.
func (reg *Registry) Describe() string {
	var phrases []string
	for _, s := range reg.settings(reg.Active()) {
		var rate string
		switch interval := cmp.Or(s.Rate.Interval, s.Event.Info().Interval); {
		case s.Event == profile.CPU:
			rate = fmt.Sprintf("at %d Hz", reg.env.Store.Current().Status.Hz) // which overload may have lowered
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
