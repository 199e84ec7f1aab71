package cli

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"jtop/internal/testing/testjvm"
)

// As from a DaemonSet: jtop has a cgroup namespace of its own, and sees no other container's group in its mounts.
func TestAQuotaIsFoundFromAnotherCgroupNamespace(t *testing.T) {
	t.Parallel()
	jvms, own := testjvm.NewCgroup(t, "cpu"), testjvm.NewCgroup(t, "cpu")
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "Garbage"})
	jvms.Throttle(t, jvm.PID, 0.5)
	run := newJtopRun(t, "heap", "--jvm", "-p", strconv.Itoa(jvm.PID))
	unshare, err := exec.LookPath("unshare")
	demand(t, err)
	run.Args = append([]string{unshare, "--cgroup", "--mount", "sh", "-c", `umount -R /sys/fs/cgroup && exec "$@"`, "sh"}, run.Args...)
	own.Join(run.Cmd)
	if report := run.start().end(0).stdout.String(); !strings.Contains(report, "0.5 cores") {
		t.Errorf("no quota in:\n%s", report)
	}
}
