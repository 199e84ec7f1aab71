package requests

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"time"

	"jtop/internal/monitor/stacks"
	"jtop/sampler"
)

// tracker joins the kernel's events into requests. On a client's connection, a request lasts from the first read after
// a write to the last write before the next read.
type tracker struct {
	isLoop func(javaThread uint64) bool

	open     map[int]*request // by descriptor
	finished []*request
	clients  map[int]client
	calls    map[int]*call              // the latest on each descriptor of a peer
	serving  map[stacks.Runner]*request // what each thread last worked for
	returned []*call                    // of event loops, the latest last
	begun    int
	newest   *request
}

// client is one connection.
type client struct {
	port      uint16
	exchanges int
}

// call is a question to a peer, with its answer.
type call struct {
	request        *request // nil on an event loop, which does not say whom it calls for
	peer           netip.AddrPort
	fd, bytes      int
	thread         uint64
	byHelper       bool
	sent, returned time.Duration
	look           look // the latest at its caller
}

// maxTracked bounds each table. Descriptors are reused, so only a vast number of connections or virtual threads fills one.
const maxTracked = 1 << 16

func newTracker(isLoop func(uint64) bool) *tracker {
	return &tracker{isLoop: isLoop, open: map[int]*request{}, clients: map[int]client{}, calls: map[int]*call{}, serving: map[stacks.Runner]*request{}}
}

func (t *tracker) see(e *sampler.SocketEvent) {
	runner := stacks.RunnerOf(e.TID, e.Virtual)
	served := t.serving[runner]
	switch {
	case served == nil || !served.async || e.Kind == sampler.Woke:
	case served.main.Runner == runner:
		served.left = cmp.Or(served.left, e.Time)
	case e.Kind == sampler.Called || e.Kind == sampler.Answered && e.FD == served.fd:
		served.handOver(runner)
	}
	switch e.Kind {
	case sampler.Asked:
		t.asked(e, runner)
	case sampler.Answered:
		t.answered(e)
	case sampler.Called:
		t.called(e, served)
	case sampler.Returned:
		t.returnedTo(e)
	case sampler.Woke:
		t.woke(e, served)
	}
}

func (t *tracker) asked(e *sampler.SocketEvent, runner stacks.Runner) {
	q, from := t.open[e.FD], t.clients[e.FD]
	if from.port != e.Remote.Port() {
		from = client{port: e.Remote.Port()}
	}
	if q != nil && q.answered == 0 && from.exchanges > 0 {
		q.advance(e, nil) // the rest of its body
	} else {
		if q != nil {
			t.finish(q)
		}
		if len(t.open) >= maxTracked {
			return
		}
		from.exchanges++
		q = newRequest(e, from.exchanges, t.isLoop(e.Thread))
		t.open[e.FD], t.clients[e.FD] = q, from
		t.begun, t.newest = t.begun+1, q
	}
	if earlier := t.serving[runner]; earlier != nil && earlier != q && earlier.keeps(runner) {
		earlier.main = worker{} // it has let go of its thread
	}
	if !q.async && q.main.Runner != runner {
		q.main, q.counters = worker{runner, e.Thread}, e.Counters
	}
	t.serving[runner] = q
}

func (t *tracker) answered(e *sampler.SocketEvent) {
	q := t.open[e.FD]
	if q == nil || t.clients[e.FD].port != e.Remote.Port() {
		return
	}
	if q.async {
		t.claimCall(q, e.Time)
	}
	q.advance(e, nil)
	q.answered = e.Time
}

// claimCall gives a request on an event loop the call that began right after it and returned right before its answer.
func (t *tracker) claimCall(q *request, answered time.Duration) {
	slack := (answered - q.accounted) / 10
	for i, c := range slices.Backward(t.returned) {
		if c.sent >= q.accounted && c.sent-q.accounted <= slack && answered-c.returned <= slack {
			q.addCall(c, c.returned, c.returned-c.sent, 1)
			q.accounted, t.returned = c.returned, slices.Delete(t.returned, i, i+1)
			return
		}
	}
}

func (t *tracker) called(e *sampler.SocketEvent, served *request) {
	if served != nil && (served.done || served.answered != 0 && !served.streams || t.isLoop(e.Thread)) {
		served = nil
	}
	byHelper := served != nil && served.main.Runner != stacks.RunnerOf(e.TID, e.Virtual)
	if byHelper && served.call != nil && !served.call.byHelper {
		served = nil // it waits for a call of its own
	}
	c := t.calls[e.FD]
	if c == nil || c.returned != 0 || c.peer != e.Remote || c.request != served {
		if served == nil && !t.isLoop(e.Thread) || len(t.calls) >= maxTracked {
			delete(t.calls, e.FD)
			return
		}
		c = &call{request: served, peer: e.Remote, fd: e.FD, thread: e.Thread, byHelper: byHelper, sent: e.Time}
		t.calls[e.FD] = c
	}
	c.bytes += e.Bytes
	if served != nil {
		served.advance(e, nil)
		served.call = c
	}
}

func (t *tracker) returnedTo(e *sampler.SocketEvent) {
	const remembered = 64
	c := t.calls[e.FD]
	if c == nil || c.peer != e.Remote {
		return
	}
	if q := c.request; q != nil && !q.done && (!c.byHelper || q.call == nil || q.call.byHelper) {
		q.advance(e, c)
		if q.call == c {
			q.call = nil
		}
	} else if q == nil && c.returned == 0 {
		t.returned = append(t.returned[max(len(t.returned)-remembered, 0):], c)
	}
	c.returned = e.Time
}

// woke notes a thread that may now work for a request. It may as well be a compiler, or have waited for a lock.
func (t *tracker) woke(e *sampler.SocketEvent, served *request) {
	const mostHelpers = 4
	woken := worker{stacks.Runner{TID: e.Woken}, e.Thread}
	own := t.serving[woken.Runner]
	isBusy := own != nil && own.keeps(woken.Runner)
	if served == nil || !served.isUnderWay() || isBusy || t.isLoop(e.Thread) {
		return
	}
	t.serving[woken.Runner] = served
	others := slices.DeleteFunc(served.helpers, func(h helper) bool { return h.worker == woken })
	served.helpers = append(others[max(len(others)-mostHelpers+1, 0):], helper{woken, e.Time, e.Counters})
}

// finish drops a request that was never answered.
func (t *tracker) finish(q *request) {
	q.done = true
	delete(t.open, q.fd)
	if q.answered != 0 {
		t.finished = append(t.finished, q)
	}
}

// expire finishes the requests on connections that have been quiet since their answers.
func (t *tracker) expire(now time.Duration) {
	const quiet, abandoned = 100 * time.Millisecond, time.Minute
	for _, q := range t.open {
		isOver := q.answered != 0 && !q.streams && now-q.answered > quiet
		if isOver || now-max(q.confirmed, q.accounted) > abandoned {
			t.finish(q)
		}
	}
}

// forget drops what belongs to finished requests, and all that a loss of events may have spoilt.
func (t *tracker) forget(spoilt bool) {
	if spoilt {
		for _, q := range t.open {
			q.done = true
		}
		clear(t.open)
	}
	maps.DeleteFunc(t.serving, func(_ stacks.Runner, q *request) bool { return q.done })
	maps.DeleteFunc(t.calls, func(_ int, c *call) bool {
		return c.request != nil && c.request.done || c.request == nil && c.returned != 0
	})
	if len(t.clients) >= maxTracked {
		maps.DeleteFunc(t.clients, func(fd int, _ client) bool { return t.open[fd] == nil })
	}
}
