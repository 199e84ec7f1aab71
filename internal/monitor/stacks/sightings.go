package stacks

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"jtop/internal/profile"
)

const (
	// LongestLook bounds how long before its time a thread was read for a Sighting.
	LongestLook = 2 * time.Millisecond
	// sightingsKept bounds the memory, as the looks per second are bounded too.
	sightingsKept = time.Minute
)

// Sighting is a look at a thread, or several between which it provably did not wake.
type Sighting struct {
	From, To time.Duration // by proc.Monotonic
	State    profile.State
	Stack    *Stack // nil if it ran
}

// Sightings has the latest looks at threads, by their Java ids. It is safe for concurrent use.
type Sightings struct {
	wanted atomic.Bool

	mu      sync.Mutex
	threads map[int64]*sighted
	pruned  time.Duration
}

type sighted struct {
	runner Runner
	seen   []Sighting
}

// Want asks the collectors for looks and CPU samples, whichever events are on. They follow at their next tick.
func (s *Sightings) Want(wanted bool) { s.wanted.Store(wanted) }

// Wanted reports what Want was last told.
func (s *Sightings) Wanted() bool { return s.wanted.Load() }

// Add notes a look. A sleep that has the same From as the thread's last takes the place of that.
func (s *Sightings) Add(id int64, runner Runner, seen Sighting) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.threads == nil {
		s.threads = map[int64]*sighted{}
	}
	if s.threads[id] == nil {
		s.threads[id] = &sighted{runner: runner}
	}
	t := s.threads[id]
	if len(t.seen) > 0 && t.seen[len(t.seen)-1].From == seen.From {
		t.seen = t.seen[:len(t.seen)-1]
	}
	t.seen = append(t.seen, seen)
	if seen.To-s.pruned > sightingsKept/4 {
		s.prune(seen.To)
	}
}

func (s *Sightings) prune(now time.Duration) {
	s.pruned = now
	for id, t := range s.threads {
		t.seen = slices.Clone(slices.DeleteFunc(t.seen, func(old Sighting) bool { return now-old.To > sightingsKept }))
		if len(t.seen) == 0 {
			delete(s.threads, id)
		}
	}
}

// Of returns the looks at a thread, and its key in the Trail. A thread that was never seen may be a virtual one.
func (s *Sightings) Of(id int64) ([]Sighting, Runner) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.threads[id]
	if t == nil {
		return nil, Runner{Virtual: id}
	}
	return slices.Clone(t.seen), t.runner
}

// Forget drops all looks.
func (s *Sightings) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.threads = nil
}
