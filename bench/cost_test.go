package bench

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"jtop/internal/jvm/proc"
	"jtop/internal/testing/testjvm"
)

// holdHz is high enough that nearly all interruptions of a thread are samples.
const holdHz = 3989

// contender starts to sample a JVM. It returns its process, or 0 if it has none, and the function that ends it.
type contender struct {
	name  string
	start func(b *testing.B, jdk testjvm.JDK, jvm *testjvm.JVM, hz int) (pid int, stop func())
}

var contenders = []contender{
	{"bare", withinJVM(bareInterrupt)},
	{"bpf", jtopProcess(nil, "--sampler", "bpf")},
	{"perf", jtopProcess(nil, "--sampler", "perf")},
	{"unprivileged", jtopProcess(unprivileged)},
	{"async-profiler", withinJVM(asyncProfiler)},
}

func withinJVM(start profiler) func(*testing.B, testjvm.JDK, *testjvm.JVM, int) (int, func()) {
	return func(b *testing.B, jdk testjvm.JDK, jvm *testjvm.JVM, hz int) (int, func()) {
		stop := start(b, jdk, jvm, hz)
		return 0, func() { stop() }
	}
}

func jtopProcess(prepare func(*exec.Cmd), flags ...string) func(*testing.B, testjvm.JDK, *testjvm.JVM, int) (int, func()) {
	return func(b *testing.B, _ testjvm.JDK, jvm *testjvm.JVM, hz int) (int, func()) {
		pid, stop := startJtop(b, jvm, hz, prepare, flags)
		return pid, func() { stop() }
	}
}

// window is what happened while one contender sampled.
type window struct {
	samples       float64 // that were due, by the JVM's CPU time
	heldNanos     float64 // the median interruption
	ownNanos      float64 // CPU time of the contender's process
	bpfNanos      float64 // by the kernel's count, while that is on
	residentBytes float64
}

// watch starts the contender once, and measures so many windows in a row.
func (c contender) watch(b *testing.B, jdk testjvm.JDK, jvm *testjvm.JVM, hz int, warmup, length time.Duration, count int) (windows []window) {
	pid, stop := c.start(b, jdk, jvm, hz)
	defer stop()
	time.Sleep(warmup)
	for range count {
		began := time.Now()
		jvm.Ask("")
		used, own, inBPF := cpuNanos(jvm.PID), cpuNanos(pid), bpfNanos(pid)
		time.Sleep(length)
		w := window{
			samples: (cpuNanos(jvm.PID) - used) * float64(hz) / 1e9, ownNanos: cpuNanos(pid) - own, bpfNanos: bpfNanos(pid) - inBPF,
			residentBytes: 1024 * procNumber(fmt.Sprintf("/proc/%d/status", pid), `VmHWM:\s+(\d+)`),
		}
		gaps := fields(b, jvm.Ask(""))
		w.heldNanos = gaps["median_ns"]
		if gaps["gaps_per_s"]*time.Since(began).Seconds() < 0.6*w.samples {
			b.Fatalf("%s did not sample at %d Hz: %v", c.name, hz, gaps)
		}
		windows = append(windows, w)
	}
	return windows
}

func cpuNanos(pid int) float64 {
	if pid == 0 {
		return 0
	}
	used, _ := (&proc.Process{PID: pid}).CPUTime()
	return float64(used)
}

// bpfNanos is the run time of the program that a process has on perf events.
func bpfNanos(pid int) (nanos float64) {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", pid))
	for _, path := range descriptors {
		nanos += procNumber(path, fmt.Sprintf(`(?s)prog_type:\s+%d\n.*run_time_ns:\s+(\d+)`, unix.BPF_PROG_TYPE_PERF_EVENT))
	}
	return nanos
}

func procNumber(path, pattern string) (number float64) {
	text, _ := os.ReadFile(path)
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		number, _ = strconv.ParseFloat(string(match[1]), 64)
	}
	return number
}

// reportMedian reports the median of some rounds, and half the width of its 95% interval, which assumes no
// distribution: it lies between two of the rounds.
func reportMedian(b *testing.B, unit string, rounds []float64) {
	sorted, n := slices.Sorted(slices.Values(rounds)), len(rounds)
	low := max(int(math.Round(float64(n)/2-0.98*math.Sqrt(float64(n))))-1, 0)
	b.ReportMetric(sorted[n/2], unit)
	b.ReportMetric((sorted[n-1-low]-sorted[low])/2, "±"+unit)
}

// BenchmarkSampleCost measures what one sample costs. The hold is timed from inside a thread that spins on the clock.
// The machine's speed drifts, so each round has every contender once, in another order, and is compared within
// itself. All CPU is the hold and the profiler's own process together, after its start. async-profiler has no
// process, and does its work within the hold. JFR is left out: its interruptions are too few to tell from others.
func BenchmarkSampleCost(b *testing.B) {
	rounds, cpuRounds := 21, 7
	if testing.Short() {
		rounds, cpuRounds = 5, 7
	}
	for _, depth := range []string{"60", "900"} {
		b.Run("depth-"+depth, func(b *testing.B) {
			jdk := peerJDK(b)
			jvm := testjvm.Start(b, jdk, testjvm.Program{Main: "Gaps", Args: []string{depth}})
			held := make([][]window, len(contenders))
			for round := range rounds {
				for i := range contenders {
					i = (i + round) % len(contenders)
					held[i] = append(held[i], contenders[i].watch(b, jdk, jvm, holdHz, 400*time.Millisecond, 600*time.Millisecond, 1)...)
				}
			}
			for i, c := range contenders {
				b.Run(c.name, func(b *testing.B) {
					var holds, overBare []float64
					for round, w := range held[i] {
						holds, overBare = append(holds, w.heldNanos/1000), append(overBare, w.heldNanos/held[0][round].heldNanos)
					}
					reportMedian(b, "hold-µs", holds)
					reportMedian(b, "hold/bare", overBare)
					b.ReportMetric(0, "ns/op")
					if held[i][0].ownNanos > 0 {
						b.ReportMetric(held[i][0].residentBytes/(1<<20), "MB")
					}
					if c.name == "bpf" {
						c.reportAllCPU(b, jdk, jvm, holds, cpuRounds)
						c.reportBPFTime(b, jdk, jvm, cpuRounds)
					}
				})
			}
		})
	}
}

// reportAllCPU takes the hold from the rounds at holdHz, as at a lower rate other interruptions hide it.
func (c contender) reportAllCPU(b *testing.B, jdk testjvm.JDK, jvm *testjvm.JVM, holds []float64, rounds int) {
	hold := slices.Sorted(slices.Values(holds))[len(holds)/2]
	for _, hz := range []int{199, 997} {
		var all []float64
		for _, w := range c.watch(b, jdk, jvm, hz, 18*time.Second, time.Second, rounds) {
			all = append(all, hold+w.ownNanos/1000/w.samples)
		}
		reportMedian(b, fmt.Sprintf("all-µs@%dHz", hz), all)
	}
}

// reportBPFTime has rounds of its own, because the kernel's counting adds to the hold.
func (c contender) reportBPFTime(b *testing.B, jdk testjvm.JDK, jvm *testjvm.JVM, rounds int) {
	counting, err := ebpf.EnableStats(unix.BPF_STATS_RUN_TIME)
	check(b, err)
	defer counting.Close()
	var times []float64
	for _, w := range c.watch(b, jdk, jvm, holdHz, 400*time.Millisecond, time.Second, rounds) {
		times = append(times, w.bpfNanos/1000/w.samples)
	}
	reportMedian(b, "in-bpf-µs", times)
}
