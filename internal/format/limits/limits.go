// Package limits bounds the files that jtop reads and writes, and words its refusals.
package limits

import (
	"fmt"
	"io"
)

// The limits on a file that jtop opens, and so on one that it writes. Sizes hold for the packed and the unpacked
// file alike.
const (
	MaxBytes    = 1 << 30
	MaxInMemory = 256 << 20 // for what has to be read whole: a pipe, or a pprof profile
	MaxNames    = 4_000_000
	MaxFrames   = 16_000_000
	MaxNodes    = 100_000_000
	MaxRows     = 32_000_000
	MaxMoments  = 100_000
	MaxFacts    = 1_000_000
	MaxSpans    = 10_000_000

	MaxReportValues = 16_000_000
	// MaxReportFrames keeps the threads' latest stacks within maxReportValues.
	MaxReportFrames = 1_500_000
	// MaxStackFrames holds for all stacks, each spelled out. A small file can stand for far more.
	MaxStackFrames = 250_000_000
)

// TooLarge refuses a file for its bytes.
func TooLarge(limit int) error {
	return fmt.Errorf("it is larger than the limit of %d MiB, packed or unpacked: use a shorter recording", limit>>20)
}

// Check refuses a file that has too many of something.
func Check[N int | uint](count, limit N, what string) error {
	if count > limit {
		return fmt.Errorf("it has more than the limit of %d %s: use a shorter recording", limit, what)
	}
	return nil
}

// Writer fails once it has been given more bytes than the limit.
type Writer struct {
	To             io.Writer
	Limit, written int
}

func (w *Writer) Write(data []byte) (int, error) {
	w.written += len(data)
	if w.written > w.Limit {
		return 0, TooLarge(w.Limit)
	}
	return w.To.Write(data)
}

// Damaged refuses a file that cannot be parsed.
func Damaged(cause error) error {
	return fmt.Errorf("it is damaged or cut off (%w): copy or record it again", cause)
}

// ReadableFormats ends the refusal of a file in no known format.
const ReadableFormats = "jtop reads .jtop snapshots, JFR recordings, pprof profiles, collapsed stacks, thread dumps, GC logs, hs_err files, heap dumps and cores"
