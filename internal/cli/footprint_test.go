package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

// memoryGroup is a memory cgroup of the test's own.
type memoryGroup struct{ folder, limitFile string }

// newMemoryGroup makes it below the test's group, or in version 2, below the nearest that may have children.
func newMemoryGroup(t *testing.T) memoryGroup {
	membership, err := os.ReadFile("/proc/self/cgroup")
	demand(t, err)
	var parent, limitFile string
	if own := regexp.MustCompile(`(?m)^\d+:memory:(.*)`).FindSubmatch(membership); own != nil {
		parent, limitFile = "/sys/fs/cgroup/memory"+string(own[1]), "memory.limit_in_bytes"
	} else {
		_, own, _ := strings.Cut(strings.TrimSpace(string(membership)), "0::")
		for parent, limitFile = filepath.Join("/sys/fs/cgroup", own), "memory.max"; parent != "/sys/fs/cgroup"; parent = filepath.Dir(parent) {
			if controllers, _ := os.ReadFile(parent + "/cgroup.subtree_control"); strings.Contains(string(controllers), "memory") {
				break
			}
		}
	}
	folder, err := os.MkdirTemp(parent, "jtop-test-")
	demand(t, err)
	t.Cleanup(func() { testjvm.Eventually(t, func() error { return os.Remove(folder) }) })
	return memoryGroup{folder, limitFile}
}

// entry is a command that joins the group and then runs its arguments.
func (g memoryGroup) entry() []string {
	return []string{"/bin/sh", "-c", `echo $$ >"$0/cgroup.procs" && exec "$@"`, g.folder}
}

func (g memoryGroup) limit(t *testing.T, bytes int64) {
	demand(t, os.WriteFile(filepath.Join(g.folder, g.limitFile), fmt.Append(nil, bytes), 0))
}

func oomScore(t *testing.T, pid int) string {
	score, err := os.ReadFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid))
	demand(t, err)
	return strings.TrimSpace(string(score))
}

func TestFitsIntoTheJVMsMemoryLimit(t *testing.T) {
	t.Parallel()
	group, jdk := newMemoryGroup(t), testjvm.Newest(t)
	jvm := testjvm.Start(t, jdk, service(jdk, func(cmd *exec.Cmd) {
		cmd.Path, cmd.Args = "/bin/sh", append(group.entry(), cmd.Args...)
	}, "-Xms32m", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC"))
	jvm.Ask("100")
	group.limit(t, 1<<30)
	used := (&proc.Process{PID: jvm.PID}).Cgroup().Memory().Used

	group.limit(t, used+72<<20)
	inside := newRecorder(t, jvm.PID, "--read-only").through(group.entry()...).start().await("keeps a shorter history")
	outside := newRecorder(t, jvm.PID, "--read-only").start().await("recording ")
	if in, out := oomScore(t, inside.Process.Pid), oomScore(t, outside.Process.Pid); in != "1000" || out != oomScore(t, os.Getpid()) {
		t.Errorf("the OOM score is adjusted by %s inside the group, and by %s outside", in, out)
	}
	checkAllViews(t, jvm, inside, profile.ReadOnly)
	if problem := finishRecording(t, outside).Status.Problem; problem != "" {
		t.Errorf("outside the group, jtop says: %s", problem)
	}

	group.limit(t, used+32<<20)
	refused := newJtopRun(t, "heap", "-p", strconv.Itoa(jvm.PID)).through(group.entry()...).start().end(1)
	if !strings.Contains(refused.said(), "run jtop on the host") {
		t.Errorf("with no room, jtop said: %s", refused.said())
	}
	jvm.Ask("1")
}
