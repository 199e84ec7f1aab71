package cli

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"jtop/internal/format/hprof"
	"jtop/internal/monitor"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
	"jtop/internal/report"
)

// checkHolders refuses the flags that contradict --holders, and --quick without it.
func (f *heapFlags) checkHolders(cmd *cobra.Command) error {
	switch {
	case f.quick && !f.holders:
		return errors.New("--quick goes with --holders: add that, or drop it")
	case !f.holders:
		return nil
	case f.retained:
		return errors.New("--holders reads the live heap, and --retained takes a dump for the same question: drop one")
	case f.target.attach:
		return errors.New("--holders only reads the JVM, and needs no agent: drop --attach")
	case f.all:
		return errors.New("--holders counts only what is alive: drop --all, or use --histogram --all for the garbage")
	}
	for _, name := range []string{"jvm", "gc", "histogram", "dump", "jni-refs", "nmt", "replace"} {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--holders goes only with --quick and --json: ask for --%s apart", name)
		}
	}
	return nil
}

// walkTwice gives each holder its growth. If only the second walk fails, the first is still an answer.
func (f *heapFlags) walkTwice(cmd *cobra.Command) error {
	const apart = 2 * time.Second
	m, err := f.target.open(monitor.NeverAttach)
	if err != nil {
		return err
	}
	defer m.Close()
	show, end := dumpProgress(cmd)
	walk := func(which string) error {
		defer end()
		call := &command.Call{Out: io.Discard, Progress: func(stage string) { show(stage + ", " + which) }}
		if f.quick {
			call.Args = []string{"--quick"}
		}
		return m.Commands().Find("holders").Run(cmd.Context(), call)
	}
	if err := walk("walk 1 of 2"); err != nil {
		return err
	}
	collect.Sleep(cmd.Context(), apart-m.Recording().HolderReport.Last().Took) // if it is cut short, so is the walk
	err = walk("walk 2 of 2")
	if err != nil && cmd.Context().Err() != nil {
		return err
	}
	if err != nil {
		notef(cmd, "the second walk failed, so growth is not known: %v", err)
	}
	return f.printHolders(cmd, m.Recording())
}

func (f *heapFlags) printSavedHolders(cmd *cobra.Command, path string) error {
	if hprof.IsDump(path) {
		return fmt.Errorf("--holders is for a running JVM or a snapshot, and %s is a heap dump: drop it to see the dump's suspects", path)
	}
	recording, err := openRecording(cmd, path)
	if err != nil {
		return err
	}
	if recording.HolderReport == nil {
		return fmt.Errorf("%q has no walk of the heap: record one with `jtop why -p PID -o FILE.jtop`", path)
	}
	return f.printHolders(cmd, recording)
}

func (f *heapFlags) printHolders(cmd *cobra.Command, recording *profile.Recording) error {
	if f.json {
		return printIndented(cmd.OutOrStdout(), recording.HolderReport)
	}
	return report.WriteHolders(cmd.OutOrStdout(), recording)
}
