package threads

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/collect"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// The cost of watching threads off the CPU is bounded, whatever their number.
const (
	// A round costs little beside the wake-up before it, so there are few unless the user names a rate.
	usualRounds    = 41
	looksPerSecond = 800
	// After a sweep of all threads comes a pause of so many times its cost, within bounds.
	sweepPauseFactor             = 200
	minSweepPause, maxSweepPause = 100 * time.Millisecond, 500 * time.Millisecond
)

// inRunQueue is the leaf of time spent waiting for a CPU, which is no method's own.
const inRunQueue profile.Gap = "[waiting for a CPU]"

// offCPU records the events wall and lock, but for the time on a CPU, which CPU samples give.
//
// The kernel counts exactly how long each thread ran and queued, so the rest of its time is known too. Looks at
// the thread only divide that among stacks. The application's threads that were seen to do several things in the
// last second are looked at in turn. The others cost nothing until a sweep finds that they have run.
type offCPU struct {
	watch      *Collector
	wall, lock bool
	sighting   bool          // timing wants the looks, even if no event does
	period     time.Duration // that one count stands for
	pause      time.Duration // between rounds
	stopLooks  context.CancelFunc

	active    []*thread
	turn      int
	ended     []*thread
	nextSweep time.Time
	sweepCost time.Duration
}

// Start begins to record wall or lock.
func (c *Collector) Start(_ context.Context, event profile.Event, rate collect.Rate) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := c.offCPU
	if !o.recording() {
		c.refreshAll()
		if c.javaErr != nil && !errors.Is(c.javaErr, hotspot.ErrStarting) {
			return fmt.Errorf("cannot record %v: %w", event, c.javaErr)
		}
		o.begin()
	}
	o.period = time.Second / time.Duration(cmp.Or(rate.Hz, profile.DefaultHz))
	o.pause = time.Second / time.Duration(cmp.Or(rate.Hz, usualRounds))
	o.set(event, true)
	return nil
}

// Stop settles the time so far.
func (c *Collector) Stop(event profile.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := c.offCPU
	c.sweep()
	c.env.Store.Update(o.settle)
	o.set(event, false)
	o.stopIfUnused()
}

func (o *offCPU) stopIfUnused() {
	if !o.recording() && !o.sighting {
		o.stopLooks()
		o.active = nil
	}
}

// roundPause is the mean pause between rounds.
func (o *offCPU) roundPause() time.Duration {
	switch {
	case !o.sighting:
		return o.pause
	case o.recording():
		return min(o.pause, sightingPause)
	}
	return sightingPause
}

func (o *offCPU) recording() bool { return o.wall || o.lock }

func (o *offCPU) set(event profile.Event, on bool) {
	if event == profile.Wall {
		o.wall = on
	} else {
		o.lock = on
	}
}

func (o *offCPU) begin() {
	table, env := o.watch.table, o.watch.env
	if o.stopLooks != nil { // an event must not count the time of earlier sightings
		o.stopLooks()
		o.active = nil
	}
	for _, t := range table.threads {
		t.off = offCPUAccount{since: table.sweptAt, task: t.task, seenRuntime: t.task.Runtime}
		t.off.active = t.isApp() && (t.ranAfter(t.reported.task.Runtime) || t.reported.rates.CPU() > 0)
		if !t.runnable() {
			t.off.see(t.sleep(), table.sweptAt)
		}
		if t.off.active {
			o.active = append(o.active, t)
		}
	}
	ctx, cancel := context.WithCancel(env.Life)
	o.stopLooks = cancel
	env.Go(func() {
		for pause := time.Duration(0); ; pause = o.round(ctx) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
		}
	})
}

// round looks at the threads whose turn it is, and returns the pause until the next round.
func (o *offCPU) round(ctx context.Context) time.Duration {
	c := o.watch
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() != nil {
		return 0
	}
	if began := time.Now(); began.After(o.nextSweep) {
		c.findJava()
		beforeSweep := proc.Monotonic()
		c.sweep()
		c.table.relocate()
		o.lookAtWoken()
		if o.sighting {
			o.sightSwept(beforeSweep)
		}
		// An average, so that the time of the next sweep hardly depends on what this one saw.
		o.sweepCost += (time.Since(began) - o.sweepCost) / 8
		pause := o.sweepCost * sweepPauseFactor
		if o.sighting { // a call goes unseen until a sweep finds that its thread has woken
			pause /= 4
		}
		o.nextSweep = time.Now().Add(about(min(max(pause, minSweepPause), maxSweepPause)))
	}
	for range min(len(o.active), max(int(looksPerSecond*o.roundPause().Seconds()), 1)) {
		o.turn = (o.turn + 1) % len(o.active)
		o.look(o.active[o.turn])
	}
	if len(o.active) == 0 {
		return time.Until(o.nextSweep)
	}
	return about(o.roundPause())
}

// about varies a pause, so as not to fall in step with periodic work.
func about(pause time.Duration) time.Duration { return pause/2 + rand.N(pause) }

// lookAtWoken serves the threads that take no turns, and have run since the sweep before.
func (o *offCPU) lookAtWoken() {
	table, budget := o.watch.table, newReadBudget(passLimit)
	for _, t := range table.threads {
		if !t.off.active && (t.off.seenAt.IsZero() || t.ranAfter(t.off.seenRuntime)) && budget.take() {
			t.off.credit(table.sweptBefore)
			o.look(t)
		}
	}
}

func (o *offCPU) look(t *thread) {
	table := o.watch.table
	if t.swept != table.sweeps {
		return // it has ended
	}
	var seen activity
	began, runtime := proc.Monotonic(), t.task.Runtime
	if o.asleep(t) {
		// Most looks find the sleep that the last one did, which one small read proves.
		runtime, seen = table.files.Runtime(t.task.TID), t.off.seen
		if !seen.asleep || runtime != t.off.seenRuntime || runtime == 0 {
			seen = o.readSleep(t)
		}
	}
	t.off.seenRuntime = runtime
	t.off.see(seen, time.Now())
	if o.sighting {
		o.noteSighting(t, began)
	}
}

func (o *offCPU) readSleep(t *thread) activity {
	table := o.watch.table
	table.read(t)
	o.watch.stacks.read(table, t)
	// Without a stack, a thread that has had one has moved on since it was found asleep.
	if t.stack == nil && t.off.lastSleep.stack != nil {
		return activity{}
	}
	return t.sleep()
}

func (o *offCPU) asleep(t *thread) bool {
	table := o.watch.table
	if t.location.Address == 0 {
		return !t.runnable() // it takes no turns, so a sweep has just seen it
	}
	switch table.java.Place(t.location.Address) {
	case hotspot.Halted:
		return true
	case hotspot.Executing:
		return false
	}
	return table.files.Asleep(t.task.TID)
}

// remember keeps threads that have ended until their last time is settled.
func (o *offCPU) remember(ended []*thread) {
	if o.recording() {
		for _, t := range ended {
			t.off.endedAt = o.watch.table.sweptBefore
		}
		o.ended = append(o.ended, ended...)
	}
}

// settle records the time up to the last sweep, and chooses who takes turns next. Call it within an update of the store.
func (o *offCPU) settle(r *history.Recorder) {
	if !o.recording() && !o.sighting {
		return
	}
	samples := readRecentSamples(r)
	for _, t := range o.ended {
		o.settleThread(r, t, t.off.endedAt, samples[t.task.TID])
	}
	o.ended, o.active = nil, o.active[:0]
	for _, t := range o.watch.table.threads {
		t.off.active = t.isApp() && t.off.varied()
		if t.off.active {
			o.active = append(o.active, t)
		}
		o.settleThread(r, t, o.watch.table.sweptAt, samples[t.task.TID])
	}
	o.addSighted()
}

func (o *offCPU) settleThread(r *history.Recorder, t *thread, now time.Time, samples []placed) {
	shares, preempted := t.off.close(now, t.task)
	if !o.recording() || !o.watch.names.Filter().Admits(t.identity()) {
		return
	}
	for _, share := range shares {
		if share.time <= 0 || !o.wall && share.lockClass == "" {
			continue
		}
		place := placed{time: share.time}
		if share.stack != nil {
			place.stack = share.stack.In(r)
		} else {
			place.stack = below(r, profile.EmptyStack, unreadStack.Method())
		}
		o.add(r, t, share.state, place, share.lockClass)
	}
	if o.wall && preempted > 0 {
		for _, place := range spread(preempted, samples) {
			o.add(r, t, profile.Queued, place, "")
		}
	}
}

func (o *offCPU) add(r *history.Recorder, t *thread, state profile.State, place placed, lockClass string) {
	if place.time <= 0 || !o.watch.names.Filter().AdmitsState(state) {
		return
	}
	thread, count := r.Thread(t.identity()), periodsIn(place.time, o.period)
	if o.lock && lockClass != "" {
		stack := below(r, place.stack, profile.Method{Name: lockClass, Origin: profile.Class})
		r.Add(profile.Key{Stack: stack, Thread: thread, Event: profile.Lock, State: state}, count, int64(place.time))
	}
	if !o.wall {
		return
	}
	if state == profile.Queued {
		place.stack = below(r, place.stack, inRunQueue.Method())
	}
	r.Add(profile.Key{Stack: place.stack, Thread: thread, Event: profile.Wall, State: state}, count, int64(place.time))
}

// periodsIn rounds by chance, which keeps the count true for times much shorter than a period.
func periodsIn(spent, period time.Duration) uint32 { return uint32((spent + rand.N(period)) / period) }
