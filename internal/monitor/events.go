package monitor

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"jtop/internal/proc"
	"jtop/internal/profile"
)

// DefaultHz is prime, so that sampling does not fall in step with periodic work.
const DefaultHz = 199

// Rate says how often to sample. A zero field means the event's default.
type Rate struct {
	Hz       int   // for events that measure time; a rate given here is never lowered
	Interval int64 // for the others, in the event's unit
}

// eventSource is a part that records one or more events.
type eventSource interface {
	// start returns when samples are being taken. For an event that is on, it changes the rate.
	start(ctx context.Context, event profile.Event, rate Rate) error
	// stop returns when the event's last samples are in the history.
	stop(event profile.Event)
}

// events knows what is being recorded.
type events struct {
	monitor *Monitor
	mu      sync.Mutex
	active  []profile.Event // the last one asked for comes first
	stopped []profile.Event // those that were on before the last end
	rates   map[profile.Event]Rate
}

func (e *events) source(event profile.Event) eventSource {
	switch event {
	case profile.Wall, profile.Lock:
		return e.monitor.threads
	case profile.Alloc, profile.Live:
		return e.monitor.allocations
	default:
		return e.monitor.sampling
	}
}

// Start begins to record an event, beside those that are on. It returns when samples are being taken.
func (m *Monitor) Start(ctx context.Context, event profile.Event, rate Rate) error {
	m.events.mu.Lock()
	defer m.events.mu.Unlock()
	return m.events.begin(ctx, event, rate)
}

func (e *events) begin(ctx context.Context, event profile.Event, rate Rate) error {
	if e.monitor.process.Exited() {
		return fmt.Errorf("cannot record %v: %w", event, proc.ErrExited)
	}
	// Wall-clock time takes its running part from the CPU samples.
	if event == profile.Wall {
		if err := e.start(ctx, profile.CPU, rate); err != nil {
			return err
		}
	}
	return e.start(ctx, event, rate)
}

func (e *events) start(ctx context.Context, event profile.Event, rate Rate) error {
	if rate == (Rate{}) && slices.Contains(e.active, event) {
		rate = e.rates[event]
	}
	if err := e.source(event).start(ctx, event, rate); err != nil {
		return err
	}
	e.rates[event] = rate
	e.publish(append([]profile.Event{event}, e.without(event)...))
	return nil
}

// Stop ends the recording of an event. Its history stays.
func (m *Monitor) Stop(event profile.Event) {
	m.events.mu.Lock()
	defer m.events.mu.Unlock()
	m.events.stop(event)
}

// StopAll ends the recording of every event.
func (m *Monitor) StopAll() {
	m.events.mu.Lock()
	defer m.events.mu.Unlock()
	m.events.end(m.events.active)
}

// end stops events, and remembers what was on for a start that names none.
func (e *events) end(events []profile.Event) {
	if len(e.active) > 0 {
		e.stopped = e.active
	}
	e.stopEach(events)
}

func (e *events) stopEach(events []profile.Event) {
	for _, event := range events {
		e.stop(event)
	}
}

func (e *events) stop(event profile.Event) {
	if event == profile.CPU {
		e.stop(profile.Wall)
	}
	if slices.Contains(e.active, event) {
		e.source(event).stop(event)
		e.publish(e.without(event))
	}
}

func (e *events) without(event profile.Event) []profile.Event {
	return slices.DeleteFunc(slices.Clone(e.active), func(other profile.Event) bool { return other == event })
}

func (e *events) publish(active []profile.Event) {
	e.active = active
	e.monitor.update(func(r *profile.Recorder) { r.Status.Events = active })
}
