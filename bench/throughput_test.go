package bench

import (
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"time"

	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

var wrkFigures = regexp.MustCompile(`(?s)99%\s+(\S+).*Requests/sec:\s+([\d.]+)`)

// service is what wrk saw.
type service struct{ perSecond, p99 float64 }

func underLoad(b *testing.B, url, duration string) service {
	output, err := exec.Command("wrk", "--threads", "1", "--connections", "16", "--latency", "--duration", duration, url).Output()
	check(b, err)
	figures := wrkFigures.FindStringSubmatch(string(output))
	p99, err := time.ParseDuration(figures[1])
	check(b, err)
	perSecond, err := strconv.ParseFloat(figures[2], 64)
	check(b, err)
	return service{perSecond, p99.Seconds()}
}

func dashboard(b *testing.B, _ testjvm.JDK, jvm *testjvm.JVM, _ int) (int, func()) {
	s := openScreen(b, "-p", strconv.Itoa(jvm.PID))
	s.await("SELF%")
	return s.jtop.Process.Pid, s.close
}

// usualFlightRecorder has the settings that the JDK offers for profiling.
func usualFlightRecorder(b *testing.B, _ testjvm.JDK, jvm *testjvm.JVM, _ int) (int, func()) {
	jcmd(b, jvm, "JFR.start name=bench settings=profile")
	return 0, func() { jcmd(b, jvm, "JFR.stop name=bench") }
}

// BenchmarkThroughput gives Tomcat's requests a second and their 99th percentile under wrk with each tool on, over
// those with none on just before and after. The contender "none" shows the noise.
func BenchmarkThroughput(b *testing.B) {
	const rounds = 9
	jdk := peerJDK(b)
	jvm := testjvm.Start(b, jdk, testjvm.Program{Main: "WebServer", ClassPath: testjvm.Tomcat(b)})
	url := "http://127.0.0.1:" + jvm.Ask("") + "/orders"
	tools := []contender{
		{"none", func(*testing.B, testjvm.JDK, *testjvm.JVM, int) (int, func()) { return 0, func() {} }},
		{"dashboard", dashboard},
		{"native", jtopProcess(nil, "-e", "native")},
		{"async-profiler", withinJVM(asyncProfiler)},
		{"JFR", usualFlightRecorder},
	}
	// A tool's first start has the JVM compile code anew.
	for _, tool := range tools {
		_, stop := tool.start(b, jdk, jvm, profile.DefaultHz)
		underLoad(b, url, "5s")
		stop()
	}
	rates, tails := make([][]float64, len(tools)), make([][]float64, len(tools))
	before := underLoad(b, url, "2s")
	for turn := range rounds * len(tools) {
		i := turn % len(tools)
		_, stop := tools[i].start(b, jdk, jvm, profile.DefaultHz)
		underLoad(b, url, "2s")
		with := underLoad(b, url, "2s")
		stop()
		after := underLoad(b, url, "2s")
		rates[i] = append(rates[i], 2*with.perSecond/(before.perSecond+after.perSecond))
		tails[i], before = append(tails[i], 2*with.p99/(before.p99+after.p99)), after
	}
	for i, tool := range tools {
		b.Run(tool.name, func(b *testing.B) {
			reportMedian(b, "requests/none", rates[i])
			reportMedian(b, "p99/none", tails[i])
			b.ReportMetric(0, "ns/op")
		})
	}
}
