package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"jtop/internal/format/foreign"
	"jtop/internal/format/hprof"
	"jtop/internal/profile"
	"jtop/ui"
)

func openCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "open FILE...",
		Short:   "Show a snapshot, a dump, a GC log, a core file or another tool's profile in the dashboard",
		Example: "  jtop open after.jtop --base before.jtop --source src/main/java",
	}
	flags := declareDashboard(cmd, nil)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("open takes a file: `jtop open FILE`, and --base FILE to compare it with another")
		}
		if len(args) == 1 && hprof.IsDump(args[0]) {
			return browseDump(cmd, args[0])
		}
		recording, memory, err := openForDashboard(cmd, args)
		if err != nil {
			return err
		}
		options, err := flags.options()
		if err != nil {
			return err
		}
		defer options.Sources.Close()
		if memory != nil {
			options.Memory, options.Tab = memory, "Threads" // a core has no samples
		}
		if err := needTerminal("`jtop convert FILE -o report.txt` writes plain text"); err != nil {
			return err
		}
		return ui.Run(cmd.Context(), ui.Snapshot{Of: recording}, options)
	}
	return cmd
}

func openForDashboard(cmd *cobra.Command, paths []string) (*profile.Recording, ui.Memory, error) {
	if len(paths) > 1 || !foreign.IsCore(paths[0]) {
		recording, err := openRecording(cmd, paths...)
		return recording, nil, err
	}
	// The core stays open, as a view may still be reading an object while jtop exits.
	core, err := readCore(cmd, paths[0], true)
	if err != nil {
		return nil, nil, err
	}
	return core.Recording(), core.VM, nil
}
