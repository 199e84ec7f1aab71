package perf

import (
	"time"

	"jtop/internal/collect"
)

const (
	fastDrain = 2 * time.Millisecond
	slowDrain = 4 * collect.Beat
	// fillPerDrain is the share of the ring that the pace aims at.
	fillPerDrain = 0.15
)

// drainPace decides when to drain a ring. Each time costs a wake-up, but a sample that waits can find its code freed,
// or its thread ended.
type drainPace struct {
	slowest   time.Duration
	leisurely bool      // one of many JVMs, for which the fill alone counts
	born      time.Time // the JVM's start
	last      time.Time
	pause     time.Duration
	drained   // since the last time
}

// drained is what was found in the ring.
type drained struct {
	fill       float64
	tooLate    bool // for the code of some sample
	newThreads bool
}

func (p *drainPace) note(d drained) {
	p.drained = drained{p.fill + d.fill, p.tooLate || d.tooLate, p.newThreads || d.newThreads}
}

// next returns the pause. It grows slowly, as bursts of deep stacks and of unloading come again.
func (p *drainPace) next(now time.Time) time.Duration {
	elapsed := now.Sub(p.last)
	if p.pause += elapsed / 100; p.tooLate {
		p.pause /= 4
	}
	if p.newThreads {
		p.pause = min(p.pause, collect.Beat)
	}
	roomy := time.Duration(float64(elapsed) * fillPerDrain / max(p.fill, 0.001))
	// What is in the ring when a JVM exits cannot be unwound, which would be much of a short program.
	p.pause = max(min(p.pause, roomy, p.slowest, now.Sub(p.born)/100), fastDrain)
	if p.leisurely {
		p.pause = max(min(2*elapsed, roomy, p.slowest), fastDrain)
	}
	p.last, p.drained = now, drained{}
	return p.pause
}
