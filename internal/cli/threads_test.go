package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"jtop/internal/testing/testjvm"
)

type threadListing struct {
	Threads []struct {
		Name, State string
		TID         int
		Stack       []string
	}
	Deadlocks [][]string
}

// has checks a thread's Java state, and that a frame of its stack begins as given.
func (l threadListing) has(name, state, frame string) error {
	for _, thread := range l.Threads {
		if thread.Name == name {
			if thread.State != state || !slices.ContainsFunc(thread.Stack, func(f string) bool { return strings.HasPrefix(f, frame) }) {
				return fmt.Errorf("want %s in %s, got %+v", state, frame, thread)
			}
			return nil
		}
	}
	return fmt.Errorf("no thread %q", name)
}

func threadsOf(t *testing.T, jvm *testjvm.JVM, flags ...string) *exec.Cmd {
	return exec.Command(testjvm.Jtop(t), append([]string{"threads", "-p", strconv.Itoa(jvm.PID)}, flags...)...)
}

func listThreads(t *testing.T, cmd *exec.Cmd) (listing threadListing) {
	t.Helper()
	output, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(output, &listing)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return listing
}

const spinnerName = "spinner-with-a-name-longer-than-the-kernel-keeps"

func TestThreadsOfAJVMThatIsClosedAndThenStopped(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		jvm := testjvm.Start(t, jdk, testjvm.Program{Main: "States", Flags: []string{"-XX:+DisableAttachMechanism"}})
		check := func() error {
			listing := listThreads(t, threadsOf(t, jvm, "--json"))
			if len(listing.Deadlocks) != 1 || !slices.Equal(listing.Deadlocks[0], []string{"dead-a", "dead-b"}) {
				return fmt.Errorf("got the deadlocks %q", listing.Deadlocks)
			}
			return errors.Join(listing.has(spinnerName, "RUNNABLE", "States.spin(States.java:"),
				listing.has("gate-blocked", "BLOCKED", "States.hold(States.java:"),
				listing.has("注文-wörker-🚀", "WAITING", "States.park(States.java:"))
		}
		signal := func(signal syscall.Signal) {
			if err := syscall.Kill(jvm.PID, signal); err != nil {
				t.Fatal(err)
			}
		}
		testjvm.Eventually(t, check)
		// The spinner's stack needs it to be stopped in compiled code.
		testjvm.Eventually(t, func() error {
			signal(syscall.SIGSTOP)
			defer signal(syscall.SIGCONT)
			return check()
		})
	})
}

func TestThreadsOfAJVMThatIsStuckBeforeASafepoint(t *testing.T) {
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "Waits", Flags: []string{
		"-XX:+UseSerialGC", "-Xbatch", "-XX:-TieredCompilation", "-XX:CompileThreshold=5000", "-XX:+SafepointTimeout", "-XX:SafepointTimeoutDelay=300",
	}})
	for line := jvm.Ask("stall"); !strings.Contains(line, "Timeout detected"); {
		line = jvm.ReadLine()
	}
	testjvm.Eventually(t, func() error {
		listing := listThreads(t, threadsOf(t, jvm, "--json"))
		return errors.Join(listing.has("staller", "RUNNABLE", "Waits.countedLoops("),
			listing.has("collector", "RUNNABLE", "java.lang.Runtime.gc(Native Method)"))
	})
}

func TestThreadsNeedNoEBPF(t *testing.T) {
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "States"})
	testjvm.Eventually(t, func() error {
		var notes strings.Builder
		cmd := exec.Command("setpriv", append([]string{"--bounding-set=-bpf,-perfmon,-sys_admin"}, threadsOf(t, jvm, "--json").Args...)...)
		cmd.Stderr = &notes
		listing := listThreads(t, cmd)
		if !strings.Contains(notes.String(), "the perf sampler lacks") {
			return fmt.Errorf("jtop said %q", notes.String())
		}
		return listing.has("dead-a", "BLOCKED", "States.lockBoth(")
	})
}

func TestThreadsTableAndFilters(t *testing.T) {
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "States", Args: []string{"2"}})
	testjvm.Eventually(t, func() error {
		output, err := threadsOf(t, jvm, "--include", "gate-*", "--include", "pool-*", "--exclude", "*-0", "--ignore", "timed-waiting").Output()
		lines := strings.Split(strings.TrimSpace(string(output)), "\n")
		if err != nil || len(lines) != 4 || !strings.Contains(string(output), "gate-blocked  (blocked by gate-holder") ||
			!strings.Contains(string(output), "pool-1-thread-1") || lines[3] != "DEADLOCK: dead-a → dead-b → dead-a" {
			return fmt.Errorf("got %q, error %w", output, err)
		}
		return nil
	})
	output, err := threadsOf(t, jvm, "--ignore", "dozing").CombinedOutput()
	if err == nil || !strings.Contains(string(output), `--ignore: unknown thread state "dozing": use running,`) {
		t.Errorf("got %q, error %v", output, err)
	}
}
