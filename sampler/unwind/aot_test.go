package unwind_test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"jtop/internal/testing/testjvm"
)

func TestStubsFromAnAOTCacheKeepTheirNames(t *testing.T) {
	eachJDK(t, 25, func(t *testing.T, jdk testjvm.JDK) {
		jar, cache := filepath.Join(t.TempDir(), "frames.jar"), filepath.Join(t.TempDir(), "frames.aot")
		must(t, exec.Command(jdk.Tool("jar"), "cf", jar, "-C", testjvm.Classes(t, jdk, "Frames"), ".").Run())
		if output, err := exec.Command(jdk.Tool("java"), "-XX:AOTCacheOutput="+cache, "-cp", jar, "Frames").CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		jvm := testjvm.Start(t, jdk, testjvm.Program{
			Main: "Frames", Flags: []string{"-XX:AOTMode=on", "-XX:AOTCache=" + cache},
			Prepare: func(cmd *exec.Cmd) { cmd.Args[slices.Index(cmd.Args, "-cp")+1] = jar },
		})
		r := newRig(t, jvm)
		must(t, r.vm.CheckCode())
		jvm.Ask("stubs")
		r.collect(until(1, `Frames\.stubs/\w+;[^;]*arraycopy[^;]*/stub$`))
	})
}
