package jfr

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// maxCollections is how many the report on the heap lists.
const maxCollections = 500

type collection struct {
	id              int64
	from, to        time.Duration
	paused, longest time.Duration
	kind, cause     string
}

// heapSummary is the heap just before or after a collection.
type heapSummary struct {
	id    int64
	at    time.Duration
	after bool
	profile.Usage
}

// kinds has the words that jtop uses on a running JVM, by a part of JFR's name for a collector.
var kinds = []struct{ part, kind string }{
	{"G1Old", "Marking"}, {"ConcurrentMarkSweep", "Marking"}, {"Full", "Full"}, {"Old", "Full"},
	{"New", "Young"}, {"Scavenge", "Young"}, {"Minor", "Minor"}, {"Major", "Major"}, {"", "Cycle"},
}

func (r *reader) readCollection(event value) {
	c, name := collection{id: event.get("gcId").int(), cause: event.get("cause").longText(64)}, event.get("name").text()
	c.from, c.to = r.times(event)
	c.kind = kinds[slices.IndexFunc(kinds, func(k struct{ part, kind string }) bool { return strings.Contains(name, k.part) })].kind
	if r.ownMethods.name != "" {
		c.kind = name
	}
	c.paused = min(max(r.span(event.get("sumOfPauses").int()), 0), c.to-c.from)
	c.longest = min(max(r.span(event.get("longestPause").int()), 0), c.paused)
	keep(r, &r.jvm.collections, c)
}

func (r *reader) readHeapSummary(event value) {
	space := event.get("heapSpace")
	keep(r, &r.jvm.summaries, heapSummary{
		id: event.get("gcId").int(), at: r.timeOf(event), after: event.get("when").text() == "After GC",
		Usage: profile.Usage{Used: event.get("heapUsed").amount(), Committed: space.get("committedSize").amount(), Max: space.get("reservedSize").amount()},
	})
}

// fillHeap draws the heap from one collection to the next, which is all that JFR reads of it.
func (r *reader) fillHeap(t *timeline) {
	j := &r.jvm
	if len(j.summaries) == 0 && len(j.collections) == 0 {
		return
	}
	slices.SortStableFunc(j.summaries, func(a, b heapSummary) int { return cmp.Compare(a.at, b.at) })
	var used, committed, allocated, live series
	var total, reserved float64
	for i, summary := range j.summaries {
		if i > 0 {
			total += float64(max(summary.Used-j.summaries[i-1].Used, 0))
		}
		used, allocated = append(used, reading{summary.at, float64(summary.Used)}), append(allocated, reading{summary.at, total})
		committed, reserved = append(committed, reading{summary.at, float64(summary.Committed)}), float64(summary.Max)
		if summary.after {
			live = append(live, reading{summary.at, float64(summary.Used)})
		}
	}
	for i := range t.moments {
		from, to, heap := t.endOf(i-1), t.endOf(i), &t.moments[i].Vitals.Heap
		if i == len(t.moments)-1 {
			to = max(to, r.last)
		}
		heap.Used, heap.Committed, heap.Max = int64(used.between(to)), int64(committed.level(to)), cmp.Or(j.maxHeap, int64(reserved))
		heap.Allocated = allocated.growth(from, to)
		if live.after(to) > 0 {
			heap.Live = int64(live.level(to))
		}
	}
	last := t.moments[len(t.moments)-1].Vitals.Heap
	r.HeapReport = &profile.HeapReport{
		Usage: profile.Usage{Used: last.Used, Committed: last.Committed, Max: last.Max}, Resident: last.Resident, OffHeap: last.OffHeap,
		Notes: []string{"JFR reads the heap only at collections. The sizes between them are estimates."},
	}
	r.fillCollections(t)
}

func (r *reader) fillCollections(t *timeline) {
	j, sizes := &r.jvm, map[int64][2]int64{}
	announced := len(j.collections) > 0
	for _, summary := range j.summaries {
		size := sizes[summary.id]
		if !summary.after {
			size[0] = summary.Used
		} else {
			size[1] = summary.Used
		}
		if summary.after && !announced { // async-profiler has the sizes alone
			j.collections = append(j.collections, collection{id: summary.id, from: summary.at, to: summary.at, kind: "Collection"})
		}
		sizes[summary.id] = size
	}
	slices.SortStableFunc(j.collections, func(a, b collection) int { return cmp.Compare(a.to, b.to) })
	for i, c := range j.collections {
		heap := &t.vitalsAt(c.to).Heap
		heap.Collections, heap.LongestPause = heap.Collections+1, max(heap.LongestPause, c.longest)
		r.spreadPause(t, c)
		if i < len(j.collections)-maxCollections {
			continue
		}
		size := sizes[c.id]
		listed := profile.Collection{
			Time: r.origin.Add(c.to), Kind: c.kind, Cause: c.cause, Count: 1, Pauses: int(min(c.paused, 1)), Paused: c.paused,
			Freed: max(size[0]-size[1], 0), After: size[1],
		}
		r.HeapReport.Collections = append(r.HeapReport.Collections, listed)
		r.report().Log = append(r.report().Log, profile.LogEntry{Time: listed.Time, Kind: profile.LogCollection, Text: text.Collection(listed)})
	}
}

// spreadPause shares a collection's pauses among the moments that it took.
func (r *reader) spreadPause(t *timeline, c collection) {
	left, from := c.paused, c.from
	for i := t.indexOf(c.from); i < t.indexOf(c.to) && r.spend(1); i++ {
		part := min(time.Duration(float64(c.paused)*float64(t.endOf(i)-from)/float64(c.to-c.from)), left)
		t.moments[i].Vitals.Heap.Paused += part
		left, from = left-part, t.endOf(i)
	}
	t.vitalsAt(c.to).Heap.Paused += left
}
