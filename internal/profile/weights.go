package profile

import (
	"math"
)

// MaxEventWeight is the most that the weights of one event add up to in a recording.
const MaxEventWeight = math.MaxInt64 / 16 * 15

// Weights are sums by event.
type Weights [EventCount]int64

// Add adds a row's weight, unless it is negative or would take its event past MaxEventWeight.
func (w *Weights) Add(event Event, weight int64) bool {
	fits := weight >= 0 && weight <= MaxEventWeight-w[event]
	if fits {
		w[event] += weight
	}
	return fits
}
