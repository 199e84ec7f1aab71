package trend

import (
	"cmp"
	"math"
	"slices"
)

// Slope is how fast a level grows, with the interval in which that lies with 95% confidence.
type Slope struct{ PerSecond, Low, High float64 }

// fit is the estimator of Theil and Sen: the median of the slopes between all pairs of points, which a few outliers
// do not move. The interval comes from the variance of Kendall's statistic.
func fit(points Series) Slope {
	const z = 1.96
	points = points.floors()
	var slopes []float64
	for i, from := range points {
		for _, to := range points[i+1:] {
			slopes = append(slopes, (to.Level-from.Level)/float64(max(to.Second-from.Second, 1)))
		}
	}
	slices.Sort(slopes)
	n, middle := float64(len(points)), float64(len(slopes)-1)/2
	reach := z * math.Sqrt(n*(n-1)*(2*n+5)/18) / 2
	at := func(rank float64) float64 { return slopes[min(max(int(math.Round(rank)), 0), len(slopes)-1)] }
	return Slope{PerSecond: at(middle), Low: at(middle - reach), High: at(middle + reach)}
}

// floors thins a long series to the lowest point of each of its parts, which has least garbage.
func (s Series) floors() Series {
	const most = 30
	if len(s) <= most {
		return s
	}
	floors := make(Series, most)
	for i := range floors {
		floors[i] = slices.MinFunc(s[i*len(s)/most:(i+1)*len(s)/most], func(a, b Point) int { return cmp.Compare(a.Level, b.Level) })
	}
	return floors
}
