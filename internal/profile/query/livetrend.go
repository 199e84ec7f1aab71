package query

import "jtop/internal/profile"

// LiveTrend returns how many bytes a minute the live set grows by, up to the given second. It goes by the
// recent past if the live set has not been higher before. Otherwise that may be one tooth of a saw.
func LiveTrend(r *profile.Recording, to int) (perMinute int64, known bool) {
	var collected []*profile.Moment
	for i := range r.Moments {
		if moment := &r.Moments[i]; moment.Second < to && moment.Vitals.Heap.Collections > 0 && moment.Vitals.Heap.Live > 0 {
			collected = append(collected, moment)
		}
	}
	for _, horizon := range []int{60, 180, 600} {
		first, before := 0, int64(0)
		for ; first < len(collected) && collected[first].Second < to-horizon; first++ {
			before = max(before, collected[first].Vitals.Heap.Live)
		}
		if perMinute, latest, known := liveSlope(collected[first:]); known && latest >= before {
			return perMinute, true
		}
	}
	perMinute, _, known = liveSlope(collected)
	return perMinute, known
}

// liveSlope compares the lowest points of two halves, because a young collection leaves old garbage behind.
func liveSlope(collected []*profile.Moment) (perMinute, latest int64, known bool) {
	const fewestMoments, fewestSeconds = 4, 30
	if len(collected) < fewestMoments || collected[len(collected)-1].Second-collected[0].Second < fewestSeconds {
		return 0, 0, false
	}
	first, last := collected[0].Second, collected[len(collected)-1].Second
	var lowest [2]*profile.Moment
	for _, moment := range collected {
		half := 2 * (moment.Second - first) / (last - first + 1)
		if lowest[half] == nil || moment.Vitals.Heap.Live < lowest[half].Vitals.Heap.Live {
			lowest[half] = moment
		}
	}
	seconds := max(lowest[1].Second-lowest[0].Second, (last-first)/2)
	return (lowest[1].Vitals.Heap.Live - lowest[0].Vitals.Heap.Live) * 60 / int64(seconds), lowest[1].Vitals.Heap.Live, true
}
