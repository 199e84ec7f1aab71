package monitor

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"jtop/internal/profile"
	"jtop/internal/testjvm"
)

func watchTimed(t *testing.T, jdk testjvm.JDK, policy AttachPolicy) (*Monitor, *testjvm.JVM) {
	t.Helper()
	return watch(t, jdk, testjvm.Program{Main: "Timed", Flags: []string{"-Xmx32m"}}, Options{Attach: policy})
}

// wantOutcome runs a command, and looks for a text in its answer or its error.
func wantOutcome(t *testing.T, m *Monitor, line string, fails bool, want string) {
	t.Helper()
	answer, err := execute(t, m, strings.Fields(line)...)
	if got := fmt.Sprint(answer, err); (err != nil) != fails || !strings.Contains(got, want) {
		t.Fatalf("%s: got %q and the error %v, want %q", line, answer, err, want)
	}
}

func awaitTiming(t *testing.T, m *Monitor, method profile.Method, calls int64, stopped bool) {
	t.Helper()
	testjvm.Eventually(t, func() error {
		if timing := m.Recording().TimingReport.Find(method); timing == nil || timing.Calls != calls || timing.Stopped != stopped {
			return fmt.Errorf("got %+v, want %d calls and stopped=%v", timing, calls, stopped)
		}
		return nil
	})
}

func TestTimingCommands(t *testing.T) {
	m, jvm := watchTimed(t, testjvm.Newest(t), AttachOnDemand)
	thrower := profile.Method{Name: "Timed.thrower", Descriptor: "(I)I"}
	wantOutcome(t, m, "timings", true, "no method is being timed")
	wantOutcome(t, m, "trace Timed.missing", true, "cannot time Timed.missing(): it is native")
	wantOutcome(t, m, "trace Timed.catcher Timed.missing", false, "timing Timed.catcher(int)\ncannot time Timed.missing()")
	wantOutcome(t, m, "callees Timed.leaf", true, "no timed method matches Timed.leaf")
	wantOutcome(t, m, "callees Timed.catcher", false, "timing Timed.thrower(int)")
	jvm.Ask("throw 10")
	awaitTiming(t, m, thrower, 10, false)

	wantOutcome(t, m, "timings reset", false, "")
	jvm.Ask("throw 6")
	wantOutcome(t, m, "untrace Timed.thrower", false, "stopped timing Timed.thrower(int)")
	jvm.Ask("throw 6")
	awaitTiming(t, m, thrower, 6, true)
	wantOutcome(t, m, "timings", false, "12          0")
	if err := m.Recording().Validate(); err != nil {
		t.Error(err)
	}

	m.attachment.current().agent.Close()
	awaitTiming(t, m, profile.Method{Name: "Timed.catcher", Descriptor: "(I)I"}, 12, true)
	wantOutcome(t, m, "timings", false, "Timing ended with the connection")
	wantOutcome(t, m, "trace Timed.thrower", false, "timing")
	jvm.Ask("throw 2")
	awaitTiming(t, m, thrower, 2, false)
}

func TestTimingCostFitsTheJDK(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		m, _ := watchTimed(t, jdk, AttachOnDemand)
		cost := func() string { return m.Commands().Find("trace").Cost([]string{"Timed.leaf"}) }
		if first := cost(); strings.Contains(first, "ALL") != (jdk.Major <= 21) {
			t.Errorf("the first cost is %q", first)
		}
		wantOutcome(t, m, "trace Timed.leaf", false, "timing")
		if later := cost(); later == "" || strings.Contains(later, "ALL") {
			t.Errorf("the later cost is %q", later)
		}
	})
}

func TestReadOnlyRefusesTimingAndSuspension(t *testing.T) {
	m, _ := watchTimed(t, testjvm.Newest(t), NeverAttach)
	wantOutcome(t, m, "trace Timed.leaf", true, "--read-only")
	wantOutcome(t, m, "suspend heart", true, "--read-only")
}

func TestSuspendAndResume(t *testing.T) {
	m, jvm := watchTimed(t, testjvm.Newest(t), AttachOnDemand)
	if m.Commands().Find("suspend").Cost([]string{"heart"}) == "" {
		t.Error("suspend has no cost")
	}
	wantOutcome(t, m, "resume", true, "holds no such thread")
	wantOutcome(t, m, "suspend nobody", true, "no Java thread matches")
	wantOutcome(t, m, "suspend *", true, "name one, as in tid=")
	for _, letGo := range []func(){
		func() { wantOutcome(t, m, "resume heart", false, "resumed heart") },
		func() { m.attachment.current().agent.Close() },
	} {
		wantOutcome(t, m, "suspend heart", false, "suspended heart")
		beats := jvm.Ask("beats")
		jvm.Ask("sleeps 1") // as long as fifty beats
		if jvm.Ask("beats") != beats || len(m.Recording().Status.Suspended) != 1 {
			t.Fatal("the thread runs, or is not shown as suspended")
		}
		letGo()
		testjvm.Eventually(t, func() error {
			if jvm.Ask("beats") == beats || len(m.Recording().Status.Suspended) != 0 {
				return errors.New("the thread does not run, or is still shown as suspended")
			}
			return nil
		})
	}
	wantOutcome(t, m, "suspend", true, "no thread is named")
}
