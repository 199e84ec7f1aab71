package profile

import (
	"math"
	"slices"
)

const (
	// MaxEventWeight is the most that the weights of one event add up to in a recording.
	MaxEventWeight = math.MaxInt64 / 16 * 15
	// keptWeight leaves room for the open moment. It is 255 years, which 100,000 waiting threads fill in 22 hours.
	keptWeight = math.MaxInt64 / 8 * 7
)

// Weights are sums by event.
type Weights [eventCount]int64

// Add adds a row's weight, unless it is negative or would take its event past MaxEventWeight.
func (w *Weights) Add(event Event, weight int64) bool {
	fits := weight >= 0 && weight <= MaxEventWeight-w[event]
	if fits {
		w[event] += weight
	}
	return fits
}

// fitWeights drops an event's rows from the oldest moments, until its sum can no longer overflow.
func (r *Recorder) fitWeights() {
	for event := range eventCount {
		if r.weights[event] > keptWeight {
			r.weights[event] = dropOldest(r.moments, event)
		}
	}
}

// dropOldest returns the weight that is left. It changes no slice of rows, since published recordings share them.
func dropOldest(moments []Moment, event Event) (kept int64) {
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
		} else if moments[i].has(event) {
			moments[i].Rows = slices.DeleteFunc(slices.Clone(moments[i].Rows), func(row Row) bool { return row.Event == event })
		}
	}
	return kept
}
