package testjvm

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// AsyncProfiler returns the path of async-profiler's agent.
func AsyncProfiler(t testing.TB) string {
	t.Helper()
	jar, err := zip.OpenReader(Maven(t, "tools.profiler:async-profiler:4.5"))
	must(t, err)
	defer jar.Close()
	library, err := fs.ReadFile(jar, "linux-"+strings.Replace(runtime.GOARCH, "amd64", "x64", 1)+"/libasyncProfiler.so")
	must(t, err)
	path := filepath.Join(t.TempDir(), "libasyncProfiler.so")
	must(t, os.WriteFile(path, library, 0o644))
	return path
}
