package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"jtop/internal/format"
	"jtop/ui"
)

// rescue turns a panic of a command into its error, and saves the history that would be lost with it.
func (f *targetFlags) rescue(cmd *cobra.Command, err *error) {
	if bug := recover(); bug != nil {
		_, _ = cmd.ErrOrStderr().Write(debug.Stack()) // the error is still to come
		*err = fmt.Errorf("a bug in jtop: %v", bug)
	} else if !errors.Is(*err, ui.ErrPanic) { // the dashboard catches its own, to restore the terminal
		return
	}
	if f.opened == nil {
		return
	}
	for _, folder := range []string{".", os.TempDir()} {
		if path, saveErr := format.Rescue(folder, f.opened.Store.Latest()); saveErr == nil {
			*err = fmt.Errorf("%w; the history is safe in %s", *err, path)
			return
		}
	}
}

// rescueAll makes every command end through rescue.
func (f *targetFlags) rescueAll(root *cobra.Command) {
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		if run := cmd.RunE; run != nil {
			cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
				defer f.rescue(cmd, &err)
				return run(cmd, args)
			}
		}
	}
}
