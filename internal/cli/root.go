// Package cli is jtop's command line.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// ExitStatus is an error that has nothing to say but the status with which jtop should exit.
type ExitStatus int

func (s ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Run executes a command line. SIGINT, SIGTERM and SIGHUP end the command's context, so that it can save
// what it has; a second one ends jtop.
func Run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop)
	root := newRoot()
	root.SetArgs(args)
	return root.ExecuteContext(ctx)
}

func newRoot() *cobra.Command {
	target := &targetFlags{}
	root := &cobra.Command{
		Use:   "jtop",
		Short: "top for the JVM: hot methods, threads and heap of any running Java program",
		Example: `  sudo jtop -p 4242                              watch a JVM
  sudo jtop record -p 4242 -d 30s -o cpu.jtop    record it
  jtop open cpu.jtop                             look at the recording`,
		SilenceUsage:  true,
		SilenceErrors: true,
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
		demoCommand(target), listCommand(), recordCommand(target), openCommand(), convertCommand(),
		threadsCommand(target), heapCommand(target), traceCommand(target),
	)
	root.AddCommand(controlCommands(target)...)
	return root
}
