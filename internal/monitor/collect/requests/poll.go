package requests

import (
	"cmp"
	"slices"
	"time"

	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/cputime"
	"jtop/internal/monitor/work"
	"jtop/internal/profile"
	"jtop/sampler"
)

const (
	// pollPause gives a request of 20 ms two chances to be named.
	pollPause = 8 * time.Millisecond
	// The looks may take a share of one core, and save up for a burst.
	lookShare = 0.02
	lookBurst = 40 * time.Millisecond
	// handshakeExchanges can come before a connection's first request. TLS also writes once in the middle of that.
	handshakeExchanges = 3
)

// naming is a look at a connection's objects, which counts only if its request was still there afterwards.
type naming struct {
	*request
	line     work.Line
	strict   bool // the server would have shown a request
	answered time.Duration
}

// poll takes the events so far, and looks at the requests that are under way. It reports whether there are any.
func (c *Collector) poll() (busy bool) {
	begun := c.tracker.begun
	c.drain()
	now := proc.Monotonic()
	c.credit = min(c.credit+time.Duration(lookShare*float64(now-c.polled)), lookBurst)
	c.polled = now
	c.tracker.expire(now)
	if len(c.tasks.workers) > 0 {
		c.spend(func() { c.tasks.poll(c.fields, now) })
	}
	due := c.due(now)
	if len(due) > 0 && c.fields.Paused() {
		for _, q := range due {
			q.see(look{at: now, kind: profile.Paused})
		}
		return true
	}
	c.nameAll(due, now)
	for _, q := range due {
		age, isOpen := now-q.read, !q.done && (q.answered == 0 || q.streams)
		if c.credit > 0 && age >= pollPause/2 && isOpen && !q.awaitsKnownCall() {
			c.spend(func() { c.looker.lookAt(q, func(helper worker) bool { return c.tracker.serving[helper.Runner] == q }) })
			q.nextLook = now + min(age/6, time.Second/2)
		}
	}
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

// spend forgives the first look at a stack, which has to read the JVM's code.
func (c *Collector) spend(work func()) { c.credit -= min(cputime.Of(work), time.Millisecond) }

// due lists the requests to look at, those first that have waited longest for it.
func (c *Collector) due(now time.Duration) (due []*request) {
	for _, q := range c.tracker.open {
		mayGoOn := q.streams || !q.verified && (q.line.Found() || q.exchange <= handshakeExchanges)
		if q.nextLook <= now && q.answered == 0 || q.answered != 0 && mayGoOn && (q.nextLook <= now || !q.streams) {
			due = append(due, q)
		}
	}
	due = append(due, c.tasks.due(now)...)
	slices.SortFunc(due, func(a, b *request) int { return cmp.Compare(max(a.nextLook, a.read), max(b.nextLook, b.read)) })
	return due
}

func (c *Collector) nameAll(due []*request, now time.Duration) {
	const reconfirm, telling = time.Second, 100
	// A framework chooses the route after the server has the path.
	routeLooks := 1
	if c.hasRoutes || c.tracker.begun < telling {
		routeLooks = 3
	}
	var namings []naming
	for _, q := range due {
		wantsLine := !q.line.Routed() && q.lineLooks < routeLooks || !q.line.Found() && q.lineLooks < 2*routeLooks+2
		wanted := q.fd >= 0 && (wantsLine || q.answered != 0 || now-q.lineLooked > reconfirm)
		// There are always young requests, and they must not starve the old ones.
		if isYoung := now-q.read < pollPause/2; !wanted || c.credit <= 0 || isYoung && c.credit < lookBurst/2 {
			continue
		}
		c.spend(func() {
			n := naming{request: q, answered: q.answered}
			if c.fields.Attempt(func() { n.line, n.strict = c.lineOf(q) }) {
				namings = append(namings, n)
			}
		})
	}
	if len(namings) > 0 {
		c.drain()
	}
	for _, n := range namings {
		// Once the answer is out, the connection may have the next request.
		if !n.done && n.request.answered == n.answered {
			c.accept(n, now)
		}
	}
}

func (c *Collector) lineOf(q *request) (line work.Line, strict bool) {
	server, line := c.connections.Find(q.fd, q.reader)
	if server == nil && q.answered == 0 {
		c.missed = true
	}
	c.hasNamed, c.hasRoutes = c.hasNamed || line.Found(), c.hasRoutes || line.Routed()
	return line, server != nil && (!server.General || c.hasNamed)
}

func (c *Collector) accept(n naming, now time.Duration) {
	q := n.request
	q.lineLooks, q.lineLooked = q.lineLooks+1, now
	if q.answered != 0 {
		q.verified, q.streams = true, n.line.Found()
	}
	switch {
	case n.line.Found():
		q.confirmed, q.noRequest = now, 0
		if !q.line.Routed() {
			q.line = n.line
		}
	case q.answered != 0:
	case q.line.Found():
		c.tracker.finish(q) // its client has gone
	case n.strict:
		q.noRequest++
	}
}

// nameCalls reads what event loops have asked their peers, as they have no frames that would tell.
func (c *Collector) nameCalls(now time.Duration) {
	for _, call := range c.tracker.calls {
		if call.request != nil || call.returned != 0 || call.look.at != 0 || now-call.sent < pollPause || c.credit <= 0 {
			continue
		}
		c.spend(func() {
			var line work.Line
			call.look.at = now
			if c.fields.Attempt(func() { _, line = c.connections.Find(call.fd, call.thread) }) && line.Found() {
				c.drain()
				if call.returned == 0 {
					call.look.statement = line.Statement()
				}
			}
		})
	}
}
