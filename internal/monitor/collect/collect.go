// Package collect is what all collectors are given. Each collector has a package below this one, reads one source,
// and imports no other collector.
package collect

import (
	"context"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/cputime"
	"jtop/internal/monitor/store"
	"jtop/internal/monitor/supervisor"
	"jtop/internal/profile"
)

// Beat divides a second, and the intervals of all periodic work.
const Beat = 50 * time.Millisecond

// SurveyInterval is for what changes slowly and costs milliseconds to read.
const SurveyInterval = 10 * time.Second

// rest is how many times longer than a read took Repeat waits before the next, so that a JVM with thousands of
// threads or a huge heap costs no more than a small one.
const rest = 400

// Env is the JVM to read, the store to write to, and the scope to work in.
type Env struct {
	*supervisor.Scope
	Process *proc.Process // nil for a core file
	VM      *hotspot.VM
	Store   *store.Store
	// MinInterval is the shortest interval of periodic work, where jtop watches many JVMs. It is otherwise 0.
	MinInterval time.Duration
	// OnlyStacks is true if the output holds nothing but samples.
	OnlyStacks bool
}

// MaxHz is the highest rate. Each sample costs a thread a timer interrupt, whatever the profiler does with it.
const MaxHz = 10_000

// Rate says how often to sample. A zero field means the event's default.
type Rate struct {
	Hz       int   // for events that measure time; a rate given here is never lowered
	Interval int64 // for the others, in the event's unit
	// Unasked is true if jtop itself wants the event. It must then cost the JVM next to nothing, or not start.
	Unasked bool
}

// Source is a collector that records events.
type Source interface {
	supervisor.Collector
	// Start returns when samples are being taken. For an event that is on, it changes the rate.
	Start(ctx context.Context, event profile.Event, rate Rate) error
	// Stop returns when the event's last samples are in the history.
	Stop(event profile.Event)
}

// UntilBeat rounds a pause of a beat or more so that it ends on one, and a longer pause on one of fewer beats. Waking
// costs more than most of the work that follows, so all periodic work wakes together.
func (e Env) UntilBeat(pause time.Duration) time.Duration {
	now := time.Since(e.Store.Start())
	if e.MinInterval > 0 { // and that of all JVMs
		now = proc.Monotonic()
	}
	for _, beat := range [...]time.Duration{time.Second, 4 * Beat, 2 * Beat, Beat} {
		if pause >= beat {
			return (now + pause).Round(beat) - now
		}
	}
	return pause
}

// Repeat reads in the background for as long as the scope and the JVM last: at the interval, or more seldom if
// that would cost too much.
func (e Env) Repeat(interval time.Duration, read func()) {
	e.RepeatAtPace(func() time.Duration {
		read()
		return interval
	})
}

// RepeatAtPace is Repeat for a read that says when the next is due.
func (e Env) RepeatAtPace(read func() (interval time.Duration)) {
	e.Go(func() {
		for !e.Process.Gone() {
			var interval time.Duration
			pause := rest * cputime.Of(func() { interval = read() })
			if e.MinInterval > 0 { // many JVMs share what one may cost
				interval, pause = max(e.MinInterval, 12*interval), 20*pause
			}
			if !Sleep(e.Life, e.UntilBeat(max(interval, pause))) {
				return
			}
		}
	})
}

// Survey is Repeat for what changes slowly and costs milliseconds to read.
func (e Env) Survey(read func()) {
	if e.OnlyStacks {
		e.Repeat(30*SurveyInterval, read)
	} else {
		e.Repeat(SurveyInterval, read)
	}
}

// Sleep reports whether the pause has passed before the context ended.
func Sleep(ctx context.Context, pause time.Duration) (slept bool) {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
