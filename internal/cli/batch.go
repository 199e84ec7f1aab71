package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/report"
	"jtop/internal/text"
)

const (
	batchRows   = 20
	batchWindow = 10 * time.Second // the least time that a report covers, once there has been so much
)

// batchFlags are those of the dashboard as plain text, like top -b.
type batchFlags struct {
	root   *cobra.Command
	target *targetFlags
	batch  bool
	count  int
	delay  string
}

func declareBatch(root *cobra.Command, target *targetFlags) *batchFlags {
	f, flags := &batchFlags{root: root, target: target}, root.Flags()
	flags.BoolVarP(&f.batch, "batch", "b", false, "print plain text, for a pipe or a ticket")
	flags.IntVarP(&f.count, "count", "n", 0, "with -b, end after so many reports")
	flags.StringVar(&f.delay, "delay", "2s", "with -b, the time between reports")
	return f
}

func (f *batchFlags) wanted() bool {
	return f.batch || f.root.Flags().Changed("count") || f.root.Flags().Changed("delay")
}

func (f *batchFlags) run(cmd *cobra.Command) error {
	if f.count < 1 && cmd.Flags().Changed("count") {
		return fmt.Errorf("-n %d prints nothing: give a count from 1 up", f.count)
	}
	delay, err := text.ParseDuration(f.delay)
	if err != nil {
		return fmt.Errorf("--delay: %w", err)
	}
	delay = max(delay, time.Second) // the history's own step
	m, err := f.target.open(monitor.AttachOnDemand)
	if err != nil {
		return err
	}
	defer m.Close()
	if f.target.attach {
		warnOfAttach(cmd, m)
	}
	m.Run()
	// Without samples there are still the figures on CPU, threads and heap, and each report says what is missing.
	_ = m.Start(cmd.Context(), profile.CPU, monitor.Rate{})

	for printed := 0; f.count == 0 || printed < f.count; printed++ {
		running := stillRunning(cmd.Context(), m, delay)
		if cmd.Context().Err() != nil {
			break
		}
		if printed > 0 {
			fmt.Fprintln(cmd.OutOrStdout())
		}
		recording := m.Recording()
		query := recording.Whole(profile.CPU)
		query.From = query.To - int(max(delay, batchWindow).Seconds())
		if err := report.WriteOverview(cmd.OutOrStdout(), recording, query, batchRows); err != nil {
			return err
		}
		if !running {
			noteDeath(cmd, recording)
			break
		}
	}
	return nil
}
