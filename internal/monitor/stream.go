package monitor

import (
	"context"
	"fmt"
	"maps"
	"time"

	"jtop/internal/profile"
	"jtop/sampler"
)

const (
	minHz = 11 // that jtop lowers a rate to

	// Compiled code can be freed soon after a sample, so the ring is drained often even when it has room.
	slowDrain = beat
	fastDrain = 2 * time.Millisecond
	// fillPerDrain is the share of the ring that the pace of draining aims at.
	fillPerDrain = 0.15

	lostRingFull = "ring full"
)

// stream is one event on its way from the ring to the history. Until done is closed, only its goroutine uses it.
type stream struct {
	monitor *Monitor
	sampler *sampler.Sampler
	event   profile.Event
	rate    Rate
	period  uint64
	visit   func(*sampler.Sample)
	virtual virtualNames

	gaps      map[profile.Gap]uint64 // not yet published
	lost      uint64
	firstLoss time.Time // of those that may yet lower the rate

	stop context.CancelFunc
	done chan struct{}
}

func (s *stream) run(life context.Context) {
	defer close(s.done)
	defer s.sampler.Close()
	pause := fastDrain
	timer := time.NewTimer(pause)
	for last := time.Now(); ; timer.Reset(s.monitor.untilBeat(pause)) {
		select {
		case <-life.Done():
			s.sampler.Stop()
			s.drain()
			s.countLoss(time.Now())
			return
		case now := <-timer.C:
			fill := s.drain()
			wanted := time.Duration(float64(now.Sub(last)) * fillPerDrain / max(fill, 0.001))
			// The pause grows slowly. Bursts of deep stacks come again, and what is in the ring when a JVM exits
			// cannot be unwound, which would be much of a short program.
			pause, last = max(min(wanted, pause+now.Sub(last)/100, slowDrain), fastDrain), now
			s.countLoss(now)
		}
	}
}

// drain returns how full the ring was.
func (s *stream) drain() float64 {
	backlog := s.sampler.Backlog()
	if backlog == 0 {
		return 0
	}
	m := s.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stacks.begin()
	s.sampler.Drain(backlog, s.visit)
	if len(s.gaps) > 0 {
		for gap, count := range m.recorder.Status.Unfinished {
			s.gaps[gap] += count
		}
		m.recorder.Status.Unfinished = maps.Clone(s.gaps)
		clear(s.gaps)
	}
	return s.sampler.Fill(backlog)
}

func (s *stream) record(sample *sampler.Sample) {
	m, r := s.monitor, s.monitor.recorder
	who := threadSample{tid: sample.TID, javaThread: sample.Thread, comm: sample.Comm}
	thread, admitted := m.threads.identify(r, who)
	if sample.Virtual.ID != 0 {
		thread, admitted = s.virtual.identify(r, m.threads.names, sample.Virtual)
	}
	if !admitted {
		return
	}
	frames, gap := m.stacks.unwinder.Walk(&sample.Input)
	key := profile.Key{Stack: r.Stack(frames), Thread: thread, Event: s.event, State: profile.Running}
	r.Add(key, 1, int64(sample.Period))
	r.Status.Samples++
	if gap != "" {
		s.gaps[gap]++
	}
	if s.event == profile.CPU {
		m.threads.sampled(r, who, key, int64(sample.Period))
	}
}

// countLoss lowers the rate if samples are still lost a moment after the first: a single stall is no reason.
func (s *stream) countLoss(now time.Time) {
	const lasting, unrelated = 500 * time.Millisecond, 5 * time.Second
	lost := s.sampler.RingFull()
	if lost == s.lost {
		return
	}
	s.monitor.update(func(r *profile.Recorder) { countLost(r, lostRingFull, lost-s.lost) })
	s.lost = lost
	switch since := now.Sub(s.firstLoss); {
	case since > unrelated:
		s.firstLoss = now
	case since > lasting && s.rate == Rate{}:
		s.firstLoss = now
		s.slowDown()
	}
}

func (s *stream) slowDown() {
	period := 2*s.period + 1
	if s.event == profile.CPU && hzOf(period) < minHz || s.sampler.SetPeriod(period) != nil {
		return
	}
	s.period = period
	s.monitor.update(func(r *profile.Recorder) {
		now := fmt.Sprintf("one in %d %v", period, s.event)
		if s.event == profile.CPU {
			r.Status.Hz = hzOf(period)
			now = fmt.Sprintf("%d Hz", r.Status.Hz)
		}
		r.Status.Problem = "samples came faster than jtop could take them, so it lowered the rate to " + now
	})
}
