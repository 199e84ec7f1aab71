package profile

import (
	"slices"
)

// ThreadHistory holds the earlier reports on threads. A thread takes room only when it changes, so a large
// idle pool costs no more in an hour than in a second.
type ThreadHistory struct {
	Readings []int32 // the seconds for which every thread is known, oldest first
	Facts    []ThreadFacts
	Spans    []ThreadSpan
	Open     []ThreadSpan // those of the latest reading, by OS id
}

// ThreadFacts are the parts of a ThreadInfo that many threads have alike.
type ThreadFacts struct {
	Role       Role       `json:"role"`
	State      State      `json:"state"`
	Recent     StateStrip `json:"recent"` // only its newest state
	OSState    string     `json:"os_state"`
	Java       JavaThread `json:"java,omitzero"` // without id and address
	Stale      bool       `json:"stale,omitempty"`
	Sampled    bool       `json:"sampled,omitempty"`
	Wait       WaitKind   `json:"wait,omitempty"`
	LockClass  string     `json:"lock_class,omitempty"`
	NoOwner    string     `json:"no_owner,omitempty"`
	OwnerEnded bool       `json:"owner_ended,omitempty"`
	Deadlocked bool       `json:"deadlocked,omitempty"`
	Stall      KeptStall  `json:"stall,omitzero"`
	Work       KeptWork   `json:"work,omitzero"`
	Count      int        `json:"count,omitempty"`
	Pinned     string     `json:"pinned_by,omitempty"`
}

// ThreadSpan is a run of readings in which a thread was the same.
type ThreadSpan struct {
	From, Until int32 // seconds; Until is the first in which it was different
	Thread      ThreadID
	Stack       StackID
	Facts       uint32
	Owner       int32 // OS id
	Lock        int64 // address
	JavaID      int64
	// The rates are as coarse as they are shown, so that a thread which wakes for a moment stays the same.
	User, System, RunQueue int16 // in tenths of a percent
	AllocatedKiB           uint32
}

// AllSpans yields the spans that have ended, and then the open ones.
func (h *ThreadHistory) AllSpans(yield func(*ThreadSpan) bool) {
	for _, spans := range [][]ThreadSpan{h.Spans, h.Open} {
		for i := range spans {
			if !yield(&spans[i]) {
				return
			}
		}
	}
}

// ReadingsOf returns the readings that a span holds for, from a second on.
func (h *ThreadHistory) ReadingsOf(span *ThreadSpan, from int32) []int32 {
	first, _ := slices.BinarySearch(h.Readings, max(span.From, from))
	count, _ := slices.BinarySearch(h.Readings[first:], span.Until)
	return h.Readings[first : first+count]
}
