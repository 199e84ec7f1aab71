package cli

import (
	"runtime/debug"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"jtop/internal/monitor"
	"jtop/internal/profile"
)

func (f *targetFlags) declareVirtualTime(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.virtualTime, "virtual", false, "put the waits of virtual threads into the events wall and lock")
}

// noteVirtual says what a recording of waits lacks.
func (j *recordJob) noteVirtual(recording *profile.Recording) {
	summary := recording.ThreadReport.Virtual
	switch waits := slices.Contains(j.events, profile.Wall) || slices.Contains(j.events, profile.Lock); {
	case !waits || summary == nil || summary.Total == 0:
	case !j.target.virtualTime:
		notef(j.cmd, "the waits of %s are left out: add --virtual", countVirtual(summary.Total))
	case summary.Untracked > 0:
		notef(j.cmd, "%s", (&profile.VirtualSummary{Untracked: summary.Untracked}).Caveat())
	}
}

// addVirtualThreads reads the threads again with the virtual ones, or else says how many those are.
func addVirtualThreads(cmd *cobra.Command, m *monitor.Monitor, recording *profile.Recording, wanted bool) error {
	known := recording.ThreadReport
	if known.Virtual == nil {
		return nil
	}
	if !wanted {
		noteLeftOut(cmd, known.Virtual)
		return nil
	}
	// Nearly all that the list takes stays in use until it is written, so collecting early only costs time.
	const affordable = 200_000
	if known.Virtual.Total <= affordable {
		debug.SetGCPercent(400)
	}
	// The monitor outlives Ctrl-C, and a million threads take a while.
	listed := make(chan *profile.ThreadReport, 1)
	go func() { listed <- m.ListThreads() }()
	select {
	case <-cmd.Context().Done():
		return cmd.Context().Err()
	case recording.ThreadReport = <-listed:
	}
	if problem := recording.ThreadReport.Problem; problem != known.Problem && problem != "" {
		notef(cmd, "%s", problem)
	}
	if caveat := recording.ThreadReport.Virtual.Caveat(); caveat != "" {
		notef(cmd, "%s", caveat)
	}
	return nil
}

func noteLeftOut(cmd *cobra.Command, summary *profile.VirtualSummary) {
	if summary != nil && summary.Total > 0 {
		notef(cmd, "%s left out: add --virtual", countVirtual(summary.Total))
	}
}

func countVirtual(threads int) string {
	if threads == 1 {
		return "1 virtual thread"
	}
	return strconv.Itoa(threads) + " virtual threads"
}
