package threadnames

import (
	"errors"
	"testing"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/testing/testjvm"
)

// A plain perf event gives only an id, and the kernel's name is cut short or was never set.
func TestAThreadIsNamedByItsIDAlone(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		jvm := testjvm.Start(t, jdk, testjvm.Program{Main: "Burst", Flags: []string{"-Xmx32m"}})
		process, err := proc.Open(jvm.PID)
		if err != nil {
			t.Fatal(err)
		}
		defer process.Close()
		vm, err := hotspot.Open(process)
		if err != nil {
			t.Fatal(err)
		}
		reader, readerErr := vm.NewThreadReader()
		tids, listErr := process.TIDs()
		if err := errors.Join(readerErr, listErr); err != nil {
			t.Fatal(err)
		}
		names, found := New(process), map[string]bool{}
		names.ReadWith(reader)
		for _, tid := range tids {
			thread, _ := names.Identify(Sample{TID: tid})
			found[thread.Name] = true
		}
		if !found["main"] || !found["Reference Handler"] {
			t.Errorf("the names are %v", found)
		}
	})
}
