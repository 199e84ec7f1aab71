// Package importer builds a recording from another tool's stacks.
package importer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"jtop/internal/format/limits"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// Builder builds a recording of one moment from another tool's stacks, within the limits.
type Builder struct {
	*history.Recorder
	rows, stackFrames int
	weights           profile.Weights
}

// New returns an empty builder.
func New(start time.Time) *Builder { return &Builder{Recorder: history.NewRecorder(start)} }

// InternStack interns frames, given innermost first.
func (im *Builder) InternStack(frames []profile.FrameID) (profile.StackID, error) {
	if len(frames) > profile.MaxDepth {
		return 0, fmt.Errorf("a stack is deeper than the limit of %d frames", profile.MaxDepth)
	}
	im.stackFrames += len(frames)
	return im.Stack(frames), cmp.Or(limits.Check(im.stackFrames, limits.MaxStackFrames, "frames in all stacks"),
		limits.Check(len(im.Methods), limits.MaxNames, "methods"), limits.Check(len(im.Threads), limits.MaxNames, "threads"),
		limits.Check(len(im.Frames), limits.MaxFrames, "frames"), limits.Check(len(im.Nodes), limits.MaxNodes, "stack nodes"))
}

// AddRow refuses values that are negative or too large.
func (im *Builder) AddRow(key profile.Key, count, weight int64) error {
	if count < 0 || weight < 0 {
		return errors.New("a value is negative, as in the difference of two profiles: compare the two with `jtop diff`")
	}
	if !im.weights.Add(key.Event, weight) {
		return errors.New("the values are too large to add up")
	}
	if weight > 0 {
		im.Add(key, uint32(min(count, math.MaxUint32)), weight)
		im.rows++
	}
	return limits.Check(im.rows, limits.MaxRows, "rows")
}

// Note tells whoever opens the recording how its file was read.
func (im *Builder) Note(sentence string) {
	im.Status.Problem = strings.TrimSpace(im.Status.Problem + " " + sentence)
}

// Finish returns the recording, whose one moment has the given length.
func (im *Builder) Finish(length time.Duration) *profile.Recording {
	recording := im.Recording()
	for i := range recording.Moments {
		recording.Moments[i].Seconds = min(max(int(math.Round(length.Seconds())), 1), profile.MaxSeconds)
	}
	return recording
}
