package format

import (
	"fmt"
	"io"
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

func damaged(cause error) error {
	return fmt.Errorf("it is damaged or cut off (%w): copy or record it again", cause)
}

const readableFormats = "jtop reads .jtop snapshots, JFR recordings, pprof profiles and collapsed stacks"
