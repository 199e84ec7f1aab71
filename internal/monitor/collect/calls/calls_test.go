package calls_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/profile/owncode"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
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

func storm(kind string, flags ...string) testjvm.Program {
	return testjvm.Program{Main: "Storm", Flags: append([]string{"-Xmx128m", "-XX:+UseSerialGC"}, flags...), Args: []string{kind}}
}

func operationsOf(t *testing.T, jvm *testjvm.JVM) (count float64) {
	if _, err := fmt.Sscanf(jvm.Ask(""), "operations=%f", &count); err != nil {
		t.Fatal(err)
	}
	return count
}

func total(m *monitor.Monitor, event profile.Event) (weight float64) {
	recording := m.Recording()
	for _, row := range recording.Rows(recording.Whole(event)) {
		weight += float64(row.Weight)
	}
	return weight
}

func TestCountsAStormThatItLooksAtOnlyNowAndThen(t *testing.T) {
	m, jvm := monitortest.Watch(t, testjvm.Newest(t), storm("throw"), monitor.AttachOnDemand)
	jvm.Favour()
	monitortest.Start(t, m, profile.Exception, monitor.Rate{})
	before, began := operationsOf(t, jvm), m.Recording().End()
	testjvm.Eventually(t, func() error {
		if recording := m.Recording(); recording.End() < began+6 || !strings.Contains(recording.Status.Problem, "estimates") {
			return fmt.Errorf("got %+v", recording.Status)
		}
		return nil
	})
	thrown := operationsOf(t, jvm) - before
	m.StopAll()
	if got := total(m, profile.Exception); math.Abs(got-thrown) > 0.2*thrown {
		t.Errorf("%.0f exceptions, want %.0f", got, thrown)
	}
}

func hasProbesMapping(t *testing.T, m *monitor.Monitor) bool {
	mappings, err := os.ReadFile(m.Process.Path("maps"))
	if err != nil {
		t.Fatal(err)
	}
	return bytes.Contains(mappings, []byte("[uprobes"))
}

func TestUnaskedHooksDoNotFollowAStormOfFrees(t *testing.T) {
	m, jvm := monitortest.Watch(t, testjvm.Newest(t), storm("malloc"), monitor.AttachOnDemand)
	testjvm.Eventually(t, func() error {
		if operationsOf(t, jvm) < 1e6 {
			return errors.New("the storm has not begun")
		}
		return nil
	})
	err := m.Start(t.Context(), profile.NativeAlloc, monitor.Rate{Unasked: true})
	if err == nil {
		awaitProblem(t, m, "too often")
	} else if !strings.Contains(err.Error(), "too often") {
		t.Error(err)
	}
	awaitBreakpoints(t, m, false)
}

func TestUnaskedHooksLeaveNoMappingInAJVMWithCheckpoints(t *testing.T) {
	program := storm("throw", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:CRaCCheckpointTo=image")
	m, _ := monitortest.Watch(t, testjvm.Newest(t), program, monitor.AttachOnDemand)
	if err := m.Start(t.Context(), profile.NativeAlloc, monitor.Rate{Unasked: true}); err == nil || !strings.Contains(err.Error(), "checkpoint") {
		t.Errorf("native: %v", err)
	}
	monitortest.Start(t, m, profile.Descriptor, monitor.Rate{Unasked: true})
	if m.Start(t.Context(), profile.Exception, monitor.Rate{Unasked: true}) == nil {
		awaitProblem(t, m, "estimates")
	}
	if hasProbesMapping(t, m) {
		t.Error("the JVM has the mapping")
	}
}

func TestDescriptorsNeedNoBreakpointAndATidyStormIsNotBlamed(t *testing.T) {
	m, _ := monitortest.Watch(t, testjvm.Newest(t), storm("open"), monitor.AttachOnDemand)
	monitortest.Start(t, m, profile.Descriptor, monitor.Rate{})
	awaitProblem(t, m, "estimates")
	if changedCode(t, m) || hasProbesMapping(t, m) {
		t.Error("the JVM's code has changed")
	}
	m.StopAll()
	recording := m.Recording()
	for _, row := range recording.Rows(recording.Whole(profile.Descriptor)) {
		// The one that is open at the end is no error.
		if site, _ := owncode.NewSites(recording).Of(row.Stack); site.Name == "Storm.tidyFile" && row.Count > 1 {
			t.Errorf("%d of the tidy descriptors count as open", row.Count)
		}
	}
}

func awaitProblem(t *testing.T, m *monitor.Monitor, words string) {
	t.Helper()
	testjvm.Eventually(t, func() error {
		if problem := m.Recording().Status.Problem; !strings.Contains(problem, words) {
			return fmt.Errorf("the header says %q, want %q", problem, words)
		}
		return nil
	})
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

func awaitBreakpoints(t *testing.T, m *monitor.Monitor, want bool) {
	t.Helper()
	testjvm.Eventually(t, func() error {
		if changedCode(t, m) != want {
			return fmt.Errorf("breakpoints are not %v", want)
		}
		return nil
	})
}

func TestBreakpointsGoOutWhenJtopIsKilledOrStopped(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			m, jvm := monitortest.Watch(t, testjvm.Newest(t), calls, monitor.NeverAttach)
			jtop := exec.Command(testjvm.Jtop(t), "record", "-p", strconv.Itoa(jvm.PID), "-e", "native", "-o", t.TempDir()+"/native.jtop")
			output, err := jtop.StderrPipe()
			if err != nil || jtop.Start() != nil {
				t.Fatal("jtop did not start")
			}
			var said string
			for lines := bufio.NewScanner(output); !strings.Contains(said, "jtop: recording") && lines.Scan(); {
				said += lines.Text()
			}
			awaitBreakpoints(t, m, true)
			_ = jtop.Process.Signal(signal)
			awaitBreakpoints(t, m, false)
			_ = jtop.Process.Kill()
			_ = jtop.Wait()
			jvm.Ask("native 5")
			if !strings.Contains(said, "Each malloc and free takes") {
				t.Errorf("jtop did not state the cost first: %q", said)
			}
		})
	}
}
