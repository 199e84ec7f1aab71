package threads

import (
	"time"

	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// maxStretch is how many times its own weight a CPU sample may stand for. Beyond that, chance would pick the method.
const maxStretch = 20

// placed is some of a thread's time, with where it went.
type placed struct {
	stack profile.StackID
	time  time.Duration
}

// recentSamples are each thread's CPU samples of the open moment, by OS id.
type recentSamples map[int][]placed

func readRecentSamples(r *history.Recorder) recentSamples {
	samples := recentSamples{}
	for _, row := range r.OpenRows() {
		if row.Event == profile.CPU {
			tid := r.Threads[row.Thread].TID
			samples[tid] = append(samples[tid], placed{row.Stack, time.Duration(row.Weight)})
		}
	}
	return samples
}

func total(places []placed) (sum time.Duration) {
	for _, place := range places {
		sum += place.time
	}
	return sum
}

// spread divides time in the proportions of some places. What they are too few for gets no stack.
func spread(spent time.Duration, over []placed) (shares []placed) {
	known := total(over)
	spreadable := min(spent, maxStretch*known)
	for _, place := range over {
		if place.time > 0 {
			shares = append(shares, placed{place.stack, time.Duration(float64(spreadable) * float64(place.time) / float64(known))})
		}
	}
	return append(shares, placed{profile.EmptyStack, spent - spreadable})
}

// below returns the stack in which a method is the leaf.
func below(r *history.Recorder, stack profile.StackID, leaf profile.Method) profile.StackID {
	return r.Stack(r.AppendFrames([]profile.FrameID{r.PlainFrame(leaf)}, stack))
}
