package agentlink_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

func attachee(flags ...string) testjvm.Program {
	return testjvm.Program{Main: "Attachee", Flags: append([]string{"-Xmx32m", "-Xbatch"}, flags...)}
}

func hasAttachSocket(jvm *testjvm.JVM) bool {
	_, err := os.Lstat(fmt.Sprint("/tmp/.java_pid", jvm.PID))
	return err == nil
}

func TestAttachesByDefaultOnlyWhereThatIsHarmless(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		m, jvm := monitortest.Watch(t, jdk, attachee(), monitor.AttachIfHarmless)
		if jdk.Major < 21 {
			monitortest.AwaitMode(t, m, profile.Attached, "")
			return
		}
		monitortest.AwaitMode(t, m, profile.ReadOnly, "--attach")
		if cost := m.Commands().Find("attach").Cost(nil); !strings.Contains(cost, "warning") || hasAttachSocket(jvm) {
			t.Errorf("cost %q, socket %v", cost, hasAttachSocket(jvm))
		}
		if _, err := monitortest.Execute(t, m, "attach"); err != nil {
			t.Fatal(err)
		}
		monitortest.AwaitMode(t, m, profile.Attached, "")
		warning := jvm.Stderr()
		monitortest.AwaitMode(t, monitortest.WatchAgain(t, jvm, monitor.AttachIfHarmless), profile.Attached, "")
		if warning == "" || jvm.Stderr() != warning {
			t.Errorf("the first jtop caused %q, both %q", warning, jvm.Stderr())
		}

		m, jvm = monitortest.Watch(t, jdk, attachee("-XX:+EnableDynamicAgentLoading"), monitor.AttachIfHarmless)
		monitortest.AwaitMode(t, m, profile.Attached, "")
		if jvm.Stderr() != "" {
			t.Errorf("the JVM printed %q", jvm.Stderr())
		}
	})
}

func TestReadOnlyRefusesAllThatNeedsAttach(t *testing.T) {
	m, jvm := monitortest.Watch(t, testjvm.Newest(t), attachee(), monitor.NeverAttach)
	_, jcmdErr := m.Link.Jcmd(t.Context(), "VM.version")
	_, attachErr := monitortest.Execute(t, m, "attach")
	_, preciseErr := monitortest.Execute(t, m, "precise")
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
	m, _ := monitortest.Watch(t, testjvm.Newest(t), attachee("-XX:+DisableAttachMechanism"), monitor.AttachNow)
	monitortest.AwaitMode(t, m, profile.ReadOnly, "DisableAttachMechanism")
}

func TestAttachesWhenAStoppedJVMContinues(t *testing.T) {
	first, jvm := monitortest.Watch(t, testjvm.Newest(t), attachee(), monitor.NeverAttach)
	if err := first.Process.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	testjvm.Eventually(t, func() error {
		if status, err := first.Process.Status(); status.State != 'T' {
			return fmt.Errorf("not stopped: %w", err)
		}
		return nil
	})
	m := monitortest.WatchAgain(t, jvm, monitor.AttachNow)
	monitortest.AwaitMode(t, m, profile.ReadOnly, "stopped")
	if err := first.Process.Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	monitortest.AwaitMode(t, m, profile.Attached, "")
}

func TestRefusesAJVMNearItsMemoryLimit(t *testing.T) {
	group := testjvm.NewCgroup(t, "memory")
	program := attachee()
	program.Prepare = group.Join
	group.LimitMemory(t, 1<<30)
	m, jvm := monitortest.Watch(t, testjvm.JDKs(t)[0], program, monitor.AttachOnDemand)
	group.LimitMemory(t, m.Process.Cgroup().Memory().Used+2<<20)
	monitortest.WantOutcome(t, m, "attach", true, "below its memory limit")
	monitortest.AwaitMode(t, monitortest.WatchAgain(t, jvm, monitor.AttachNow), profile.ReadOnly, "raise the limit")
	if hasAttachSocket(jvm) || jvm.Ask("alive") != "alive" {
		t.Error("the JVM was touched")
	}
	group.LimitMemory(t, 1<<30)
	monitortest.MustAnswer(t, m, "attach")
}
