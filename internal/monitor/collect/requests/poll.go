package requests

import (
	"cmp"
	"slices"
	"time"

	"jtop/sampler"

	"jtop/internal/jvm/proc"
)

// pollPause gives a request of 20 ms two chances to be named.
const pollPause = 8 * time.Millisecond

// poll takes the events so far, and looks at the requests that are under way. It reports whether there are any.
func (c *Collector) poll() (busy bool) {
	begun := c.tracker.begun
	c.drain()
	now := proc.Monotonic()
	since := now - c.polled
	c.polled = now
	for _, a := range []*allowance{&c.forNames, &c.forQuick, &c.forStacks} {
		a.earn(since)
	}
	c.tracker.expire(now)
	c.tasks.poll(c.fields, now)
	due := c.due(now)
	if len(due) > 0 && c.fields.Paused() {
		for _, q := range c.tracker.open {
			q.paused += min(since, now-q.accounted, 2*pollPause)
		}
		return true
	}
	c.nameDue(due, now)
	c.lookAtDue(due, now)
	c.nameCalls(now)
	return c.tracker.begun > begun || len(c.tracker.open) > 0 || len(c.tasks.workers) > 0
}

func (c *Collector) drain() {
	if c.sockets != nil {
		c.sockets.Drain(func(e *sampler.SocketEvent) {
			c.budget.events++
			c.tracker.see(e)
		})
	}
}

// due lists the requests to look at, those first that have waited longest for it.
func (c *Collector) due(now time.Duration) (due []*request) {
	for _, q := range c.tracker.open {
		if q.isUnderWay() && q.nextLook <= now || q.mayStream(now) {
			due = append(due, q)
		}
	}
	due = append(due, c.tasks.due(now)...)
	slices.SortFunc(due, func(a, b *request) int { return cmp.Compare(max(a.nextLook, a.read), max(b.nextLook, b.read)) })
	return due
}

// lookAtDue keeps half of its allowance for the slow requests, as there are always quick ones.
func (c *Collector) lookAtDue(due []*request, now time.Duration) {
	const slow = 50 * time.Millisecond
	for _, q := range due {
		age := now - q.read
		affordable := c.forStacks.isAmple() && age >= pollPause/2 || c.forStacks.credit > 0 && age >= slow
		if affordable && q.isUnderWay() && !q.awaitsKnownCall() {
			c.forStacks.spend(func() { c.looker.lookAt(q, func(helper worker) bool { return c.tracker.serving[helper.Runner] == q }) })
			q.nextLook = now + min(age/4, time.Second/2)
		}
	}
}
