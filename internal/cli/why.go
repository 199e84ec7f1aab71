package cli

import (
	"bufio"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"jtop/internal/analysis/verdict"
	"jtop/internal/monitor/collect/coroutines"
	"jtop/internal/monitor/collect/virtual"
)

func whyCommand(target *targetFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why (-p PID | FILE...)",
		Short: "Say what is wrong with a JVM, and at which line of your code",
		Long: `Watch a JVM for ten seconds, or read a recording, and say what is wrong: the worst first, each with
its evidence, the line of your code behind it, and what to do. It works on a JVM that hangs, too.
It also reads thread dumps, GC logs, hs_err files, core files, heap dumps and JFR recordings.`,
		Example: `  sudo jtop why -p 4242
  sudo jtop why -p shop.jar -d 1m -o incident.jtop
  jtop why incident.jtop --json`,
	}
	q := declareQuestion(cmd, target)
	failOn := cmd.Flags().String("fail-on", "", "exit with 3 if a finding has this `severity` or a worse one: warning or critical")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		var failing verdict.Severity
		if *failOn != "" && (failing.UnmarshalText([]byte(*failOn)) != nil || failing == verdict.Note) {
			return fmt.Errorf("--fail-on takes warning or critical, and not %q", *failOn)
		}
		target.virtual, target.virtualTime, target.coroutines = virtual.Thorough, true, coroutines.Brief
		recording, found, err := q.judge(args, (&inquiry{mayAttach: target.attach}).watch)
		if err != nil {
			return err
		}
		err = q.answer(recording, &found, func(to io.Writer) error {
			out := bufio.NewWriter(to)
			found.WriteText(out)
			return out.Flush()
		})
		if worst := found.Worst(); err == nil && *failOn != "" && worst != nil && worst.Severity >= failing {
			return ExitStatus(3)
		}
		return err
	}
	return cmd
}
