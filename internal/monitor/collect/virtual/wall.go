package virtual

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/cputime"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

const (
	// A round reads about so many threads, and is followed by a pause of so many times its cost, within bounds. Many
	// small rounds beat a few large ones, since threads that were started together tend to move in step.
	roundSample     = 32
	roundPause      = 125
	maxRoundPause   = time.Second
	idleRoundPause  = 250 * time.Millisecond // until the JVM has virtual threads
	maxProfileNames = 256
)

// notStarted is the stack of a thread that waits for its first turn on a carrier.
const notStarted profile.Gap = "[not yet started]"

// wall records the events wall and lock for the threads that have no carrier. The time of a mounted thread is its
// carrier's, which is recorded with the other platform threads.
type wall struct {
	events     map[profile.Event]bool
	period     time.Duration
	stopRounds context.CancelFunc
	last       time.Time // up to which the time is recorded
	cost       time.Duration
	names      map[string]bool
}

// Start begins to record wall or lock.
func (c *Collector) Start(_ context.Context, event profile.Event, rate collect.Rate) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := &c.wall
	if len(w.events) == 0 {
		ctx, cancel := context.WithCancel(c.env.Life)
		*w = wall{events: map[profile.Event]bool{}, stopRounds: cancel, last: time.Now(), names: map[string]bool{}}
		c.env.Go(func() {
			for pause := time.Duration(0); collect.Sleep(ctx, pause); {
				pause = c.round(ctx)
			}
		})
	}
	w.events[event], w.period = true, time.Second/time.Duration(cmp.Or(rate.Hz, profile.DefaultHz))
	return nil
}

// Stop records the time since the last round.
func (c *Collector) Stop(event profile.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := &c.wall; w.events[event] {
		c.recordRound()
		delete(w.events, event)
		if len(w.events) == 0 {
			w.stopRounds()
		}
	}
}

// round returns the pause until the next. That varies, so as not to fall in step with periodic work.
func (c *Collector) round(ctx context.Context) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() != nil {
		return 0
	}
	w, first := &c.wall, c.reader == nil || c.wall.cost == 0
	cost := cputime.Of(c.recordRound)
	switch {
	case c.reader == nil:
		return idleRoundPause
	case first: // it has filled the caches
		w.cost = 1
	default:
		w.cost += (cost - w.cost) / 4
	}
	pause := min(max(w.period, roundPause*w.cost), maxRoundPause)
	return pause/2 + rand.N(pause)
}

type activity struct {
	name      string
	state     profile.State
	trace     *trace
	lockClass string
}

// recordRound takes it that the threads have done since the last round what they do now.
func (c *Collector) recordRound() {
	w := &c.wall
	began := time.Now()
	elapsed := began.Sub(w.last)
	w.last = began
	if c.findReader() != nil {
		return
	}
	var threads []*thread
	coverage := c.reader.Sample(c.env.Life, roundSample, briefPatience, func(seen *hotspot.VirtualThread) bool {
		t := c.describe(seen)
		if t != nil && !t.mounted {
			threads = append(threads, t)
		}
		return t != nil
	})
	filter, counts := c.names.Filter(), map[activity]float64{}
	for _, t := range threads {
		seen := activity{name: cmp.Or(t.name, profile.UnnamedVirtual), state: t.state(), trace: t.trace}
		if !filter.Admits(profile.Thread{Name: seen.name, Virtual: true}) || !filter.AdmitsState(seen.state) {
			continue
		}
		seen.name = w.shorten(seen.name)
		if seen.trace == nil {
			seen.trace = c.traces.marker(notStarted)
		}
		if t.wait.Kind.Contended() {
			seen.lockClass = t.wait.Class
		}
		counts[seen] += t.weight()
	}
	if coverage.Missed > 0 && filter.IsZero() {
		counts[activity{name: profile.UnnamedVirtual, state: profile.Waiting, trace: c.traces.marker(profile.FrozenFrames)}] += coverage.Missed
	}
	c.env.Store.Update(func(r *history.Recorder) {
		for seen, count := range counts {
			w.add(r, seen, time.Duration(count*float64(elapsed)))
		}
	})
}

// shorten keeps the first names that it meets, and puts later ones under their pools' patterns.
func (w *wall) shorten(name string) string {
	pool := poolOf(name)
	switch {
	case w.names[name]:
	case len(w.names) < maxProfileNames/2:
		w.names[name] = true
	case w.names[pool] || len(w.names) < maxProfileNames:
		name, w.names[pool] = pool, true
	default:
		name = profile.UnnamedVirtual
	}
	return name
}

func (w *wall) add(r *history.Recorder, seen activity, spent time.Duration) {
	key := profile.Key{Thread: r.Thread(profile.Thread{Name: seen.name, Virtual: true}), Event: profile.Wall, State: seen.state, Stack: seen.trace.In(r)}
	// Rounding by chance keeps the count true for times much shorter than a period.
	count := uint32(min((spent+rand.N(w.period))/w.period, math.MaxUint32))
	if w.events[profile.Wall] {
		r.Add(key, count, int64(spent))
	}
	if w.events[profile.Lock] && seen.lockClass != "" {
		class := r.PlainFrame(profile.Method{Name: seen.lockClass, Origin: profile.Class})
		key.Event, key.Stack = profile.Lock, r.Stack(r.AppendFrames([]profile.FrameID{class}, key.Stack))
		r.Add(key, count, int64(spent))
	}
}
