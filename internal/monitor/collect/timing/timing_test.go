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

func watchTimed(t *testing.T, jdk testjvm.JDK, policy monitor.AttachPolicy) (*monitor.Monitor, *testjvm.JVM) {
	t.Helper()
	return monitortest.Watch(t, jdk, testjvm.Program{Main: "Timed", Flags: []string{"-Xmx32m"}}, policy)
}

func awaitTiming(t *testing.T, m *monitor.Monitor, method profile.Method, calls int64, stopped bool) {
	t.Helper()
	testjvm.Eventually(t, func() error {
		if timing := m.Recording().TimingReport.Find(method); timing == nil || timing.Calls != calls || timing.Stopped != stopped {
			return fmt.Errorf("got %+v, want %d calls and stopped=%v", timing, calls, stopped)
		}
		return nil
	})
}

func TestTimingCommands(t *testing.T) {
	m, jvm := watchTimed(t, testjvm.Newest(t), monitor.AttachOnDemand)
	thrower := profile.Method{Name: "Timed.thrower", Descriptor: "(I)I"}
	monitortest.WantOutcome(t, m, "timings", true, "no method is being timed")
	monitortest.WantOutcome(t, m, "trace Timed.missing", true, "cannot time Timed.missing(): it is native")
	monitortest.WantOutcome(t, m, "trace Timed.catcher Timed.missing", false, "timing Timed.catcher(int)\ncannot time Timed.missing()")
	monitortest.WantOutcome(t, m, "callees Timed.leaf", true, "no timed method matches Timed.leaf")
	monitortest.WantOutcome(t, m, "callees Timed.catcher", false, "timing Timed.thrower(int)")
	jvm.Ask("throw 10")
	awaitTiming(t, m, thrower, 10, false)

	monitortest.WantOutcome(t, m, "timings reset", false, "")
	jvm.Ask("throw 6")
	monitortest.WantOutcome(t, m, "untrace Timed.thrower", false, "stopped timing Timed.thrower(int)")
	jvm.Ask("throw 6")
	awaitTiming(t, m, thrower, 6, true)
	monitortest.WantOutcome(t, m, "timings", false, "12          0")
	if err := m.Recording().Validate(); err != nil {
		t.Error(err)
	}

	m.Link.Current().Agent.Close()
	awaitTiming(t, m, profile.Method{Name: "Timed.catcher", Descriptor: "(I)I"}, 12, true)
	monitortest.WantOutcome(t, m, "timings", false, "Timing ended with the connection")
	monitortest.WantOutcome(t, m, "trace Timed.thrower", false, "timing")
	jvm.Ask("throw 2")
	awaitTiming(t, m, thrower, 2, false)
}

func TestTimingCostFitsTheJDK(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		m, _ := watchTimed(t, jdk, monitor.AttachOnDemand)
		cost := func() string { return m.Commands().Find("trace").Cost([]string{"Timed.leaf"}) }
		if first := cost(); strings.Contains(first, "ALL") != (jdk.Major < 23) {
			t.Errorf("the first cost is %q", first)
		}
		monitortest.WantOutcome(t, m, "trace Timed.leaf", false, "timing")
		if later := cost(); later == "" || strings.Contains(later, "ALL") {
			t.Errorf("the later cost is %q", later)
		}
	})
}

func TestReadOnlyRefusesTimingAndSuspension(t *testing.T) {
	m, _ := watchTimed(t, testjvm.Newest(t), monitor.NeverAttach)
	monitortest.WantOutcome(t, m, "trace Timed.leaf", true, "--read-only")
	monitortest.WantOutcome(t, m, "suspend heart", true, "--read-only")
}
