// Package trend tells whether a level, such as the heap after GC, keeps growing. Every rule on leaks and the Heap
// view ask it, so that they agree.
package trend

import (
	"iter"
	"slices"
	"time"

	"jtop/internal/profile"
)

// horizons are the stretches of the past in which growth is looked for, in seconds. The shortest that shows some
// counts, so that a leak which began a minute ago is not averaged over an hour.
var horizons = []int{10, 30, 60, 180, 600}

// FewestPoints can show a trend.
const FewestPoints = 6

// Point is a level in one moment.
type Point struct {
	*profile.Moment
	Level float64
}

// Series is a level over time, oldest first.
type Series []Point

// Of reads a level up to a second. A level of 0 was not read.
func Of(r *profile.Recording, to int, level func(*profile.Vitals) int64) Series {
	return seriesOf(r.Between(to-2*horizons[len(horizons)-1], to), level)
}

func seriesOf(moments []profile.Moment, level func(*profile.Vitals) int64) (series Series) {
	for i := range moments {
		if value := level(&moments[i].Vitals); value > 0 {
			series = append(series, Point{&moments[i], float64(value)})
		}
	}
	return series
}

// Trend is a level that rises over one horizon.
type Trend struct {
	Points Series
	Slope
	floors [3]Point // the lowest point in each third
}

// Rises yields the horizons, shortest first, over which the level rises to new heights. One that only climbs back to
// where it has been is a sawtooth, and no leak.
func (s Series) Rises(to int) iter.Seq[Trend] {
	return func(yield func(Trend) bool) {
		for _, horizon := range horizons {
			first, before := 0, 0.0
			for ; first < len(s) && s[first].Second < to-horizon; first++ {
				before = max(before, s[first].Level)
			}
			if points := s[first:]; len(points) >= FewestPoints && points[len(points)-1].Level > before {
				if t := newTrend(points); t.Low > 0 && !yield(t) {
					return
				}
			}
			if first == 0 {
				return
			}
		}
	}
}

func newTrend(points Series) Trend {
	t := Trend{Points: points, Slope: fit(points)}
	for i, p := range points {
		if floor := &t.floors[3*i/len(points)]; floor.Moment == nil || p.Level < floor.Level {
			*floor = p
		}
	}
	return t
}

// First is the point from which the level has grown.
func (t Trend) First() Point { return t.floors[0] }

// Last is the latest point.
func (t Trend) Last() Point { return t.Points[len(t.Points)-1] }

// Seconds is how long the trend has been watched.
func (t Trend) Seconds() float64 { return float64(t.Last().Second - t.Points[0].Second) }

// Growth is by how much the level has risen.
func (t Trend) Growth() float64 { return t.Last().Level - t.First().Level }

// Steady reports whether the level rose in every third, and at much the same pace. A burst does not, nor does
// something that fills up.
func (t Trend) Steady() bool {
	pace := func(from, to Point) float64 { return (to.Level - from.Level) / float64(max(to.Second-from.Second, 1)) }
	paces := []float64{pace(t.floors[0], t.floors[1]), pace(t.floors[1], t.floors[2]), pace(t.floors[2], t.Last())}
	return slices.Min(paces) > slices.Max(paces)/5
}

// Ongoing reports whether the level has risen in the last seconds, or in the time that a slow one takes for a few steps.
func (t Trend) Ongoing() bool {
	const steps, seconds = 5, 4
	ago := min(max(int(steps*float64(len(t.Points))/t.Growth()), seconds), len(t.Points)-1)
	return t.Last().Level > t.Points[len(t.Points)-1-ago].Level
}

// TimeToFill says when some room will be used up at a pace, or in a year if that is later.
func TimeToFill(room, perSecond float64) time.Duration {
	const year = 365 * 24 * 3600
	return time.Duration(min(max(room, 0)/max(perSecond, 1e-9), year)) * time.Second
}

// Retained is what has outlived a collection, or was too large for the young generation.
func Retained(v *profile.Vitals) int64 {
	if spaces := v.Heap.Spaces; len(spaces) > 1 && spaces[0].Name == "Eden" {
		return max(v.Heap.Used-spaces[0].Used, 1)
	}
	return v.Heap.Live
}

// InLog yields the rises of the heap after GC in one run of a GC log, which can be far longer than any horizon: over
// all of it, over its last half and so on, and then over the horizons.
func InLog(r *profile.Recording, to int) iter.Seq[Trend] {
	from := 0
	for _, end := range r.HeapReport.RunEnds {
		if end < to {
			from = end
		}
	}
	series := slices.DeleteFunc(seriesOf(r.Between(from, to), Retained), func(p Point) bool { return p.Second < from || p.End() > to })
	return func(yield func(Trend) bool) {
		for part := series; len(part) >= 10*FewestPoints; part = part[len(part)/2:] {
			// It ends at a late low, since the last point may be the tip of a saw's tooth.
			low := len(part) - 1
			for i := low; i >= len(part)*9/10; i-- {
				if part[i].Level < part[low].Level {
					low = i
				}
			}
			earlier := series[:len(series)-len(part)]
			isNew := !slices.ContainsFunc(earlier[len(earlier)/2:].floors(), func(p Point) bool { return p.Level >= part[low].Level })
			if t := newTrend(part[:low+1]); isNew && t.Low > 0 && !yield(t) {
				return
			}
		}
		series.Rises(to)(yield)
	}
}

// Heap returns how many bytes a minute the heap after GC grows by, which is 0 unless it does so steadily.
func Heap(r *profile.Recording, to int) (perMinute int64, known bool) {
	series := Of(r, to, Retained)
	rises := series.Rises(to)
	if r.IsGCLog() {
		rises = InLog(r, to)
	}
	for t := range rises {
		// A shorter rise may be one tooth of a saw.
		if t.Steady() && t.Seconds() >= 25 {
			return int64(60 * t.PerSecond), true
		}
	}
	return 0, len(series) >= FewestPoints && series[len(series)-1].Second-series[0].Second >= 25
}
