package hotspot

import (
	"syscall"
	"testing"

	"jtop/internal/jvm/proc"
	"jtop/internal/testing/testjvm"
)

// The newest JDK has a second Java thread a moment before it has an interpreter, so the test spins and then stops it.
func TestAJVMThatIsReadyHasItsCodeAndClasses(t *testing.T) {
	for range 10 {
		jvm := testjvm.Launch(t, testjvm.Newest(t), testjvm.Program{Main: "Reuse", Flags: []string{"-XX:+UseZGC", "-Xmx64m"}})
		process, err := proc.Open(jvm.PID)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { process.Close() })
		var vm *VM
		for vm == nil || !vm.Ready() {
			if process.Exited() {
				t.Fatal("the JVM has ended")
			}
			if vm == nil {
				vm, _ = Open(process) // it fails until the JVM has its tables
			}
		}
		if err := syscall.Kill(jvm.PID, syscall.SIGSTOP); err != nil {
			t.Fatal(err)
		}
		_, codeErr := vm.Code()
		if _, err := vm.NewFieldReader(); codeErr != nil || err != nil {
			t.Errorf("its code: %v; its classes: %v", codeErr, err)
		}
		jvm.Kill()
	}
}
