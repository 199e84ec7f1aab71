package requests

import (
	"time"

	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/work"
	"jtop/internal/profile"
	"jtop/sampler"
)

// worker is a thread, with the JVM's record of the platform thread on which it last ran.
type worker struct {
	stacks.Runner
	javaThread uint64
}

// helper is a thread that a request has woken, with its counters then.
type helper struct {
	worker
	woken    time.Duration
	counters sampler.Counters
}

// look is what a request was doing at an instant.
type look struct {
	at        time.Duration
	kind      profile.TimeKind
	stack     *stacks.Stack
	statement string
}

func (l *look) isCall() bool { return l.kind == profile.AtSocket || l.kind == profile.AtDatabase }

// request is one that is being timed, or a task. Its times are by proc.Monotonic.
type request struct {
	fd       int    // -1 for a task
	port     uint16 // the client's
	exchange int    // its place on the connection, from 1
	weight   int
	async    bool // it is on an event loop
	done     bool

	began, read time.Duration
	left        time.Duration // when its event loop went on to something else
	accounted   time.Duration // up to which the parts have its time
	paused      time.Duration // by collections since then
	answered    time.Duration // by the latest write, or 0
	verified    bool          // a look has found whether it streams
	streams     bool          // the server still had it after a write

	reader   uint64 // the JavaThread
	main     worker
	counters sampler.Counters // of main, at its last event
	helpers  []helper
	call     *call // that awaits its answer

	line       work.Line
	trace      string
	noRequest  int           // looks that found its connection without one
	confirmed  time.Duration // when it was last seen to be under way
	nextLook   time.Duration
	lineLooks  int
	lineLooked time.Duration
	traceLooks int
	looks      []look // since accounted
	parts      []part
}

func newRequest(e *sampler.SocketEvent, exchange int, async bool) *request {
	q := &request{
		fd: e.FD, port: e.Remote.Port(), exchange: exchange, weight: e.OneIn, async: async, began: e.Time, read: e.Time, accounted: e.Time,
		reader: e.Thread, main: worker{stacks.RunnerOf(e.TID, e.Virtual), e.Thread}, counters: e.Counters,
	}
	if e.Unread > 0 {
		q.began -= e.Unread
		q.parts = append(q.parts, part{kind: profile.InQueue, from: q.began, to: e.Time, spent: e.Unread})
	}
	return q
}

func (q *request) isUnderWay() bool { return !q.done && (q.answered == 0 || q.streams) }

// keeps reports whether a thread is the request's own.
func (q *request) keeps(runner stacks.Runner) bool {
	return q.isUnderWay() && !q.async && q.main.Runner == runner
}

// handshakeExchanges can come before a connection's first request. TLS also writes once in the middle of that.
const handshakeExchanges = 3

// mayStream holds when it is time to see whether a write was the whole answer.
func (q *request) mayStream(now time.Duration) bool {
	const quiet = 60 * time.Millisecond
	return q.answered != 0 && !q.verified && (q.exchange <= handshakeExchanges || q.line.Found() && now-q.answered > quiet)
}

// handOver makes a helper the request's own thread, once it is seen to work on what an event loop has read.
func (q *request) handOver(to stacks.Runner) {
	for _, h := range q.helpers {
		if h.Runner == to {
			q.settle(h.woken, h.woken-q.accounted, false, nil)
			q.main, q.counters, q.async, q.left = h.worker, h.counters, false, 0
		}
	}
}

// awaitsKnownCall holds while another look could tell nothing new.
func (q *request) awaitsKnownCall() bool {
	if q.call == nil || len(q.looks) == 0 {
		return false
	}
	last := &q.looks[len(q.looks)-1]
	return last.isCall() && last.at > q.call.sent && (q.trace != "" || q.traceLooks > 0)
}

// see keeps a look until the event that ends its stretch of time.
func (q *request) see(seen look) {
	const most = 256
	last := len(q.looks) - 1
	if last >= 0 && (last >= most || q.looks[last].kind == seen.kind && q.looks[last].stack == seen.stack) && !seen.isCall() {
		q.looks[last].at = seen.at
	} else if last < most {
		q.looks = append(q.looks, seen)
	}
}
