package threads

import (
	"slices"
	"time"

	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/stacks"
)

const (
	// sightingPause is shorter than that of wall, as one call has no average to rely on.
	sightingPause = 10 * time.Millisecond
	// Any thread may make the next slow call. Among many, only those that have run lately take turns.
	fewThreads = 16
	lately     = 5 * time.Second
)

// sightingMark is the last sighting of a thread.
type sightingMark struct {
	stacks.Sighting
	id      int64
	runner  stacks.Runner
	runtime time.Duration
}

// FollowSightings starts or stops the looks that timing wants, without waiting for the next tick.
func (c *Collector) FollowSightings() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.offCPU.followSightings()
}

func (o *offCPU) followSightings() {
	c := o.watch
	wanted := c.stacks.walker.Sightings.Wanted()
	if wanted == o.sighting {
		return
	}
	o.sighting = wanted
	switch {
	case wanted && !o.recording():
		c.refreshAll()
		o.begin()
	case !wanted:
		c.stacks.walker.Sightings.Forget()
		o.stopIfUnused()
	}
	o.addSighted()
}

// addSighted gives turns to threads that wall has no need to look at.
func (o *offCPU) addSighted() {
	if !o.sighting {
		return
	}
	apps := slices.DeleteFunc(slices.Clone(o.watch.table.threads), func(t *thread) bool { return !t.isApp() })
	now := proc.Monotonic()
	for _, t := range apps {
		if len(apps) <= fewThreads || now-t.sighted.From < lately {
			o.giveTurns(t)
		}
	}
}

func (o *offCPU) giveTurns(t *thread) {
	if !t.off.active {
		t.off.active, o.active = true, append(o.active, t)
	}
}

// noteSighting passes on a look that began at the given time.
func (o *offCPU) noteSighting(t *thread, began time.Duration) {
	now, seen, mark := proc.Monotonic(), t.off.seen, &t.sighted
	if t.java == nil && t.location.Address != 0 {
		o.watch.table.read(t)
	}
	if !t.isApp() {
		return
	}
	// After a slow look nobody knows when the thread was so.
	if now-began > stacks.LongestLook || seen.asleep && seen.stack == nil {
		return
	}
	if o.prolongSighting(t, t.off.seenRuntime, now) {
		return
	}
	*mark = sightingMark{stacks.Sighting{From: now, To: now}, t.java.ID, stacks.Runner{TID: t.task.InnerTID}, t.off.seenRuntime}
	if seen.asleep {
		mark.State, mark.Stack = seen.state, seen.stack
		if t.java.Mounted.ID != 0 { // only the read of a sleep tells what a carrier has now
			mark.id, mark.runner = t.java.Mounted.ID, stacks.Runner{Virtual: t.java.Mounted.ID}
		}
	}
	o.watch.stacks.walker.Sightings.Add(mark.id, mark.runner, mark.Sighting)
}

// prolongSighting reports whether the thread has not run since it was last seen asleep.
func (o *offCPU) prolongSighting(t *thread, runtime, until time.Duration) bool {
	mark := &t.sighted
	if mark.Stack == nil || mark.Stack != t.off.seen.stack || runtime != mark.runtime || runtime == 0 {
		return false
	}
	mark.To = max(mark.To, until)
	o.watch.stacks.walker.Sightings.Add(mark.id, mark.runner, mark.Sighting)
	return true
}

// sightSwept serves the threads that take no turns, after a sweep that began at the given time.
func (o *offCPU) sightSwept(began time.Duration) {
	for _, t := range o.watch.table.threads {
		if t.off.active || !t.isApp() {
			continue
		}
		if t.ranAfter(t.reported.task.Runtime) {
			o.giveTurns(t)
		} else {
			o.prolongSighting(t, t.task.Runtime, began)
		}
	}
}
