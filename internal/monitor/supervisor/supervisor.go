// Package supervisor has the collectors tick, restarts one that panics, and says when one is stuck.
package supervisor

import (
	"context"
	"sync"
	"time"

	"jtop/internal/monitor/store"
	"jtop/internal/profile"
)

// Collector is one source of data. Its constructor asks for no privilege, and does nothing to the JVM.
type Collector interface {
	// Tick reads the JVM and writes to the store. It is called at the start, and then at the end of each second,
	// never twice at once. It must not wait for the JVM to answer.
	Tick(now time.Time)
	// Close undoes all that the collector did. It is called once, when the work in its scope has returned.
	Close()
}

// Supervisor runs the collectors. Its own scope is for work that belongs to none of them.
type Supervisor struct {
	*Scope
	// Restarted is told the name of a collector that has been built anew. Set it before the first Tick.
	Restarted func(ctx context.Context, name string)

	store   *store.Store
	end     context.CancelFunc
	tickers []*ticker
	running sync.WaitGroup
}

// ticker is the supervisor's end of a collector.
type ticker struct {
	name string
	tick func(time.Time)
	done chan struct{}
	busy bool // it has been sent a tick, and done has not been received
	late bool
}

// New returns a supervisor that reports failures in the store's status.
func New(history *store.Store) *Supervisor {
	life, end := context.WithCancel(context.Background())
	s := &Supervisor{store: history, end: end, Restarted: func(context.Context, string) {}}
	s.Scope = &Scope{Life: life, failed: func(bug *Panic) { s.report("jtop", "some work failed on "+bug.Error()) }}
	return s
}

func (s *Supervisor) report(name, text string) {
	s.store.SetProblem(store.Topic{Rank: store.Broken, Name: "panic of " + name}, text)
	s.store.Log(profile.LogNote, text)
}

// Tick has all collectors read, and waits for them until the context ends. One that has not finished by then
// is reported, and is left out of the ticks to come until it has. Only one goroutine may call Tick.
func (s *Supervisor) Tick(ctx context.Context, now time.Time) {
	due := make(chan *ticker, len(s.tickers))
	for _, t := range s.tickers {
		if t.late && len(t.done) > 0 {
			s.await(ctx, t)
		}
		if !t.busy {
			t.busy = true
			due <- t
		}
	}
	close(due)
	select {
	case <-tickInTurn(due, now):
	case <-ctx.Done():
	case <-s.Life.Done():
	}
	for _, t := range s.tickers {
		if !t.late {
			s.await(ctx, t)
		}
	}
}

// tickInTurn uses one goroutine, as waking many costs more than most ticks do. If that takes long, each of the rest
// gets its own. The result is closed when all are done.
func tickInTurn(due <-chan *ticker, now time.Time) <-chan struct{} {
	const patience = 5 * time.Millisecond
	work := func() {
		for t := range due {
			t.tick(now)
			t.done <- struct{}{}
		}
	}
	done, helped := make(chan struct{}), make(chan struct{})
	help := time.AfterFunc(patience, func() {
		var helpers sync.WaitGroup
		for range len(due) {
			helpers.Go(work)
		}
		helpers.Wait()
		close(helped)
	})
	go func() {
		work()
		if !help.Stop() {
			<-helped
		}
		close(done)
	}()
	return done
}

func (s *Supervisor) await(ctx context.Context, t *ticker) {
	if len(t.done) == 0 {
		select {
		case <-t.done:
			t.busy = false
		case <-ctx.Done():
		case <-s.Life.Done():
			return
		}
	} else {
		<-t.done
		t.busy = false
	}
	if t.late == t.busy {
		return
	}
	var problem string
	t.late = t.busy
	if t.late {
		problem = "the figures on " + t.name + " are not current: reading the JVM takes too long"
	}
	s.store.SetProblem(store.Topic{Rank: store.Broken, Name: "delay of " + t.name}, problem)
}

// Close ends all work and closes every collector. It waits no longer than the patience, as a read of a sick
// target can block for ever, and reports whether all have finished.
func (s *Supervisor) Close(patience time.Duration) (finished bool) {
	s.end()
	closed := make(chan struct{})
	go func() {
		s.wait()
		s.running.Wait()
		close(closed)
	}()
	select {
	case <-closed:
		return true
	case <-time.After(patience):
		return false
	}
}
