package timing_test

import (
	"fmt"
	"strings"
	"testing"

	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

func watchSlowCalls(t *testing.T, jdk testjvm.JDK) (*monitor.Monitor, *testjvm.JVM) {
	t.Helper()
	m, jvm := monitortest.Watch(t, jdk, testjvm.Program{Main: "SlowCalls", Flags: []string{"-Xmx32m"}}, monitor.AttachOnDemand)
	monitortest.MustAnswer(t, m, "trace", "SlowCalls.serve")
	return m, jvm
}

// awaitCause repeats a slow call, as a crowded machine can keep jtop from seeing one.
func awaitCause(t *testing.T, m *monitor.Monitor, jvm *testjvm.JVM, how string, kind profile.TimeKind, method string) {
	t.Helper()
	testjvm.Eventually(t, func() error {
		monitortest.MustAnswer(t, m, "timings", "reset")
		jvm.Ask(how)
		printed := monitortest.MustAnswer(t, m, "timings")
		call := m.Recording().TimingReport.Methods[0].Slowest[0]
		rest := call.Duration
		for _, part := range call.Parts {
			rest -= part.Spent
			if strings.Contains(part.Site, "SlowCalls.round") || part.Kind == profile.Asleep && kind != profile.Asleep {
				t.Fatalf("%s has a part from outside the call:\n%s", how, printed)
			}
		}
		if rest != 0 {
			t.Fatalf("the parts of %s miss %v", how, rest)
		}
		first := call.Parts[0]
		if first.Kind != kind || !strings.HasPrefix(first.Site, method+"(SlowCalls.java:") || first.Spent < call.Duration/2 ||
			!strings.Contains(printed, kind.Describe("")+" at "+first.Site) || !strings.Contains(printed, "  at "+first.Site) {
			return fmt.Errorf("want %s in %s first:\n%s", kind, method, printed)
		}
		return nil
	})
}

func TestSlowCallsShowTheirCause(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		m, jvm := watchSlowCalls(t, jdk)
		awaitCause(t, m, jvm, "sleep", profile.Asleep, "SlowCalls.nap")
		awaitCause(t, m, jvm, "lock", profile.AtLock, "SlowCalls.enter")
		awaitCause(t, m, jvm, "cpu", profile.OnCPU, "SlowCalls.burn")
		if jdk.Major >= 21 {
			awaitCause(t, m, jvm, "cpu virtual", profile.OnCPU, "SlowCalls.burn")
		}
		if jdk.Major >= 21 && jdk.Major < 24 { // where a monitor pins
			awaitCause(t, m, jvm, "lock virtual", profile.AtLock, "SlowCalls.enter")
		}
		recording := m.Recording()
		if len(recording.Status.Events) > 0 || recording.Status.Samples > 0 {
			t.Errorf("timing has recorded events: %+v", recording.Status)
		}
		err := recording.Validate()
		if err != nil {
			t.Error(err)
		}
	})
}

func TestPartsOutlastEvents(t *testing.T) {
	m, jvm := watchSlowCalls(t, testjvm.Newest(t))
	monitortest.Start(t, m, profile.Wall, monitor.Rate{})
	awaitCause(t, m, jvm, "lock", profile.AtLock, "SlowCalls.enter")
	awaitCause(t, m, jvm, "cpu", profile.OnCPU, "SlowCalls.burn")
	m.StopAll()
	samples := m.Recording().Status.Samples
	awaitCause(t, m, jvm, "sleep", profile.Asleep, "SlowCalls.nap")
	awaitCause(t, m, jvm, "cpu", profile.OnCPU, "SlowCalls.burn")
	if samples == 0 || m.Recording().Status.Samples != samples {
		t.Errorf("%d samples while the event was on, and %d later", samples, m.Recording().Status.Samples)
	}
	monitortest.MustAnswer(t, m, "untrace")
	testjvm.Eventually(t, func() error {
		looks, _ := m.Stacks.Sightings.Of(m.Recording().TimingReport.Methods[0].Slowest[0].ThreadID)
		if len(looks) > 0 {
			return fmt.Errorf("%d looks are kept after timing", len(looks))
		}
		return nil
	})
}
