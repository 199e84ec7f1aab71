package format

import (
	"cmp"
	"slices"

	"jtop/internal/profile"
)

func (m *manifest) checkLimits() error {
	return cmp.Or(
		checkLimit(m.Methods, maxNames, "methods"), checkLimit(m.Threads, maxNames, "threads"),
		checkLimit(m.Moments, maxMoments, "moments"), checkLimit(m.Frames, maxFrames, "frames"),
		checkLimit(m.Nodes, maxNodes, "stack nodes"), checkLimit(m.Rows, maxRows, "rows"),
		checkLimit(m.Facts, maxFacts, "facts about threads"), checkLimit(max(m.Readings, m.Stays), maxStays, "changes of threads"))
}

// withinLimits cuts the deepest of the threads' latest stacks, if they are too many frames for a snapshot's reports.
// The history of threads has them whole.
func withinLimits(reports profile.Reports) profile.Reports {
	if reports.ThreadReport == nil {
		return reports
	}
	threads := *reports.ThreadReport
	framesAt := func(depth int) (frames int) {
		for _, stack := range threads.Stacks {
			frames += min(len(stack), depth)
		}
		return frames
	}
	depth := profile.MaxDepth
	for depth > 2 && framesAt(depth) > maxReportFrames {
		depth -= 1 + depth/8
	}
	threads.Stacks = slices.Clone(threads.Stacks)
	for i, stack := range threads.Stacks {
		if len(stack) > depth {
			threads.Stacks[i] = append(slices.Clip(stack[:depth-1]), profile.Call{Method: profile.TooDeep.Method()})
		}
	}
	reports.ThreadReport = &threads
	return reports
}
