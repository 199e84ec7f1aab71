package supervisor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// A collector that panics again and again is restarted ever more seldom.
const (
	firstRestartPause   = time.Second
	longestRestartPause = time.Minute
)

// Slot holds a collector, or after a panic its successor.
type Slot[C Collector] struct {
	supervisor *Supervisor
	name       string
	build      func(*Scope) C
	current    atomic.Pointer[instance[C]]

	// ticking guards the rest, and the end of an instance.
	ticking   sync.Mutex
	restarted time.Time
	pause     time.Duration
}

type instance[C Collector] struct {
	*Scope
	collector C
	built     bool // and not yet closed
	end       context.CancelCauseFunc
}

// Add builds a collector. Add all before the first Tick.
func Add[C Collector](s *Supervisor, name string, build func(*Scope) C) *Slot[C] {
	slot := &Slot[C]{supervisor: s, name: name, build: build}
	slot.begin()
	t := &ticker{name: name, tick: slot.tick, done: make(chan struct{}, 1)}
	s.tickers = append(s.tickers, t)
	s.running.Go(slot.retireAtEnd)
	return slot
}

// Name returns the collector's name.
func (s *Slot[C]) Name() string { return s.name }

// Do calls the collector on the caller's goroutine. A panic restarts the collector, and comes back as an error.
func (s *Slot[C]) Do(work func(C) error) (err error) {
	in := s.current.Load()
	if bug, failed := errors.AsType[*Panic](context.Cause(in.Life)); failed {
		return fmt.Errorf("the collector of %s is being restarted after %w: try again", s.name, bug)
	}
	if bug := in.Guard(func() { err = work(in.collector) }); bug != nil {
		return bug
	}
	return err
}

func (s *Slot[C]) begin() *instance[C] {
	life, end := context.WithCancelCause(s.supervisor.Life)
	in := &instance[C]{end: end, Scope: &Scope{Life: life, failed: func(bug *Panic) {
		end(bug)
		s.supervisor.report(s.name, fmt.Sprintf("the collector of %s was restarted after %v", s.name, bug))
	}}}
	in.built = in.Guard(func() { in.collector = s.build(in.Scope) }) == nil
	s.current.Store(in)
	return in
}

func (s *Slot[C]) retireAtEnd() {
	<-s.supervisor.Life.Done()
	s.ticking.Lock()
	defer s.ticking.Unlock()
	s.current.Load().retire()
}

func (s *Slot[C]) tick(now time.Time) {
	s.ticking.Lock()
	defer s.ticking.Unlock()
	in := s.current.Load()
	if in.Life.Err() != nil {
		in.retire()
		since := now.Sub(s.restarted)
		if since < s.pause || s.supervisor.Life.Err() != nil {
			return
		}
		if since > 2*longestRestartPause {
			s.pause = 0
		}
		s.restarted, s.pause = now, min(max(2*s.pause, firstRestartPause), longestRestartPause)
		in = s.begin()
		defer in.Go(func() { s.supervisor.Restarted(in.Life, s.name) })
	}
	if in.built {
		_ = in.Guard(func() { in.collector.Tick(now) }) // Guard has reported it
	}
}

func (in *instance[C]) retire() {
	in.end(nil)
	in.wait()
	if in.built {
		in.built = false
		_ = in.Guard(in.collector.Close) // Guard has reported it
	}
}
