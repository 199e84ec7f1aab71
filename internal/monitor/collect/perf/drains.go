package perf

import (
	"time"

	"jtop/internal/monitor/collect"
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
	slowest time.Duration
	inFleet bool      // one of many JVMs, for which the fill alone counts
	born    time.Time // the JVM's start
	last    time.Time
	pause   time.Duration
	drained // since the last time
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

// next returns the pause, which always leaves the ring room.
func (p *drainPace) next(now time.Time) time.Duration {
	elapsed := now.Sub(p.last)
	roomy := time.Duration(float64(elapsed) * fillPerDrain / max(p.fill, 0.001))
	p.pause = max(min(p.wanted(now, elapsed), roomy, p.slowest), fastDrain)
	p.last, p.drained = now, drained{}
	return p.pause
}

// wanted grows slowly, as bursts of deep stacks and of unloading come again.
func (p *drainPace) wanted(now time.Time, elapsed time.Duration) time.Duration {
	if p.inFleet {
		return 2 * elapsed
	}
	pause := p.pause + elapsed/100
	if p.tooLate {
		pause /= 4
	}
	if p.newThreads {
		pause = min(pause, collect.Beat)
	}
	// What is in the ring when a JVM exits cannot be unwound, which would be much of a short program.
	return min(pause, now.Sub(p.born)/100)
}
