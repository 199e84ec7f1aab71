package diff

import "math"

// fewestMoments can show how a cost varies.
const fewestMoments = 3

// noise is the variance of a mean cost, and the degrees of freedom with which that is known.
type noise struct{ variance, freedom float64 }

func (n noise) times(factor float64) noise { return noise{n.variance * factor * factor, n.freedom} }

func (s *side) varies() bool { return len(s.whole) >= fewestMoments }

// noiseOf goes by the variation between moments, but never below the luck of sampling.
func (s *side) noiseOf(c *cost) noise {
	oneSample := s.all.squares / max(s.all.weight, 1)
	luck := (c.squares + oneSample*oneSample) / (s.seconds * s.seconds)
	if !s.varies() || c.byMoment == nil {
		return noise{luck, math.Inf(1)}
	}
	var seconds, sum float64
	for i, weight := range c.byMoment {
		seconds, sum = seconds+float64(s.whole[i].Seconds), sum+weight
	}
	var squares, lagged, last float64
	for i, weight := range c.byMoment {
		length := float64(s.whole[i].Seconds)
		deviation := (weight/length - sum/seconds) * math.Sqrt(length)
		squares, lagged, last = squares+deviation*deviation, lagged+deviation*last, deviation
	}
	freedom := float64(len(c.byMoment) - 1)
	variance := squares / freedom / seconds
	// A timer's samples are evenly spaced, so a method that has nearly all of them has little luck.
	if luck *= 1 - c.weight/max(s.all.weight, 1); variance <= luck {
		return noise{luck, math.Inf(1)}
	}
	// Seconds that resemble their neighbours tell less than their number suggests.
	likeness := min(max(lagged/squares, 0), 0.8)
	return noise{variance * (1 + likeness) / (1 - likeness), freedom}
}

// chanceOf is Welch's test: how likely noise alone gives a difference of this size, in either direction.
func chanceOf(difference float64, a, b noise) float64 {
	variance := a.variance + b.variance
	if variance == 0 {
		return 0
	}
	z := difference / math.Sqrt(variance)
	if freedom := variance * variance / (a.variance*a.variance/a.freedom + b.variance*b.variance/b.freedom); !math.IsInf(freedom, 1) {
		// Wallace's approximation takes Student's distribution to the normal one.
		z = (8*freedom + 1) / (8*freedom + 3) * math.Sqrt(freedom*math.Log1p(z*z/freedom))
	}
	return math.Erfc(z / math.Sqrt2)
}
