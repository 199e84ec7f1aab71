package coroutines_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"jtop/internal/analysis/verdict"
	"jtop/internal/monitor"
	"jtop/internal/monitor/collect/coroutines"
	"jtop/internal/monitor/collect/virtual"
	"jtop/internal/report"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

func watch(t *testing.T, budget coroutines.Budget) (*monitor.Monitor, *testjvm.JVM) {
	t.Helper()
	jars := []string{testjvm.Maven(t, testjvm.KotlinLibrary), testjvm.Maven(t, "org.jetbrains.kotlinx:kotlinx-coroutines-core-jvm:1.10.2")}
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "Suspended", ClassPath: jars})
	m, err := monitor.Open(monitor.Options{PID: jvm.PID, Attach: monitor.NeverAttach, Virtual: virtual.Thorough, Coroutines: budget})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	m.Run()
	return m, jvm
}

// site is how a frame ends that is at a marked line.
func site(t *testing.T, mark string) string {
	t.Helper()
	lines := strings.Split(string(testjvm.SourceText(t, "Suspended.kt")), "\n")
	return fmt.Sprintf("(Suspended.kt:%d)", 1+slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, "site: "+mark) }))
}

func TestCoroutinesAreListedWithTheirWaitsAndLines(t *testing.T) {
	m, jvm := watch(t, 0)
	jvm.Ask("order")
	want := []string{
		"20 consumer Channel.sendOrReceive " + site(t, "consumer"), "10 ticker delay " + site(t, "ticker"),
		"5 order Mutex.lock " + site(t, "queue"), "4 standby Semaphore.acquire " + site(t, "standby"),
		"3 awaiter Deferred.await " + site(t, "awaiter"), "2 joiner Job.join " + site(t, "joiner"),
		"1 first (likely holder) delay " + site(t, "rates"),
	}
	testjvm.Eventually(t, func() error {
		if err := m.FindCoroutines(t.Context()); err != nil {
			return err
		}
		m.ReadThreads()
		groups := report.CoroutinesOf(m.Recording())
		var got []string
		for _, group := range groups {
			got = append(got, fmt.Sprint(group.Count, " ", group.Name, " ", group.WaitsIn, " ", group.Site[max(strings.Index(group.Site, "("), 0):]))
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		if caller := groups[len(groups)-1].Stack[2]; caller != "Suspended.order"+site(t, "held") {
			return fmt.Errorf("the holder's caller is %s", caller)
		}
		return nil
	})
}

func TestAQueueAtAMutexIsBlamedOnItsLikelyHolder(t *testing.T) {
	for command, mark := range map[string]string{"order": "held", "export": "exporting"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			m, jvm := watch(t, coroutines.Brief)
			jvm.Ask(command)
			testjvm.Eventually(t, func() error {
				found := verdict.Over(m.Recording()).Findings
				if !slices.ContainsFunc(found, func(f verdict.Finding) bool {
					return f.Rule == "lock-contention" && f.Severity >= verdict.Warning && f.Basis == verdict.Inferred &&
						strings.HasSuffix(f.Focus.Site.Spelled(), site(t, mark))
				}) {
					return fmt.Errorf("found %+v", found)
				}
				// The second function that inlines withLock has lines that the first does not.
				waits := site(t, map[string]string{"order": "queue", "export": "export"}[command])
				if groups := report.CoroutinesOf(m.Recording()); !slices.ContainsFunc(groups, func(c report.Coroutines) bool {
					return c.Name == "order" && strings.HasSuffix(c.Site, waits)
				}) {
					return fmt.Errorf("none waits at %s: %+v", waits, groups)
				}
				return nil
			})
		})
	}
}

func TestCoroutinesAtRestRaiseNoWarning(t *testing.T) {
	const pastAnyThreshold = 8 // readings
	t.Parallel()
	m, _ := watch(t, coroutines.Brief)
	first := -1
	testjvm.Eventually(t, func() error {
		r := m.Recording()
		if first < 0 && len(report.CoroutinesOf(r)) > 0 {
			first = len(r.ThreadHistory.Readings)
		}
		if first < 0 || len(r.ThreadHistory.Readings) < first+pastAnyThreshold {
			return errors.New("too few readings have coroutines")
		}
		return nil
	})
	for _, f := range verdict.Over(m.Recording()).Findings {
		if f.Severity > verdict.Note && slices.Contains([]string{"lock-contention", "pool-exhausted", "io-wait"}, f.Rule) {
			t.Errorf("found %+v", f)
		}
	}
}

func TestAJVMWithoutTheLibraryIsNotWalked(t *testing.T) {
	program := testjvm.Program{Main: "KotlinUser", ClassPath: []string{testjvm.Maven(t, testjvm.KotlinLibrary)}}
	m, _ := monitortest.Watch(t, testjvm.Newest(t), program, monitor.NeverAttach)
	if err := m.FindCoroutines(t.Context()); !errors.Is(err, coroutines.ErrNotLoaded) {
		t.Errorf("got %v", err)
	}
}
