// Package cli is jtop's command line.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

// version is set by the Makefile.
var version string

// ExitStatus is an error that has nothing to say but the status with which jtop should exit.
type ExitStatus int

func (s ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Run executes a command line. SIGINT, SIGTERM, SIGHUP and SIGQUIT end the command's context, so that it can save
// what it has; a second one ends jtop.
func Run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	context.AfterFunc(ctx, stop)
	root := NewRoot()
	root.SetArgs(args)
	return root.ExecuteContext(ctx)
}

// NewRoot returns the tree of commands.
func NewRoot() *cobra.Command {
	target := &targetFlags{}
	root := &cobra.Command{
		Use:   "jtop",
		Short: "top for the JVM: hot methods, threads and heap of any running Java program",
		Long: `jtop shows where a running JVM spends its time, what its threads do and how its heap behaves.
It needs no JVM flag, no restart and no JDK. Without -p, it lets you choose among the running JVMs.
In the dashboard, ? lists the keys. If something is missing, "jtop doctor" says why.`,
		Example: `  sudo jtop -p 4242                              watch a JVM
  sudo jtop record -p 4242 -d 30s -o cpu.jtop    record it
  jtop open cpu.jtop                             look at the recording`,
		Version:       releaseName(),
		Args:          refuseArguments,
		SilenceUsage:  true,
		SilenceErrors: true,

		SuggestionsMinimumDistance: 2,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w: see `%s --help`", err, cmd.CommandPath())
	})
	target.declare(root)
	dashboard := declareDashboard(root, target)
	batch := declareBatch(root, target)
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		if batch.wanted() {
			return batch.run(cmd)
		}
		return dashboard.run(cmd)
	}
	root.AddCommand(
		whyCommand(target), requestsCommand(target), demoCommand(target), listCommand(), recordCommand(target), openCommand(), convertCommand(),
		diffCommand(), threadsCommand(target), heapCommand(target), inspectCommand(target), traceCommand(target), doctorCommand(target),
	)
	root.AddCommand(append(controlCommands(target), pushCommand(target))...)
	target.rescueAll(root)
	declareCompletions(root)
	return root
}

func releaseName() string {
	if info, known := debug.ReadBuildInfo(); version == "" && known {
		return info.Main.Version
	}
	return version
}

func refuseArguments(root *cobra.Command, words []string) error {
	if len(words) == 0 {
		return nil
	}
	cure := "see `jtop --help`"
	if similar := root.SuggestionsFor(words[0]); strings.Trim(words[0], "0123456789") == "" {
		cure = "for a process id, write -p " + words[0]
	} else if len(similar) > 0 {
		cure = "did you mean " + strings.Join(similar, " or ") + "?"
	}
	return fmt.Errorf("unknown command %q: %s", words[0], cure)
}
