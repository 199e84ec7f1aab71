package bench

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"jtop/internal/testing/testjvm"
)

// BenchmarkEndurance keeps two dashboards open for half an hour, with the events cpu and wall, on JVMs that make
// some 35 new classes and threads a second. One of them has 10,000 idle threads besides.
func BenchmarkEndurance(b *testing.B) {
	screens := map[string]*screen{}
	for _, idle := range []string{"0", "10000"} {
		jvm := testjvm.Start(b, peerJDK(b), testjvm.Program{Main: "Turnover", Flags: []string{"-Xmx128m"}, Args: []string{idle}})
		s := openScreen(b, "-p", strconv.Itoa(jvm.PID))
		defer s.close()
		s.await("SELF%")
		s.press("w")
		go func() {
			for open := true; open; {
				_, open = <-s.output
			}
		}()
		screens[idle] = s
	}
	for minutes := 10; minutes <= 30; minutes += 10 {
		time.Sleep(10 * time.Minute)
		for idle, s := range screens {
			b.ReportMetric(s.peakMB(), fmt.Sprintf("peak-MB-%s-idle-%dmin", idle, minutes))
		}
	}
	b.ReportMetric(0, "ns/op")
}
