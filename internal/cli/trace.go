package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/report"
	"jtop/internal/text"
)

// untracePatience is how long a JVM that has hung meanwhile can hold back the figures read before.
const untracePatience = 10 * time.Second

type traceJob struct {
	length string
	json   bool
}

func traceCommand(target *targetFlags) *cobra.Command {
	job := &traceJob{}
	cmd := &cobra.Command{
		Use:   "trace -p PID [-d 10s] [--json] METHOD...",
		Short: "Count and time every call of some methods",
		Long: "Count and time every call of some methods, by rewriting their bytecode for a while.\n\n" +
			"A METHOD is CLASS.METHOD. The class needs no package, * stands for any text, <init> is a constructor,\n" +
			"and a descriptor picks one overload.",
		Example: `  sudo jtop trace -p 4242 com.acme.Cart.total
  sudo jtop trace -p 4242 -d 1m --json 'Cart.*' 'Rules.match(I)Z'`,
		RunE: func(cmd *cobra.Command, methods []string) error { return job.run(cmd, target, methods) },
	}
	cmd.Flags().StringVarP(&job.length, "duration", "d", "10s", "how long to time; Ctrl-C ends it early")
	cmd.Flags().BoolVar(&job.json, "json", false, "print JSON")
	return cmd
}

func (j *traceJob) run(cmd *cobra.Command, target *targetFlags, methods []string) error {
	duration, err := text.ParseDuration(j.length)
	if err != nil {
		return fmt.Errorf("-d: %w", err)
	}
	m, err := target.open(monitor.AttachOnDemand)
	if err != nil {
		return err
	}
	defer m.Close()
	m.Run()
	answer, err := execute(cmd, m, "trace", methods...)
	if err != nil {
		return err
	}
	for line := range strings.Lines(answer) {
		notef(cmd, "%s", strings.TrimSpace(line))
	}
	select {
	case <-time.After(duration):
	case <-cmd.Context().Done():
	case <-m.Exited():
	}

	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(cmd.Context()), untracePatience, errors.New("the JVM does not answer"))
	defer cancel()
	cmd.SetContext(ctx)
	_, err = execute(cmd, m, "untrace")
	report := *m.Recording().TimingReport
	if err != nil && report.Problem == "" {
		report.Problem = fmt.Sprintf("The last calls are missing: %v.", err)
	}
	return j.print(cmd, &report)
}

func (j *traceJob) print(cmd *cobra.Command, timed *profile.TimingReport) error {
	if !j.json {
		return report.WriteTimings(cmd.OutOrStdout(), timed)
	}
	if timed.Problem != "" {
		notef(cmd, "%s", timed.Problem)
	}
	encoder := text.NewJSONEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false) // <init>
	return encoder.Encode(timed)
}
