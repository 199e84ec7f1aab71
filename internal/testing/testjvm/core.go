package testjvm

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// Core has gdb write a process's core, after some commands of its own. The process runs on.
func Core(t testing.TB, pid int, commands ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "core")
	args := []string{"-batch", "-nx", "-readnever", "-iex", "set auto-load off", "-iex", "set auto-solib-add off", "-p", fmt.Sprint(pid)}
	for _, command := range append(commands, "gcore "+path) {
		args = append(args, "-ex", command)
	}
	gdb := exec.CommandContext(t.Context(), "gdb", args...)
	gdb.Env = append(os.Environ(), "DEBUGINFOD_URLS=")
	if output, err := gdb.CombinedOutput(); err != nil {
		t.Fatalf("gdb: %v\n%s", err, output)
	}
	return path
}

// Crash gives a line to a program that crashes on it, and returns its core. That is the kernel's if this machine puts
// those into the working folder, and otherwise gdb's of the same instant.
func (j *JVM) Crash() string {
	j.t.Helper()
	defer j.Kill()
	pattern, _ := os.ReadFile("/proc/sys/kernel/core_pattern")
	unlimited := &unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY}
	if !strings.HasPrefix(string(pattern), "core") || strings.Contains(string(pattern), "/") || unix.Prlimit(j.PID, unix.RLIMIT_CORE, unlimited, nil) != nil {
		return Core(j.t, j.PID, "handle all nostop noprint pass", "handle SIGABRT stop", fmt.Sprintf("shell echo >/proc/%d/fd/0", j.PID), "continue")
	}
	j.Ask("")
	// A kill would cut the core off.
	Eventually(j.t, func() error {
		var ended unix.Siginfo
		if err := unix.Waitid(unix.P_PID, j.PID, &ended, unix.WEXITED|unix.WNOWAIT|unix.WNOHANG, nil); err != nil || ended.Signo == 0 {
			return errors.Join(errors.New("the JVM has not ended"), err)
		}
		return nil
	})
	cores, _ := filepath.Glob(filepath.Join(j.cmd.Dir, "core*"))
	if len(cores) != 1 {
		j.t.Fatalf("the JVM left the cores %v\n%s", cores, j.Stderr())
	}
	return cores[0]
}
