package threads_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"jtop/internal/monitor"
	"jtop/internal/monitor/collect/threads"
	"jtop/internal/profile"
	"jtop/internal/profile/query"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

func startEvents(t testing.TB, m *monitor.Monitor, events ...profile.Event) {
	t.Helper()
	for _, event := range events {
		if err := m.Start(t.Context(), event, monitor.Rate{}); err != nil {
			t.Fatal(err)
		}
	}
}

func threadQuery(rec *profile.Recording, event profile.Event, pattern string) profile.Query {
	query := rec.Whole(event)
	query.Threads.Include = []string{pattern}
	return query
}

func secondsOf(rec *profile.Recording, event profile.Event, pattern string) (seconds float64) {
	for _, row := range rec.Rows(threadQuery(rec, event, pattern)) {
		seconds += time.Duration(row.Weight).Seconds()
	}
	return seconds
}

// awaitSeconds waits until so much of an event has been recorded for the threads that match a pattern.
func awaitSeconds(t testing.TB, m *monitor.Monitor, event profile.Event, pattern string, seconds float64) (rec *profile.Recording) {
	t.Helper()
	testjvm.Eventually(t, func() error {
		rec = m.Recording()
		if secondsOf(rec, event, pattern) < seconds {
			return fmt.Errorf("%s has only %.2f s of %v", pattern, secondsOf(rec, event, pattern), event)
		}
		return nil
	})
	return rec
}

var sharesPhases = []string{"Shares.compute", "Shares.nap", "Shares.enterMonitor", "Shares.takeLock"}

// checkShares holds the recorded shares of the phases against the nanoseconds that the program counted.
func checkShares(rec *profile.Recording, event profile.Event, phases []string, truth []float64) error {
	methods, total := query.TopMethods(rec, threadQuery(rec, event, "worker"))
	var whole float64
	for _, nanos := range truth {
		whole += nanos
	}
	for i, phase := range phases {
		var got float64
		if at := slices.IndexFunc(methods, func(m query.MethodCost) bool { return m.Name == phase }); at >= 0 {
			got = float64(methods[at].Total) / float64(total)
		}
		if want := truth[i] / whole; math.Abs(got-want) > 0.05 {
			return fmt.Errorf("%s has %.1f%% of %v, and by its own clock %.1f%%", phase, 100*got, event, 100*want)
		}
	}
	return nil
}

func TestWallAndLockSharesMatchTheProgramsClock(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		m, jvm := monitortest.Watch(t, jdk, testjvm.Program{Main: "Shares", Args: []string{"300"}}, monitor.NeverAttach)
		clock := func() []float64 {
			spent := make([]float64, len(sharesPhases))
			if _, err := fmt.Sscan(jvm.Ask(""), &spent[0], &spent[1], &spent[2], &spent[3]); err != nil {
				t.Fatal(err)
			}
			return spent
		}
		startEvents(t, m, profile.Wall, profile.Lock)
		began := clock()
		awaitSeconds(t, m, profile.Wall, "worker", 2.5)
		testjvm.Eventually(t, func() error {
			truth := clock()
			for i := range truth {
				truth[i] -= began[i]
			}
			rec := m.Recording()
			return errors.Join(checkShares(rec, profile.Wall, sharesPhases, truth), checkShares(rec, profile.Lock, sharesPhases[2:], truth[2:]))
		})

		m.StopAll()
		rec := m.Recording()
		if worker, idle := secondsOf(rec, profile.Wall, "worker"), secondsOf(rec, profile.Wall, "pool-*")/300; math.Abs(worker/idle-1) > 0.15 {
			t.Errorf("the worker has %.2f s, and each idle thread %.2f s", worker, idle)
		}
		if sites, _ := query.LockSites(rec, threadQuery(rec, profile.Lock, "worker")); sites[0].Class != "Shares$Gate" || sites[0].Call.Name != "Shares.enterMonitor" {
			t.Errorf("got the call sites %+v", sites)
		}
	})
}

func TestFilterAndIgnoreChooseWhatIsRecorded(t *testing.T) {
	m, _ := monitortest.Watch(t, testjvm.Newest(t), waitsProgram(), monitor.NeverAttach)
	latchWaiter := threadNamed(t, m.ReadThreads(), "latch-waiter")
	for _, line := range []string{"filter in lock-*", "filter in class-*", "filter out class-owner", "ignore BLOCKED", fmt.Sprint("filter in id=", latchWaiter.Java.ID)} {
		if _, err := monitortest.Execute(t, m, strings.Fields(line)...); err != nil {
			t.Fatal(err)
		}
	}
	startEvents(t, m, profile.Wall)
	rec := awaitSeconds(t, m, profile.Wall, "*", 0.1)
	var recorded []string
	for _, row := range rec.Rows(rec.Whole(profile.Wall)) {
		if row.State > profile.Queued { // a blocked thread wakes now and then
			recorded = append(recorded, rec.Threads[row.Thread].Name)
		}
	}
	slices.Sort(recorded)
	if !slices.Equal(slices.Compact(recorded), []string{"latch-waiter", "lock-owner"}) {
		t.Errorf("recorded %q", recorded)
	}

	for _, line := range []string{"filter up", "filter in", "filter in tid=x", "filter in id=99999", "ignore dozing"} {
		if answer, err := monitortest.Execute(t, m, strings.Fields(line)...); err == nil {
			t.Errorf("%q was answered with %q", line, answer)
		}
	}
	_, _ = monitortest.Execute(t, m, "filter", "clear")
	if answer, _ := monitortest.Execute(t, m, "ignore", "none"); answer != "recording all threads\n" {
		t.Errorf("got %q", answer)
	}
	awaitSeconds(t, m, profile.Wall, "class-waiter", 0.1)
}

func TestNamesBriefThreadsAndForgetsThem(t *testing.T) {
	m, jvm := monitortest.Watch(t, testjvm.Newest(t), waitsProgram(), monitor.NeverAttach)
	startEvents(t, m, profile.Wall)
	jvm.Ask("brief")
	// The kernel's name is all there is of a thread that has ended before its sample is read. JDK 27 cuts its middle.
	awaitSeconds(t, m, profile.CPU, "brief-w*", 0.05)
	testjvm.Eventually(t, func() error { return m.Threads.Do((*threads.Collector).KeepsOnlyTheLiving) })
}

func TestFollowsThreadsInAnotherPIDNamespace(t *testing.T) {
	program := waitsProgram()
	program.Prepare = testjvm.Confinement{Namespaces: syscall.CLONE_NEWPID}.Prepare
	m, jvm := monitortest.Watch(t, testjvm.Newest(t), program, monitor.NeverAttach)
	testjvm.Eventually(t, func() error { return checkWaits(m.ReadThreads()) })
	startEvents(t, m, profile.CPU)
	jvm.Ask("invert")
	rec := awaitSeconds(t, m, profile.CPU, "inverter", 0.05)
	for _, row := range rec.Rows(threadQuery(rec, profile.CPU, "inverter")) {
		comm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/comm", jvm.PID, rec.Threads[row.Thread].TID))
		if string(comm) != "inverter\n" {
			t.Fatalf("%+v is %q to the kernel", rec.Threads[row.Thread], comm)
		}
	}
}
