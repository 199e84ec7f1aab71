package format

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"jtop/internal/profile"
)

// The limits on a file that jtop opens, and so on one that it writes. Sizes hold for the packed and the unpacked
// file alike.
const (
	maxBytes    = 1 << 30
	maxInMemory = 256 << 20 // for what has to be read whole: a pipe, or a pprof profile
	maxNames    = 4_000_000
	maxFrames   = 16_000_000
	maxNodes    = 100_000_000
	maxRows     = 32_000_000
	maxMoments  = 100_000
	maxFacts    = 1_000_000
	maxStays    = 10_000_000

	maxReportValues = 16_000_000
	// maxReportFrames keeps the threads' latest stacks within maxReportValues.
	maxReportFrames = 1_500_000
	// maxStackFrames holds for all stacks, each spelled out. A small file can stand for far more.
	maxStackFrames = 250_000_000
)

func tooLarge(limit int) error {
	return fmt.Errorf("it is larger than the limit of %d MiB, packed or unpacked: use a shorter recording", limit>>20)
}

func checkLimit[N int | uint](count, limit N, what string) error {
	if count > limit {
		return fmt.Errorf("it has more than the limit of %d %s: use a shorter recording", limit, what)
	}
	return nil
}

func (m *manifest) checkLimits() error {
	return cmp.Or(
		checkLimit(m.Methods, maxNames, "methods"), checkLimit(m.Threads, maxNames, "threads"),
		checkLimit(m.Moments, maxMoments, "moments"), checkLimit(m.Frames, maxFrames, "frames"),
		checkLimit(m.Nodes, maxNodes, "stack nodes"), checkLimit(m.Rows, maxRows, "rows"),
		checkLimit(m.Facts, maxFacts, "facts about threads"), checkLimit(max(m.Readings, m.Stays), maxStays, "changes of threads"))
}

// limitedWriter fails once it has been given more bytes than the limit.
type limitedWriter struct {
	io.Writer
	limit, written int
}

func (w *limitedWriter) Write(data []byte) (int, error) {
	if w.written += len(data); w.written > w.limit {
		return 0, tooLarge(w.limit)
	}
	return w.Writer.Write(data)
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
