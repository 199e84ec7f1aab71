package monitor

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"jtop/internal/profile"
	"jtop/internal/testjvm"
)

func attachee(flags ...string) testjvm.Program {
	return testjvm.Program{Main: "Attachee", Flags: append([]string{"-Xmx32m", "-Xbatch"}, flags...)}
}

// watchAgain runs one more monitor on a JVM.
func watchAgain(t *testing.T, jvm *testjvm.JVM, policy AttachPolicy) *Monitor {
	t.Helper()
	m, err := Open(Options{PID: jvm.PID, Attach: policy})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	m.Run()
	return m
}

func awaitMode(t *testing.T, m *Monitor, mode profile.Mode, reason string) {
	t.Helper()
	testjvm.Eventually(t, func() error {
		if status := m.Recording().Status; status.Mode != mode || !strings.Contains(status.ModeReason, reason) {
			return fmt.Errorf("%s (%s), want %s (%s)", status.Mode, status.ModeReason, mode, reason)
		}
		return nil
	})
}

func hasAttachSocket(jvm *testjvm.JVM) bool {
	_, err := os.Lstat(fmt.Sprint("/tmp/.java_pid", jvm.PID))
	return err == nil
}

func TestAttachesByDefaultOnlyWhereThatIsHarmless(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		m, jvm := watch(t, jdk, attachee(), Options{})
		if jdk.Major < 21 {
			awaitMode(t, m, profile.Attached, "")
			return
		}
		awaitMode(t, m, profile.ReadOnly, "--attach")
		if cost := m.Commands().Find("attach").Cost(nil); !strings.Contains(cost, "warning") || hasAttachSocket(jvm) {
			t.Errorf("cost %q, socket %v", cost, hasAttachSocket(jvm))
		}
		if _, err := execute(t, m, "attach"); err != nil {
			t.Fatal(err)
		}
		awaitMode(t, m, profile.Attached, "")
		warning := jvm.Stderr()
		awaitMode(t, watchAgain(t, jvm, AttachIfHarmless), profile.Attached, "")
		if warning == "" || jvm.Stderr() != warning {
			t.Errorf("the first jtop caused %q, both %q", warning, jvm.Stderr())
		}

		m, jvm = watch(t, jdk, attachee("-XX:+EnableDynamicAgentLoading"), Options{})
		if awaitMode(t, m, profile.Attached, ""); jvm.Stderr() != "" {
			t.Errorf("the JVM printed %q", jvm.Stderr())
		}
	})
}

func TestReadOnlyRefusesAllThatNeedsAttach(t *testing.T) {
	m, jvm := watch(t, testjvm.Newest(t), attachee(), Options{Attach: NeverAttach})
	_, jcmdErr := m.attachment.jcmd(t.Context(), "VM.version")
	_, attachErr := execute(t, m, "attach")
	_, preciseErr := execute(t, m, "precise")
	for _, err := range []error{jcmdErr, attachErr, preciseErr} {
		if err == nil || !strings.Contains(err.Error(), "--read-only") {
			t.Errorf("got %v", err)
		}
	}
	if hasAttachSocket(jvm) {
		t.Error("the JVM has opened its attach socket")
	}
}

func TestGoesOnReadOnlyAndSaysWhy(t *testing.T) {
	m, _ := watch(t, testjvm.Newest(t), attachee("-XX:+DisableAttachMechanism"), Options{Attach: AttachNow})
	awaitMode(t, m, profile.ReadOnly, "DisableAttachMechanism")
}

func TestAttachesWhenAStoppedJVMContinues(t *testing.T) {
	first, jvm := watch(t, testjvm.Newest(t), attachee(), Options{Attach: NeverAttach})
	if err := first.process.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	testjvm.Eventually(t, func() error {
		if status, err := first.process.Status(); status.State != 'T' {
			return fmt.Errorf("not stopped: %w", err)
		}
		return nil
	})
	m := watchAgain(t, jvm, AttachNow)
	awaitMode(t, m, profile.ReadOnly, "stopped")
	if err := first.process.Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	awaitMode(t, m, profile.Attached, "")
}

// The agent ends the connection of a jtop that was suspended for long.
func TestSamplingResumesOnANewConnection(t *testing.T) {
	m, jvm := watch(t, testjvm.Newest(t), allocator, Options{Attach: AttachOnDemand})
	startEvent(t, m, profile.Alloc, Rate{})
	m.attachment.current().agent.Close()
	testjvm.Eventually(t, func() error {
		jvm.Ask("run 5")
		if shareOf(m, profile.Alloc, "Allocator$Point").bytes == 0 {
			return fmt.Errorf("no samples while %s", m.Recording().Status.Mode)
		}
		return nil
	})
}

func TestReplaysOnlyFewMethods(t *testing.T) {
	for methods, replayed := range map[int]bool{500: true, 6500: false} {
		m, _ := watch(t, testjvm.Newest(t), testjvm.Program{Main: "ManyMethods", Args: []string{fmt.Sprint(methods)}, Flags: []string{
			"-Xmx64m", "-Xcomp", "-XX:TieredStopAtLevel=1", "-XX:-Inline",
			"-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,ManyMethods$Ten::*",
		}}, Options{Attach: AttachNow})
		awaitMode(t, m, profile.Attached, "")
		if known := len(m.stacks.agentTable.Living()); (known > 400) != replayed {
			t.Errorf("of %d methods, the agent reported %d", methods, known)
		}
	}
}

func TestLogsClassesAndCompiledCode(t *testing.T) {
	m, jvm := watch(t, testjvm.Newest(t), attachee("-XX:TieredStopAtLevel=1"), Options{Attach: AttachNow})
	awaitMode(t, m, profile.Attached, "")
	testjvm.Eventually(t, func() error {
		jvm.Ask("churn")
		log := fmt.Sprint(m.Recording().JVMReport.Log)
		for _, want := range []string{"loaded Attachee$Hot}", "compiled Attachee$Hot.applyAsLong (C1, ", "unloaded Attachee$Hot.applyAsLong ("} {
			if !strings.Contains(log, want) {
				return fmt.Errorf("%q is not in %s", want, log)
			}
		}
		return nil
	})
}
