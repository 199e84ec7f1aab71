package perf_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"jtop/internal/monitor"
	"jtop/internal/monitor/collect/perf"
	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

// cpuStacks returns each stack as "thread;root;...;leaf".
func cpuStacks(m *monitor.Monitor) (stacks []string) {
	recording := m.Recording()
	for _, row := range recording.Rows(recording.Whole(profile.CPU)) {
		stack := recording.Threads[row.Thread].Name
		for _, call := range slices.Backward(recording.Calls(recording.AppendFrames(nil, row.Stack))) {
			stack += ";" + call.Name
		}
		stacks = append(stacks, stack)
	}
	return stacks
}

func awaitCPUStack(t *testing.T, m *monitor.Monitor, prefix, part string) {
	t.Helper()
	testjvm.Eventually(t, func() error {
		stacks := cpuStacks(m)
		if slices.ContainsFunc(stacks, func(s string) bool { return strings.HasPrefix(s, prefix) && strings.Contains(s, part) }) {
			return nil
		}
		return fmt.Errorf("no stack %s...%s among %d: %q", prefix, part, len(stacks), stacks[:min(len(stacks), 3)])
	})
}

// renameField makes a running JVM describe itself as one that jtop does not know.
func renameField(t *testing.T, jvm *testjvm.JVM, name string) {
	t.Helper()
	probe, err := monitor.Open(monitor.Options{PID: jvm.PID, Attach: monitor.NeverAttach})
	if err != nil {
		t.Fatal(err)
	}
	defer probe.Close()
	memory, err := os.OpenFile(probe.Process.Path("mem"), os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer memory.Close()
	library := make([]byte, 32<<20)
	library = library[:probe.Process.ReadPrefix(probe.VM.Library.Start, library)]
	at := bytes.Index(library, []byte(name+"\x00"))
	if _, err := memory.WriteAt([]byte("X"), int64(probe.VM.Library.Start)+int64(at)); at < 0 || err != nil {
		t.Fatalf("rename %s at %d: %v", name, at, err)
	}
}

func TestUnknownJVMStillNamesTopFrames(t *testing.T) {
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "States"})
	renameField(t, jvm, "_scopes_pcs_offset")
	m := monitortest.WatchAgain(t, jvm, monitor.AttachNow)
	monitortest.Start(t, m, profile.CPU, monitor.Rate{})
	awaitCPUStack(t, m, "spinner", ";"+string(profile.UnknownJVM)+";States.spin")
	if problem := m.Recording().Status.Problem; !strings.Contains(problem, "nmethod::_scopes_pcs_offset") {
		t.Errorf("the problem does not name the field: %q", problem)
	}
}

func TestVirtualThreadsHaveTheirOwnNames(t *testing.T) {
	testjvm.Each(t, 21, func(t *testing.T, jdk testjvm.JDK) {
		m, _ := monitortest.Watch(t, jdk, testjvm.Program{Main: "Virtual"}, monitor.NeverAttach)
		monitortest.Start(t, m, profile.CPU, monitor.Rate{Hz: 997})
		awaitCPUStack(t, m, "orders;java.util.concurrent.ForkJoinWorkerThread.run", "Virtual.orders;Virtual.serve")
		awaitCPUStack(t, m, "billing;java.util.concurrent.ForkJoinWorkerThread.run", "Virtual.billing;Virtual.step")
		for _, stack := range cpuStacks(m) {
			if strings.HasPrefix(stack, "orders;") && strings.Contains(stack, "Virtual.billing") {
				t.Fatalf("another thread's frames: %s", stack)
			}
		}
	})
}

func TestSamplesGCAndCompilerThreads(t *testing.T) {
	testjvm.Each(t, 11, func(t *testing.T, jdk testjvm.JDK) {
		flags := []string{"-Xmx32m", "-XX:+UseParallelGC"}
		m, _ := monitortest.Watch(t, jdk, testjvm.Program{Main: "Reuse", Flags: flags}, monitor.NeverAttach)
		monitortest.Start(t, m, profile.CPU, monitor.Rate{Hz: 997})
		thread, loop := "GC Thread", "WorkerThread::run"
		switch {
		case jdk.Major < 14:
			thread, loop = "ParGC Thread", "GCTaskThread::run"
		case jdk.Major < 18:
			loop = "GangWorker::run"
		}
		awaitCPUStack(t, m, thread, "thread_native_entry;Thread::call_run;"+loop)
		awaitCPUStack(t, m, "C2 CompilerThre", "CompileBroker::compiler_thread_loop")
	})
}

func TestCountsLossAndLowersOnlyADefaultRate(t *testing.T) {
	for _, rate := range []monitor.Rate{{}, {Hz: profile.DefaultHz}} {
		m, jvm := monitortest.Watch(t, testjvm.Newest(t), testjvm.Program{Main: "Frames", Flags: []string{"-Xint"}}, monitor.NeverAttach)
		jvm.Ask("deep 2000")
		monitortest.Start(t, m, profile.CPU, rate)
		// Holding the unwinder stands in for a jtop that cannot keep up.
		var status profile.Status
		var rounds int
		testjvm.Eventually(t, func() error {
			lost := status.TotalLost()
			m.Stacks.WithBatch(func(*stacks.Batch) {
				status = m.Recording().Status
				time.Sleep(300 * time.Millisecond)
			})
			if status.TotalLost() > lost {
				rounds++
			}
			if rate.Hz == 0 && status.Hz == profile.DefaultHz || rate.Hz != 0 && rounds < 4 {
				return fmt.Errorf("%+v", status)
			}
			return nil
		})
		if lowered := status.Hz < profile.DefaultHz; lowered != (rate.Hz == 0) || lowered != strings.Contains(status.Problem, "lowered") ||
			status.Lost[perf.LostRingFull] == 0 {
			t.Errorf("with %+v: %+v", rate, status)
		}
		jvm.Kill()
	}
}

func TestCPUTimeStaysTrueThroughOverloadAndRecovery(t *testing.T) {
	m, jvm := monitortest.Watch(t, testjvm.Newest(t), testjvm.Program{Main: "Frames", Flags: []string{"-Xint"}}, monitor.NeverAttach)
	jvm.Ask("deep 2000")
	monitortest.Start(t, m, profile.CPU, monitor.Rate{})
	before, _ := m.Process.CPUTime()
	testjvm.Eventually(t, func() error {
		m.Stacks.WithBatch(func(*stacks.Batch) { time.Sleep(300 * time.Millisecond) })
		if status := m.Recording().Status; status.Hz == profile.DefaultHz {
			return fmt.Errorf("the rate is not lowered: %+v", status)
		}
		return nil
	})
	testjvm.Eventually(t, func() error {
		used, _ := m.Process.CPUTime()
		recording := m.Recording()
		var sampled time.Duration
		for _, row := range recording.Rows(recording.Whole(profile.CPU)) {
			sampled += time.Duration(row.Weight)
		}
		if status := recording.Status; status.Hz != profile.DefaultHz || strings.Contains(status.Problem, "lowered") {
			return fmt.Errorf("the rate has not come back: %+v", status)
		}
		used -= before
		if (sampled - used).Abs() > used/20 {
			return fmt.Errorf("sampled %v of %v", sampled, used)
		}
		return nil
	})
	awaitCPUStack(t, m, string(perf.LostSamples), string(perf.LostSamples))
}
