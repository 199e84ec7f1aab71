package verdict

import (
	"iter"
	"time"

	"jtop/internal/profile"
)

// horizons are the stretches of the past in which trends are looked for, in seconds. The shortest that shows one
// counts, so that a leak which began a minute ago is not averaged over an hour.
var horizons = []int{Window, 30, 60, 180, 600}

const fewestPoints = 6

// point is a level in one moment.
type point struct {
	*profile.Moment
	level float64
}

// trend is a level over one horizon, at whose end it is higher than at any time before the horizon.
type trend struct {
	points []point
	floors [3]point // the lowest point in each third
}

// trends yields the horizons, shortest first, at whose end a level has reached new heights. A level that only
// climbs back to where it has been is a sawtooth, and no leak. A level of 0 was not read.
func (s *scene) trends(level func(*profile.Vitals) int64) iter.Seq[trend] {
	var points []point
	moments := s.Between(s.to-2*horizons[len(horizons)-1], s.to)
	for i := range moments {
		if value := level(&moments[i].Vitals); value > 0 {
			points = append(points, point{&moments[i], float64(value)})
		}
	}
	if len(points) < fewestPoints {
		s.lacks(tooShort)
	}
	return func(yield func(trend) bool) {
		for _, horizon := range horizons {
			first, before := 0, 0.0
			for ; first < len(points) && points[first].Second < s.to-horizon; first++ {
				before = max(before, points[first].level)
			}
			if t := newTrend(points[first:]); len(t.points) >= fewestPoints && t.last().level > before && !yield(t) || first == 0 {
				return
			}
		}
	}
}

func newTrend(points []point) trend {
	t := trend{points: points}
	for i, p := range points {
		if floor := &t.floors[3*i/len(points)]; floor.Moment == nil || p.level < floor.level {
			*floor = p
		}
	}
	return t
}

func (t trend) last() point { return t.points[len(t.points)-1] }

func (t trend) seconds() float64 { return float64(t.last().Second - t.points[0].Second) }

func (t trend) growth() float64 { return t.last().level - t.floors[0].level }

// steady reports whether the level rose in every third, and at much the same pace. A burst does not, nor does
// something that fills up.
func (t trend) steady() bool {
	pace := func(from, to point) float64 { return (to.level - from.level) / float64(max(to.Second-from.Second, 1)) }
	first, second, third := pace(t.floors[0], t.floors[1]), pace(t.floors[1], t.floors[2]), pace(t.floors[2], t.last())
	return min(first, second, third) > max(first, second, third)/5
}

// ongoing reports whether the level has risen in the last seconds, or in the time that a slow one takes for a few steps.
func (t trend) ongoing() bool {
	const steps, seconds = 5, 4
	ago := min(max(int(steps*float64(len(t.points))/t.growth()), seconds), len(t.points)-1)
	return t.last().level > t.points[len(t.points)-1-ago].level
}

// perSecond is the pace at which the floor rises.
func (t trend) perSecond() float64 {
	seconds := max(float64(t.floors[2].Second-t.floors[0].Second), t.seconds()/2)
	return (t.floors[2].level - t.floors[0].level) / seconds
}

// steadyGrowth returns the most recent trend in which a level has grown steadily by at least so much.
func (s *scene) steadyGrowth(level func(*profile.Vitals) int64, least float64) (trend, bool) {
	for t := range s.trends(level) {
		if t.growth() >= least && t.steady() && t.ongoing() {
			return t, true
		}
	}
	return trend{}, false
}

func (t trend) span() string { return span(time.Duration(t.seconds()) * time.Second) }

// timeToFill says when some room will be used up at a pace, or in a year if that is later.
func timeToFill(room, perSecond float64) time.Duration {
	const year = 365 * 24 * 3600
	return time.Duration(min(max(room, 0)/max(perSecond, 1e-9), year)) * time.Second
}

// soon is how near a limit makes a leak critical.
const soon = 5 * time.Minute

// during returns the scene stretched back over a trend, in which something rare has more samples.
func (s *scene) during(t trend) *scene {
	const longest = 60
	stretched := *s
	if from := max(t.points[0].Second, s.to-longest); from < s.from {
		stretched.moments = s.Between(from, s.to)
		stretched.from = stretched.moments[0].Second
		stretched.seconds = float64(s.to - stretched.from)
	}
	return &stretched
}
