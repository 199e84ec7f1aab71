package cli

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"jtop/internal/format"
	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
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

// The JVM has a CPU apart from jtop's, because only a look at a thread that is running tells where it runs.
func TestSystemTimeGoesToItsCallerWithNoPrivilege(t *testing.T) {
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "SystemCalls", Prepare: testjvm.Confinement{UID: serviceUser}.Prepare})
	jvm.Favour()
	demand(t, exec.Command("taskset", "--all-tasks", "--cpu-list", "--pid", "0", strconv.Itoa(jvm.PID)).Run())
	apart := func() error { return unix.SchedSetaffinity(0, &unix.CPUSet{1 << 1}) }
	run := newJtopRun(t, "record", "-p", strconv.Itoa(jvm.PID), "-d", "20s", "-o", "cpu.jtop").as(serviceUser).startAfter(apart).end(0)
	recording, err := format.Open(filepath.Join(run.Dir, "cpu.jtop"))
	demand(t, err)
	weights := map[string]float64{}
	for _, row := range recording.Rows(recording.Whole(profile.CPU)) {
		for _, call := range recording.Calls(recording.AppendFrames(nil, row.Stack)) {
			weights[call.Name] += float64(row.Weight)
		}
	}
	share := 100 * weights["SystemCalls.read"] / weights["SystemCalls.main"]
	t.Logf("%.1f%%", share)
	if !(share > 50 && share < 70) || weights["[kernel]"] == 0 {
		t.Errorf("the system calls take 60%%, and have %.1f%%", share)
	}
}

func TestPushEndsIfItCanTakeNoSamples(t *testing.T) {
	t.Parallel()
	collector := httptest.NewServer(http.NotFoundHandler())
	defer collector.Close()
	// In a PID namespace of its own, there is no JVM for it to find.
	run := newJtopRun(t, "push", "--all", "--to", collector.URL)
	unshare, err := exec.LookPath("unshare")
	demand(t, err)
	run.Path, run.Args = unshare, append([]string{unshare, "--pid", "--fork", "--kill-child", "--mount-proc"}, run.Args...)
	if said := run.startAfter(refuseCall(unix.SYS_PERF_EVENT_OPEN, unix.EACCES)).end(1).said(); !strings.Contains(said, "CAP_SYS_ADMIN") {
		t.Errorf("jtop said: %s", said)
	}
}

// The JVM has its own PID namespace, so that the events report other thread ids than it knows.
func TestAllViewsOfAContainerWithoutBPF(t *testing.T) {
	t.Parallel()
	jdk := testjvm.Newest(t)
	jvm := testjvm.Start(t, jdk, service(jdk, testjvm.Confinement{UID: serviceUser, Namespaces: syscall.CLONE_NEWPID}.Prepare))
	run := newAttacher(t, jdk, jvm.PID).startAfter(refuseCall(unix.SYS_BPF, unix.ENOSYS))
	if status := checkAllViews(t, jvm, run, profile.Attached).Status; status.Sampler != "perf" || strings.Contains(status.Problem, "kernel frames") {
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
