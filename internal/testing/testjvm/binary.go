package testjvm

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// Jtop builds the jtop binary from this checkout and returns its path. Every user may run it.
func Jtop(t testing.TB) string {
	t.Helper()
	binary, err := buildJtop()
	must(t, err)
	return binary
}

// packageDir is taken before any test changes the working folder.
var packageDir, _ = os.Getwd()

var buildJtop = sync.OnceValues(func() (string, error) {
	// One binary for each test package: it is linked again only if stale, and nobody else is running it.
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("jtop-test-binary-%d-%.6x", os.Getuid(), sha256.Sum256([]byte(packageDir))))
	binary := filepath.Join(dir, "jtop")
	build := exec.Command("go", "build", "-ldflags=-w", "-o", binary, "jtop")
	build.Dir, build.Env = packageDir, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build jtop: %w\n%s", err, output)
	}
	return binary, nil
})
