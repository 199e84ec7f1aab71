package threads_test

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/profile/query"
	"jtop/internal/report"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

var (
	dumpHeading = regexp.MustCompile(`^"([a-z]+(?:-[a-z]+)?)" (#\d+) (?:\[\d+\] )?((?:daemon )?prio=\d+) .* (tid=\S+) nid=\S+ ([^\[]*?) +\[`)
	// What jstack says, and jtop does not: a frame's module, and the number and address of a generated class.
	dumpExtras = regexp.MustCompile(`[a-z.]+@[^/]+/|(\$\d+)?/(0x)?[0-9a-f]+\b`)
)

// parseDump reads the threads with plain lower-case names from jstack's layout, as an analyser would. Of the
// locks that they hold, it keeps those that someone waits for. A deadlock counts as a thread.
func parseDump(dump string) map[string][]string {
	threads, name := map[string][]string{}, ""
	listing, deadlocks, _ := strings.Cut(dump, "Found one Java-level deadlock:")
	for line := range strings.Lines(listing) {
		line = strings.TrimSpace(line)
		heading := dumpHeading.FindStringSubmatch(line)
		switch {
		case heading != nil:
			name = heading[1]
			threads[name] = heading[2:]
		case line == "" || name == "":
			name = ""
		case strings.HasPrefix(line, "- locked "):
			if object := strings.TrimPrefix(line, "- locked "); strings.Contains(listing, "to lock "+object) {
				threads[name+" holds"] = []string{object}
			}
		case !strings.HasPrefix(line, "- "), strings.Contains(line, "- parking"), strings.Contains(line, "to lock"):
			threads[name] = append(threads[name], dumpExtras.ReplaceAllString(line, ""))
		}
	}
	for _, edge := range regexp.MustCompile(`(".*"):\n.*\n +which is held by (".*")`).FindAllStringSubmatch(deadlocks, -1) {
		threads["deadlock"] = append(threads["deadlock"], edge[1]+" waits for "+edge[2])
	}
	slices.Sort(threads["deadlock"])
	// JDKs differ in what they print of a thread that has been notified.
	delete(threads, "notified-waiter")
	delete(threads, "notified-owner holds")
	return threads
}

func TestDumpAgreesWithThreadPrint(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		m, jvm := monitortest.Watch(t, jdk, waitsProgram("-XX:+UseSerialGC"), monitor.NeverAttach)
		testjvm.Eventually(t, func() error {
			theirs, err := exec.Command(jdk.Tool("jcmd"), strconv.Itoa(jvm.PID), "Thread.print").Output()
			if err != nil {
				return err
			}
			m.ReadThreads()
			var ours strings.Builder
			report.WriteThreadDump(&ours, m.Recording())
			want := parseDump(string(theirs))
			if len(want["lock-waiter"]) < 10 || len(want["deadlock"]) != 3 || want["monitor-owner holds"] == nil {
				return fmt.Errorf("jcmd's dump was not understood:\n%s", theirs)
			}
			if diff := cmp.Diff(want, parseDump(ours.String())); diff != "" {
				return fmt.Errorf("dumps differ (-jcmd +jtop):\n%s", diff)
			}
			return nil
		})
	})
}

func TestLeavesSleepersAndSafepointsAlone(t *testing.T) {
	m, jvm := monitortest.Watch(t, testjvm.Newest(t), waitsProgram("-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedSafepointInterval=0"), monitor.NeverAttach)
	safepoints, err := m.VM.CounterAddress("sun.rt.safepoints")
	if err != nil {
		t.Fatal(err)
	}
	var sleepers []int
	for _, name := range []string{"main", "lock-owner", "lock-waiter", "latch-waiter", "Reference Handler"} {
		sleepers = append(sleepers, threadNamed(t, m.ReadThreads(), name).TID)
	}
	disturbances := func() (counts []string) {
		var counter [8]byte
		if err := m.Process.Read(safepoints, counter[:]); err != nil {
			t.Fatal(err)
		}
		for _, tid := range sleepers {
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/status", jvm.PID, tid))
			if err != nil {
				t.Fatal(err)
			}
			counts = append(counts, regexp.MustCompile(`\w+_ctxt_switches:\s+\d+`).FindAllString(string(status), -1)...)
		}
		return append(counts, fmt.Sprint("safepoints ", counter))
	}
	testjvm.Eventually(t, func() error {
		if main := threadNamed(t, m.ReadThreads(), "main"); main.State != profile.Idle {
			return fmt.Errorf("main is still %v", main.State)
		}
		return nil
	})
	before := disturbances()
	startEvents(t, m, profile.Wall, profile.Lock)
	awaitSeconds(t, m, profile.Lock, "lock-waiter", 1.5)
	if diff := cmp.Diff(before, disturbances()); diff != "" || len(before) != 2*len(sleepers)+1 {
		t.Errorf("the JVM was disturbed: %q\n%s", before, diff)
	}
}

func TestSleepingStacksOutliveAReset(t *testing.T) {
	m, _ := monitortest.Watch(t, testjvm.Newest(t), waitsProgram(), monitor.NeverAttach)
	startEvents(t, m, profile.Lock)
	awaitSeconds(t, m, profile.Lock, "class-waiter", 0.1)
	m.Store.Update((*history.Recorder).Reset)
	rec := awaitSeconds(t, m, profile.Lock, "class-waiter", 0.1)
	sites, _ := query.LockSites(rec, threadQuery(rec, profile.Lock, "class-waiter"))
	if len(sites) != 1 || sites[0].Call.Name != "Waits.restInClass" || sites[0].Class != "java.lang.Class for Waits" {
		t.Errorf("got %+v", sites)
	}
}

func TestAThreadThatChangesStateIsReadAgain(t *testing.T) {
	m, _ := monitortest.Watch(t, testjvm.Newest(t), testjvm.Program{Main: "Shifts"}, monitor.NeverAttach)
	var wrong, asleep int
	for asleep < 300 {
		report := m.ReadThreads()
		if worker := threadNamed(t, report, "worker"); worker.State > profile.Queued {
			asleep++
			if worker.Stack == 0 {
				wrong++
			}
		}
		time.Sleep(time.Millisecond)
	}
	if wrong > 0 {
		t.Errorf("asleep with no stack in %d reports of %d", wrong, asleep)
	}
}
