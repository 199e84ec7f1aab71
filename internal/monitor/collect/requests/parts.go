package requests

import (
	"net/netip"
	"slices"
	"time"

	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
	"jtop/sampler"
)

// part is a profile.RequestPart in the making.
type part struct {
	kind      profile.TimeKind
	peer      netip.AddrPort
	statement string
	stack     *stacks.Stack
	bytes     int // of its first call

	from, to, spent time.Duration
	calls           int
}

const briefCall = 2 * time.Millisecond

// advance accounts for the time up to an event, which may be the answer to a call. The kernel's counters give the time
// on a CPU and in its queue, and the looks divide the rest.
func (q *request) advance(e *sampler.SocketEvent, answered *call) {
	elapsed := max(e.Time-q.accounted, 0)
	rest, counted := elapsed, false
	if e.Virtual == 0 && q.main.TID == e.TID {
		queued := min(max(e.RunQueue-q.counters.RunQueue, 0), elapsed)
		ran := min(max(e.Runtime-q.counters.Runtime, 0), elapsed-queued)
		// The count of run time lags by up to a tick.
		if e.Sleeps == q.counters.Sleeps {
			ran = elapsed - queued
		}
		// A call takes its system calls and a wake-up too.
		if answered != nil && ran+queued < briefCall {
			ran, queued = 0, 0
		}
		counted = !q.async || q.left == e.Time && e.Sleeps == q.counters.Sleeps
		if counted {
			q.add(part{kind: profile.OnCPU}, e.Time, ran)
			q.add(part{kind: profile.InRunQueue}, e.Time, queued)
			rest -= ran + queued
		}
		q.counters = e.Counters
	}
	q.settle(e.Time, rest, counted, answered)
}

// settle gives some of the time up to an instant to a call, or else to what the looks found.
func (q *request) settle(until, rest time.Duration, counted bool, answered *call) {
	later := slices.IndexFunc(q.looks, func(l look) bool { return l.at > until })
	if later < 0 {
		later = len(q.looks)
	}
	looks, paused := q.looks[:later], min(q.paused, rest)
	q.add(part{kind: profile.Paused}, until, paused)
	q.paused, rest = 0, rest-paused
	// The request need not have waited for what it has handed to another thread.
	otherwise := func(l look) bool { return !l.isCall() && l.kind != profile.AtFuture }
	if answered == nil || answered.byHelper && len(looks) > 0 && otherwise(looks[len(looks)-1]) {
		q.divide(looks, until, rest, counted)
	} else {
		for _, l := range looks {
			if l.isCall() && l.at > answered.sent {
				answered.look = l
			}
		}
		q.addCall(answered, until, rest, btoi(answered.returned == 0))
	}
	q.looks, q.accounted = q.looks[later:], max(q.accounted, until)
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

// divide lets each look stand for the time since the one before.
func (q *request) divide(looks []look, until, rest time.Duration, counted bool) {
	var covered time.Duration
	weights := make([]time.Duration, len(looks))
	for i, since := 0, q.accounted; i < len(looks); i++ {
		if !counted || looks[i].kind != profile.OnCPU {
			weights[i] = max(looks[i].at-since, 1)
		}
		covered, since = covered+weights[i], looks[i].at
	}
	// The looks may have stopped long before the wait did.
	var unseen time.Duration
	if len(looks) > 0 && until-looks[len(looks)-1].at > covered+2*pollPause {
		unseen = min(until-looks[len(looks)-1].at, rest)
	}
	if covered == 0 {
		looks, unseen = nil, rest
	}
	rest -= unseen
	defer q.add(part{kind: profile.Elsewhere}, until, unseen)
	for i, l := range looks {
		end := l.at
		if i == len(looks)-1 && unseen == 0 {
			end = until
		}
		q.add(part{kind: l.kind, statement: l.statement, stack: l.stack}, end, time.Duration(float64(rest)*float64(weights[i])/float64(covered)))
		q.accounted = max(q.accounted, end)
	}
}

func (q *request) addCall(c *call, until, spent time.Duration, calls int) {
	p := part{kind: profile.AtSocket, peer: c.peer, statement: c.look.statement, stack: c.look.stack, bytes: c.bytes, calls: calls}
	if c.look.isCall() {
		p.kind = c.look.kind
	}
	q.add(p, until, max(spent, 1))
}

// sameSize holds for two calls whose questions differ in no more than a few digits.
func sameSize(a, b *part) bool { return max(a.bytes-b.bytes, b.bytes-a.bytes) <= 8 }

// add takes time that was spent between accounted and an instant.
func (q *request) add(p part, until, spent time.Duration) {
	const maxParts = 32
	if spent <= 0 {
		return
	}
	p.from, p.to, p.spent = q.accounted, until, spent
	if len(q.parts) >= maxParts {
		p.statement, p.stack, p.bytes = "", nil, 0
	}
	for i := range q.parts {
		known := &q.parts[i]
		samePlace := known.kind == p.kind && known.peer == p.peer && known.statement == p.statement && known.stack == p.stack
		if samePlace && (p.stack != nil || sameSize(known, &p)) {
			known.take(&p)
			return
		}
	}
	if len(q.parts) < 2*maxParts {
		q.parts = append(q.parts, p)
	}
}

func (p *part) take(other *part) {
	p.from, p.to, p.spent, p.calls = min(p.from, other.from), max(p.to, other.to), p.spent+other.spent, p.calls+other.calls
}

// joinCalls gives the calls that no look met to one that a look did meet, if that had the same peer and size.
func (q *request) joinCalls() {
	for i := range q.parts {
		unseen := &q.parts[i]
		if !unseen.peer.IsValid() || unseen.stack != nil || unseen.statement != "" {
			continue
		}
		var most *part
		for j := range q.parts {
			if seen := &q.parts[j]; seen.peer == unseen.peer && seen.stack != nil && sameSize(seen, unseen) && (most == nil || seen.calls > most.calls) {
				most = seen
			}
		}
		if most != nil {
			most.take(unseen)
			unseen.spent = 0
		}
	}
}

// soFar returns a copy of a request that is under way, as if it were answered now.
func (q *request) soFar(now time.Duration) *request {
	copied := *q
	copied.parts, copied.answered = slices.Clone(q.parts), now
	var awaited *call
	if q.call != nil {
		awaited = new(*q.call)
	}
	copied.settle(now, now-q.accounted, false, awaited)
	return &copied
}
