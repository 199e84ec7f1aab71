package cli

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"jtop/internal/testing/testjvm"
)

// This is the brief check, and the only test that the releases between the long-term ones get.
func TestEveryRelease(t *testing.T) {
	for _, jdk := range testjvm.Releases(t) {
		t.Run(jdk.String(), func(t *testing.T) {
			t.Parallel()
			t.Run("accuracy", func(t *testing.T) { checkSharesOfSplit(t, jdk) })
			t.Run("threads", func(t *testing.T) { checkStatesAgainstJava(t, jdk) })
			t.Run("heap", func(t *testing.T) { checkHeapAgainstJava(t, jdk) })
		})
	}
}

// splitPhases waits until the worker has had some CPU time, and returns each phase's share of that.
func splitPhases(t *testing.T, jvm *testjvm.JVM, enough time.Duration) map[string]float64 {
	t.Helper()
	shares, total := map[string]float64{}, 0.0
	jvm.Ask("")
	testjvm.Eventually(t, func() error {
		for pair := range strings.FieldsSeq(jvm.Ask("")) {
			phase, spent, _ := strings.Cut(pair, "=")
			nanos, _ := strconv.ParseFloat(spent, 64)
			shares[phase] += nanos
			total += nanos
		}
		if total < float64(enough) {
			return fmt.Errorf("the worker has run for only %v", time.Duration(total))
		}
		return nil
	})
	for phase := range shares {
		shares[phase] /= total
	}
	return shares
}

func checkSharesOfSplit(t *testing.T, jdk testjvm.JDK) {
	apart := []string{"-Xmx64m", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Split::phase*"}
	jvm := testjvm.Start(t, jdk, testjvm.Program{Main: "Split", Flags: apart})
	splitPhases(t, jvm, 300*time.Millisecond)
	run := newJtopRun(t, "record", "-p", strconv.Itoa(jvm.PID), "--read-only", "-F", "2000", "--threads", "-o", "-").start().await("recording cpu")
	truth := splitPhases(t, jvm, 1500*time.Millisecond)
	_ = run.Process.Signal(os.Interrupt)
	var worker strings.Builder
	for line := range strings.Lines(run.end(0).stdout.String()) {
		if strings.HasPrefix(line, "[worker ") {
			worker.WriteString(line)
		}
	}
	share := func(piece string) float64 {
		return float64(samplesIn(worker.String(), piece)) / float64(samplesIn(worker.String(), ""))
	}
	var misplaced float64
	for phase, want := range truth {
		misplaced += max(want-share(";Split."+phase), 0)
	}
	// The limits are those of a short run on a busy machine. The benchmarks measure how good it gets.
	if complete := share(";Split.work"); !(complete >= 0.99 && misplaced <= 0.1) {
		t.Errorf("%.1f%% of the stacks are complete, and %.1f%% misplaced\n%s", 100*complete, 100*misplaced, run.said())
	}
}

func checkStatesAgainstJava(t *testing.T, jdk testjvm.JDK) {
	jvm := testjvm.Start(t, jdk, testjvm.Program{Main: "States", Flags: []string{"-Xmx64m"}})
	testjvm.Eventually(t, func() (err error) {
		listing := listThreads(t, threadsOf(t, jvm, "--json"))
		if len(listing.Deadlocks) != 1 {
			err = fmt.Errorf("got the deadlocks %q", listing.Deadlocks)
		}
		for line := jvm.Ask(""); line != ""; line = jvm.ReadLine() {
			state, name, _ := strings.Cut(line, "\t")
			if wrong := listing.has(name, state, "java.lang.Thread.run("); wrong != nil {
				err = wrong
			}
		}
		return err
	})
}

func checkHeapAgainstJava(t *testing.T, jdk testjvm.JDK) {
	jvm := testjvm.Start(t, jdk, testjvm.Program{Main: "Garbage", Flags: []string{"-Xmx128m", "-Xms128m"}})
	jvm.Ask("keep 30")
	want, _ := strconv.ParseFloat(jvm.Ask("gc"), 64)
	if got, _ := heapJSON(t, t.TempDir(), jvm); math.Abs(float64(got.Heap.Used)-want) > want/10 {
		t.Errorf("%d bytes are in use, and Java says %.0f", got.Heap.Used, want)
	}
}
