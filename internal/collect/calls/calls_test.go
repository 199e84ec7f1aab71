package calls_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"jtop/internal/monitor"
	"jtop/internal/monitor/monitortest"
	"jtop/internal/profile"
	"jtop/internal/testjvm"
)

var calls = testjvm.Program{Main: "Calls", Flags: []string{"-Xmx128m", "-XX:TieredStopAtLevel=1"}}

// weightIn sums an event over the stacks that have the frames in a row, innermost first.
func weightIn(m *monitor.Monitor, event profile.Event, frames string) (weight float64) {
	recording := m.Recording()
	for _, row := range recording.Rows(recording.Whole(event)) {
		var stack strings.Builder
		for _, call := range recording.Calls(recording.AppendFrames(nil, row.Stack)) {
			stack.WriteString(call.Name + ";")
		}
		if strings.Contains(stack.String(), frames) && strings.HasSuffix(stack.String(), ";Calls.main;") {
			weight += float64(row.Weight)
		}
	}
	return weight
}

func TestCountsExceptionsAndThreadStartsAtTheirSites(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		m, jvm := monitortest.Watch(t, jdk, calls, monitor.AttachOnDemand)
		monitortest.MustAnswer(t, m, "start", "exception,thread-start")
		jvm.Ask("throw 10")
		jvm.Ask("threads 20")
		m.StopAll()
		for frames, want := range map[string]float64{
			"Calls$Refused;Calls$Order.<init>;Calls.order;": 10, "java.lang.NumberFormatException;java.lang.NumberFormatException.forInputString;": 10,
		} {
			if got := weightIn(m, profile.Exception, frames); got != want {
				t.Errorf("%v exceptions in %s, want %v", got, frames, want)
			}
		}
		if got := weightIn(m, profile.ThreadStart, "java.lang.Thread.start;Calls.hire;"); got != 20 {
			t.Errorf("%v threads were started", got)
		}
	})
}

func TestBacksOffInAStormAndSaysSo(t *testing.T) {
	m, jvm := monitortest.Watch(t, testjvm.Newest(t), calls, monitor.AttachOnDemand)
	monitortest.Start(t, m, profile.Exception, monitor.Rate{})
	var thrown float64
	testjvm.Eventually(t, func() error {
		jvm.Ask("throw 50000")
		thrown += 100_000
		if status := m.Recording().Status; !strings.Contains(status.Problem, "estimates") {
			return fmt.Errorf("got %+v", status)
		}
		return nil
	})
	m.StopAll()
	if status := m.Recording().Status; float64(status.Samples) > thrown/4 || weightIn(m, profile.Exception, "") < 2*float64(status.Samples) {
		t.Errorf("%d samples of %v exceptions stand for %v", status.Samples, thrown, weightIn(m, profile.Exception, ""))
	}
}

func TestNativeLeaksRankAheadOfATidyUserOnTheSameThread(t *testing.T) {
	const deflaterBytes, bufferBytes = 268_000, 100_000 // zlib's state at its default level
	// The JVM keeps a little memory for a method's first call and for its compiled code, which a sample can hit.
	interpreted := testjvm.Program{Main: calls.Main, Flags: []string{"-Xmx128m", "-Xint"}}
	m, jvm := monitortest.Watch(t, testjvm.Newest(t), interpreted, monitor.AttachOnDemand)
	jvm.Ask("native 1")
	monitortest.Start(t, m, profile.NativeAlloc, monitor.Rate{})
	jvm.Ask("native 200")
	await := func(truth map[string]float64) {
		t.Helper()
		testjvm.Eventually(t, func() error {
			for frames, want := range truth {
				if got := weightIn(m, profile.NativeAlloc, frames); math.Abs(got-want) > 0.15*want {
					return fmt.Errorf("%.0f bytes under %s, want %.0f; %+v", got, frames, want, m.Recording().Status)
				}
			}
			return nil
		})
	}
	await(map[string]float64{"Calls.leakDeflater;": 200 * deflaterBytes, "Calls.leakBuffer;": 200 * bufferBytes, "Calls.tidy;": 0})
	jvm.Ask("end 0")
	await(map[string]float64{"Calls.leakDeflater;": 0, "Calls.leakBuffer;": 200 * bufferBytes})
}

func TestReadOnlyRefusesBreakpoints(t *testing.T) {
	m, _ := monitortest.Watch(t, testjvm.Newest(t), calls, monitor.NeverAttach)
	monitortest.WantOutcome(t, m, "start native", true, "--read-only")
}

// changedCode reports whether the JVM's copy of the C library's code differs from the file.
func changedCode(t *testing.T, m *monitor.Monitor) (changed bool) {
	mappings, _ := m.Process.NamedMappings()
	for _, mapping := range mappings {
		if !mapping.Executable || !strings.Contains(mapping.Path, "/libc.so") {
			continue
		}
		file, err := os.ReadFile(mapping.Path)
		code := make([]byte, mapping.End-mapping.Start)
		if err != nil || m.Process.Read(mapping.Start, code) != nil {
			t.Fatal("cannot read", mapping.Path, err)
		}
		changed = changed || !bytes.HasPrefix(file[mapping.Offset:], code)
	}
	return changed
}

func TestKillingJtopLeavesNoBreakpoint(t *testing.T) {
	m, jvm := monitortest.Watch(t, testjvm.Newest(t), calls, monitor.NeverAttach)
	jtop := exec.Command(testjvm.Jtop(t), "record", "-p", strconv.Itoa(jvm.PID), "-e", "native", "-o", t.TempDir()+"/native.jtop")
	var said bytes.Buffer
	if jtop.Stderr = &said; jtop.Start() != nil {
		t.Fatal("jtop did not start")
	}
	for _, want := range []bool{true, false} {
		testjvm.Eventually(t, func() error {
			if changedCode(t, m) != want {
				return fmt.Errorf("breakpoints are not %v", want)
			}
			return nil
		})
		_ = jtop.Process.Kill()
	}
	_ = jtop.Wait()
	if jvm.Ask("native 5"); !strings.Contains(said.String(), "Each malloc and free takes") {
		t.Errorf("jtop did not state the cost first: %q", &said)
	}
}
