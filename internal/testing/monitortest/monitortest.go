// Package monitortest runs a monitor on a test program, for the tests of the monitor's parts.
package monitortest

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"jtop/internal/monitor"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

// Watch runs a test program under a running monitor, which records no event yet.
func Watch(t testing.TB, jdk testjvm.JDK, program testjvm.Program, policy monitor.AttachPolicy) (*monitor.Monitor, *testjvm.JVM) {
	t.Helper()
	jvm := testjvm.Start(t, jdk, program)
	return WatchAgain(t, jvm, policy), jvm
}

// WatchAgain runs one more monitor on a JVM.
func WatchAgain(t testing.TB, jvm *testjvm.JVM, policy monitor.AttachPolicy) *monitor.Monitor {
	t.Helper()
	m, err := monitor.Open(monitor.Options{PID: jvm.PID, Attach: policy})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	m.Run()
	return m
}

// Execute runs a command and returns its answer.
func Execute(t testing.TB, m *monitor.Monitor, words ...string) (string, error) {
	t.Helper()
	found, err := m.Commands().Need(words[0])
	if err != nil {
		return "", err
	}
	var answer strings.Builder
	err = found.Run(t.Context(), &command.Call{Args: words[1:], Out: &answer, Progress: func(string) {}})
	return answer.String(), err
}

// MustAnswer runs a command that must work.
func MustAnswer(t testing.TB, m *monitor.Monitor, words ...string) string {
	t.Helper()
	answer, err := Execute(t, m, words...)
	if err != nil {
		t.Fatalf("%s: %v", words, err)
	}
	return answer
}

// WantOutcome runs a command, and looks for a text in its answer or its error.
func WantOutcome(t testing.TB, m *monitor.Monitor, line string, fails bool, want string) {
	t.Helper()
	answer, err := Execute(t, m, strings.Fields(line)...)
	if got := fmt.Sprint(answer, err); (err != nil) != fails || !strings.Contains(got, want) {
		t.Fatalf("%s: got %q and the error %v, want %q", line, answer, err, want)
	}
}

// Start starts an event that must work.
func Start(t testing.TB, m *monitor.Monitor, event profile.Event, rate monitor.Rate) {
	t.Helper()
	if err := m.Start(t.Context(), event, rate); err != nil {
		t.Fatal(err)
	}
}

// AwaitMode waits until the monitor is in a mode, for a reason that holds the given text.
func AwaitMode(t testing.TB, m *monitor.Monitor, mode profile.Mode, reason string) {
	t.Helper()
	testjvm.Eventually(t, func() error {
		if status := m.Recording().Status; status.Mode != mode || !strings.Contains(status.ModeReason, reason) {
			return fmt.Errorf("%s (%s), want %s (%s)", status.Mode, status.ModeReason, mode, reason)
		}
		return nil
	})
}

// Hang freezes all of the JVM's threads, as a stuck safepoint would, while the process does not look stopped.
func Hang(t testing.TB, m *monitor.Monitor) (release func()) {
	t.Helper()
	tasks, err := m.Process.TaskFiles().Tasks(nil)
	if err != nil {
		t.Fatal(err)
	}
	frozen, thaw := make(chan error), make(chan struct{})
	var tracer sync.WaitGroup
	tracer.Go(func() {
		runtime.LockOSThread() // a tracer is a thread
		defer runtime.UnlockOSThread()
		var err error
		for _, task := range tasks {
			if task.TID != m.Process.PID && unix.PtraceSeize(task.TID) == nil {
				err = errors.Join(err, unix.PtraceInterrupt(task.TID))
				_, _ = unix.Wait4(task.TID, nil, unix.WALL, nil) // it has stopped, or ended
				defer func() { _ = unix.PtraceDetach(task.TID) }()
			}
		}
		frozen <- err
		<-thaw
	})
	release = sync.OnceFunc(func() { close(thaw); tracer.Wait() })
	t.Cleanup(release)
	if err := <-frozen; err != nil {
		t.Fatal(err)
	}
	return release
}
