package cli

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"jtop/internal/control"
	"jtop/internal/format"
	"jtop/internal/jvm/discover"
	"jtop/internal/monitor"
	"jtop/internal/monitor/collect/coroutines"
	"jtop/internal/profile"
	"jtop/internal/source"
	"jtop/ui"
)

// dashboardFlags go with every command that opens the dashboard.
type dashboardFlags struct {
	target  *targetFlags // nil for a file
	base    string
	sources []string
}

func declareDashboard(cmd *cobra.Command, target *targetFlags) *dashboardFlags {
	f := &dashboardFlags{target: target}
	cmd.Flags().StringVar(&f.base, "base", "", "compare with the recording in this `file`")
	cmd.Flags().StringSliceVar(&f.sources, "source", nil, "show lines in their source, from this `path`: a folder, source jar or src.zip")
	return f
}

// options opens the files that the flags name. The caller closes Sources.
func (f *dashboardFlags) options() (options ui.Options, err error) {
	if f.base != "" {
		options.Base, err = format.Open(f.base)
		if err != nil {
			return options, fmt.Errorf("--base: %w", err)
		}
	}
	options.Sources, err = source.Open(f.sources...)
	if err != nil {
		return options, fmt.Errorf("--source: %w", err)
	}
	return options, nil
}

func (f *dashboardFlags) run(cmd *cobra.Command) error {
	options, err := f.options()
	if err != nil {
		return err
	}
	defer options.Sources.Close()
	if f.target.process == "" {
		if err := needTerminal("`jtop list` prints the JVMs, and `jtop -p PID -b` their figures"); err != nil {
			return err
		}
		pid, err := ui.Pick(cmd.Context(), discover.JVMs)
		if pid == 0 {
			return err
		}
		f.target.process = strconv.Itoa(pid)
	}
	return f.watch(cmd, monitor.AttachIfHarmless, options)
}

// watch shows the target live.
func (f *dashboardFlags) watch(cmd *cobra.Command, policy monitor.AttachPolicy, options ui.Options) error {
	f.target.virtualTime = true
	f.target.coroutines = coroutines.Lasting
	m, err := f.target.open(policy)
	if err != nil {
		return err
	}
	defer m.Close()
	if err := needTerminal("add -b for plain text, or use `jtop record`"); err != nil {
		return err
	}
	// Without CPU samples, threads and heap are still worth showing. The header has the reason.
	if err := m.Start(cmd.Context(), profile.CPU, monitor.Rate{}); err != nil && m.Recording().Status.Problem == "" {
		return err
	}
	m.Run()
	m.TimeRequests()
	defer control.Offer(m)()
	_, options.Memory = m.Target()
	return ui.Run(cmd.Context(), m, options)
}

func needTerminal(cure string) error {
	if !isTerminal(os.Stdout) {
		return errors.New("the dashboard needs a terminal (with ssh, docker or kubectl, ask for one with -t): " + cure)
	}
	return nil
}
