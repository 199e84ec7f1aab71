package threads_test

import (
	"fmt"
	"testing"

	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

// A collector's thread that passed for native code's would have its CPU time charged to the application.
func TestEveryThreadOfTheJVMHasItsRole(t *testing.T) {
	testjvm.EachCollector(t, func(t *testing.T, jdk testjvm.JDK, flags []string) {
		m, jvm := monitortest.Watch(t, jdk, testjvm.Program{Main: "Garbage", Flags: append(flags, "-Xmx64m")}, monitor.NeverAttach)
		jvm.Ask("gc")
		testjvm.Eventually(t, func() error {
			for _, thread := range m.ReadThreads().Threads {
				// The launcher has no name of its own, nor has one thread of G1 in JDK 8.
				if thread.Role == profile.NativeThread && thread.Name != "java" && thread.Name != "Unknown Thread" {
					return fmt.Errorf("%q counts as a thread of native code", thread.Name)
				}
			}
			return nil
		})
	})
}
