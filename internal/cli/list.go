package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"jtop/internal/jvm/discover"
	"jtop/internal/profile"
	"jtop/internal/text"
)

func listCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the running JVMs",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			jvms, err := discover.JVMs()
			if err != nil {
				return err
			}
			if slices.ContainsFunc(jvms, func(jvm profile.RunningJVM) bool { return jvm.Denied }) {
				notef(cmd, "some JVMs are closed to this user: run jtop with sudo to see their JDK and heap")
			}
			if asJSON {
				return text.NewJSONEncoder(cmd.OutOrStdout()).Encode(map[string]any{"jvms": append([]profile.RunningJVM{}, jvms...)})
			}
			if len(jvms) == 0 {
				notef(cmd, "no JVM is running here")
				return nil
			}
			return printJVMs(cmd.OutOrStdout(), jvms)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printJVMs(out io.Writer, jvms []profile.RunningJVM) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PID\tUSER\tCPU%\tHEAP\tJDK\tUP\tMAIN")
	for _, jvm := range jvms {
		heap := "-"
		if jvm.HeapMax > 0 {
			heap = text.Bytes(jvm.HeapUsed) + " / " + text.Bytes(jvm.HeapMax)
		}
		fmt.Fprintf(table, "%d\t%s\t%.0f\t%s\t%s\t%s\t%s\n", jvm.PID, text.Clean(jvm.User), jvm.CPU, heap,
			text.Clean(cmp.Or(jvm.JDK, "-")), text.Duration(time.Since(jvm.Started)), text.Clean(jvm.Name))
	}
	return table.Flush()
}

// notef prints a line of progress or a warning.
func notef(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), "jtop:", text.Clean(fmt.Sprintf(format, args...)))
}
