package monitor

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"jtop/internal/hotspot"
	"jtop/internal/profile"
	"jtop/internal/testjvm"
	"jtop/symbols"
)

func startCPU(t *testing.T, m *Monitor, rate Rate) {
	t.Helper()
	if err := m.Start(t.Context(), profile.CPU, rate); err != nil {
		t.Fatal(err)
	}
}

// cpuStacks returns each stack as "thread;root;...;leaf".
func cpuStacks(m *Monitor) (stacks []string) {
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

func awaitCPUStack(t *testing.T, m *Monitor, prefix, part string) {
	t.Helper()
	testjvm.Eventually(t, func() error {
		stacks := cpuStacks(m)
		if slices.ContainsFunc(stacks, func(s string) bool { return strings.HasPrefix(s, prefix) && strings.Contains(s, part) }) {
			return nil
		}
		return fmt.Errorf("no stack %s...%s among %d: %q", prefix, part, len(stacks), stacks[:min(len(stacks), 3)])
	})
}

func TestAgentTableAgreesWithMemory(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		m, _ := watch(t, jdk, testjvm.Program{Main: "Split", Flags: []string{"-Xmx64m"}}, Options{Attach: AttachNow})
		code, err := m.vm.Code()
		if err != nil {
			t.Fatal(err)
		}
		// Code comes and goes while the two are compared, so wait for a round in which they agree on all of it.
		testjvm.Eventually(t, func() error {
			code.Forget()
			reported, lines := map[uint64]symbols.Compiled{}, 0
			for _, record := range m.stacks.agentTable.Living() {
				reported[record.Start] = record
			}
			var replayed, live int
			for entry := range code.CompiledEntries() {
				blob, err := code.Blob(entry.Blob)
				if err != nil {
					continue
				}
				record, known := reported[blob.Start]
				if !known {
					continue // not entrant, which the replay leaves out, or compiled just now
				}
				if err := compareWithMemory(code, blob, record, &lines); err != nil {
					return err
				}
				if record.Loaded == 0 {
					replayed++
				} else {
					live++
				}
			}
			if replayed+live < len(reported)/2 || replayed == 0 || live < 20 || lines < 200 {
				return fmt.Errorf("of %d reported, compared %d replayed and %d live methods, with %d lines", len(reported), replayed, live, lines)
			}
			return nil
		})
	})
}

func compareWithMemory(code *hotspot.Code, blob *hotspot.Blob, record symbols.Compiled, lines *int) error {
	method, err := code.Method(blob.Compiled.Method)
	if err != nil {
		return err
	}
	if method.Name != record.Method.Name || method.Descriptor != record.Method.Descriptor || record.End > blob.End {
		return fmt.Errorf("the agent has %v up to %x, the memory %v up to %x", record.Method, record.End, method.Method, blob.End)
	}
	for _, line := range record.Lines {
		scopes, err := code.Scopes(blob.Compiled, record.Start+uint64(line.Offset))
		if err != nil || len(scopes) == 0 {
			return errors.Join(err, fmt.Errorf("%s has no scope at %d", method.Name, line.Offset))
		}
		if bci := scopes[len(scopes)-1].BCI; bci >= 0 && method.Line(bci) != line.Line {
			return fmt.Errorf("%s at %d: the agent has line %d, the memory %d", method.Name, line.Offset, line.Line, method.Line(bci))
		}
		*lines++
	}
	return nil
}

// renameField makes a running JVM describe itself as one that jtop does not know.
func renameField(t *testing.T, jvm *testjvm.JVM, name string) {
	t.Helper()
	probe, err := Open(Options{PID: jvm.PID, Attach: NeverAttach})
	if err != nil {
		t.Fatal(err)
	}
	defer probe.Close()
	memory, err := os.OpenFile(probe.process.Path("mem"), os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer memory.Close()
	library := make([]byte, 32<<20)
	library = library[:probe.process.ReadPrefix(probe.vm.Library.Start, library)]
	at := bytes.Index(library, []byte(name+"\x00"))
	if _, err := memory.WriteAt([]byte("X"), int64(probe.vm.Library.Start)+int64(at)); at < 0 || err != nil {
		t.Fatalf("rename %s at %d: %v", name, at, err)
	}
}

func TestUnknownJVMStillNamesTopFrames(t *testing.T) {
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "States"})
	renameField(t, jvm, "_scopes_pcs_offset")
	m := watchAgain(t, jvm, AttachNow)
	startCPU(t, m, Rate{})
	awaitCPUStack(t, m, "spinner", ";"+string(profile.UnknownJVM)+";States.spin")
	if problem := m.Recording().Status.Problem; !strings.Contains(problem, "nmethod::_scopes_pcs_offset") {
		t.Errorf("the problem does not name the field: %q", problem)
	}
}

func TestVirtualThreadsHaveTheirOwnNames(t *testing.T) {
	testjvm.Each(t, 21, func(t *testing.T, jdk testjvm.JDK) {
		m, _ := watch(t, jdk, testjvm.Program{Main: "Virtual"}, Options{Attach: NeverAttach})
		startCPU(t, m, Rate{Hz: 997})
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
	flags := []string{"-Xmx32m", "-XX:+UseParallelGC"}
	m, _ := watch(t, testjvm.Newest(t), testjvm.Program{Main: "Reuse", Flags: flags}, Options{Attach: NeverAttach})
	startCPU(t, m, Rate{Hz: 997})
	awaitCPUStack(t, m, "GC Thread", "thread_native_entry;Thread::call_run;WorkerThread::run")
	awaitCPUStack(t, m, "C2 CompilerThread", "CompileBroker::compiler_thread_loop")
}

func TestCountsLossAndLowersOnlyADefaultRate(t *testing.T) {
	for _, rate := range []Rate{{}, {Hz: DefaultHz}} {
		m, jvm := watch(t, testjvm.Newest(t), testjvm.Program{Main: "Frames", Flags: []string{"-Xint"}}, Options{Attach: NeverAttach})
		jvm.Ask("deep 2000")
		startCPU(t, m, rate)
		// Holding the lock stands in for a jtop that cannot keep up.
		var status profile.Status
		var rounds int
		testjvm.Eventually(t, func() error {
			lost := status.TotalLost()
			m.update(func(r *profile.Recorder) {
				status = r.Status
				time.Sleep(300 * time.Millisecond)
			})
			if status.TotalLost() > lost {
				rounds++
			}
			if rate.Hz == 0 && status.Hz == DefaultHz || rate.Hz != 0 && rounds < 4 {
				return fmt.Errorf("%+v", status)
			}
			return nil
		})
		if lowered := status.Hz < DefaultHz; lowered != (rate.Hz == 0) || lowered != strings.Contains(status.Problem, "lowered") ||
			status.Lost[lostRingFull] == 0 {
			t.Errorf("with %+v: %+v", rate, status)
		}
		jvm.Kill()
	}
}
