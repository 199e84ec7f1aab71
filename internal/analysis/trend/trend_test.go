package trend

import (
	"math"
	"math/rand/v2"
	"testing"

	"jtop/internal/profile"
)

func series(seconds int, level func(second int) float64) (s Series) {
	for second := range seconds {
		s = append(s, Point{&profile.Moment{Second: second, Seconds: 1}, level(second)})
	}
	return s
}

func TestTheIntervalHoldsTheTrueSlopeAndSeldomMistakesNoise(t *testing.T) {
	const runs = 1000
	random := rand.New(rand.NewPCG(1, 2))
	covered, mistaken := 0, 0
	for range runs {
		if s := fit(series(20, func(second int) float64 { return 3*float64(second) + 10*random.NormFloat64() })); s.Low <= 3 && 3 <= s.High {
			covered++
		}
		if fit(series(20, func(int) float64 { return random.NormFloat64() })).Low > 0 {
			mistaken++
		}
	}
	if covered < 920 || mistaken > 45 {
		t.Errorf("of %d intervals, %d hold the slope, and %d take noise for growth", runs, covered, mistaken)
	}
}

func TestOutliersDoNotMoveTheSlope(t *testing.T) {
	slope := fit(series(25, func(second int) float64 {
		if second%6 == 5 {
			return 1e6
		}
		return 2 * float64(second)
	}))
	if math.Abs(slope.PerSecond-2) > 0.01 {
		t.Errorf("got %+v", slope)
	}
}

func TestOneStepIsNoTrend(t *testing.T) {
	for found := range series(10, func(second int) float64 { return float64(1 + second/5*100) }).Rises(10) {
		t.Errorf("got %+v", found.Slope)
	}
}
