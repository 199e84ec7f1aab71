package format

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// importer builds a recording of one moment from another tool's stacks, within the limits.
type importer struct {
	*history.Recorder
	rows, stackFrames int
	weights           profile.Weights
}

func newImporter(start time.Time) *importer { return &importer{Recorder: history.NewRecorder(start)} }

// stack interns frames, given innermost first.
func (im *importer) stack(frames []profile.FrameID) (profile.StackID, error) {
	if len(frames) > profile.MaxDepth {
		return 0, fmt.Errorf("a stack is deeper than the limit of %d frames", profile.MaxDepth)
	}
	im.stackFrames += len(frames)
	return im.Stack(frames), cmp.Or(checkLimit(im.stackFrames, maxStackFrames, "frames in all stacks"),
		checkLimit(len(im.Methods), maxNames, "methods"), checkLimit(len(im.Threads), maxNames, "threads"),
		checkLimit(len(im.Frames), maxFrames, "frames"), checkLimit(len(im.Nodes), maxNodes, "stack nodes"))
}

func (im *importer) add(key profile.Key, count, weight int64) error {
	if count < 0 || weight < 0 {
		return errors.New("a value is negative, as in the difference of two profiles: compare the two with `jtop open --base`")
	}
	if !im.weights.Add(key.Event, weight) {
		return errors.New("the values are too large to add up")
	}
	if weight > 0 {
		im.Add(key, uint32(min(count, math.MaxUint32)), weight)
		im.rows++
	}
	return checkLimit(im.rows, maxRows, "rows")
}

// note tells whoever opens the recording how its file was read.
func (im *importer) note(sentence string) {
	im.Status.Problem = strings.TrimSpace(im.Status.Problem + " " + sentence)
}

// finish returns the recording, whose one moment has the given length.
func (im *importer) finish(length time.Duration) *profile.Recording {
	recording := im.Recording()
	for i := range recording.Moments {
		recording.Moments[i].Seconds = min(max(int(math.Round(length.Seconds())), 1), profile.MaxSeconds)
	}
	return recording
}
