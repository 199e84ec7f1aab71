package profile

import "time"

// HeapVitals are a moment's figures on memory and collections.
type HeapVitals struct {
	Used      int64 `json:"used_bytes"`
	Committed int64 `json:"committed_bytes"`
	Max       int64 `json:"max_bytes"`
	Live      int64 `json:"live_bytes"` // in use after the latest collection; 0 before the first
	RSS       int64 `json:"rss_bytes"`

	Spaces   []Space  `json:"spaces,omitempty"` // of the heap
	OffHeap  []Space  `json:"off_heap,omitempty"`
	Resident Resident `json:"resident,omitzero"`

	Allocated    int64         `json:"allocated_bytes"` // during the moment, as are the rest
	Collections  int           `json:"collections"`
	Paused       time.Duration `json:"paused_ns"`
	LongestPause time.Duration `json:"longest_pause_ns"`

	Periods          int64 `json:"cpu_periods,omitempty"` // of the cgroup's CPU quota
	ThrottledPeriods int64 `json:"throttled_periods,omitempty"`
}

// merge returns the vitals of two moments in a row.
func (v HeapVitals) merge(later HeapVitals) HeapVitals {
	later.Allocated += v.Allocated
	later.Collections += v.Collections
	later.Paused += v.Paused
	later.LongestPause = max(v.LongestPause, later.LongestPause)
	later.Periods += v.Periods
	later.ThrottledPeriods += v.ThrottledPeriods
	return later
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

// HeapReport is the state of the JVM's memory.
type HeapReport struct {
	Usage
	Spaces   []Space  `json:"spaces,omitempty"` // of the heap, if its collector divides it
	OffHeap  []Space  `json:"off_heap,omitempty"`
	Resident Resident `json:"resident"`

	PauseTotals []PauseTotal  `json:"pause_totals,omitempty"` // none if the JVM does not time its pauses
	Pausing     time.Duration `json:"pausing_ns,omitempty"`   // how long the pause under way has lasted
	Collections []Collection  `json:"collections,omitempty"`  // the latest, oldest first

	// RunEnds is set only for a GC log. It has the first second after each run of a JVM in it.
	RunEnds []int `json:"run_ends,omitempty"`

	// The latest result of each action.
	ForcedGC  *ForcedGC  `json:"gc,omitempty"`
	Histogram *Histogram `json:"histogram,omitempty"`
	Dump      *HeapDump  `json:"dump,omitempty"`
	NMT       *NMT       `json:"nmt,omitempty"`

	TracksNative bool `json:"tracks_native_memory,omitempty"` // NMT can be asked for

	Notes []string `json:"notes,omitempty"` // what is missing or approximate on this JVM
}

// Resident splits the memory that the process has in RAM.
type Resident struct {
	Total       int64          `json:"rss_bytes"`
	Parts       []ResidentPart `json:"parts,omitempty"`
	Malloc      MallocArenas   `json:"malloc,omitzero"`
	CgroupLimit int64          `json:"cgroup_limit_bytes,omitempty"`
	CgroupUsed  int64          `json:"cgroup_used_bytes,omitempty"`
}

// The parts of resident memory that code refers to. Snapshots store the names.
const (
	HeapPart          = "Heap"
	DirectBuffersPart = "Direct buffers"
	OtherNativePart   = "Other native"
)

// Part returns the bytes of the part with the given name, or 0.
func (r *Resident) Part(name string) int64 {
	for _, part := range r.Parts {
		if part.Name == name {
			return part.Bytes
		}
	}
	return 0
}

// MallocArenas are the memory that glibc's allocator has from the kernel, but for large blocks, which it maps singly.
type MallocArenas struct {
	Count   int   `json:"arenas"`
	InUse   int64 `json:"in_use_bytes"`
	Free    int64 `json:"free_bytes"`
	Partial bool  `json:"partial,omitempty"` // there are more free chunks than jtop has counted
}

// NMT is what the JVM's Native Memory Tracking has counted of the JVM's own memory.
type NMT struct {
	Time      time.Time      `json:"time"`
	Committed []ResidentPart `json:"committed"` // the largest first
}

// ResidentPart is one use of resident memory.
type ResidentPart struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
}

// PauseTotal sums one kind of pause over the JVM's life.
type PauseTotal struct {
	Kind   string        `json:"kind"`
	Pauses int64         `json:"pauses"`
	Paused time.Duration `json:"paused_ns"`
}

// Collection is a pause, or a concurrent cycle with its pauses. Several that ended between two reads are merged.
type Collection struct {
	Time   time.Time     `json:"time"`
	Kind   string        `json:"kind"`
	Cause  string        `json:"cause,omitempty"`
	Count  int           `json:"count"` // above 1 if merged
	Pauses int           `json:"pauses"`
	Paused time.Duration `json:"paused_ns"`
	Freed  int64         `json:"freed_bytes"`
	After  int64         `json:"after_bytes"`
}

// ForcedGC is a collection that the user asked for.
type ForcedGC struct {
	Time   time.Time     `json:"time"`
	Took   time.Duration `json:"took_ns"`
	Before Usage         `json:"before"`
	After  Usage         `json:"after"`
}

// HeapDump is a file in the HPROF format.
type HeapDump struct {
	Time  time.Time `json:"time"`
	Path  string    `json:"path"`
	Bytes int64     `json:"bytes"`
}

// Histogram counts the heap's objects by class.
type Histogram struct {
	Time     time.Time    `json:"time"`
	Live     bool         `json:"live"`              // a full collection came first
	Previous time.Time    `json:"previous,omitzero"` // of the histogram that growth counts from
	Total    ClassCount   `json:"total"`
	Classes  []ClassCount `json:"classes"` // largest first
}

// ClassCount is one line of a histogram.
type ClassCount struct {
	Name         string `json:"name,omitempty"`
	Objects      int64  `json:"objects"`
	Bytes        int64  `json:"bytes"`
	ObjectGrowth int64  `json:"object_growth,omitempty"`
	ByteGrowth   int64  `json:"byte_growth,omitempty"`
}

// HeapActivity is what the heap did over some seconds.
type HeapActivity struct {
	AllocationRate int64         `json:"allocated_bytes_per_second"`
	CollectionRate float64       `json:"collections_per_second"`
	PausedShare    float64       `json:"paused_share"` // of the time, from 0 to 1
	LongestPause   time.Duration `json:"longest_pause_ns"`
	ThrottledShare float64       `json:"throttled_share"` // of the CPU quota's periods
}

// HeapActivity sums the moments that overlap [from, to) and in which the heap was read.
func (r *Recording) HeapActivity(from, to int) HeapActivity {
	var sum HeapVitals
	var seconds float64
	for i := range r.Moments {
		if moment := &r.Moments[i]; moment.End() > from && moment.Second < to && max(moment.Vitals.Heap.RSS, moment.Vitals.Heap.Committed) > 0 {
			sum = sum.merge(moment.Vitals.Heap)
			seconds += float64(moment.Seconds)
		}
	}
	seconds = max(seconds, 1)
	return HeapActivity{
		AllocationRate: int64(float64(sum.Allocated) / seconds),
		CollectionRate: float64(sum.Collections) / seconds,
		PausedShare:    min(sum.Paused.Seconds()/seconds, 1),
		LongestPause:   sum.LongestPause,
		ThrottledShare: float64(sum.ThrottledPeriods) / float64(max(sum.Periods, 1)),
	}
}

// IsGCLog reports whether the recording was read from one.
func (r *Recording) IsGCLog() bool { return r.HeapReport != nil && len(r.HeapReport.RunEnds) > 0 }

// HeapAt returns the report on the heap with the sizes that it had by the given second, or nil if there is none.
func (r *Recording) HeapAt(second int) *HeapReport {
	moments := r.Between(second-1, second)
	if r.HeapReport == nil || len(moments) == 0 {
		return nil
	}
	heap, then := *r.HeapReport, moments[0].Vitals.Heap
	heap.Usage = Usage{Used: then.Used, Committed: then.Committed, Max: then.Max}
	heap.Spaces, heap.OffHeap, heap.Resident = then.Spaces, then.OffHeap, then.Resident
	return &heap
}
