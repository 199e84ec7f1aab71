package cli

import (
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

func TestAllViewsWithoutTheCallsOfLinux5(t *testing.T) {
	t.Parallel()
	jvm, pid := startService(t)
	run := newAttacher(t, testjvm.Newest(t), pid).startAfter(func() (err error) {
		for _, call := range []uint32{unix.SYS_PIDFD_OPEN, unix.SYS_PIDFD_SEND_SIGNAL, unix.SYS_OPENAT2, unix.SYS_FACCESSAT2} {
			err = errors.Join(err, refuseCall(call, unix.ENOSYS)())
		}
		return err
	})
	checkAllViews(t, jvm, run, profile.Attached)
}

func TestAWrapperScriptNamesItsJVM(t *testing.T) {
	t.Parallel()
	jdk := testjvm.Newest(t)
	script := testjvm.Start(t, jdk, service(jdk, func(cmd *exec.Cmd) {
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `setpriv --pdeathsig KILL "$@"; echo ended`, "sh"}, cmd.Args...)
	}))
	said := newJtopRun(t, "threads", "-p", strconv.Itoa(script.PID)).start().end(1).said()
	var pid int
	_, cure, _ := strings.Cut(said, "is not a HotSpot JVM, but runs one: ")
	if _, err := fmt.Sscanf(cure, "use -p %d (Burst of root)", &pid); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	newJtopRun(t, "threads", "-p", strconv.Itoa(pid)).start().end(0)
}
