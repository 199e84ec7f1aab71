package tasks

import (
	"cmp"
	"fmt"
	"slices"
	"syscall"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"jtop/internal/jvm/proc"
	"jtop/internal/testing/testjvm"
)

func TestAgreesWithProc(t *testing.T) {
	for name, namespaces := range map[string]uintptr{"same namespace": 0, "own namespace": syscall.CLONE_NEWPID} {
		t.Run(name, func(t *testing.T) {
			// More threads than one read of the iterator returns.
			program := testjvm.Program{Main: "States", Args: []string{"600"}, Prepare: testjvm.Confinement{Namespaces: namespaces}.Prepare}
			jvm := testjvm.Start(t, testjvm.Newest(t), program)
			process, err := proc.Open(jvm.PID)
			if err != nil {
				t.Fatal(err)
			}
			defer process.Close()
			iterator, err := Open(jvm.PID)
			if err != nil {
				t.Fatal(err)
			}
			defer iterator.Close()
			if err := process.Signal(syscall.SIGSTOP); err != nil {
				t.Fatal(err)
			}
			testjvm.Eventually(t, func() error { return compare(iterator, process.TaskFiles(), namespaces != 0) })
		})
	}
}

func compare(iterator *Iterator, files *proc.TaskFiles, nested bool) error {
	got, err := iterator.Tasks(nil)
	want, filesErr := files.Tasks(nil)
	if err := cmp.Or(err, filesErr); err != nil {
		return err
	}
	odd := func(task proc.Task) bool {
		return task.State != 'T' || task.Runtime == 0 || (task.TID != task.InnerTID) != nested
	}
	if len(got) < 600 || slices.ContainsFunc(got, odd) {
		return fmt.Errorf("got %d threads, or odd ones among them", len(got))
	}
	// /proc scales user and system time, and rounds them.
	diff := gocmp.Diff(want, got, cmpopts.IgnoreFields(proc.Task{}, "User", "System"),
		cmpopts.SortSlices(func(a, b proc.Task) bool { return a.TID < b.TID }))
	if diff != "" {
		return fmt.Errorf("-proc +iterator:\n%s", diff)
	}
	return nil
}
