package unwind_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"jtop/internal/testjvm"
)

// startFrames runs Frames.java, and returns the path of its native library, which it has not loaded yet.
func startFrames(t testing.TB, jdk testjvm.JDK, flags ...string) (*testjvm.JVM, string) {
	t.Helper()
	library, include := filepath.Join(t.TempDir(), "libframes.so"), filepath.Join(jdk.Home, "include")
	output, err := exec.Command("cc", "-O2", "-fomit-frame-pointer", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC",
		"-I", include, "-I", filepath.Join(include, "linux"), "-o", library, testjvm.Source(t, "frames.c")).CombinedOutput()
	if err != nil {
		t.Fatalf("cc: %v\n%s", err, output)
	}
	flags = append(flags, "-Xmx64m", "-XX:CompileCommand=quiet",
		"-XX:CompileCommand=exclude,Frames::neverCompiled", "-XX:CompileCommand=dontinline,Frames::tiny",
		"-XX:CompileCommand=dontinline,Frames::fail", "-XX:CompileCommand=dontinline,Frames$Fickle::outer")
	return testjvm.Start(t, jdk, testjvm.Program{Main: "Frames", Flags: flags}), library
}
