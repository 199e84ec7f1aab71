package store

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"jtop/internal/profile"
)

// Each kind of event has its own share of the log, so that a burst of compilations does not push out the rest.
const (
	maxLogEntriesOfAKind = 300
	maxLogCharacters     = 300
)

type eventLog struct {
	mu     sync.Mutex
	byKind map[profile.LogKind][]profile.LogEntry
	merged []profile.LogEntry // nil after a change
}

// Log adds a line to the log of what happened in the JVM. It can be called within an Update too.
func (s *Store) Log(kind profile.LogKind, text string) {
	entry := profile.LogEntry{Time: time.Now(), Kind: kind, Text: fmt.Sprintf("%.*s", maxLogCharacters, text)}
	log := &s.log
	log.mu.Lock()
	defer log.mu.Unlock()
	if log.byKind == nil {
		log.byKind = map[profile.LogKind][]profile.LogEntry{}
	}
	log.byKind[kind], log.merged = AppendBounded(log.byKind[kind], entry, maxLogEntriesOfAKind), nil
}

// LogEntries returns the log, oldest first. The list never changes.
func (s *Store) LogEntries() []profile.LogEntry {
	log := &s.log
	log.mu.Lock()
	defer log.mu.Unlock()
	if log.merged == nil {
		for _, entries := range log.byKind {
			log.merged = append(log.merged, entries...)
		}
		slices.SortStableFunc(log.merged, func(a, b profile.LogEntry) int { return a.Time.Compare(b.Time) })
	}
	return log.merged
}

// AppendBounded drops the oldest item from a full list. It changes no item, so the list can be published.
func AppendBounded[T any](list []T, item T, limit int) []T {
	return append(list[max(len(list)+1-limit, 0):], item)
}
