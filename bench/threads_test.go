package bench

import (
	"errors"
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"jtop/internal/jvm/proc"
	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/profile/query"
	"jtop/internal/testing/testjvm"
)

func startShares(b *testing.B, args ...string) *testjvm.JVM {
	return testjvm.Start(b, testjvm.Newest(b), testjvm.Program{Main: "Shares", Flags: []string{"-Xmx256m"}, Args: args})
}

// BenchmarkThreadDump times a dump of 5,000 threads beside jcmd's, which also pauses the JVM.
func BenchmarkThreadDump(b *testing.B) {
	jtop, pid := testjvm.Jtop(b), strconv.Itoa(startShares(b, "5000").PID)
	for b.Loop() {
		ours := secondsOf(b, exec.Command(jtop, "threads", "-p", pid, "--stacks").Run)
		theirs := secondsOf(b, exec.Command(testjvm.Newest(b).Tool("jcmd"), pid, "Thread.print").Run)
		b.ReportMetric(ours, "s")
		b.ReportMetric(ours/theirs, "x-jcmd")
	}
}

// percentOfCore watches a dashboard for some seconds.
func (s *screen) percentOfCore(watched time.Duration) float64 {
	process, err := proc.Open(s.jtop.Process.Pid)
	check(s.b, err)
	defer process.Close()
	before, err := process.CPUTime()
	check(s.b, err)
	began := time.Now()
	for time.Since(began) < watched {
		s.quiet(began)
	}
	after, err := process.CPUTime()
	check(s.b, err)
	return 100 * float64(after-before) / float64(time.Since(began))
}

// slowestKey presses each key just after a refresh, so that the next one cannot pass for a late answer.
func (s *screen) slowestKey(tour []string) (slowest float64) {
	for _, key := range tour {
		<-s.output
		slowest = max(slowest, s.press(key))
	}
	return slowest
}

// BenchmarkDashboardOnManyThreads measures the real jtop in its Threads view, with cpu and then with wall.
func BenchmarkDashboardOnManyThreads(b *testing.B) {
	for _, pool := range []struct{ name, args string }{
		{"200", "200"}, {"5000", "5000"}, {"5000-waking-each-second", "5000 1000"}, {"10000", "10000"},
	} {
		b.Run(pool.name, func(b *testing.B) {
			jvm := startShares(b, strings.Fields(pool.args)...)
			for b.Loop() {
				measureThreadsView(b, jvm)
			}
		})
	}
}

func measureThreadsView(b *testing.B, jvm *testjvm.JVM) {
	s := openScreen(b, "-p", strconv.Itoa(jvm.PID), "--read-only")
	s.await("SELF%")
	s.press("4")
	s.percentOfCore(3 * time.Second)
	b.ReportMetric(s.percentOfCore(4*time.Second), "early-%core") // while the first stacks are still being read
	s.percentOfCore(13 * time.Second)
	b.ReportMetric(s.percentOfCore(20*time.Second), "cpu-%core")
	b.ReportMetric(s.slowestKey(strings.Fields("p j > < S 4 6 4 p")), "slowest-key-ms")
	s.press("w")
	s.percentOfCore(time.Second)
	b.ReportMetric(s.percentOfCore(4*time.Second), "wall-%core")
	b.ReportMetric(s.peakMB(), "peak-MB")
	s.close()
}

// BenchmarkWallShares reports by how many points the worst phase's share differs from the program's own clock.
func BenchmarkWallShares(b *testing.B) {
	phases := []string{"Shares.compute", "Shares.nap", "Shares.enterMonitor", "Shares.takeLock"}
	for _, pool := range []string{"0", "5000"} {
		b.Run("idle-"+pool, func(b *testing.B) {
			jvm := startShares(b, pool)
			clock := func() (spent [4]float64) {
				_, err := fmt.Sscan(jvm.Ask(""), &spent[0], &spent[1], &spent[2], &spent[3])
				check(b, err)
				return spent
			}
			for b.Loop() {
				m := monitorOnDemand(b, jvm)
				m.Run()
				check(b, errors.Join(m.Start(b.Context(), profile.Lock, monitor.Rate{}), m.Start(b.Context(), profile.Wall, monitor.Rate{})))
				began := clock()
				time.Sleep(6 * time.Second)
				truth := clock()
				m.StopAll()
				m.Close()
				for i := range truth {
					truth[i] -= began[i]
				}
				b.ReportMetric(worstShare(m.Recording(), profile.Wall, "worker", phases, truth[:]), "wall-points")
				b.ReportMetric(worstShare(m.Recording(), profile.Lock, "worker", phases[2:], truth[2:]), "lock-points")
			}
		})
	}
}

func worstShare(rec *profile.Recording, event profile.Event, threads string, phases []string, truth []float64) (points float64) {
	selection := rec.Whole(event)
	selection.Threads.Include = []string{threads}
	methods, total := query.TopMethods(rec, selection)
	var whole float64
	for _, nanos := range truth {
		whole += nanos
	}
	for i, phase := range phases {
		var got float64
		if at := slices.IndexFunc(methods, func(m query.MethodCost) bool { return m.Name == phase }); at >= 0 {
			got = float64(methods[at].Total) / float64(total)
		}
		points = max(points, 100*math.Abs(got-truth[i]/whole))
	}
	return points
}
