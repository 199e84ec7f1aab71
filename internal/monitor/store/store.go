// Package store takes rows and readings from the collectors, and publishes them as immutable recordings.
// It knows nothing of a JVM.
package store

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// Store holds one history. Its methods are safe for concurrent use.
type Store struct {
	start   time.Time
	latest  atomic.Pointer[profile.Recording]
	reports atomic.Pointer[profile.Reports] // as new as the latest, or newer
	log     eventLog

	// mu is held only for work in jtop's own memory, never while the target is read or a stack is unwound.
	mu       sync.Mutex
	recorder *history.Recorder
	changed  bool // since latest was published
	problems map[Topic]string
}

// New returns an empty history that begins now, and may take so many bytes.
func New(budget int64) *Store {
	s := &Store{start: time.Now(), changed: true, problems: map[Topic]string{}}
	s.recorder = history.NewRecorder(s.start)
	s.recorder.SetBudget(budget)
	s.publish()
	return s
}

// Start returns the beginning of second 0.
func (s *Store) Start() time.Time { return s.start }

// Second returns the second of the history that it is now.
func (s *Store) Second() int { return int(time.Since(s.start) / time.Second) }

// Update changes the history or the reports. The change must not read the target, nor wait for anything.
// Ids hold only within it, or for as long as the recorder's Generation does.
func (s *Store) Update(change func(*history.Recorder)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed = true
	change(s.recorder)
}

// Current returns the history with every change so far. It waits for one that is under way, such as a compaction.
func (s *Store) Current() *profile.Recording {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.publish()
	return new(*s.latest.Load())
}

// Latest is Current, but never waits: during a change, it returns the recording that was published last.
func (s *Store) Latest() *profile.Recording {
	if s.mu.TryLock() {
		defer s.mu.Unlock()
		s.publish()
	}
	return new(*s.latest.Load())
}

// Reports is the part of Latest that costs next to nothing, however long the history is.
func (s *Store) Reports() profile.Reports {
	if s.mu.TryLock() {
		defer s.mu.Unlock()
		s.reports.Store(new(s.recorder.Reports))
	}
	return *s.reports.Load()
}

func (s *Store) publish() {
	if s.changed {
		s.latest.Store(s.recorder.Recording())
		s.reports.Store(&s.latest.Load().Reports)
		s.changed = false
	}
}

// Seal closes the open moment at the given second, and publishes it.
func (s *Store) Seal(second int) {
	s.Update(func(r *history.Recorder) {
		r.Seal(second)
		s.publish()
	})
}

// Forget empties the history and its counts. The reports stay.
func (s *Store) Forget() {
	s.Update(func(r *history.Recorder) {
		r.Reset()
		r.RequestReport = nil
		r.Status.Samples, r.Status.Lost, r.Status.Unfinished = 0, nil, nil
	})
}

// CountLost adds to the samples that were lost for a reason.
func (s *Store) CountLost(reason string, count uint64) {
	s.Update(func(r *history.Recorder) { r.Status.Lost = added(r.Status.Lost, map[string]uint64{reason: count}) })
}

// CountGaps adds to the samples whose stacks have a gap.
func (s *Store) CountGaps(gaps map[profile.Gap]uint64) {
	if len(gaps) > 0 {
		s.Update(func(r *history.Recorder) { r.Status.Unfinished = added(r.Status.Unfinished, gaps) })
	}
}

// added returns a new map, because published recordings share the old one.
func added[K comparable](counts, more map[K]uint64) map[K]uint64 {
	sum := maps.Clone(more)
	for key, count := range counts {
		sum[key] += count
	}
	return sum
}
