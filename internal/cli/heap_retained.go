package cli

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"jtop/internal/format/hprof"
	"jtop/internal/monitor"
	"jtop/internal/monitor/commands/retained"
	"jtop/internal/profile"
	"jtop/internal/text"
	"jtop/ui"
)

// dumpProgress shows how far an analysis is: on a terminal in one line that changes, in a log now and then.
func dumpProgress(cmd *cobra.Command) (show func(stage string), end func()) {
	if isTerminal(os.Stderr) {
		end = func() { fmt.Fprint(cmd.ErrOrStderr(), "\r\x1b[K") }
		return func(stage string) { fmt.Fprint(cmd.ErrOrStderr(), "\r\x1b[Kjtop: ", text.Clean(stage)) }, end
	}
	began, next := time.Now(), 2*time.Second
	return func(stage string) {
		if elapsed := time.Since(began); elapsed >= next {
			notef(cmd, "%s", stage)
			next = elapsed + min(elapsed, time.Minute)
		}
	}, func() {}
}

func openDump(cmd *cobra.Command, path string) (*hprof.Dump, error) {
	show, end := dumpProgress(cmd)
	defer end()
	return hprof.Open(cmd.Context(), path, show)
}

// takeDump keeps the file only if the user has named one.
func (f *heapFlags) takeDump(cmd *cobra.Command, m *monitor.Monitor, dumpArgs []string) (*hprof.Dump, error) {
	if f.dump != "" {
		answer, err := execute(cmd, m, "heapdump", dumpArgs...)
		if err != nil {
			return nil, err
		}
		noteLines(cmd, answer)
		return openDump(cmd, m.Recording().HeapReport.Dump.Path) // the user may have named only a folder
	}
	show, end := dumpProgress(cmd)
	defer end()
	heapdump := m.Commands().Find("heapdump")
	if cost := heapdump.Cost(dumpArgs); cost != "" {
		notef(cmd, "%s", cost)
	}
	return retained.Take(cmd.Context(), heapdump, dumpArgs, show)
}

// printRetained says who holds the heap of the dump that open gives.
func (f *heapFlags) printRetained(cmd *cobra.Command, open func() (*hprof.Dump, error)) error {
	dump, err := open()
	if err != nil {
		return err
	}
	defer dump.Close()
	if !f.json {
		return dump.Report().WriteText(cmd.OutOrStdout())
	}
	for _, note := range dump.Notes {
		notef(cmd, "%s", note)
	}
	return printIndented(cmd.OutOrStdout(), dump.Report())
}

func browseDump(cmd *cobra.Command, path string) error {
	if cmd.Flags().Changed("base") {
		return errors.New("--base compares profiles, and this is a heap dump: drop it")
	}
	if err := needTerminal("`jtop heap FILE` prints a dump's suspects"); err != nil {
		return err
	}
	// The dump stays open: a search that the user has left behind may still read it while jtop exits.
	dump, err := openDump(cmd, path)
	if err != nil {
		return err
	}
	return ui.Run(cmd.Context(), ui.Snapshot{Of: &profile.Recording{}}, ui.Options{Dump: dump})
}
