package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"jtop/internal/format/hprof"
	"jtop/ui"
)

func openCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "open FILE...",
		Short:   "Show a snapshot, a heap dump or another tool's profile in the dashboard",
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
		recording, err := openRecording(cmd, args...)
		if err != nil {
			return err
		}
		options, err := flags.options()
		if err != nil {
			return err
		}
		defer options.Sources.Close()
		if err := needTerminal("`jtop convert FILE -o report.txt` writes plain text"); err != nil {
			return err
		}
		return ui.Run(cmd.Context(), ui.Snapshot{Of: recording}, options)
	}
	return cmd
}
