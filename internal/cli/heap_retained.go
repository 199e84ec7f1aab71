package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"jtop/internal/hprof"
	"jtop/internal/monitor"
	"jtop/internal/text"
)

// openDump analyses a heap dump. It shows its progress on a terminal in one line, and in a log now and then.
func openDump(cmd *cobra.Command, path string) (*hprof.Dump, error) {
	if isTerminal(os.Stderr) {
		defer fmt.Fprint(cmd.ErrOrStderr(), "\r\x1b[K")
		return hprof.Open(cmd.Context(), path, func(stage string) { fmt.Fprint(cmd.ErrOrStderr(), "\r\x1b[Kjtop: ", text.Clean(stage)) })
	}
	const interval = 2 * time.Second
	began, next := time.Now(), interval
	return hprof.Open(cmd.Context(), path, func(stage string) {
		if time.Since(began) >= next {
			notef(cmd, "%s", stage)
			next += min(next, time.Minute)
		}
	})
}

// analyse prints who holds the heap of a dump.
func (f *heapFlags) analyse(cmd *cobra.Command, path string) error {
	dump, err := openDump(cmd, path)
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

// dumpAndAnalyse keeps the dump only if the user has named a file for it.
func (f *heapFlags) dumpAndAnalyse(cmd *cobra.Command, m *monitor.Monitor, dumpArgs []string) error {
	path := f.dump
	if path == "" {
		var remove func()
		var err error
		if path, remove, err = hprof.TemporaryPath(); err != nil {
			return err
		}
		defer remove()
		dumpArgs = append(dumpArgs, path)
	}
	answer, err := execute(cmd, m, "heapdump", dumpArgs...)
	if err != nil {
		return err
	}
	if f.dump != "" {
		noteLines(cmd, answer)
		path = m.Recording().HeapReport.Dump.Path // the user may have named only a folder
	}
	return f.analyse(cmd, path)
}
