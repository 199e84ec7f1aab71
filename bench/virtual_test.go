package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

// eachSwarmJDK runs a benchmark on the JDKs that have virtual threads.
func eachSwarmJDK(b *testing.B, run func(*testing.B, testjvm.JDK)) {
	for _, jdk := range testjvm.JDKs(b) {
		if jdk.Major >= 21 {
			b.Run(jdk.String(), func(b *testing.B) { run(b, jdk) })
		}
	}
}

// listVirtual returns the virtual threads as jtop lists them, and the seconds that it took.
func listVirtual(b *testing.B, jvm *testjvm.JVM) (map[int64]testjvm.DumpedThread, float64) {
	file, err := os.Create(filepath.Join(b.TempDir(), "threads.json"))
	check(b, err)
	defer file.Close()
	list := exec.Command(testjvm.Jtop(b), "threads", "-p", strconv.Itoa(jvm.PID), "--virtual", "--json")
	list.Stdout = file
	seconds := secondsOf(b, list.Run)
	data, err := os.ReadFile(file.Name())
	check(b, err)
	var listed struct {
		Threads []struct {
			testjvm.DumpedThread
			ID      int64
			Virtual bool
		}
	}
	check(b, json.Unmarshal(data, &listed))
	threads := map[int64]testjvm.DumpedThread{}
	for _, thread := range listed.Threads {
		if thread.Virtual {
			threads[thread.ID] = thread.DumpedThread
		}
	}
	return threads, seconds
}

// compareThreads counts the wanted threads that are listed, and those of them that differ.
func compareThreads(got, want map[int64]testjvm.DumpedThread) (read, wrong float64) {
	for id, dumped := range want {
		if thread, listed := got[id]; listed {
			read++
			if thread.Name != dumped.Name || thread.State != dumped.State || !slices.Equal(thread.Stack, dumped.Stack) {
				wrong++
			}
		}
	}
	return read, wrong
}

// BenchmarkVirtualDump lists 100,000 parked threads beside Thread.dump_to_file, both as JSON, and compares them.
func BenchmarkVirtualDump(b *testing.B) {
	eachSwarmJDK(b, func(b *testing.B, jdk testjvm.JDK) {
		jvm := testjvm.StartSwarm(b, jdk, []string{"-Xmx1g"}, "park:100000")
		want := jvm.VirtualThreads() // which also warms up the JVM's code for dumps
		for b.Loop() {
			got, ours := listVirtual(b, jvm)
			dump := filepath.Join(b.TempDir(), "dump.json")
			theirs := secondsOf(b, exec.Command(jdk.Tool("jcmd"), strconv.Itoa(jvm.PID), "Thread.dump_to_file", "-format=json", dump).Run)
			read, wrong := compareThreads(got, want)
			b.ReportMetric(ours, "s")
			b.ReportMetric(ours/theirs, "x-jcmd")
			b.ReportMetric(100*read/float64(len(want)), "read-%")
			b.ReportMetric(wrong, "wrong")
		}
	})
}

// BenchmarkVirtualDumpUnderGC lists the same threads while others come and go, and collections follow one another.
func BenchmarkVirtualDumpUnderGC(b *testing.B) {
	eachSwarmJDK(b, func(b *testing.B, jdk testjvm.JDK) {
		for _, collector := range []string{"G1", "Parallel", "Serial", "Z", "Shenandoah"} {
			b.Run(collector, func(b *testing.B) {
				jvm := testjvm.StartSwarm(b, jdk, []string{"-Xmx1g", "-XX:+Use" + collector + "GC"}, "park:100000")
				want := jvm.VirtualThreads()
				jvm.Ask("churn:20")
				for b.Loop() {
					got, seconds := listVirtual(b, jvm)
					read, wrong := compareThreads(got, want)
					b.ReportMetric(seconds, "s")
					b.ReportMetric(100*read/float64(len(want)), "read-%")
					b.ReportMetric(wrong, "wrong")
				}
			})
		}
	})
}

// BenchmarkVirtualWallShares reports by how many points the worst share differs from the program's own clock.
func BenchmarkVirtualWallShares(b *testing.B) {
	eachSwarmJDK(b, func(b *testing.B, jdk testjvm.JDK) {
		for _, count := range []int{10, 1000, 10_000} {
			b.Run(strconv.Itoa(count), func(b *testing.B) {
				jvm := testjvm.StartSwarm(b, jdk, nil, fmt.Sprint("split:", count))
				time.Sleep(2 * time.Second) // the threads start over one second
				for b.Loop() {
					m, err := monitor.Open(monitor.Options{PID: jvm.PID, Attach: monitor.NeverAttach, VirtualTime: true})
					check(b, err)
					m.Run()
					check(b, m.Start(b.Context(), profile.Wall, monitor.Rate{}))
					var began, truth [3]float64
					_, err = fmt.Sscan(jvm.Ask("clock"), &began[0], &began[1], &began[2])
					check(b, err)
					time.Sleep(10 * time.Second)
					_, err = fmt.Sscan(jvm.Ask("clock"), &truth[0], &truth[1], &truth[2])
					check(b, err)
					for i := range truth {
						truth[i] -= began[i]
					}
					m.StopAll()
					m.Close()
					phases := []string{"Swarm.sixty", "Swarm.thirty", "Swarm.ten"}
					b.ReportMetric(worstShare(m.Recording(), profile.Wall, "split-*", phases, truth[:]), "wall-points")
				}
			})
		}
	})
}

// BenchmarkDashboardOnVirtualThreads measures the real jtop in its Threads view, with cpu and then with wall.
func BenchmarkDashboardOnVirtualThreads(b *testing.B) {
	eachSwarmJDK(b, func(b *testing.B, jdk testjvm.JDK) {
		for _, count := range []int{100_000, 1_000_000} {
			b.Run(strconv.Itoa(count), func(b *testing.B) {
				jvm := testjvm.StartSwarm(b, jdk, []string{"-Xmx3g"}, fmt.Sprint("park:", count))
				for b.Loop() {
					measureThreadsView(b, jvm)
				}
			})
		}
	})
}

// BenchmarkVirtualIncidents is BenchmarkIncidents for Spring Boot on virtual threads, with a sound service too.
func BenchmarkVirtualIncidents(b *testing.B) {
	eachSwarmJDK(b, func(b *testing.B, jdk testjvm.JDK) {
		atMonitor := "lock-contention"
		if jdk.Major < 24 {
			atMonitor = "pinned"
		}
		for _, incident := range []testjvm.Incident{
			{Rule: "io-wait", Fault: "backend", Clients: 60},
			{Rule: "pool-exhausted", Fault: "pool", Clients: 60},
			{Rule: atMonitor, Fault: "lock", Clients: 12, Served: 12},
			{Rule: "deadlock", Fault: "deadlock", Clients: 8},
			{Fault: "orders", Clients: 16, Served: 100},
		} {
			incident.Server = "virtual"
			b.Run(incident.Fault, func(b *testing.B) {
				for b.Loop() {
					jvm, backend := incident.Stage(b, jdk)
					found := askWhy(b, jvm)
					worst := found.Worst()
					right := worst == nil
					if incident.Rule != "" {
						right = worst != nil && worst.Rule == incident.Rule && incident.IsGuilty(b, worst.Site) &&
							(incident.Rule != "io-wait" || strings.Contains(worst.Title, backend))
					}
					reportWhether(b, "right", right, found)
				}
			})
		}
	})
}
