package verdict

import (
	"iter"
	"time"

	"jtop/internal/analysis/trend"
	"jtop/internal/profile"
)

// trends yields the rises of a level, over the shortest horizon first.
func (s *window) trends(level func(*profile.Vitals) int64) iter.Seq[trend.Trend] {
	series := trend.Of(s.Recording, s.to, level)
	if len(series) < trend.FewestPoints {
		s.lacks(tooShort)
	}
	return series.Rises(s.to)
}

// steadyGrowth returns the most recent trend in which a level has grown steadily by at least so much.
func (s *window) steadyGrowth(level func(*profile.Vitals) int64, least float64) (trend.Trend, bool) {
	for t := range s.trends(level) {
		if t.Growth() >= least && t.Steady() && t.Ongoing() {
			return t, true
		}
	}
	return trend.Trend{}, false
}

func watched(t trend.Trend) string { return span(time.Duration(t.Seconds()) * time.Second) }

// soon is how near a limit makes a leak critical.
const soon = 5 * time.Minute

// during returns the window stretched back over a trend, in which something rare has more samples.
func (s *window) during(t trend.Trend) *window {
	const longest = 60
	stretched := *s
	if from := max(t.Points[0].Second, s.to-longest); from < s.from {
		stretched.moments = s.Between(from, s.to)
		stretched.from = stretched.moments[0].Second
		stretched.seconds = float64(s.to - stretched.from)
	}
	return &stretched
}
