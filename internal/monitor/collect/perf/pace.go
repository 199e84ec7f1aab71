package perf

import "time"

const (
	// Samples that are still lost so long after the first mean overload: a single stall does not.
	lasting, unrelated = 500 * time.Millisecond, 5 * time.Second
	// The rate rises again after a time without loss, which doubles whenever that proves too soon.
	shortestCalm, longestCalm = 3 * time.Second, 2 * time.Minute
)

// pace decides when to lower a rate and when to raise it again.
type pace struct {
	firstLoss time.Time // of those that may yet lower the rate
	lastLoss  time.Time
	raised    time.Time
	calm      time.Duration
}

// overloaded is told of a loss, and reports whether to lower the rate.
func (p *pace) overloaded(now time.Time) bool {
	p.lastLoss = now
	since := now.Sub(p.firstLoss)
	if since > lasting {
		p.firstLoss = now
	}
	if since <= lasting || since > unrelated {
		return false
	}
	if now.Sub(p.raised) < max(p.calm, shortestCalm) {
		p.calm, p.raised = min(2*max(p.calm, shortestCalm), longestCalm), time.Time{}
	}
	return true
}

// recovered reports whether to raise a lowered rate.
func (p *pace) recovered(now time.Time) bool {
	calm := max(p.calm, shortestCalm)
	if now.Sub(p.lastLoss) < calm || now.Sub(p.raised) < calm {
		return false
	}
	p.raised = now
	return true
}
