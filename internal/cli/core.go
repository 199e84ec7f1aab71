package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"jtop/internal/analysis/inspect"
	"jtop/internal/format/foreign"
	"jtop/internal/monitor"
	"jtop/internal/monitor/collect/holders"
	"jtop/internal/monitor/collect/threads"
	"jtop/internal/monitor/collect/virtual"
	"jtop/internal/profile"
)

func openCore(cmd *cobra.Command, path string) (core *monitor.Core, err error) {
	if err = foreign.CheckCore(path); err == nil {
		core, err = monitor.OpenCore(path, *cmd.Flag("app").Value.(*appFlag))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s as a core file: %w", path, err)
	}
	return core, nil
}

// readCore fills a core's recording. The walk of a large heap takes long, so it is left out where nothing would show it.
func readCore(cmd *cobra.Command, path string, withHolders bool) (*monitor.Core, error) {
	core, err := openCore(cmd, path)
	if err != nil {
		return nil, err
	}
	core.FindCoroutines(cmd.Context())
	err = core.ReadThreads(virtual.Thorough)
	if err == nil && withHolders {
		if err := walkCore(cmd, core, true); err != nil {
			core.Remark("the heap's holders are left out: " + err.Error())
		}
	}
	if err = errors.Join(err, cmd.Context().Err()); err != nil {
		core.Close()
		return nil, err
	}
	return core, nil
}

func recordingOfCore(cmd *cobra.Command, path string) (*profile.Recording, error) {
	core, err := readCore(cmd, path, cmd.Flags().Changed("output"))
	if err != nil {
		return nil, err
	}
	defer core.Close()
	return core.Recording(), nil
}

func walkCore(cmd *cobra.Command, core *monitor.Core, quick bool) error {
	show, end := dumpProgress(cmd)
	defer end()
	return core.WalkHeap(cmd.Context(), holders.Request{Quick: quick, Progress: show})
}

func (f *heapFlags) printHoldersOfCore(cmd *cobra.Command, path string) error {
	if !f.holders {
		return fmt.Errorf("%s is a core file, and not a heap dump: add --holders to see who held its heap", path)
	}
	core, err := openCore(cmd, path)
	if err != nil {
		return err
	}
	defer core.Close()
	if err := walkCore(cmd, core, f.quick); err != nil {
		return core.Explain(err)
	}
	noteLines(cmd, core.Gaps())
	return f.printHolders(cmd, core.Recording())
}

func inspectCore(cmd *cobra.Command, file, path string, limits inspect.Limits) (*inspect.Node, error) {
	core, err := openCore(cmd, file)
	if err != nil {
		return nil, err
	}
	defer core.Close()
	node, err := inspectIn(cmd, core.VM, path, limits)
	if err == nil {
		noteLines(cmd, core.Gaps())
	}
	return node, core.Explain(err)
}

func threadsOfCore(cmd *cobra.Command, path string, filter *threadFilterFlags, withVirtual bool) (*profile.Recording, error) {
	core, err := openCore(cmd, path)
	if err != nil {
		return nil, err
	}
	defer core.Close()
	detail := virtual.Counted
	if withVirtual {
		detail = virtual.Listed
	}
	if err := core.ReadThreads(detail); err != nil {
		return nil, err
	}
	recording := core.Recording()
	report := *recording.ThreadReport
	recording.ThreadReport = &report
	report.Filter, err = filter.parse(func(given string) (string, error) {
		return threads.Pattern(given, func(id int64) int {
			if i := slices.IndexFunc(report.Threads, func(t profile.ThreadInfo) bool { return t.Java != nil && t.Java.ID == id }); i >= 0 {
				return report.Threads[i].TID
			}
			return 0
		})
	})
	if err != nil {
		return nil, err
	}
	for _, note := range []string{recording.Status.Problem, report.Problem, report.Virtual.Caveat()} {
		noteLines(cmd, note)
	}
	if !withVirtual {
		noteLeftOut(cmd, report.Virtual)
	}
	notef(cmd, "a core file has no times, so the figures on CPU use are 0")
	return recording, nil
}
