package requests

import (
	"slices"
	"time"

	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/scheduler"
	"jtop/internal/monitor/work"
)

// telling is how many requests show whether a server has names and routes.
const telling = 100

// nameDue reads the lines of the requests that lack one. It also checks now and then that a request is still there.
func (c *Collector) nameDue(due []*request, now time.Duration) {
	const reconfirm, batch, mostLooks = time.Second, 16, 4
	// A framework chooses the route after the server has the path.
	awaitsRoutes := c.hasRoutes || c.tracker.begun < telling
	wanted := slices.DeleteFunc(slices.Clone(due), func(q *request) bool {
		wantsLine := (!q.line.Found() || awaitsRoutes && !q.line.Routed()) && q.lineLooks < mostLooks
		isYoung := now-q.read < pollPause/2
		isSettled := !wantsLine && q.answered == 0 && now-q.lineLooked < reconfirm
		return q.fd < 0 || isSettled || isYoung && !c.forNames.isAmple()
	})
	for requests := range slices.Chunk(wanted, batch) {
		if c.forNames.credit > 0 {
			c.forNames.spend(func() { c.name(requests, now) })
		}
	}
}

// name counts a look at a connection's objects only if its request was still there afterwards.
func (c *Collector) name(requests []*request, now time.Duration) {
	type naming struct {
		line     work.Line
		strict   bool // the server would have shown a request
		answered time.Duration
	}
	namings := make([]naming, len(requests))
	calm := c.fields.Attempt(func() {
		for i, q := range requests {
			server, line := c.connections.Find(work.Socket{FD: q.fd, Port: q.port, User: q.reader})
			c.missed = c.missed || server == nil && q.answered == 0
			c.hasNamed, c.hasRoutes = c.hasNamed || line.Found(), c.hasRoutes || line.Routed()
			namings[i] = naming{line, server != nil && (!server.General || c.hasNamed), q.answered}
		}
	})
	c.drain()
	for i, q := range requests {
		if n := namings[i]; calm && !q.done && q.answered == n.answered {
			c.accept(q, n.line, n.strict, now)
		}
	}
}

func (c *Collector) accept(q *request, line work.Line, strict bool, now time.Duration) {
	q.lineLooks, q.lineLooked = q.lineLooks+1, now
	if q.answered != 0 {
		q.verified, q.streams = true, line.Found()
	}
	switch {
	case line.Found():
		q.confirmed, q.noRequest = now, 0
		if !q.line.Routed() {
			q.line = line
		}
	case q.answered != 0:
	case q.line.Found() && now-q.confirmed > 2*time.Second:
		c.tracker.finish(q) // its client has gone
	case strict && !q.line.Found():
		q.noRequest++
	}
}

func (c *Collector) mayCatchQuick() bool {
	return c.forQuick.credit > 0 && (c.hasNamed || c.tracker.begun < telling)
}

// catchQuick names a request that has just begun, which a poll would most likely miss. The server needs a moment to parse it.
func (c *Collector) catchQuick() {
	const wakeUpCost, inVain = 25 * time.Microsecond, 300 * time.Microsecond
	c.forQuick.credit -= inVain // so that requests which are too quick even for this are seldom tried
	for _, moment := range []time.Duration{0, 20 * time.Microsecond, 200 * time.Microsecond} {
		if moment > 0 {
			scheduler.Nap(moment)
		}
		c.drain()
		c.forQuick.credit -= wakeUpCost
		q := c.tracker.newest
		if q == nil || !q.isUnderWay() || q.line.Found() {
			return
		}
		c.forQuick.spend(func() { c.name([]*request{q}, proc.Monotonic()) })
		q.noRequest, q.lineLooks = 0, 0 // it was too early to tell
		if q.line.Found() {
			c.forQuick.credit += inVain
			return
		}
	}
}

// nameCalls reads what event loops have asked their peers, as they have no frames that would tell.
func (c *Collector) nameCalls(now time.Duration) {
	for _, call := range c.tracker.calls {
		isNew := call.request == nil && call.returned == 0 && call.look.at == 0
		if !isNew || now-call.sent < pollPause || c.forStacks.credit <= 0 {
			continue
		}
		c.forStacks.spend(func() {
			var line work.Line
			call.look.at = now
			calm := c.fields.Attempt(func() { _, line = c.connections.Find(work.Socket{FD: call.fd, User: call.thread}) })
			c.drain()
			if calm && line.Found() && call.returned == 0 {
				call.look.statement = line.Statement()
			}
		})
	}
}
