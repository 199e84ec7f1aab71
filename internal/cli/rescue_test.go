package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"jtop/internal/format"
	"jtop/internal/monitor"
	"jtop/internal/testing/testjvm"
	"jtop/ui"
)

func TestAPanicSavesTheHistory(t *testing.T) {
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "Calls"})
	wantRescue(t, jvm, func() error { panic("boom") })
	wantRescue(t, jvm, func() error { return fmt.Errorf("%w: boom", ui.ErrPanic) })
}

func wantRescue(t *testing.T, jvm *testjvm.JVM, bug func() error) {
	t.Helper()
	t.Chdir(t.TempDir())
	target := &targetFlags{}
	buggy := &cobra.Command{RunE: func(*cobra.Command, []string) error {
		m, err := target.open(monitor.NeverAttach)
		if err == nil {
			defer m.Close()
			return bug()
		}
		return err
	}}
	target.declare(buggy)
	target.rescueAll(buggy)
	buggy.SetArgs([]string{"-p", strconv.Itoa(jvm.PID)})
	buggy.SetErr(io.Discard)
	buggy.SetOut(io.Discard)
	err := buggy.Execute()
	saved, _ := filepath.Glob("*.jtop")
	if len(saved) != 1 || !strings.Contains(err.Error(), "boom; the history is safe in "+saved[0]) {
		t.Fatalf("got %v, and the files %v", err, saved)
	}
	if file, err := os.Stat(saved[0]); err != nil || file.Mode().Perm() != 0o600 {
		t.Errorf("others can read the snapshot: %v, %v", file, err)
	}
	if recording, err := format.Open(saved[0]); err != nil || recording.Target.Name != "Calls" {
		t.Errorf("the snapshot does not open: %v", err)
	}
}
