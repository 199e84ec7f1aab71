package snapshot

import (
	"cmp"
	"slices"

	"jtop/internal/format/limits"
	"jtop/internal/profile"
)

func (m *manifest) checkLimits() error {
	return cmp.Or(
		limits.Check(m.Methods, limits.MaxNames, "methods"), limits.Check(m.Threads, limits.MaxNames, "threads"),
		limits.Check(m.Moments, limits.MaxMoments, "moments"), limits.Check(m.Frames, limits.MaxFrames, "frames"),
		limits.Check(m.Nodes, limits.MaxNodes, "stack nodes"), limits.Check(m.Rows, limits.MaxRows, "rows"),
		limits.Check(m.Facts, limits.MaxFacts, "facts about threads"), limits.Check(max(m.Readings, m.Spans), limits.MaxSpans, "changes of threads"))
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
	for depth > 2 && framesAt(depth) > limits.MaxReportFrames {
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
