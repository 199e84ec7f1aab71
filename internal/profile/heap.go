package profile

import "time"

// HeapVitals are a moment's figures on memory and collections.
type HeapVitals struct {
	Used      int64 `json:"used_bytes"`
	Committed int64 `json:"committed_bytes"`
	Max       int64 `json:"max_bytes"`
	RSS       int64 `json:"rss_bytes"`

	Allocated    int64         `json:"allocated_bytes"` // during the moment, as are the rest
	Collections  int           `json:"collections"`
	Paused       time.Duration `json:"paused_ns"`
	LongestPause time.Duration `json:"longest_pause_ns"`
}

// Usage is how full an area of memory is. A Max of 0 means that it has no limit of its own.
type Usage struct {
	Used      int64 `json:"used_bytes"`
	Committed int64 `json:"committed_bytes"`
	Max       int64 `json:"max_bytes"`
}

// Space is one area of the JVM's memory.
type Space struct {
	Name string `json:"name"`
	Usage
}

// HeapReport is the state of the heap.
type HeapReport struct{}

// JVMReport describes the JVM and its surroundings.
type JVMReport struct{}

// merge returns the vitals of two moments in a row.
func (v HeapVitals) merge(later HeapVitals) HeapVitals {
	later.Allocated += v.Allocated
	later.Collections += v.Collections
	later.Paused += v.Paused
	later.LongestPause = max(v.LongestPause, later.LongestPause)
	return later
}
