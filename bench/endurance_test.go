package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"jtop/internal/analysis/requests"
	"jtop/internal/format"
	"jtop/internal/testing/testjvm"
)

// BenchmarkEndurance keeps three dashboards open for half an hour, with the events cpu and wall. Two watch JVMs that
// make some 35 new classes and threads a second, one of them with 10,000 idle threads besides. The third watches a
// server, and goes round the views of its requests, its verdict and a walk of its heap.
func BenchmarkEndurance(b *testing.B) {
	screens := map[string]*screen{}
	for _, idle := range []string{"0", "10000"} {
		jvm := testjvm.Start(b, peerJDK(b), testjvm.Program{Main: "Turnover", Flags: []string{"-Xmx128m"}, Args: []string{idle}})
		s := openOnWall(b, jvm)
		go func() {
			for open := true; open; {
				_, open = <-s.output
			}
		}()
		screens[idle+"-idle"] = s
	}
	server := openOnWall(b, startBusyServer(b).JVM)
	screens["server"] = server
	began := time.Now()
	for minutes := 10; minutes <= 30; minutes += 10 {
		for time.Since(began).Minutes() < float64(minutes) {
			for _, keys := range []string{"5o", "9", "0"} {
				server.press(keys)
				server.percentOfCore(10 * time.Second)
			}
		}
		for name, s := range screens {
			descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.jtop.Process.Pid))
			check(b, err)
			b.ReportMetric(s.peakMB(), fmt.Sprintf("peak-MB-%s-%dmin", name, minutes))
			b.ReportMetric(float64(len(descriptors)), fmt.Sprintf("files-%s-%dmin", name, minutes))
		}
	}
	checkStillReading(b, server)
	b.ReportMetric(0, "ns/op")
}

func openOnWall(b *testing.B, jvm *testjvm.JVM) *screen {
	s := openScreen(b, "-p", strconv.Itoa(jvm.PID))
	b.Cleanup(s.close)
	s.await("SELF%")
	s.press("w")
	return s
}

// checkStillReading fails if a reader has given up, which would have kept jtop small too.
func checkStillReading(b *testing.B, s *screen) {
	s.press("s")
	var saved []string
	testjvm.Eventually(b, func() error {
		s.quiet(time.Time{})
		if saved, _ = filepath.Glob(filepath.Join(s.jtop.Dir, "*.jtop")); len(saved) == 0 {
			return os.ErrNotExist
		}
		return nil
	})
	r, err := format.Open(saved[0])
	check(b, err)
	const lately = 60
	if len(requests.Endpoints(r, requests.Selection{From: r.End() - lately, To: r.End()})) == 0 {
		b.Error("the last minute has no requests")
	}
	if r.HolderReport == nil || int(r.HolderReport.Last().At.Seconds()) < r.End()-lately {
		b.Error("the last minute has no walk of the heap")
	}
}
