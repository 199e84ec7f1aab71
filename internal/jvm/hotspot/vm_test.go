package hotspot

import (
	"testing"

	"jtop/internal/jvm/proc"
	"jtop/internal/testing/testjvm"
)

// startVM runs a test program and opens its JVM.
func startVM(t testing.TB, jdk testjvm.JDK, program testjvm.Program) (*VM, *testjvm.JVM) {
	t.Helper()
	jvm := testjvm.Start(t, jdk, program)
	process, err := proc.Open(jvm.PID)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { process.Close() })
	vm, err := Open(process)
	if err != nil {
		t.Fatal(err)
	}
	return vm, jvm
}

func TestIdentifiesTheJVM(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		vm, _ := startVM(t, jdk, testjvm.Program{Main: "States", Flags: []string{"-XX:+UseParallelGC"}, Args: []string{"1"}})
		if vm.Version.Major != jdk.Major || vm.Collector() != Parallel || vm.MainName() != "States" {
			t.Errorf("got JDK %v, collector %q, name %q", vm.Version, vm.Collector(), vm.MainName())
		}
		if _, known := vm.BoolFlag("NoSuchFlag"); known {
			t.Error("knows a flag that does not exist")
		}
	})
}
