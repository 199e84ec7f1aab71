package cli

import (
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"jtop/internal/profile"
	"jtop/internal/testjvm"
)

func TestAllViewsOfOnesOwnJVMWithNoPrivilege(t *testing.T) {
	t.Parallel()
	onOldestAndNewest(t, func(t *testing.T, jdk testjvm.JDK) {
		jvm := testjvm.Start(t, jdk, service(jdk, testjvm.Confinement{UID: serviceUser}.Prepare))
		run := newAttacher(t, jdk, jvm.PID).as(serviceUser).start()
		status := checkAllViews(t, jvm, run, profile.Attached).Status
		if status.Sampler != "perf" || !strings.Contains(run.said(), "the perf sampler lacks") {
			t.Errorf("the sampler is %q, and jtop said:\n%s", status.Sampler, run.said())
		}
		report := newJtopRun(t, "doctor", "-p", strconv.Itoa(jvm.PID)).as(serviceUser).start().end(0).stdout.String()
		for subject, want := range map[string]string{
			"CPU samples": "limited CPU samples the perf sampler lacks", "threads": "ok", "native names": "ok", "attach": "ok",
		} {
			if !strings.HasPrefix(findingOn(report, subject), want) {
				t.Errorf("the doctor does not say %q of %s:\n%s", want, subject, report)
			}
		}
	})
}

// The JVM has its own PID namespace, so that the events report other thread ids than it knows.
func TestAllViewsOfAContainerWithoutBPF(t *testing.T) {
	t.Parallel()
	jdk := testjvm.Newest(t)
	jvm := testjvm.Start(t, jdk, service(jdk, testjvm.Confinement{UID: serviceUser, Namespaces: syscall.CLONE_NEWPID}.Prepare))
	run := newAttacher(t, jdk, jvm.PID).startAfter(refuseCall(unix.SYS_BPF, unix.ENOSYS))
	if status := checkAllViews(t, jvm, run, profile.Attached).Status; status.Sampler != "perf" || strings.Contains(status.Problem, "kernel time") {
		t.Errorf("the status is %+v", status)
	}
}

func TestASamplerCanBeForced(t *testing.T) {
	t.Parallel()
	jvm, pid := startService(t)
	for _, name := range []string{"bpf", "perf"} {
		run := newRecorder(t, pid, "--read-only", "--sampler", name).start()
		if status := checkAllViews(t, jvm, run, profile.ReadOnly).Status; status.Sampler != name {
			t.Errorf("--sampler %s gives %q", name, status.Sampler)
		}
	}
	for _, test := range []struct {
		want  string
		flags []string
	}{
		{"no permission to load a BPF program", []string{"--sampler", "bpf"}},
		{`--sampler: there is no sampler "ebpf": use bpf or perf`, []string{"--sampler", "ebpf"}},
	} {
		run := newRecorder(t, pid, test.flags...).as(serviceUser).start().end(1)
		if left, _ := filepath.Glob(run.Dir + "/*"); !strings.Contains(run.said(), test.want) || len(left) > 0 {
			t.Errorf("%v leaves %v, and says: %s", test.flags, left, run.said())
		}
	}
}
