package profile

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestQuantiles(t *testing.T) {
	latencies := Latencies{{From: 10, To: 12, Calls: 50}, {From: 20, To: 22, Calls: 49}, {From: 90, To: 100, Calls: 1}}
	for share, want := range map[float64]time.Duration{0.5: 11, 0.51: 21, 0.99: 21, 1: 95} {
		if got := latencies.Quantile(share); got != want {
			t.Errorf("the quantile %v is %v, want %v", share, got, want)
		}
	}
}

func TestCoarseLatenciesKeepEveryCall(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var fine Latencies
		var end time.Duration
		for range rapid.IntRange(1, 40).Draw(t, "buckets") {
			from := end + time.Duration(rapid.Int64Range(0, 1<<50).Draw(t, "gap"))
			end = from + time.Duration(rapid.Int64Range(1, 1<<20).Draw(t, "width"))
			fine = append(fine, LatencyBucket{From: from, To: end, Calls: rapid.Int64Range(1, 1000).Draw(t, "calls")})
		}
		most := rapid.IntRange(1, 20).Draw(t, "most")
		coarse := fine.Coarse(most)
		if len(coarse) > most || coarse[0].From != fine[0].From || coarse[len(coarse)-1].To != end {
			t.Fatalf("got %v", coarse)
		}
		for _, bucket := range coarse {
			for _, part := range fine {
				if part.From >= bucket.From && part.To <= bucket.To {
					bucket.Calls -= part.Calls
				}
			}
			if bucket.Calls != 0 {
				t.Fatalf("%v is off by %d calls", coarse, bucket.Calls)
			}
		}
	})
}
