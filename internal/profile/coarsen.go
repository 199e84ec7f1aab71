package profile

import (
	"cmp"
	"slices"
)

// fineSeconds is for how long the history has steps of one second.
const fineSeconds = 15 * 60

// resolutions say how many seconds a moment spans once it has an age, oldest first. Each step is a
// multiple of the next, so that moments nest.
var resolutions = []struct{ age, step int }{
	{30 * 24 * 3600, 10 * 24 * 3600},
	{2 * 24 * 3600, 6 * 3600},
	{6 * 3600, 600},
	{3600, 60},
	{fineSeconds, 10},
}

// coarsen merges old moments. It changes no slice of rows, since published recordings share them.
func (r *Recorder) coarsen() {
	kept := r.moments[:0]
	for rest := r.moments; len(rest) > 0; {
		end, n := r.stepEnd(rest[0].Second), 1
		for n < len(rest) && rest[n].End() <= end {
			n++
		}
		kept = append(kept, mergeMoments(rest[:n]))
		rest = rest[n:]
	}
	clear(r.moments[len(kept):])
	r.moments = kept
}

// stepEnd returns the end of the widest step that holds the second and is old enough as a whole.
func (r *Recorder) stepEnd(second int) int {
	for _, resolution := range resolutions {
		if end := (second/resolution.step + 1) * resolution.step; r.second-end >= resolution.age {
			return end
		}
	}
	return second
}

func mergeMoments(moments []Moment) Moment {
	if len(moments) == 1 {
		return moments[0]
	}
	var rows []Row
	for _, moment := range moments {
		for event := range eventCount {
			if event.Info().Level && moment.has(event) {
				rows = slices.DeleteFunc(rows, func(row Row) bool { return row.Event == event })
			}
		}
		rows = append(rows, moment.Rows...)
	}
	first, end := moments[0].Second, moments[len(moments)-1].End()
	return Moment{Second: first, Seconds: end - first, Rows: slices.Clone(sumRows(rows)), Vitals: MergeVitals(moments)}
}

// MergeVitals returns the vitals of one or more moments in a row, as if they were one.
func MergeVitals(moments []Moment) Vitals {
	merged, seconds := moments[0].Vitals, moments[0].Seconds
	merged.Peaks = moments[0].Peaks()
	for _, later := range moments[1:] {
		later.Vitals.Peaks = merged.Peaks.higher(later.Peaks())
		seconds += later.Seconds
		later.Vitals.Threads = merged.Threads.merge(later.Vitals.Threads, float64(later.Seconds)/float64(seconds))
		later.Vitals.Heap = merged.Heap.merge(later.Vitals.Heap)
		later.Vitals.JVM = merged.JVM.merge(later.Vitals.JVM)
		merged = later.Vitals
	}
	return merged
}

// sumRows sorts rows by event, state, stack and thread, and adds up those with one key, in place.
func sumRows(rows []Row) []Row {
	slices.SortFunc(rows, func(a, b Row) int {
		if order := cmp.Compare(a.place(), b.place()); order != 0 {
			return order
		}
		return cmp.Compare(a.Thread, b.Thread)
	})
	sums := rows[:0]
	for _, row := range rows {
		if last := len(sums) - 1; last >= 0 && sums[last].Key == row.Key {
			sums[last].add(row.Count, row.Weight)
		} else {
			sums = append(sums, row)
		}
	}
	return sums
}

// kind is a key without its thread and stack.
func (k Key) kind() uint64 { return uint64(k.Event)<<8 | uint64(k.State) }

// place is a key without its thread.
func (k Key) place() uint64 { return k.kind()<<32 | uint64(k.Stack) }
