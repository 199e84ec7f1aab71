package bench

import (
	"fmt"
	"os/exec"
	"slices"
	"testing"
	"time"

	"jtop/internal/testing/testjvm"
)

// BenchmarkWhyCost runs `jtop why` on a worker that does nothing but what one of jtop's hooks watches. It reports the
// worker's operations for each second of its own CPU time, over those of the seconds before and after. The worst
// of those other seconds shows the machine's noise.
func BenchmarkWhyCost(b *testing.B) {
	for _, kind := range []string{"throw", "malloc", "zip", "small", "large", "thread", "open", "fork"} {
		for _, quota := range []float64{0, 0.25} {
			b.Run(fmt.Sprint(kind, "/quota=", quota), func(b *testing.B) { measureWhyCost(b, kind, quota) })
		}
	}
}

func measureWhyCost(b *testing.B, kind string, quota float64) {
	const warmup, around, watched = 3, 5, 10 // seconds
	group := testjvm.NewCgroup(b, "cpu")
	jvm := testjvm.Start(b, peerJDK(b), testjvm.Program{Main: "Storm", Args: []string{kind}, Flags: []string{"-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch"}})
	speeds := func(seconds int) (each []float64) {
		for last := fields(b, jvm.Ask("")); len(each) < seconds; {
			time.Sleep(time.Second)
			now := fields(b, jvm.Ask(""))
			each, last = append(each, (now["operations"]-last["operations"])/(now["cpu"]-last["cpu"])), now
		}
		return each
	}
	why := exec.Command(testjvm.Jtop(b), "why", "-p", fmt.Sprint(jvm.PID))
	speeds(warmup)
	if quota > 0 {
		group.Throttle(b, jvm.PID, quota)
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
