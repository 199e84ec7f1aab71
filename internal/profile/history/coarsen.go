package history

import (
	"cmp"
	"slices"

	"jtop/internal/profile"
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

func mergeMoments(moments []profile.Moment) profile.Moment {
	if len(moments) == 1 {
		return moments[0]
	}
	var rows []profile.Row
	for _, moment := range moments {
		for event := range profile.EventCount {
			if event.Info().Level && moment.Has(event) {
				rows = slices.DeleteFunc(rows, func(row profile.Row) bool { return row.Event == event })
			}
		}
		rows = append(rows, moment.Rows...)
	}
	first, end := moments[0].Second, moments[len(moments)-1].End()
	return profile.Moment{Second: first, Seconds: end - first, Rows: slices.Clone(sumRows(rows)), Vitals: profile.MergeVitals(moments)}
}

// sumRows sorts rows by event, state, stack and thread, and adds up those with one key, in place.
func sumRows(rows []profile.Row) []profile.Row {
	slices.SortFunc(rows, func(a, b profile.Row) int {
		if order := cmp.Compare(placeOf(a.Key), placeOf(b.Key)); order != 0 {
			return order
		}
		return cmp.Compare(a.Thread, b.Thread)
	})
	sums := rows[:0]
	for _, row := range rows {
		if last := len(sums) - 1; last >= 0 && sums[last].Key == row.Key {
			addToRow(&sums[last], row.Count, row.Weight)
		} else {
			sums = append(sums, row)
		}
	}
	return sums
}

// kindOf is a key without its thread and stack.
func kindOf(k profile.Key) uint64 { return uint64(k.Event)<<8 | uint64(k.State) }

// placeOf is a key without its thread.
func placeOf(k profile.Key) uint64 { return kindOf(k)<<32 | uint64(k.Stack) }
