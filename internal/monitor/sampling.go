package monitor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"jtop/internal/command"
	"jtop/internal/profile"
	"jtop/sampler"
)

// MaxHz is the highest rate. Each sample costs a thread a timer interrupt, whatever the profiler does with it.
const MaxHz = 10_000

// defaultIntervals are prime, like DefaultHz.
var defaultIntervals = map[profile.Event]int64{
	profile.PageFaults: 11, profile.ContextSwitches: 11, profile.Cycles: 15_000_017, profile.CacheMisses: 100_003,
}

// sampling records the kernel's perf events.
type sampling struct {
	monitor *Monitor
	mu      sync.Mutex
	streams map[profile.Event]*stream
}

func newSampling(m *Monitor) *sampling {
	return &sampling{monitor: m, streams: map[profile.Event]*stream{}}
}

func (s *sampling) tick(time.Time) {}

func (s *sampling) commands() command.Set { return nil }

func (s *sampling) close() {}

func periodOf(event profile.Event, rate Rate) (uint64, error) {
	if event != profile.CPU {
		return uint64(max(cmp.Or(rate.Interval, defaultIntervals[event]), 1)), nil
	}
	if rate.Hz < 0 || rate.Hz > MaxHz {
		return 0, fmt.Errorf("a rate of %d Hz is out of range: use 1 to %d", rate.Hz, MaxHz)
	}
	return uint64(time.Second) / uint64(cmp.Or(rate.Hz, DefaultHz)), nil
}

func (s *sampling) start(_ context.Context, event profile.Event, rate Rate) error {
	period, err := periodOf(event, rate)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if running := s.streams[event]; running != nil && (rate == Rate{} || rate == running.rate) {
		return nil
	}
	return s.open(event, rate, period)
}

// open replaces the event's stream, as the ring's size depends on the rate and the depth.
func (s *sampling) open(event profile.Event, rate Rate, period uint64) error {
	m := s.monitor
	s.end(event)
	go m.stacks.kernel() // takes tens of milliseconds, which the first drain should not wait for
	config := sampler.Config{Process: m.process, Event: event, Period: period, MaxRingBytes: m.footprint.ringBytes}
	var problem string
	m.update(func(*profile.Recorder) {
		m.stacks.prepare()
		config.Probe, config.MaxStackBytes = m.stacks.unwinder.Probe, m.stacks.maxBytes()
		problem = cmp.Or(m.stacks.problem(), m.footprint.note)
	})
	opened, err := sampler.Open(config)
	if event == profile.CPU {
		if err != nil {
			problem = err.Error()
		}
		m.update(func(r *profile.Recorder) { r.Status.Problem, r.Status.Hz = problem, hzOf(period) })
	}
	if err != nil {
		return err
	}
	life, stop := context.WithCancel(m.life)
	st := &stream{
		monitor: m, sampler: opened, event: event, rate: rate, period: period,
		virtual: virtualNames{}, gaps: map[profile.Gap]uint64{}, stop: stop, done: make(chan struct{}),
	}
	st.visit = st.record
	s.streams[event] = st
	m.spawn(func() { st.run(life) })
	return nil
}

func hzOf(period uint64) int { return int(uint64(time.Second) / period) }

func (s *sampling) stop(event profile.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end(event)
}

func (s *sampling) end(event profile.Event) {
	if st := s.streams[event]; st != nil {
		st.stop()
		<-st.done
		delete(s.streams, event)
	}
}

// setDepth changes the frames kept of the stacks to come.
func (s *sampling) setDepth(depth int) error {
	if err := CheckDepth(depth); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.monitor.update(func(*profile.Recorder) {
		stacks := s.monitor.stacks
		stacks.prepare()
		stacks.depth, stacks.unwinder.Depth = depth, depth
	})
	for event, st := range maps.Clone(s.streams) {
		s.end(event)
		if err := s.open(event, st.rate, st.period); err != nil {
			return err
		}
	}
	return nil
}
