package hotspot

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
)

// untoldCycleEnd is how long a concurrent cycle must show no sign of life before it counts as ended, on a JVM
// that does not say.
const untoldCycleEnd = 2 * time.Second

// shenandoahPauses is the most that one of its cycles has.
const shenandoahPauses = 4

// A concurrent collector's usual pause is shorter than the error of the JVM's counters, so only longer ones are timed.
const shortestTimedPause = 10 * time.Millisecond

// HeapWatcher turns frequent reads of the heap into collections. It is not safe for concurrent use.
type HeapWatcher struct {
	vm        *VM
	collector Collector
	counters  *counters
	heap      uint64 // the CollectedHeap
	meter     allocationMeter
	lines     *proc.Cache // for the fields of one read, which lie close together

	last         heapState
	pauseBegan   time.Time     // when the pause under way was first seen
	pauseCounted time.Duration // the part of it that has been reported
	cycle        *profile.Collection
	cycleActive  time.Time

	// stirred is when the heap last had a pause, or had changed much from the level that it had before.
	stirred time.Time
	level   int64
}

// heapState is one read.
type heapState struct {
	Heap
	pauses []pauseCounter
	begun  uint32 // collections
	phases int64  // of Shenandoah
}

// HeapChange is the heap now, and what happened since the last poll.
type HeapChange struct {
	Heap
	Allocated            int64
	Pauses               int
	Paused, LongestPause time.Duration
	Pausing              time.Duration        // how long the pause under way has lasted
	Ended                []profile.Collection // oldest first
	Live                 int64                // in use after the last of them, or 0 if that tells nothing
}

// WatchHeap takes the first read.
func (vm *VM) WatchHeap() (*HeapWatcher, error) {
	counters, err := vm.counters()
	if err != nil && !errors.Is(err, ErrNoCounters) {
		return nil, err
	}
	// The JVM adds its counters one by one as it starts.
	if counters != nil && counters.number("sun.rt.vmInitDoneTime") == 0 {
		return nil, ErrStarting
	}
	w := &HeapWatcher{vm: vm, collector: vm.Collector(), counters: counters, heap: vm.walker().at(0, "Universe::_collectedHeap")}
	w.lines = &proc.Cache{Memory: vm.memory}
	w.last, err = w.read(false)
	if err != nil {
		return nil, err
	}
	w.meter = newAllocationMeter(vm, w.last.Used)
	return w, nil
}

func (w *HeapWatcher) read(exact bool) (state heapState, err error) {
	// The counters come first, so that the heap is read after each collection that they show as ended.
	walker := w.vm.walker()
	w.counters.refresh(walker.reader)
	state.pauses = w.vm.readPauses(w.collector, w.counters)
	state.phases = w.counters.number("sun.gc.collector.1.invocations")
	state.begun = uint32(walker.at(w.heap, "CollectedHeap::_total_collections"))
	w.lines.Forget()
	state.Heap, err = w.vm.readHeap(w.lines, w.collector, exact)
	if err != nil {
		return state, err
	}
	return state, walker.failure()
}

func (w *HeapWatcher) concurrent() bool { return w.collector == ZGC || w.collector == Shenandoah }

// Poll reads the heap again. Unless thorough, it is quick and only good for finding collections: it reads the
// threads' allocations just after one, and G1's use to the nearest region.
func (w *HeapWatcher) Poll(now time.Time, thorough bool) (HeapChange, error) {
	state, err := w.read(thorough)
	if err != nil {
		return HeapChange{}, err
	}
	change, ended := HeapChange{Heap: state.Heap}, pausesBetween(w.last.pauses, state.pauses)
	if w.collector == Shenandoah && w.cycle == nil && state.phases == w.last.phases {
		ended = endedPauses{} // safepoints for something else
	}
	if w.concurrent() && ended.longest < shortestTimedPause {
		ended.total, ended.longest = 0, 0
		w.pauseBegan, w.pauseCounted = time.Time{}, 0
	}
	change.Pauses, change.LongestPause = ended.count, ended.longest
	change.Paused, change.Pausing = w.timePaused(now, state, ended)
	w.meter.observe(state.Used - state.filling)
	if w.concurrent() {
		w.followCycle(now, state, ended, &change)
	} else {
		w.followPauses(now, state, ended, &change)
	}
	if thorough && w.meter.due() {
		w.meter.countThreads()
	}
	change.Allocated = w.meter.take()
	w.noteActivity(now, state, &change)
	w.last = state
	return change, nil
}

func (w *HeapWatcher) noteActivity(now time.Time, state heapState, change *HeapChange) {
	const notable = 100 // parts of the heap
	growth := state.Used - w.level
	isCollecting := change.Pauses > 0 || change.Paused > 0 || w.cycle != nil || state.begun != w.last.begun
	if isCollecting || max(growth, -growth) > state.Committed/notable {
		w.stirred, w.level = now, state.Used
	}
}

// AtRest reports whether a poll would find nothing: the heap has hardly changed of late, and no collection has begun.
func (w *HeapWatcher) AtRest(now time.Time) bool {
	const calm = 2 * time.Second
	if w.collector == Shenandoah || now.Sub(w.stirred) < calm { // it does not count its cycles
		return false
	}
	walker := w.vm.walker()
	return uint32(walker.at(w.heap, "CollectedHeap::_total_collections")) == w.last.begun
}

// timePaused reports a long pause as it goes, and not all in the second in which it ends.
func (w *HeapWatcher) timePaused(now time.Time, state heapState, ended endedPauses) (paused, pausing time.Duration) {
	if ended.total > 0 {
		paused = max(ended.total-w.pauseCounted, 0)
		w.pauseBegan, w.pauseCounted = time.Time{}, 0
	}
	if !slices.ContainsFunc(state.pauses, func(p pauseCounter) bool { return p.underWay }) {
		return paused, 0
	}
	if w.pauseBegan.IsZero() {
		w.pauseBegan = now
	}
	pausing = now.Sub(w.pauseBegan)
	paused += pausing - w.pauseCounted
	w.pauseCounted = pausing
	return paused, pausing
}

// followPauses serves the collectors for which a collection is a pause.
func (w *HeapWatcher) followPauses(now time.Time, state heapState, ended endedPauses, change *HeapChange) {
	count := ended.count
	if w.counters == nil {
		count = int(uint16(state.begun - w.last.begun))
	}
	if count == 0 {
		return
	}
	recent := w.meter.countBusy()
	collection := profile.Collection{
		Time: now, Kind: cmp.Or(strings.Join(ended.kinds, "+"), "Pause"), Cause: latestCause(w.counters),
		Count: count, Pauses: ended.count, Paused: ended.total, Freed: w.meter.freed(), After: state.Used,
	}
	if collection.Kind == "Old" && strings.HasPrefix(collection.Cause, "CMS ") {
		collection.Kind = markingPause
	}
	if collection.Kind == markingPause {
		collection.Cause = "Concurrent cycle" // the counter still holds the cause of an earlier collection
	} else if len(state.Spaces) > 0 {
		// What is in eden came after the collection, unless a full one found no room for it elsewhere.
		fresh := state.Spaces[0].Used
		if strings.Contains(collection.Kind, fullPause) && w.collector != G1 {
			fresh = min(fresh, recent)
		}
		collection.After -= fresh
		change.Live = collection.After
	}
	change.Ended = append(change.Ended, collection)
}

// followCycle serves the collectors that free memory while the program runs.
func (w *HeapWatcher) followCycle(now time.Time, state heapState, ended endedPauses, change *HeapChange) {
	begun := w.cyclesBegun(state, ended)
	if w.cycle != nil && begun > 0 {
		w.cycle.After = min(w.cycle.After, state.Used)
		w.endCycle(now, change)
	}
	if w.cycle == nil && begun == 0 && ended.count == 0 {
		return
	}
	if w.cycle == nil {
		w.cycle = &profile.Collection{Kind: "Cycle", Cause: latestCause(w.counters), Count: max(begun, 1), After: state.Used}
		if w.collector == ZGC && len(ended.kinds) > 0 {
			w.cycle.Kind = strings.Join(ended.kinds, "+")
		}
	}
	if begun > 0 || ended.count > 0 || state.Used < w.last.Used {
		w.cycleActive = now
	}
	w.cycle.Pauses += ended.count
	w.cycle.Paused += ended.total
	w.cycle.After = min(w.cycle.After, state.Used)
	// Two generations' cycles can overlap, and then leave a cause behind for good.
	untold := w.counters == nil || len(state.pauses) > 1
	if w.counters.text("sun.gc.cause") == noCause || untold && now.Sub(w.cycleActive) > untoldCycleEnd {
		w.endCycle(now, change)
	}
}

// cyclesBegun has to infer Shenandoah's, which the JVM does not count.
func (w *HeapWatcher) cyclesBegun(state heapState, ended endedPauses) int {
	switch {
	case w.collector != Shenandoah:
		return int(uint16(state.begun - w.last.begun))
	case w.cycle == nil && w.counters == nil && state.Used < w.last.Used:
		return 1
	case w.cycle != nil && w.cycle.Pauses >= shenandoahPauses && ended.count > 0:
		return 1
	}
	return 0
}

func (w *HeapWatcher) endCycle(now time.Time, change *HeapChange) {
	if w.collector == Shenandoah {
		w.cycle.Count = max((w.cycle.Pauses+shenandoahPauses/2)/shenandoahPauses, 1)
	}
	w.meter.countBusy()
	w.cycle.Time, w.cycle.Freed = now, w.meter.freed()
	change.Ended, change.Live = append(change.Ended, *w.cycle), w.cycle.After
	w.cycle = nil
}

// PauseTotals returns the pauses of the JVM's life, as of the last poll. A concurrent collector has none.
func (w *HeapWatcher) PauseTotals() []profile.PauseTotal {
	if w.concurrent() {
		return nil
	}
	var totals []profile.PauseTotal
	for _, pause := range w.last.pauses {
		totals = append(totals, pause.PauseTotal)
	}
	return totals
}

// Notes say what this JVM does not tell, or tells only roughly.
func (w *HeapWatcher) Notes() []string {
	switch {
	case w.counters == nil:
		return []string{"-XX:-UsePerfData hides pause times, causes and metaspace."}
	case w.collector == ZGC && len(w.last.pauses) == 0:
		return []string{"ZGC on this JDK does not count its pauses."}
	case w.concurrent():
		return []string{"Pauses under 10 ms are not timed: this collector's counters are too coarse."}
	case w.collector == G1 && len(w.last.pauses) < 3:
		return []string{"G1 on this JDK does not count its remark and cleanup pauses."}
	}
	return nil
}
