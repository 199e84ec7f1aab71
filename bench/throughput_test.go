package bench

import (
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/testjvm"
)

var requestRate = regexp.MustCompile(`Requests/sec:\s+([\d.]+)`)

// BenchmarkThroughput gives Tomcat's requests a second under wrk with an event on, over those with none on just
// before and after. It reports the median of the rounds, and their extremes.
func BenchmarkThroughput(b *testing.B) {
	const rounds = 7
	jvm := testjvm.Start(b, peerJDK(b), testjvm.Program{Main: "WebServer", ClassPath: testjvm.Tomcat(b)})
	url := "http://127.0.0.1:" + jvm.Ask("") + "/orders"
	load := func(duration string) float64 {
		output, err := exec.Command("wrk", "--threads", "1", "--connections", "16", "--duration", duration, url).Output()
		check(b, err)
		rate, err := strconv.ParseFloat(string(requestRate.FindSubmatch(output)[1]), 64)
		check(b, err)
		return rate
	}
	load("25s")
	for _, event := range []profile.Event{profile.NativeAlloc, profile.CPU} {
		b.Run(event.String(), func(b *testing.B) {
			var ratios []float64
			for before := load("2s"); len(ratios) < rounds; {
				m := monitorOnDemand(b, jvm)
				m.Run()
				check(b, m.Start(b.Context(), event, monitor.Rate{}))
				with := load("2s")
				m.Close()
				after := load("2s")
				ratios, before = append(ratios, 2*with/(before+after)), after
			}
			slices.Sort(ratios)
			b.ReportMetric(ratios[rounds/2], "of-none")
			b.ReportMetric(ratios[0], "least")
			b.ReportMetric(ratios[rounds-1], "most")
		})
	}
}
