package cli

import (
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"jtop/internal/cli/doctor"
	"jtop/internal/jvm/discover"
	"jtop/internal/text"
	"jtop/sampler"
)

func doctorCommand(target *targetFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor [-p PID]",
		Short: "Check privileges, kernel and JVM, and say how to cure what fails",
		Long: `Try each thing that jtop needs of the kernel, and with -p, of a JVM. It does nothing to the JVM.
The exit status is 1 if a check has failed, and 0 if jtop can take samples, even with limits.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkArchitecture(runtime.GOARCH); err != nil {
				return err
			}
			findings := doctor.Machine(sampler.Method(target.sampler))
			if target.process != "" {
				findings = append(findings, examine(target.process)...)
			}
			printFindings(cmd.OutOrStdout(), findings)
			if slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Verdict == doctor.Failed }) {
				return ExitStatus(1)
			}
			return nil
		},
	}
}

func examine(process string) []doctor.Finding {
	pid, err := discover.Resolve(process)
	if err != nil {
		return []doctor.Finding{{Verdict: doctor.Failed, Subject: "JVM", Detail: err.Error()}}
	}
	return doctor.Target(pid)
}

func printFindings(out io.Writer, findings []doctor.Finding) {
	const detailWidth = 56 // fills 80 columns
	var system unix.Utsname
	_ = unix.Uname(&system) // fails only on a bad pointer
	fmt.Fprintf(out, "jtop %s on Linux %s\n%s\n\n", releaseName(), unix.ByteSliceToString(system.Release[:]), doctor.Privileges())
	for _, finding := range findings {
		for _, line := range text.Wrap(text.Clean(finding.Detail), detailWidth) {
			fmt.Fprintf(out, "%-8s %-13s %s\n", finding.Verdict, finding.Subject, line)
			finding = doctor.Finding{}
		}
	}
}
