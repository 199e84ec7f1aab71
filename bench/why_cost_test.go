package bench

import (
	"fmt"
	"os/exec"
	"slices"
	"testing"
	"time"

	"jtop/internal/testing/testjvm"
)

// BenchmarkWhyCost runs `jtop why` on a worker that does nothing but what one of jtop's hooks watches. It takes the
// worker's operations for each second of its own CPU time. A twin that nobody watches shares its core, so that the
// machine's changing speed cancels. The worst of the seconds before and after shows what noise is left.
func BenchmarkWhyCost(b *testing.B) {
	for _, kind := range []string{"throw", "malloc", "zip", "small", "large", "thread", "open", "fork"} {
		for _, quota := range []float64{0, 0.25} {
			b.Run(fmt.Sprint(kind, "/quota=", quota), func(b *testing.B) { measureWhyCost(b, kind, quota) })
		}
	}
}

func measureWhyCost(b *testing.B, kind string, quota float64) {
	const warmup, around, watched = 3, 5, 10 // seconds
	var twins [2]*testjvm.JVM
	groups := [2]testjvm.Cgroup{testjvm.NewCgroup(b, "cpu"), testjvm.NewCgroup(b, "cpu")}
	for i := range twins {
		twins[i] = testjvm.Start(b, peerJDK(b), testjvm.Program{Main: "Storm", Args: []string{kind}, Flags: []string{"-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch"}})
		pin(b, twins[i])
	}
	jvm := twins[0]
	speeds := func(seconds int) (each []float64) {
		read := func() [2]map[string]float64 {
			return [2]map[string]float64{fields(b, twins[0].Ask("")), fields(b, twins[1].Ask(""))}
		}
		for last := read(); len(each) < seconds; {
			time.Sleep(time.Second)
			now := read()
			speed := func(i int) float64 {
				return (now[i]["operations"] - last[i]["operations"]) / (now[i]["cpu"] - last[i]["cpu"])
			}
			each, last = append(each, speed(0)/speed(1)), now
		}
		return each
	}
	why := exec.Command(testjvm.Jtop(b), "why", "-p", fmt.Sprint(jvm.PID))
	speeds(warmup)
	if quota > 0 {
		groups[0].Throttle(b, twins[0].PID, quota)
		groups[1].Throttle(b, twins[1].PID, quota)
	}
	alone := speeds(around)
	check(b, why.Start())
	during := speeds(watched)
	check(b, why.Wait())
	alone = append(alone, speeds(around)...)

	slices.Sort(alone)
	slices.Sort(during)
	usual := alone[len(alone)/2]
	b.ReportMetric(100*during[len(during)/2]/usual, "%median")
	b.ReportMetric(100*during[0]/usual, "%worst")
	b.ReportMetric(100*alone[0]/usual, "%worst-alone")
	b.ReportMetric(0, "ns/op")
}

// pin keeps a JVM on the first core.
func pin(b *testing.B, jvm *testjvm.JVM) {
	check(b, exec.Command("taskset", "--all-tasks", "--cpu-list", "--pid", "0", fmt.Sprint(jvm.PID)).Run())
}
