package history

import (
	"math"
	"slices"

	"jtop/internal/profile"
)

// keptWeight leaves room for the open moment. It is 255 years, which 100,000 waiting threads fill in 22 hours.
const keptWeight = math.MaxInt64 / 8 * 7

// fitWeights drops an event's rows from the oldest moments, until its sum can no longer overflow.
func (r *Recorder) fitWeights() {
	for event := range profile.EventCount {
		if r.weights[event] > keptWeight {
			r.weights[event] = dropOldest(r.moments, event)
		}
	}
}

// dropOldest returns the weight that is left. It changes no slice of rows, since published recordings share them.
func dropOldest(moments []profile.Moment, event profile.Event) (kept int64) {
	full := false
	for i := len(moments) - 1; i >= 0; i-- {
		sum := kept
		for _, row := range moments[i].Rows {
			if row.Event == event && !full {
				full = row.Weight < 0 || row.Weight > keptWeight-sum
				sum += row.Weight
			}
		}
		if !full {
			kept = sum
		} else if moments[i].Has(event) {
			moments[i].Rows = slices.DeleteFunc(slices.Clone(moments[i].Rows), func(row profile.Row) bool { return row.Event == event })
		}
	}
	return kept
}
