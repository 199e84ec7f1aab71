package monitor_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"jtop/internal/monitor"
	"jtop/internal/monitor/collect/perf"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

func TestSeesTheTargetExit(t *testing.T) {
	m, jvm := monitortest.Watch(t, testjvm.Newest(t), testjvm.Program{Main: "States"}, monitor.NeverAttach)
	jvm.Kill()
	<-m.Exited()
	if recording := m.Recording(); !recording.Status.Exited || recording.Target.Name != "States" {
		t.Errorf("got %+v and %+v", recording.Target, recording.Status)
	}
}

// pending starts a command, and returns where its error will come.
func pending(ctx context.Context, m *monitor.Monitor, words ...string) <-chan error {
	done := make(chan error, 1)
	go func() {
		done <- m.Commands().Find(words[0]).Run(ctx, &command.Call{Args: words[1:], Out: io.Discard, Progress: func(string) {}})
	}()
	return done
}

// The JVM stays hung to the end, so whatever waited for it would never return.
func TestNothingWaitsForAHungJVM(t *testing.T) {
	m, jvm := monitortest.Watch(t, testjvm.Newest(t), testjvm.Program{Main: "Timed", Flags: []string{"-Xmx32m"}}, monitor.AttachNow)
	monitortest.MustAnswer(t, m, "start", "cpu")
	monitortest.MustAnswer(t, m, "trace", "Timed.leaf")
	release := monitortest.Hang(t, m)
	var waiting []<-chan error
	for _, line := range []string{"suspend heart", "untrace", "histogram"} {
		waiting = append(waiting, pending(t.Context(), m, strings.Fields(line)...))
	}
	start := pending(t.Context(), m, "start", "alloc")
	monitortest.WantOutcome(t, m, "status", false, "cpu at")
	monitortest.WantOutcome(t, m, "dump -", false, "")
	monitortest.WantOutcome(t, m, "stop", false, "recording nothing")
	if err := <-start; err == nil {
		t.Error("alloc has started on a hung JVM")
	}
	m.Close()
	for _, done := range waiting {
		if err := <-done; err == nil {
			t.Error("a command has succeeded on a hung JVM")
		}
	}
	release()
	beats := jvm.Ask("beats")
	testjvm.Eventually(t, func() error {
		if jvm.Ask("beats") == beats {
			return errors.New("the thread was left suspended")
		}
		return nil
	})
}

func TestStatusDoesNotWaitForUnwinding(t *testing.T) {
	m, _ := monitortest.Watch(t, testjvm.Newest(t), testjvm.Program{Main: "States"}, monitor.NeverAttach)
	monitortest.MustAnswer(t, m, "start", "wall")
	m.Stacks.WithBatch(func(*stacks.Batch) {
		monitortest.WantOutcome(t, m, "status", false, "wall at")
		monitortest.WantOutcome(t, m, "dump -", false, "")
		m.Close()
	})
	if !m.AwaitCollectors() {
		t.Fatal("a collector is still stuck")
	}
	m.Stacks.Close()
	m.Process.Close()
}

func TestRecordsOnAfterACollectorPanics(t *testing.T) {
	m, _ := monitortest.Watch(t, testjvm.Newest(t), testjvm.Program{Main: "States"}, monitor.NeverAttach)
	monitortest.MustAnswer(t, m, "start", "cpu", "500hz")
	if err := m.Samples.Do(func(*perf.Collector) error { m.Stacks.WithBatch(func(*stacks.Batch) { panic("boom") }); return nil }); err == nil {
		t.Error("the panic was not returned")
	}
	m.Store.Forget()
	testjvm.Eventually(t, func() error {
		status := m.Recording().Status
		if status.Samples < 100 || status.Hz != 500 || !regexp.MustCompile(`samples was restarted after .* monitor/monitor_test.go:\d+: boom`).MatchString(status.Problem) {
			return fmt.Errorf("got %+v", status)
		}
		return nil
	})
}

func TestEveryEventHasItsCollector(t *testing.T) {
	m, _ := monitortest.Watch(t, testjvm.Newest(t), testjvm.Program{Main: "States"}, monitor.NeverAttach)
	for _, name := range profile.EventNames() {
		if _, err := monitortest.Execute(t, m, "start", name); err != nil && strings.Contains(err.Error(), "no collector") {
			t.Error(err)
		}
	}
}
