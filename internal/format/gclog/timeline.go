package gclog

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

const (
	// maxMoments is where the timeline's step doubles. Totals stay exact.
	maxMoments = 4096
	maxLatest  = 1000
)

// timeline adds up collections, which come in the order of time.
type timeline struct {
	clock
	step    time.Duration
	moments []profile.Moment
	longest []profile.Collection // of each moment
	latest  []profile.Collection // a ring
	// unlisted counts those that have left the ring.
	unlisted int

	heap                profile.HeapVitals // the sizes after the latest collection
	heapAt, pausedUntil time.Duration
	capacity            int64 // which ZGC tells apart from its cycles
	largest             int64 // that the heap has been
	crammed             int64 // its largest size that a full collection left nearly full

	events                  int64
	totals                  []profile.PauseTotal
	longestPause, longestAt time.Duration
	runEnds                 []int
	doubts                  []string
}

func (t *timeline) note(format string, args ...any) {
	t.doubts = append(t.doubts, fmt.Sprintf(format, args...))
}

// reach returns the vitals of the moment in which an event ends.
func (t *timeline) reach(end stamp, took time.Duration) *profile.HeapVitals {
	if ended := t.end(); t.advance(end, took) {
		t.heap, t.heapAt = profile.HeapVitals{}, t.now
		if len(t.runEnds) < maxMoments {
			t.runEnds = append(t.runEnds, ended)
		}
	}
	for t.now/t.step >= maxMoments {
		t.widen()
	}
	for seconds := int(t.step / time.Second); len(t.moments) <= int(t.now/t.step); {
		t.moments = append(t.moments, profile.Moment{Second: len(t.moments) * seconds, Seconds: seconds, Vitals: profile.Vitals{Heap: t.heap}})
		t.longest = append(t.longest, profile.Collection{})
	}
	return &t.moments[len(t.moments)-1].Vitals.Heap
}

func (t *timeline) end() int { return int(t.now/time.Second) + 1 }

func (t *timeline) widen() {
	t.step *= 2
	count, seconds := (len(t.moments)+1)/2, int(t.step/time.Second)
	for i := range count {
		end := min(2*i+2, len(t.moments))
		t.moments[i] = profile.Moment{Second: i * seconds, Seconds: seconds, Vitals: profile.MergeVitals(t.moments[2*i : end])}
		t.longest[i] = slices.MaxFunc(t.longest[2*i:end], byPause)
	}
	t.moments, t.longest = t.moments[:count], t.longest[:count]
}

func byPause(a, b profile.Collection) int {
	return cmp.Or(cmp.Compare(a.Paused, b.Paused), a.Count-b.Count)
}

// spread shares an amount among the moments from some time until now.
func (t *timeline) spread(from time.Duration, amount int64, add func(heap *profile.HeapVitals, part int64)) {
	last := len(t.moments) - 1
	for i := int(from / t.step); i < last; i++ {
		end := time.Duration(i+1) * t.step
		part := int64(float64(amount) * float64(end-from) / float64(t.now-from))
		add(&t.moments[i].Vitals.Heap, part)
		from, amount = end, amount-part
	}
	add(&t.moments[last].Vitals.Heap, amount)
}

// add takes a collection that is one pause.
func (t *timeline) add(e *event) {
	t.pause(e)
	t.collect(e)
}

func (t *timeline) pause(e *event) {
	heap := t.reach(e.end, e.paused)
	heap.LongestPause = max(heap.LongestPause, e.paused)
	if e.paused > t.longestPause {
		t.longestPause, t.longestAt = e.paused, t.now
	}
	t.spread(max(t.now-e.paused, t.pausedUntil), int64(e.paused), func(heap *profile.HeapVitals, part int64) {
		heap.Paused = min(heap.Paused+time.Duration(part), longestLog)
	})
	t.pausedUntil, t.events = t.now, t.events+1
	i := slices.IndexFunc(t.totals, func(total profile.PauseTotal) bool { return total.Kind == e.kind })
	if i < 0 {
		i, t.totals = len(t.totals), append(t.totals, profile.PauseTotal{Kind: e.kind})
	}
	t.totals[i].Pauses, t.totals[i].Paused = t.totals[i].Pauses+1, min(t.totals[i].Paused+e.paused, longestLog)
}

func (t *timeline) collect(e *event) {
	heap := t.reach(e.end, 0)
	heap.Collections++
	if e.pauses == 0 {
		t.events++
	}
	if e.sized {
		t.resize(e, heap)
	}
	c := profile.Collection{
		Time: t.start.Add(t.now), Kind: e.kind, Cause: e.cause, Count: 1, Pauses: e.pauses, Paused: e.paused,
		Freed: max(e.before-e.after, 0), After: e.after,
	}
	if len(t.latest) < maxLatest {
		t.latest = append(t.latest, c)
	} else {
		t.latest[t.unlisted%maxLatest], t.unlisted = c, t.unlisted+1
	}
	if longest := &t.longest[len(t.longest)-1]; c.Paused > longest.Paused || longest.Count == 0 {
		*longest = c
	}
}

func (t *timeline) resize(e *event, heap *profile.HeapVitals) {
	const mostAllocated = 1 << 50
	if used := t.heap.Used; t.heap.Committed > 0 {
		t.spread(t.heapAt, max(e.before-used, 0), func(heap *profile.HeapVitals, part int64) {
			used += part
			heap.Allocated, heap.Used = min(heap.Allocated+part, mostAllocated), max(heap.Used, used)
		})
	}
	// A brief log of ZGC has no size, and the heap is at least as large as what was in it.
	committed := cmp.Or(e.committed, t.capacity, max(t.heap.Committed, e.before, e.after))
	t.heap.Used, t.heap.Committed, t.heapAt, t.largest = e.after, committed, t.now, max(t.largest, committed)
	if e.kind != marking {
		t.heap.Live = e.after
	}
	if e.kind == full && e.after >= committed-committed/8 {
		t.crammed = max(t.crammed, committed)
	}
	heap.Used, heap.Committed, heap.Live = max(heap.Used, e.before), committed, t.heap.Live
}

func (t *timeline) recording(maxHeap int64) *profile.Recording {
	recording := history.NewRecorder(t.start).Recording()
	latest := slices.Concat(t.latest[t.unlisted%maxLatest:], t.latest[:t.unlisted%maxLatest])
	earlier := slices.DeleteFunc(t.longest, func(c profile.Collection) bool {
		return c.Count == 0 || len(latest) == 0 || !c.Time.Before(latest[0].Time)
	})
	recording.HeapReport = &profile.HeapReport{
		Usage:       profile.Usage{Used: t.heap.Used, Committed: t.heap.Committed, Max: maxHeap},
		PauseTotals: t.totals, Collections: append(earlier, latest...), RunEnds: append(t.runEnds, t.end()),
	}
	for i := range t.moments {
		t.moments[i].Vitals.Heap.Max = maxHeap
	}
	last := &t.moments[len(t.moments)-1]
	last.Seconds, last.Vitals.Heap.Used = t.end()-last.Second, t.heap.Used
	recording.Moments = t.moments
	switch {
	case !t.timed:
		last.Vitals = profile.Vitals{} // all in one second, they would make for absurd rates
		t.note("The log has no times, so jtop can list its collections and not judge them: add the decorator uptime, or -XX:+PrintGCTimeStamps.")
	case t.first.wall == 0:
		t.note("The log has no dates, so its times count from 00:00:00 at the JVM's start.")
	}
	if t.restarts > 0 {
		t.note("The log has %d runs of a JVM.", t.restarts+1)
	}
	if t.jumps > 0 {
		t.note("Where its time jumps, what follows is shown next, and so not at its own time.")
	}
	return recording
}
