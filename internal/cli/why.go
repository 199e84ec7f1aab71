package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"jtop/internal/analysis/verdict"
	"jtop/internal/profile"
	"jtop/internal/text"
)

func whyCommand(target *targetFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why (-p PID | FILE)",
		Short: "Say what is wrong with a JVM, and at which line of your code",
		Long: `Watch a JVM for ten seconds, or read a recording, and say what is wrong: the worst first, each with
its evidence, the line of your code behind it, and what to do. It works on a JVM that hangs, too.`,
		Example: `  sudo jtop why -p 4242
  sudo jtop why -p shop.jar -d 1m -o incident.jtop
  jtop why incident.jtop --json`,
	}
	flags := cmd.Flags()
	length := flags.StringP("duration", "d", "10s", "how long to watch")
	asJSON := flags.Bool("json", false, "print JSON")
	path := flags.StringP("output", "o", "", "also save what was seen to a `file`, such as incident.jtop or report.html")
	failOn := flags.String("fail-on", "", "exit with 3 if a finding has this `severity` or a worse one: warning or critical")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var failing verdict.Severity
		if *failOn != "" && (failing.UnmarshalText([]byte(*failOn)) != nil || failing == verdict.Note) {
			return fmt.Errorf("--fail-on takes warning or critical, and not %q", *failOn)
		}
		if err := checkWhyTarget(cmd, target, args); err != nil {
			return err
		}
		output := &outputFlags{path: *path}
		if *path != "" {
			if err := output.prepare(); err != nil {
				return err
			}
		}
		var recording *profile.Recording
		if len(args) == 1 {
			recording, err = openRecording(cmd, args[0])
		} else {
			recording, err = watchForVerdict(cmd, target, *length)
		}
		if err != nil {
			return err
		}
		found := verdict.Over(recording)
		err = writeVerdict(cmd.OutOrStdout(), &found, *asJSON)
		if err == nil && *path != "" {
			err = output.save(cmd, recording, recording.Whole(profile.CPU))
		}
		if worst := found.Worst(); err == nil && *failOn != "" && worst != nil && worst.Severity >= failing {
			return ExitStatus(3)
		}
		return err
	}
	return cmd
}

func checkWhyTarget(cmd *cobra.Command, target *targetFlags, args []string) error {
	switch output, _ := cmd.Flags().GetString("output"); {
	case output == "-":
		return errors.New("the findings go to standard output: name a file with -o")
	case len(args) == 0 && target.process == "":
		return errors.New("why needs a JVM or a file: `jtop why -p PID` or `jtop why FILE`; `jtop list` shows the running JVMs")
	case len(args) == 0:
		return nil
	case len(args) > 1:
		return errors.New("why takes one file: `jtop why FILE`")
	case target.process != "":
		return fmt.Errorf("both -p and the file %q are given: drop one", args[0])
	case cmd.Flags().Changed("duration"):
		return errors.New("-d is for a running JVM, and a file is judged whole: drop it")
	}
	if _, err := os.Stat(args[0]); err != nil && strings.Trim(args[0], "0123456789") == "" {
		return fmt.Errorf("there is no file %q: for a process id, write -p %[1]s", args[0])
	}
	return nil
}

func writeVerdict(to io.Writer, found *verdict.Verdict, asJSON bool) error {
	out := bufio.NewWriter(to)
	if asJSON {
		encoder := text.NewJSONEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return errors.Join(encoder.Encode(found), out.Flush())
	}
	found.WriteText(out)
	return out.Flush()
}
