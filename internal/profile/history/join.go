package history

import (
	"slices"
	"time"

	"jtop/internal/profile"
)

// Join returns the samples and vitals of two recordings, one after the other. All else is the later one's, and the
// history of threads is left out.
func Join(earlier, later *profile.Recording) *profile.Recording {
	joined := NewRecorder(earlier.Start)
	joined.Reports = later.Reports
	joined.Status.Samples += earlier.Status.Samples
	offsets := []int{0, max(int(later.Start.Sub(earlier.Start)/time.Second), earlier.End())}
	for i, part := range []*profile.Recording{earlier, later} {
		move := tableMove{from: &Recorder{Tables: part.Tables}, to: joined, frames: make([]profile.FrameID, len(part.Frames)), threads: make([]profile.ThreadID, len(part.Threads))}
		stacks := make([]profile.StackID, len(part.Nodes))
		for id := 1; id < len(part.Nodes); id++ {
			stacks[id] = joined.Child(stacks[part.Nodes[id].Parent], move.frame(part.Nodes[id].Frame))
		}
		for _, moment := range part.Moments {
			moment.Second, moment.Rows = moment.Second+offsets[i], slices.Clone(moment.Rows)
			for j, row := range moment.Rows {
				moment.Rows[j].Stack, moment.Rows[j].Thread = stacks[row.Stack], move.thread(row.Thread)
			}
			joined.moments = append(joined.moments, moment)
		}
	}
	return joined.Recording()
}
