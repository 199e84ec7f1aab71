package cli

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"jtop/internal/cli/demo"
	"jtop/internal/monitor"
)

func demoCommand(target *targetFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Open the dashboard on a small Java program with things to find",
		Args:  cobra.NoArgs,
	}
	flags := declareDashboard(cmd, target)
	cmd.RunE = func(*cobra.Command, []string) error {
		if target.process != "" {
			return errors.New("the demo starts its own JVM: drop -p")
		}
		if err := needTerminal("the demo has no plain form"); err != nil {
			return err
		}
		options, err := flags.options()
		if err != nil {
			return err
		}
		defer options.Sources.Close()
		options.Sources.Add(demo.Source)
		notef(cmd, "compiling and starting the demo")
		program, err := demo.Start()
		if err != nil {
			return err
		}
		defer program.Stop()
		target.process = strconv.Itoa(program.PID)
		return flags.watch(cmd, monitor.AttachNow, options) // the JVM is jtop's own, so its warning troubles nobody
	}
	return cmd
}
