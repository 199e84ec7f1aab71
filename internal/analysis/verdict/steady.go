package verdict

import "jtop/internal/profile"

// Steady reports whether the vitals have kept their levels for longer than the rules look back, so that the next
// verdict is likely to be the last one again.
func Steady(r *profile.Recording) bool {
	const seconds = Window + Window/2
	moments := r.Between(r.End()-seconds, r.End())
	if len(moments) < seconds {
		return false
	}
	for _, vital := range steadyVitals {
		first := vital.of(&moments[0].Vitals)
		low, high := first, first
		for i := range moments {
			level := vital.of(&moments[i].Vitals)
			low, high = min(low, level), max(high, level)
		}
		if high > (1+vital.swing)*low+vital.noise {
			return false
		}
	}
	return true
}

var steadyVitals = []struct {
	of           func(*profile.Vitals) float64
	swing, noise float64 // as a share of the level, and beside that
}{
	{func(v *profile.Vitals) float64 { return v.Threads.CPU }, 0.5, 10},
	{func(v *profile.Vitals) float64 { return float64(v.Threads.AllBlocked()) }, 0, 1},
	{func(v *profile.Vitals) float64 { return float64(v.Threads.Starved) }, 0, 1},
	{func(v *profile.Vitals) float64 { return float64(v.Threads.Stuck) }, 0, 0},
	{func(v *profile.Vitals) float64 { return float64(v.Threads.Pinned) }, 0, 0},
	{func(v *profile.Vitals) float64 { return float64(len(v.Threads.Queues)) }, 0, 0},
	{func(v *profile.Vitals) float64 { return v.Heap.Paused.Seconds() }, 0.5, 0.05},
	{func(v *profile.Vitals) float64 { return float64(v.Heap.ThrottledPeriods) }, 0, 0},
}
