package precise_test

import (
	"fmt"
	"strings"
	"testing"

	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

func watchInlining(t *testing.T, jdk testjvm.JDK, mode string) *monitor.Monitor {
	program := testjvm.Program{Main: "Inlining", Args: []string{mode}, Flags: []string{"-Xmx32m", "-Xbatch"}}
	m, _ := monitortest.Watch(t, jdk, program, monitor.AttachOnDemand)
	return m
}

// leafShare samples the worker afresh, and returns the percentage of its samples whose leaf is the wanted one.
func leafShare(t *testing.T, m *monitor.Monitor, wanted func(profile.Frame, profile.Method) bool) (share int) {
	t.Helper()
	m.Store.Update((*history.Recorder).Reset)
	monitortest.Start(t, m, profile.CPU, monitor.Rate{Hz: 997})
	defer m.Stop(profile.CPU)
	testjvm.Eventually(t, func() error {
		recording, all, found := m.Recording(), 0, 0
		for _, row := range recording.Rows(recording.Whole(profile.CPU)) {
			leaf := recording.Leaf(row.Stack)
			if method := recording.Methods[leaf.Method]; recording.Threads[row.Thread].Name == "worker" && method.Origin == profile.Java {
				all += int(row.Count)
				if wanted(leaf, method) {
					found += int(row.Count)
				}
			}
		}
		if all < 200 {
			return fmt.Errorf("only %d samples", all)
		}
		share = 100 * found / all
		return nil
	})
	return share
}

func isInlinedMix(leaf profile.Frame, method profile.Method) bool {
	return method.Name == "Inlining$Mixer.mix" && leaf.Tier == profile.Inlined && !leaf.Approximate
}

func isApproximate(leaf profile.Frame, _ profile.Method) bool { return leaf.Approximate }

// makePreciseUntil repeats the command, which finds nothing if a loaded machine starves the worker meanwhile.
func makePreciseUntil(t *testing.T, m *monitor.Monitor, answer string) {
	t.Helper()
	testjvm.Eventually(t, func() error {
		if got, err := monitortest.Execute(t, m, "precise"); !strings.Contains(got, answer) {
			return fmt.Errorf("got %q, want %q: %w", got, answer, err)
		}
		return nil
	})
}

func awaitInlinedMix(t *testing.T, m *monitor.Monitor) {
	t.Helper()
	testjvm.Eventually(t, func() error {
		if share := leafShare(t, m, isInlinedMix); share < 90 {
			return fmt.Errorf("%d%% in the inlined method", share)
		}
		return nil
	})
}

func TestPreciseFindsTheInlinedMethod(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		m := watchInlining(t, jdk, "calls")
		if cost := m.Commands().Find("precise").Cost(nil); strings.Contains(cost, "ALL") != (jdk.Major < 23) {
			t.Errorf("the cost is %q", cost)
		}
		if share := leafShare(t, m, isApproximate); share < 90 {
			t.Fatalf("only %d%% approximate at first", share)
		}
		m.Store.Update((*history.Recorder).Reset)
		makePreciseUntil(t, m, "with full debug info")
		if recording := m.Recording(); !recording.Status.Precise || len(recording.RecordedEvents())+len(recording.Status.Events) > 0 {
			t.Errorf("status %+v, with rows of %v", recording.Status, recording.RecordedEvents())
		}
		awaitInlinedMix(t, m)
	})
}

func TestPreciseLeavesNoEndlessLoopInTheInterpreter(t *testing.T) {
	testjvm.Each(t, 21, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		m := watchInlining(t, jdk, "endless")
		makePreciseUntil(t, m, "with full debug info")
		awaitInlinedMix(t, m)
	})
}

func TestPreciseSparesALoopThatInlinesNothing(t *testing.T) {
	testjvm.Each(t, 25, func(t *testing.T, jdk testjvm.JDK) {
		m := watchInlining(t, jdk, "bare")
		makePreciseUntil(t, m, "Inlining$Bare.loop stays approximate")
		if share := leafShare(t, m, isApproximate); share < 90 {
			t.Errorf("only %d%% is still in the old compiled code", share)
		}
	})
}
