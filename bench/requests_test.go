package bench

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"net"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"jtop/internal/analysis/requests"
	"jtop/internal/monitor"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

// BenchmarkRequestAccuracy holds jtop's figures against the client's own clock, under TLS and beside quick requests.
// It reports the worst error over the endpoints of 20 ms and more, and apart from that the quick one's count.
func BenchmarkRequestAccuracy(b *testing.B) {
	for _, server := range testjvm.Servers {
		if server.Name != "jdk" {
			b.Run(server.Name, func(b *testing.B) { measureRequestAccuracy(b, server) })
		}
	}
}

func measureRequestAccuracy(b *testing.B, server testjvm.Server) {
	const quick = "GET /fast"
	site := server.Start(b, testjvm.Newest(b), testjvm.ServerOptions{TLS: true})
	endpoints := map[string]string{quick: quick, "GET /sleep/{id}/items/{id}": "GET /sleep/20/items/{n}", "GET /users/ada": "GET /users/ada"}
	if server.Blocking {
		endpoints["GET /handoff"] = "GET /handoff"
	}
	loads := map[string]*testjvm.Load{}
	for name, request := range endpoints {
		loads[name] = site.Load(b, request, 4, 7*time.Millisecond)
	}
	time.Sleep(3 * time.Second)
	m := monitortest.WatchAgain(b, site.JVM, monitor.NeverAttach)
	m.TimeRequests()
	time.Sleep(8 * time.Second)
	m.StopAll()
	r := m.Recording()
	from, to := r.Start.Add(r.RequestReport.From), r.Start.Add(r.RequestReport.To)
	errors := map[string]float64{"%count": 0, "%p50": 0, "%p99": 0, "wrong-names": 0}
	note := func(unit string, got, want float64) { errors[unit] = max(errors[unit], 100*math.Abs(got/want-1)) }
	for _, e := range requests.Endpoints(r, requests.Selection{To: r.End()}) {
		if loads[e.Name] == nil {
			if strings.HasPrefix(e.Name, "GET") {
				errors["wrong-names"]++
				b.Logf("%d requests are named %s", e.Count, e.Name)
			}
			continue
		}
		loads[e.Name].Stop()
		var took []float64
		for _, timing := range loads[e.Name].Timings() {
			if timing.Began.After(from) && timing.Began.Add(timing.Took).Before(to) {
				took = append(took, float64(timing.Took))
			}
		}
		delete(loads, e.Name)
		slices.Sort(took)
		if e.Name == quick {
			note("%quick-count", float64(e.Count), float64(len(took)))
			continue
		}
		note("%count", float64(e.Count), float64(len(took)))
		note("%p50", float64(e.P50), took[len(took)/2])
		note("%p99", float64(e.P99), took[(99*len(took)-1)/100])
	}
	errors["missing"] = float64(len(loads))
	for unit, figure := range errors {
		b.ReportMetric(figure, unit)
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkRequestCost takes Tomcat's CPU time for a request that does nothing, at 5,000 a second. It divides that by
// an unwatched twin's on the same core in the same seconds, and then by the same ratio without the tool.
func BenchmarkRequestCost(b *testing.B) {
	const rounds, length = 5, 4 * time.Second
	agent := "-javaagent:" + testjvm.Maven(b, "io.opentelemetry.javaagent:opentelemetry-javaagent:2.34.0")
	b.Run("jtop", func(b *testing.B) {
		watched, twin := startPaced(b), startPaced(b)
		time.Sleep(15 * time.Second)
		var ratios, own []float64
		for range rounds {
			before := watched.costOver(twin, length)
			jtop := exec.Command(testjvm.Jtop(b), "requests", "-p", fmt.Sprint(watched.PID), "-d", "10s")
			check(b, jtop.Start())
			time.Sleep(11 * time.Second / 2) // for all that it loads at its start
			used := cpuNanos(jtop.Process.Pid)
			ratios = append(ratios, watched.costOver(twin, length)/before)
			own = append(own, 100*(cpuNanos(jtop.Process.Pid)-used)/float64(length))
			check(b, jtop.Wait())
		}
		reportMedian(b, "x-cpu", ratios)
		reportMedian(b, "%own", own)
		b.ReportMetric(watched.rate, "requests/s")
		b.ReportMetric(cpuNanos(twin.PID)/1000/float64(twin.served.Load()), "µs/request")
	})
	// The agent exports nothing, so this is the least that it costs.
	b.Run("opentelemetry", func(b *testing.B) {
		watched, twin := startPaced(b, agent, "-Dotel.traces.exporter=none", "-Dotel.metrics.exporter=none", "-Dotel.logs.exporter=none"), startPaced(b)
		time.Sleep(25 * time.Second)
		var ratios []float64
		for range rounds {
			ratios = append(ratios, watched.costOver(twin, length/2))
		}
		reportMedian(b, "x-cpu", ratios)
	})
}

// paced is a server with clients that cost little themselves.
type paced struct {
	*testjvm.Site
	served atomic.Int64
	rate   float64 // in the last measurement
}

func startPaced(b *testing.B, flags ...string) *paced {
	const clients, pause = 20, 4 * time.Millisecond
	p := &paced{Site: testjvm.ServerNamed(b, "tomcat-11").Start(b, testjvm.Newest(b), testjvm.ServerOptions{Flags: flags})}
	pin(b, p.JVM)
	for range clients {
		conn, err := net.Dial("tcp", strings.TrimPrefix(p.URL, "http://"))
		check(b, err)
		context.AfterFunc(b.Context(), func() { conn.Close() })
		go func() {
			answer := make([]byte, 4096)
			for range time.Tick(pause) {
				_, _ = conn.Write([]byte("GET /fast HTTP/1.1\r\nHost: shop\r\n\r\n")) // the read fails too
				n, err := conn.Read(answer)
				if err != nil || !bytes.HasPrefix(answer[:n], []byte("HTTP/1.1 200")) {
					return
				}
				p.served.Add(1)
			}
		}()
	}
	return p
}

func (p *paced) costOver(twin *paced, length time.Duration) float64 {
	used, twinUsed, served, twinServed := cpuNanos(p.PID), cpuNanos(twin.PID), p.served.Load(), twin.served.Load()
	time.Sleep(length)
	p.rate = float64(p.served.Load()-served) / length.Seconds()
	return (cpuNanos(p.PID) - used) / float64(p.served.Load()-served) / ((cpuNanos(twin.PID) - twinUsed) / float64(twin.served.Load()-twinServed))
}

// BenchmarkDashboardOnServer measures the dashboard while it times some 90 requests a second, nearly all of them slow.
func BenchmarkDashboardOnServer(b *testing.B) {
	site := startBusyServer(b)
	time.Sleep(15 * time.Second)
	s := openScreen(b, "-p", fmt.Sprint(site.PID))
	defer s.close()
	s.await("SELF%")
	s.percentOfCore(20 * time.Second)
	woken := wakeUps(s.jtop.Process.Pid)
	const length = 20 * time.Second
	b.ReportMetric(s.percentOfCore(length), "%core")
	b.ReportMetric((wakeUps(s.jtop.Process.Pid)-woken)/length.Seconds(), "wake-ups/s")
	b.ReportMetric(s.peakMB(), "peak-MB")
	b.ReportMetric(0, "ns/op")
}

// startBusyServer has requests that wait for a database, a backend, a pool and a monitor, and paths that never repeat.
func startBusyServer(b *testing.B) *testjvm.Site {
	jdk := testjvm.Newest(b)
	database, _ := testjvm.H2(b, jdk)
	site := testjvm.ServerNamed(b, "tomcat-11").Start(b, jdk, testjvm.ServerOptions{JDBC: database, Flags: []string{"-Xmx128m"}})
	for _, request := range []string{
		"POST /reserve", "GET /slowquery", "GET /call/jdk", "GET /handoff", "GET /locked", "GET /traced/mdc",
		"GET /sleep/20/items/{n}", "GET /users/u{n}",
	} {
		site.Load(b, request, 2, 100*time.Millisecond)
	}
	return site
}
