package push

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"jtop/internal/profile"
)

// ServeMetrics serves /metrics in Prometheus's text format until stop is called. The address must be on loopback,
// since there is no authentication. A bare :PORT means 127.0.0.1.
func (f *Fleet) ServeMetrics(address string) (bound net.Addr, stop func(), err error) {
	host, port, err := net.SplitHostPort(address)
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	if err != nil || !net.ParseIP(host).IsLoopback() {
		return nil, nil, fmt.Errorf("%q is no port on loopback: write one like 127.0.0.1:9464", address)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, nil, err
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		fmt.Fprint(w, f.metrics())
	})
	server := &http.Server{Handler: routes, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second}
	go server.Serve(listener) //nolint:errcheck // it ends with stop
	return listener.Addr(), func() { server.Close() }, nil
}

// figures are what each JVM has a series of.
var figures = []struct {
	name, kind, help string
	value            func(*profile.Recording, *profile.Vitals) float64
}{
	{"jtop_cpu_cores", "gauge", "Cores that the JVM keeps busy.", func(_ *profile.Recording, v *profile.Vitals) float64 { return v.Threads.CPU / 100 }},
	{"jtop_heap_used_bytes", "gauge", "Heap in use.", func(_ *profile.Recording, v *profile.Vitals) float64 { return float64(v.Heap.Used) }},
	{"jtop_heap_max_bytes", "gauge", "The heap's limit.", func(_ *profile.Recording, v *profile.Vitals) float64 { return float64(v.Heap.Max) }},
	{"jtop_resident_bytes", "gauge", "Memory in RAM.", func(_ *profile.Recording, v *profile.Vitals) float64 { return float64(v.Heap.RSS) }},
	{"jtop_threads", "gauge", "Platform threads.", func(_ *profile.Recording, v *profile.Vitals) float64 { return float64(v.Threads.Total) }},
	{"jtop_threads_stuck", "gauge", "Threads held up in the middle of work.", func(_ *profile.Recording, v *profile.Vitals) float64 { return float64(v.Threads.Stuck) }},
	{"jtop_gc_pause_seconds_total", "counter", "Time for which collections have paused the JVM.", func(r *profile.Recording, _ *profile.Vitals) (seconds float64) {
		for _, total := range r.HeapReport.PauseTotals {
			seconds += total.Paused.Seconds()
		}
		return seconds
	}},
}

var escapeLabel = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace

func (f *Fleet) metrics() string {
	series := map[string]string{}
	for _, jvm := range f.membersByPID() {
		r := jvm.Store.Latest()
		labels := fmt.Sprintf(`pid="%d",service="%s"`, r.Target.PID, escapeLabel(strings.ToValidUTF8(fmt.Sprint(jvm.attributes["service.name"]), "?")))
		// The last moment may still be filling.
		for i := len(r.Moments) - 1; i >= 0; i-- {
			if vitals := &r.Moments[i].Vitals; vitals.Threads.Total > 0 && vitals.Heap.RSS > 0 {
				for _, figure := range figures {
					series[figure.name] += fmt.Sprintf("%s{%s} %g\n", figure.name, labels, figure.value(r, vitals))
				}
				break
			}
		}
		counts := map[string]int{}
		for _, finding := range *jvm.findings.Load() {
			counts[fmt.Sprintf(`rule="%s",severity="%v"`, finding.Rule, finding.Severity)]++
		}
		for kind, count := range counts {
			series["jtop_findings"] += fmt.Sprintf("jtop_findings{%s,%s} %d\n", labels, kind, count)
		}
	}
	var page strings.Builder
	family := func(name, kind, help, lines string) {
		fmt.Fprintf(&page, "# HELP %s %s\n# TYPE %[1]s %[3]s\n%s", name, help, kind, lines)
	}
	for _, figure := range figures {
		family(figure.name, figure.kind, figure.help, series[figure.name])
	}
	family("jtop_findings", "gauge", "Findings that hold now.", series["jtop_findings"])
	counts := f.Counts()
	family("jtop_profiles_waiting", "gauge", "Profiles in the queue.", fmt.Sprintln("jtop_profiles_waiting", counts.Waiting))
	const outcome = "jtop_profiles_total{outcome=%q} %d\n"
	family("jtop_profiles_total", "counter", "Profiles that have left the queue.",
		fmt.Sprintf(outcome+outcome+outcome, "sent", counts.Sent, "rejected", counts.Rejected, "dropped", counts.Dropped))
	return page.String()
}
