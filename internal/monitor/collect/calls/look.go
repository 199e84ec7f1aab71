package calls

import (
	"math"
	"time"

	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/sampler"
)

// look is a stretch of time with the hooks in, and its samples.
type look struct {
	// rested is the time without the hooks just before, for which the look stands too.
	rested, began, ended time.Duration
	hits                 []hit
}

// hit is a sample with its stack.
type hit struct {
	site
	sampler.CallDetail
	tid    int
	time   time.Duration
	weight int64
}

// mostSlowdown is how many times slower a breakpoint is taken to make a thread at most.
const mostSlowdown = 8

// unseen estimates the weight of the calls in the rest, given that of the look. allocated has each thread's count of
// bytes at its last sample before the rest.
//
// A thread that does little but throw is slower during a look, so by the clock the rest would come out too low. But
// each exception takes memory, and the bytes that the thread allocates keep step with its work at any speed.
func (l *look) unseen(seen float64, allocated map[int]int64) float64 {
	byClock := func(looked time.Duration) float64 {
		return seen * l.rested.Seconds() / max(looked, time.Microsecond).Seconds()
	}
	var inRest, inLook int64
	previous := map[int]int64{}
	for _, h := range l.hits {
		if last, again := previous[h.tid]; again {
			inLook += h.Allocated - last
		} else if before, known := allocated[h.tid]; known {
			inRest += h.Allocated - before
		} else {
			return byClock(l.ended - l.began)
		}
		previous[h.tid] = h.Allocated
	}
	const fewestForEachThread = 20
	if inLook <= 0 || inRest <= 0 || len(l.hits) < fewestForEachThread*len(previous) {
		return byClock(l.ended - l.began)
	}
	first, last := &l.hits[0], &l.hits[len(l.hits)-1]
	byBytes := float64(last.Serial-first.Serial) * float64(inRest) / float64(inLook)
	// A thread also allocates between its bursts of exceptions. The waits before and after the samples show such pauses.
	// Samples grow rare in a storm, so the calls that came after the last one are taken to have kept the pace.
	sampled := float64(max(last.Serial-first.Serial, 1))
	storm := min(time.Duration(float64(last.time-first.time)*max(seen/sampled, 1)), l.ended-l.began)
	return min(byBytes, byClock(l.ended-l.began-storm+storm/mostSlowdown))
}

func (l *look) weight() (sum float64) {
	for _, h := range l.hits {
		sum += float64(h.weight)
	}
	return sum
}

// allocated returns each thread's count of bytes at its last sample.
func (l *look) allocated() map[int]int64 {
	counts := map[int]int64{}
	for _, h := range l.hits {
		if h.Allocated > 0 {
			counts[h.tid] = h.Allocated
		}
	}
	return counts
}

// addTo puts a hit in the history of an event that is no level.
func (h *hit) addTo(r *history.Recorder, event profile.Event) {
	count := uint32(min(h.weight, math.MaxUint32))
	if event.Unit() == profile.Bytes {
		count = 1
	}
	r.Add(profile.Key{Stack: h.stack.In(r), Thread: r.Thread(h.thread), Event: event, State: profile.Running}, count, h.weight)
}
