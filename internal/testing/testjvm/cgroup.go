package testjvm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// Cgroup is a control group of the test's own.
type Cgroup struct {
	Folder  string
	Unified bool // version 2
}

// NewCgroup makes a group with a controller below the test's own or, in version 2, below the nearest that may have
// children. Make it before the processes that join it, so that they end first.
func NewCgroup(t testing.TB, controller string) (group Cgroup) {
	t.Helper()
	const root = "/sys/fs/cgroup"
	membership, err := os.ReadFile("/proc/self/cgroup")
	must(t, err)
	var parent string
	if own := regexp.MustCompile(`(?m)^\d+:(?:\w+,)*` + controller + `(?:,\w+)*:(.*)`).FindSubmatch(membership); own != nil {
		parent = filepath.Join(root, controller, string(own[1]))
	} else {
		_, own, _ := strings.Cut(strings.TrimSpace(string(membership)), "0::")
		for parent, group.Unified = filepath.Join(root, own), true; parent != root; parent = filepath.Dir(parent) {
			if controllers, _ := os.ReadFile(parent + "/cgroup.subtree_control"); strings.Contains(string(controllers), controller) {
				break
			}
		}
	}
	group.Folder, err = os.MkdirTemp(parent, "jtop-test-")
	must(t, err)
	t.Cleanup(func() { Eventually(t, func() error { return os.Remove(group.Folder) }) })
	return group
}

// Set writes one of the group's files.
func (g Cgroup) Set(t testing.TB, file, value string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(g.Folder, file), []byte(value), 0))
}

// Join is for Program.Prepare. Memory counts for the group in which it was first used, so a JVM must start there.
func (g Cgroup) Join(cmd *exec.Cmd) {
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `echo $$ >"$0"/cgroup.procs && exec "$@"`, g.Folder}, cmd.Args...)
}

// LimitMemory is for a group of the controller memory.
func (g Cgroup) LimitMemory(t testing.TB, bytes int64) {
	t.Helper()
	g.Set(t, map[bool]string{false: "memory.limit_in_bytes", true: "memory.max"}[g.Unified], fmt.Sprint(bytes))
}

// Throttle moves a process into a group of the controller cpu, and gives that a quota.
func (g Cgroup) Throttle(t testing.TB, pid int, cores float64) {
	t.Helper()
	const period = 100_000
	if quota := int(cores * period); g.Unified {
		g.Set(t, "cpu.max", fmt.Sprint(quota, period))
	} else {
		g.Set(t, "cpu.cfs_quota_us", strconv.Itoa(quota))
	}
	g.Set(t, "cgroup.procs", strconv.Itoa(pid))
}
