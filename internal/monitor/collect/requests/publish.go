package requests

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"time"

	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// publisher turns requests into a report, within an update of the store.
type publisher struct {
	*Collector
	recorder *history.Recorder
	trail    func() map[stacks.Runner][]stacks.Step
	sites    map[profile.StackID]profile.StackID
}

// publish adds the requests that ended before an instant.
func (c *Collector) publish(r *history.Recorder, until, now time.Duration) {
	const mostUnderWay, samplesKept = 64, 5 * time.Second
	trail := sync.OnceValue(func() map[stacks.Runner][]stacks.Step { return c.looker.walker.Trail.Since(r, c.published-samplesKept) })
	p := publisher{c, r, trail, map[profile.StackID]profile.StackID{}}
	if c.generation != r.Generation() || len(c.sampled) > maxStacks {
		c.generation, c.sampled = r.Generation(), map[profile.StackID]*stacks.Stack{}
	}
	if r.RequestReport == nil { // the history has begun anew
		c.log = log{report: profile.RequestReport{From: c.published - c.epoch}, indexes: map[*stacks.Stack]int{}}
	}
	var ended []*request
	for _, list := range []*[]*request{&c.tracker.finished, &c.tasks.finished} {
		*list = slices.DeleteFunc(*list, func(q *request) bool {
			if q.answered > until {
				return false
			}
			ended = append(ended, q)
			return true
		})
	}
	outlines := make([]profile.Request, len(ended))
	for i, q := range ended {
		outlines[i] = p.outline(q)
	}
	examples, origins := merge(outlines, func(i int) bucket {
		return bucketOf(&outlines[i], slices.ContainsFunc(ended[i].parts, func(p part) bool { return p.stack != nil }), time.Second)
	})
	report := &c.log.report
	for i, example := range examples {
		if example.Endpoint != profile.Unnamed || !example.Task {
			example.Parts = p.partsOf(ended[origins[i]], example.Endpoint)
			report.Requests = append(report.Requests, example)
		}
	}
	report.UnderWay = nil
	for _, q := range c.oldest(until, mostUnderWay) {
		q = q.soFar(now)
		if outline := p.outline(q); outline.Endpoint != profile.Unnamed {
			outline.Parts = p.partsOf(q, outline.Endpoint)
			report.UnderWay = append(report.UnderWay, outline)
		}
	}
	c.published, report.To, report.Problem = until, until-c.epoch, c.problem
	c.log.fit()
	r.RequestReport = new(*report)
}

// oldest returns the requests that have been under way for longest.
func (c *Collector) oldest(before time.Duration, limit int) (open []*request) {
	for _, q := range c.tracker.open {
		if q.answered == 0 && (q.line.Found() || q.confirmed != 0) || q.streams {
			open = append(open, q)
		}
	}
	for _, w := range c.tasks.workers {
		if w.current != nil && w.sawBegin {
			open = append(open, w.current)
		}
	}
	open = slices.DeleteFunc(open, func(q *request) bool { return q.began >= before })
	slices.SortFunc(open, func(a, b *request) int { return cmp.Compare(a.began, b.began) })
	return open[:min(len(open), limit)]
}

func (p *publisher) outline(q *request) profile.Request {
	duration := q.answered - q.began
	outline := profile.Request{
		Endpoint: p.nameOf(q), End: q.answered - p.epoch, Duration: duration, Count: int64(q.weight), Total: duration * time.Duration(q.weight),
		Task: q.fd < 0 && !q.line.Found(), Async: q.async, TraceID: q.trace,
	}
	// A handler on an event loop has returned long before its call does, so only a CPU sample can tell its line.
	if q.async && q.line.Found() {
		p.handlers[outline.Endpoint] = cmp.Or(p.sampledBetween(q, q.read, cmp.Or(q.left, q.read)), p.handlers[outline.Endpoint])
	}
	return outline
}

func (p *publisher) nameOf(q *request) string {
	switch {
	case q.line.Found():
		return p.endpoints.Name(q.line)
	case q.noRequest > 0 && (q.exchange <= handshakeExchanges || q.noRequest > 1 || !p.hasNamed):
		return profile.NotTimed
	case q.fd >= 0 && (p.hasNamed || q.lineLooks == 0):
		return profile.Unnamed
	}
	seen := []*stacks.Stack{p.sampledBetween(q, q.read, cmp.Or(q.left, q.answered))}
	for _, part := range q.parts {
		seen = append(seen, part.stack)
	}
	for _, stack := range slices.Backward(seen) {
		if name := p.firstMethodOf(stack); name != "" {
			return p.endpoints.Bound(name)
		}
	}
	return profile.Unnamed
}

// firstMethodOf passes over lambdas, whose names say little, unless the application has nothing else there.
func (p *publisher) firstMethodOf(stack *stacks.Stack) string {
	if stack == nil {
		return ""
	}
	return p.recorder.Application.FirstMethod(stack.Calls)
}

// sampledBetween returns the stack up to the application's line that has most of a request's CPU samples, or nil.
func (p *publisher) sampledBetween(q *request, from, to time.Duration) *stacks.Stack {
	var counts map[profile.StackID]int
	best := profile.EmptyStack
	for _, step := range p.trail()[q.main.Runner] {
		if step.Time < from || step.Time > to {
			continue
		}
		if site := p.siteOf(step.Stack); site != profile.EmptyStack {
			if counts == nil {
				counts = map[profile.StackID]int{}
			}
			counts[site]++
			if counts[site] > counts[best] {
				best = site
			}
		}
	}
	if best != profile.EmptyStack && p.sampled[best] == nil {
		p.sampled[best] = stacks.Copy(&p.recorder.Tables, best)
	}
	return p.sampled[best]
}

func (p *publisher) siteOf(stack profile.StackID) profile.StackID {
	site, found := p.sites[stack]
	if r := p.recorder; !found {
		for site = stack; site != profile.EmptyStack && !r.Application.Owns(r.Methods[r.Leaf(site).Method]); {
			site = r.Nodes[site].Parent
		}
		p.sites[stack] = site
	}
	return site
}

func (p *publisher) partsOf(q *request, endpoint string) (parts []profile.RequestPart) {
	const least = 200 // a part of the request
	q.joinCalls()
	for _, part := range q.parts {
		if part.spent < (q.answered-q.began)/least || part.spent == 0 {
			continue
		}
		switch {
		case part.kind == profile.OnCPU && !q.async || part.kind == profile.OnCPU && part.to <= q.left:
			part.stack = p.sampledBetween(q, part.from, part.to)
		case part.kind == profile.AtDatabase && part.peer.IsValid() && len(p.databases) < maxStacks:
			p.databases[part.peer] = true
		case part.kind == profile.AtSocket && p.databases[part.peer]:
			part.kind = profile.AtDatabase
		case part.kind == profile.AtSocket && q.async && part.stack == nil:
			part.stack = p.handlers[endpoint]
		}
		parts = append(parts, profile.RequestPart{
			Kind: part.kind, From: part.from - q.began, To: part.to - q.began, Spent: part.spent, Calls: part.calls,
			Peer: peerOf(part.peer, part.statement), Statement: part.statement, Stack: p.log.indexOf(part.stack),
		})
	}
	return parts
}

// peerOf falls back on the URL, for a client that leaves its socket to a thread of its own.
func peerOf(address netip.AddrPort, statement string) string {
	if address.IsValid() {
		return address.String()
	}
	if target, err := url.Parse(statement); err == nil {
		return target.Host
	}
	return ""
}
