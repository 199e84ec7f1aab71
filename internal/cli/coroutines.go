package cli

import (
	"bufio"
	"errors"

	"github.com/spf13/cobra"

	"jtop/internal/format/foreign"
	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/report"
)

func listCoroutines(cmd *cobra.Command, target *targetFlags, filter *threadFilterFlags, files []string, withStacks, asJSON bool) error {
	recording, err := withCoroutines(cmd, target, filter, files)
	if err != nil {
		return err
	}
	if len(files) > 0 && foreign.IsCore(files[0]) {
		noteLines(cmd, recording.Status.Problem)
	}
	if recording.ThreadReport != nil {
		noteLines(cmd, recording.ThreadReport.Problem)
	}
	groups, out := report.CoroutinesOf(recording), bufio.NewWriter(cmd.OutOrStdout())
	switch {
	case asJSON:
		err = printIndented(out, map[string]any{"coroutines": groups})
	case len(groups) == 0 && len(files) > 0 && !foreign.IsCore(files[0]):
		notef(cmd, "%s has no coroutines: only `jtop why -o` and the dashboard save them", files[0])
	case len(groups) == 0:
		notef(cmd, "no suspended coroutine was found")
	default:
		report.WriteCoroutines(out, groups, withStacks)
	}
	return errors.Join(err, out.Flush())
}

func withCoroutines(cmd *cobra.Command, target *targetFlags, filter *threadFilterFlags, files []string) (*profile.Recording, error) {
	switch {
	case len(files) > 0 && (target.process != "" || len(filter.include)+len(filter.exclude)+len(filter.ignore) > 0):
		return nil, errors.New("a file goes without -p, --include, --exclude and --ignore: drop them, or the file")
	case len(files) > 0:
		return openRecording(cmd, files[0])
	}
	m, err := openFiltered(target, filter, monitor.NeverAttach)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	if err := m.FindCoroutines(cmd.Context()); err != nil {
		return nil, err
	}
	threads, recording := m.ReadThreads(), *m.Recording()
	recording.ThreadReport = threads
	return &recording, nil
}
