package requests

import (
	"fmt"
	"time"

	"jtop/internal/jvm/proc"
)

// What the tracepoints cost a thread of the JVM: each time that it passes one, and more if that makes an event.
const (
	hitCost   = 100 * time.Nanosecond
	eventCost = 250 * time.Nanosecond
)

const (
	// mostCost is the share of the JVM's CPU time that the tracepoints may take.
	mostCost = 0.02
	// mostEvents a second bounds jtop's own work. Fewer than fewEvents are never thinned.
	mostEvents = 60_000
	fewEvents  = 25_000
	// timeOut is how long the tracepoints stay out when they cost too much.
	timeOut = 30 * time.Second
)

// budget is the counts at the last check.
type budget struct {
	checked    time.Duration
	cpu        time.Duration // 0 unless it was read
	idle       bool          // no thread had passed a tracepoint
	hits, lost uint64
	events     int
	oneIn      int
	retry      time.Duration // when to put the tracepoints in again, if they are out
}

// keepBudget follows fewer requests under a flood. Where the JVM does so little between its reads and writes that even
// passing the tracepoints costs too much, it takes them out.
func (c *Collector) keepBudget() {
	const interval = 100 * time.Millisecond
	now, b := proc.Monotonic(), &c.budget
	if c.sockets == nil && b.retry != 0 && now > b.retry && c.openSockets() == nil {
		c.problem = ""
	}
	if c.sockets == nil || now-b.checked < interval {
		return
	}
	hits, lost := c.sockets.Counts()
	last, seconds := *b, (now - b.checked).Seconds()
	*b = budget{checked: now, hits: hits, lost: lost, oneIn: last.oneIn, idle: last.checked != 0 && hits == last.hits}
	// The kernel sums that time over all threads, so it is read only where the budget may be near.
	if last.checked == 0 || float64(hits-last.hits) > fewEvents/10*seconds {
		b.cpu, _ = c.env.Process.CPUTime() // a JVM that has ended passes no tracepoints
	}
	if lost > last.lost {
		c.tracker.forget(true)
		c.problem = "some requests are missing, as jtop could not keep up"
	}
	if last.checked == 0 {
		return
	}
	var room float64
	if last.cpu > 0 && b.cpu > 0 {
		room = mostCost*float64(b.cpu-last.cpu) - float64(hits-last.hits)*float64(hitCost)
	}
	allowed := min(max(room/float64(eventCost), fewEvents*seconds), mostEvents*seconds)
	switch events := float64(last.events); {
	case room < 0 && float64(hits-last.hits) > fewEvents*seconds:
		c.closeSockets()
		c.tracker.forget(true)
		b.retry = now + timeOut
		c.problem = fmt.Sprintf("requests are not timed for now: at %.0f reads and writes a second, that would cost the JVM over %.0f%%",
			float64(hits-last.hits)/seconds, 100*mostCost)
		return
	case events > allowed:
		b.oneIn = max(2*b.oneIn, 1)
	case events < allowed/3 && (b.oneIn > 1 || float64(hits-last.hits) < allowed):
		b.oneIn /= 2
	}
	c.sockets.Thin(b.oneIn)
}
