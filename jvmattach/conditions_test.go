package jvmattach

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"jtop/internal/jvm/proc"
	"jtop/internal/testing/testjvm"
)

const otherUser = 54321

func startConfined(t *testing.T, jdk testjvm.JDK, confinement testjvm.Confinement, flags ...string) (*testjvm.JVM, *Target) {
	t.Helper()
	program := attachee(jdk, flags...)
	program.Prepare = confinement.Prepare
	jvm := testjvm.Start(t, jdk, program)
	return jvm, targetOf(t, jvm.PID)
}

// checkAttaches uses both the agent and the attach socket, and checks that no trace of that is left.
func checkAttaches(t *testing.T, jvm *testjvm.JVM, target *Target) {
	t.Helper()
	var stubs collector[Stub]
	must(t, attach(t, target).WatchCode(t.Context(), true, CodeHandler{Stub: stubs.add}))
	_, err := stubs.find(func(Stub) bool { return true })
	must(t, err)
	_, err = target.Jcmd(t.Context(), "VM.uptime")
	must(t, err)
	checkUndisturbed(t, jvm)
	for _, pattern := range []string{"tmp/.attach_pid*", "tmp/jtop-agent*", "var/tmp/jtop-agent*"} {
		if left, _ := filepath.Glob(target.process.Path("root/" + pattern)); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	}
}

func checkRefuses(t *testing.T, jvm *testjvm.JVM, target *Target, reason string) {
	t.Helper()
	if _, err := target.Attach(t.Context()); err == nil || !strings.Contains(err.Error(), reason) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %q, want one line with %q", err, reason)
	}
	checkUndisturbed(t, jvm)
}

func TestAttachesInConfinement(t *testing.T) {
	const container = syscall.CLONE_NEWPID | syscall.CLONE_NEWNET
	for name, confinement := range map[string]testjvm.Confinement{
		"other user":     {UID: otherUser},
		"container":      {Namespaces: container},
		"user namespace": {UID: otherUser, Namespaces: container | syscall.CLONE_NEWUSER},
		"chroot":         {UID: otherUser, Chroot: true},
		"noexec tmp":     {UID: otherUser, TmpOptions: "noexec", Setup: "mount -t tmpfs tmpfs /var/tmp"},
		"linked tmp": {
			UID: otherUser, Chroot: true,
			Setup: "mkdir -m 1777 /mnt/root/scratch; ln -s /scratch /mnt/root/tmp",
		},
	} {
		t.Run(name, func(t *testing.T) {
			testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
				t.Parallel()
				jvm, target := startConfined(t, jdk, confinement)
				checkAttaches(t, jvm, target)
			})
		})
	}
}

// Each is process 1 to itself, as in the containers of one pod.
func TestTellsJVMsOfOneNetworkNamespaceApart(t *testing.T) {
	for range 2 {
		jvm, target := startConfined(t, testjvm.Newest(t), testjvm.Confinement{Namespaces: syscall.CLONE_NEWPID})
		checkAttaches(t, jvm, target)
	}
}

func TestAttachesWithFlags(t *testing.T) {
	for name, flags := range map[string][]string{
		"no signals":  {"-Xrs"},
		"no counters": {"-XX:-UsePerfData"},
		// The debugger's own use of JNI does not pass the JVM's checks.
		"another agent": {"-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,quiet=y,address=127.0.0.1:0", "-XX:-CheckJNICalls"},
	} {
		t.Run(name, func(t *testing.T) {
			testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
				t.Parallel()
				jvm, target := startConfined(t, jdk, testjvm.Confinement{}, flags...)
				checkAttaches(t, jvm, target)
			})
		})
	}
}

func TestRefusesWithoutDisturbing(t *testing.T) {
	for _, test := range []struct {
		reason      string
		oldest      int
		confinement testjvm.Confinement
		flags       []string
	}{
		{"DisableAttachMechanism", 8, testjvm.Confinement{}, []string{"-XX:+DisableAttachMechanism"}},
		{"DisableAttachMechanism", 8, testjvm.Confinement{}, []string{"-XX:+DisableAttachMechanism", "-Xrs"}},
		{"-EnableDynamicAgentLoading", 11, testjvm.Confinement{}, []string{"-XX:-EnableDynamicAgentLoading"}},
		{"cannot write to its /tmp", 8, testjvm.Confinement{TmpOptions: "ro"}, nil},
		{"not noexec", 25, testjvm.Confinement{UID: otherUser, Chroot: true,
			Setup: "mount -t tmpfs -o noexec,mode=1777 tmpfs /dev/shm; mkdir /mnt/root/tmp; mount -t tmpfs -o noexec tmpfs /mnt/root/tmp"}, nil},
	} {
		t.Run(test.reason, func(t *testing.T) {
			testjvm.Each(t, test.oldest, func(t *testing.T, jdk testjvm.JDK) {
				t.Parallel()
				jvm, target := startConfined(t, jdk, test.confinement, test.flags...)
				checkRefuses(t, jvm, target, test.reason)
			})
		})
	}
}

func socketPath(target *Target) string {
	return target.process.Path(fmt.Sprint("root/tmp/.java_pid", target.process.PID))
}

func TestRestoresALostSocket(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		jvm, target := startConfined(t, jdk, testjvm.Confinement{UID: otherUser})
		_, err := target.Jcmd(t.Context(), "VM.uptime")
		must(t, err)
		must(t, os.Remove(socketPath(target)))
		checkAttaches(t, jvm, target)
	})
}

func TestSendsNoSignalThatWouldKill(t *testing.T) {
	t.Parallel()
	jvm, target := startConfined(t, testjvm.Newest(t), testjvm.Confinement{}, "-Xrs")
	testjvm.Eventually(t, func() error { return os.Remove(socketPath(target)) })
	checkRefuses(t, jvm, target, "-Xrs")
}

func TestAttachesToAJVMThatIsStarting(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		for _, flags := range [][]string{nil, {"-Xshare:off"}, {"-Xrs"}} {
			jvm := testjvm.Launch(t, jdk, attachee(jdk, flags...))
			attach(t, targetOf(t, jvm.PID))
			if line := jvm.ReadLine(); line != "ready" {
				t.Fatalf("%v: the JVM printed %q", flags, line)
			}
			checkUndisturbed(t, jvm)
		}
	})
}

func TestLeavesAStoppedJVMAlone(t *testing.T) {
	jvm, target := startConfined(t, testjvm.Newest(t), testjvm.Confinement{})
	must(t, target.process.Signal(syscall.SIGSTOP))
	testjvm.Eventually(t, func() error {
		if _, err := target.status(); err == nil {
			return errors.New("still running")
		}
		return nil
	})
	if _, err := target.Attach(t.Context()); !errors.Is(err, ErrStopped) {
		t.Errorf("got %v", err)
	}
	must(t, target.process.Signal(syscall.SIGCONT))
	checkAttaches(t, jvm, target)
}

func TestReportsAJVMThatHasExited(t *testing.T) {
	jvm, target := startConfined(t, testjvm.Newest(t), testjvm.Confinement{})
	agent := attach(t, target)
	if answer := jvm.Ask("exit"); answer != "bye" {
		t.Fatalf("the JVM printed %q", answer)
	}
	<-agent.Done()
	testjvm.Eventually(t, func() error {
		if _, err := target.Attach(t.Context()); !errors.Is(err, proc.ErrExited) {
			return fmt.Errorf("got %w", err)
		}
		return nil
	})
}

func TestSeveralAttachAtOnce(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		jvm, target := startConfined(t, jdk, testjvm.Confinement{UID: otherUser})
		var all sync.WaitGroup
		for range 4 {
			all.Go(func() {
				if agent, err := target.Attach(t.Context()); err != nil {
					t.Error(err)
				} else {
					agent.Close()
				}
			})
		}
		all.Wait()
		checkAttaches(t, jvm, target)
		if threads, _ := target.Jcmd(t.Context(), "Thread.print"); strings.Count(threads, `"jtop agent"`) != 1 {
			t.Errorf("want one agent thread:\n%s", threads)
		}
	})
}

func TestFollowsNoPlantedLink(t *testing.T) {
	jvm, target := startConfined(t, testjvm.Newest(t), testjvm.Confinement{UID: otherUser})
	elsewhere := t.TempDir()

	trigger := target.process.Path(fmt.Sprint("root/tmp/.attach_pid", jvm.PID))
	must(t, os.Symlink(elsewhere+"/created", trigger))
	checkRefuses(t, jvm, target, ".attach_pid")
	if _, err := os.Lstat(elsewhere + "/created"); err == nil {
		t.Error("jtop created the link's target")
	}
	must(t, os.Remove(trigger))
	must(t, syscall.Mkfifo(trigger, 0o644))
	checkRefuses(t, jvm, target, "in the way")
	must(t, os.Remove(trigger))

	must(t, os.Symlink(elsewhere+"/socket", socketPath(target)))
	checkRefuses(t, jvm, target, "not a socket")
}

func TestSaysNothingToAnotherListener(t *testing.T) {
	jvm, target := startConfined(t, testjvm.Newest(t), testjvm.Confinement{})
	listener, err := net.Listen("unix", socketPath(target))
	must(t, err)
	defer listener.Close()
	checkRefuses(t, jvm, target, "another process listens")
	conn, err := listener.Accept()
	must(t, err)
	defer conn.Close()
	if heard, _ := io.ReadAll(conn); len(heard) > 0 {
		t.Errorf("jtop sent %q", heard)
	}
}

// The JVM takes the signal after jtop has given up, and must then still find the trigger file.
func TestGivingUpCausesNoThreadDump(t *testing.T) {
	jvm, target := startConfined(t, testjvm.Newest(t), testjvm.Confinement{})
	ctx, cancel := context.WithTimeout(t.Context(), time.Nanosecond)
	defer cancel()
	if _, err := target.Attach(ctx); err == nil {
		t.Error("attached after the deadline")
	}
	checkAttaches(t, jvm, target)
}

func TestAFullHeapIsLeftNoTriggerFile(t *testing.T) {
	t.Parallel()
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "Brimful", Flags: []string{"-Xmx16m", "-XX:+UseG1GC"}})
	if _, err := targetOf(t, jvm.PID).Jcmd(t.Context(), "VM.version"); err == nil || !strings.Contains(err.Error(), "heap full") {
		t.Errorf("got %v", err)
	}
	if _, err := os.Lstat(fmt.Sprint("/tmp/.attach_pid", jvm.PID)); err == nil {
		t.Error("the file stays")
	}
}
