package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"jtop/internal/testing/testjvm"
)

func TestRecordSaysHowItsProgramEnded(t *testing.T) {
	t.Parallel()
	jdk := testjvm.Newest(t)
	run := newJtopRun(t, "record", "-o", "a.jtop", "--", jdk.Tool("java"), "-cp", testjvm.Classes(t, jdk, "Mortal"), "Mortal")
	input, err := run.StdinPipe()
	demand(t, err)
	run.start().await("recording cpu")
	fmt.Fprintln(input, 7)
	run.end(7).await("the JVM has exited with status 7").await("System.exit(7)")
	if first := askWhy(t, filepath.Join(run.Dir, "a.jtop")).Findings[0]; first.Title != "The JVM has exited with status 7" {
		t.Errorf("the snapshot gives %+v", first)
	}
}

func TestWhyEndsWithTheJVM(t *testing.T) {
	t.Parallel()
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "Mortal"})
	run := newJtopRun(t, "why", "-p", strconv.Itoa(jvm.PID), "-d", "10m", "--fail-on", "critical").start()
	testjvm.Eventually(t, func() (err error) {
		links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", run.Process.Pid))
		for _, link := range links {
			if target, _ := os.Readlink(link); strings.Contains(target, "perf_event") {
				return nil
			}
		}
		return fmt.Errorf("jtop takes no samples:\n%s", run.said())
	})
	demand(t, syscall.Kill(jvm.PID, syscall.SIGKILL))
	if said := run.end(3).stdout.String(); !strings.HasPrefix(said, "critical  The JVM was killed by SIGKILL") {
		t.Error(said)
	}
}
