package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"jtop/internal/analysis/requests"
	"jtop/internal/monitor"
	"jtop/internal/report"
	"jtop/internal/text"
)

func requestsCommand(target *targetFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "requests (-p PID | FILE)",
		Short: "Say which requests are slow, and where they spend their time",
		Long: `Watch a JVM for ten seconds, or read a snapshot, and list each endpoint with its rate and latency, and the
query, call or line in which its slow requests spend more. The slowest requests follow. It loads no agent.`,
		Example: `  sudo jtop requests -p 4242
  sudo jtop requests -p shop.jar -d 1m --slower 200ms -o slow.jtop
  jtop requests slow.jtop --json`,
	}
	q := declareQuestion(cmd, target)
	slower := cmd.Flags().String("slower", "", "list the slowest requests that took at least this `time`, such as 200ms")
	cmd.RunE = func(_ *cobra.Command, args []string) (err error) {
		var selection requests.Selection
		if cmd.Flags().Changed("slower") {
			selection.Slower, err = text.ParseDuration(*slower)
			if err != nil {
				return fmt.Errorf("--slower: %w", err)
			}
		}
		recording, err := q.recording(args, watchRequests)
		if err != nil {
			return err
		}
		selection.From, selection.To = recording.FirstSecond(), recording.End()
		summary := requests.Of(recording, selection)
		if len(args) == 1 && recording.RequestReport == nil && len(summary.Oldest) == 0 {
			return fmt.Errorf("%q has no requests: record them with `jtop requests -p PID -o FILE.jtop`", args[0])
		}
		return q.answer(recording, summary, func(to io.Writer) error {
			return report.WriteRequests(to, recording, &summary, selection.Slower > 0)
		})
	}
	return cmd
}

func watchRequests(ctx context.Context, m *monitor.Monitor, duration time.Duration) {
	m.TimeRequests()
	for stillWatching(ctx, m, duration) {
		continue
	}
}
