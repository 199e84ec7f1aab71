package requests_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"jtop/internal/analysis/requests"
	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
	"jtop/sampler"
)

// want is a request, with what jtop should say of it. An empty field asks for nothing.
type want struct {
	request, endpoint string
	kind              profile.TimeKind
	site              string // for testjvm.SiteOf
	peer, statement   string
	calls             int
	trace             string
}

func (w want) fits(p requests.Part, site string) bool {
	return p.Kind == w.kind && strings.HasSuffix(p.Site, site) && strings.HasSuffix(p.Peer, w.peer) &&
		strings.HasSuffix(p.Statement, w.statement) && p.Calls >= w.calls
}

// check asks for one request with such a part. On a crowded machine others rightly spend more in waiting for a CPU.
func (w want) check(t *testing.T, r *profile.Recording) error {
	site := ""
	if w.site != "" {
		site = testjvm.SiteOf(t, w.site)
	}
	slow := requests.Of(r, requests.Selection{From: r.End() - 3, To: r.End(), Endpoint: w.endpoint}).Slow
	for _, q := range slow {
		isLong := func(p requests.Part) bool { return p.Spent >= 20*time.Millisecond }
		hasPart := w.kind == "" || slices.ContainsFunc(q.Parts, func(p requests.Part) bool { return w.fits(p, site) && isLong(p) })
		if q.Finished && q.TraceID == w.trace && hasPart {
			return nil
		}
	}
	var shown []byte
	if len(slow) > 0 {
		shown, _ = json.Marshal(slow[:min(len(slow), 2)])
	} else {
		shown, _ = json.Marshal(requests.Of(r, requests.Selection{To: r.End(), Slower: time.Hour}))
	}
	return fmt.Errorf("want %+v, got %s", w, shown)
}

func watch(t *testing.T, site *testjvm.Site, method sampler.Method) *monitor.Monitor {
	m, err := monitor.Open(monitor.Options{PID: site.PID, Attach: monitor.NeverAttach, Sampler: method})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	m.Run()
	monitortest.Start(t, m, profile.CPU, monitor.Rate{Hz: 997})
	m.TimeRequests()
	return m
}

// observe loads a server until jtop has seen all that is wanted. It returns jtop's summary and the clients' timings.
func observe(t *testing.T, site *testjvm.Site, method sampler.Method, wants ...want) (requests.Summary, map[string][]testjvm.Timing) {
	for _, w := range wants {
		site.Do(t, w.request)
	}
	m := watch(t, site, method)
	var loads []*testjvm.Load
	for _, w := range wants {
		loads = append(loads, site.Load(t, w.request, 1, 5*time.Millisecond))
	}
	seen := make([]bool, len(wants))
	testjvm.Eventually(t, func() (err error) {
		for i, w := range wants {
			if seen[i] {
				continue
			}
			missing := w.check(t, m.Recording())
			seen[i], err = missing == nil, errors.Join(err, missing)
		}
		return err
	})
	timings := map[string][]testjvm.Timing{}
	for i, load := range loads {
		load.Stop()
		timings[wants[i].endpoint] = append(timings[wants[i].endpoint], load.Timings()...)
	}
	m.StopAll()
	r := m.Recording()
	if saved, _ := json.Marshal([]any{r.RequestReport, r.ThreadHistory.Facts}); strings.Contains(string(saved), "hunter2") {
		t.Error("a secret was kept")
	}
	summary := requests.Of(r, requests.Selection{To: r.End()})
	for _, e := range summary.Endpoints {
		if timings[e.Name] == nil && e.Name != profile.Unnamed && !e.Task {
			t.Errorf("nobody asked for %+v", e)
		}
	}
	return summary, timings
}

var (
	sleeping = want{request: "GET /sleep/30/items/{n}?token=hunter2", endpoint: "GET /sleep/{id}/items/{id}", kind: profile.Asleep, site: "sleep"}
	burning  = want{request: "GET /burn", endpoint: "GET /burn", kind: profile.OnCPU, site: "burn"}
)

func calling(site *testjvm.Site, path, line string) want {
	return want{request: "GET " + path, endpoint: "GET " + path, kind: profile.AtSocket, site: line, peer: site.Backend, statement: "http://" + site.Backend + "/delay/{id}"}
}

func jdkFor(t *testing.T, server testjvm.Server, turn int) testjvm.JDK {
	fit := slices.DeleteFunc(testjvm.JDKs(t), func(jdk testjvm.JDK) bool { return jdk.Major < server.Oldest })
	if len(fit) == 0 {
		return testjvm.Newest(t)
	}
	return fit[turn%len(fit)]
}

func TestEveryServerUnderTLS(t *testing.T) {
	for i, server := range testjvm.Servers {
		if server.Name == "jdk" {
			continue
		}
		t.Run(server.Name, func(t *testing.T) {
			site := server.Start(t, jdkFor(t, server, i), testjvm.ServerOptions{TLS: true})
			wants := []want{{request: sleeping.request, endpoint: sleeping.endpoint}, burning}
			if server.Blocking {
				wants = []want{sleeping, burning, calling(site, "/call/urlconnection", "urlconnection"), calling(site, "/handoff", "urlconnection")}
			}
			summary, timings := observe(t, site, "", wants...)
			e := summary.Endpoints[slices.IndexFunc(summary.Endpoints, func(e requests.Endpoint) bool { return e.Name == sleeping.endpoint })]
			longest := slices.MaxFunc(timings[e.Name], func(a, b testjvm.Timing) int { return int(a.Took - b.Took) }).Took
			if e.P50 < 30*time.Millisecond || e.P50 > longest+10*time.Millisecond {
				t.Errorf("the client waited 30 ms to %v, and the median is %v", longest, e.P50)
			}
		})
	}
}

func TestPlainHTTPIsCountedExactly(t *testing.T) {
	for _, name := range []string{"tomcat-10", "jetty-12", "undertow-2.4", "reactor-1.2", "reactor-1.4"} {
		t.Run(name, func(t *testing.T) {
			site := testjvm.ServerNamed(t, name).Start(t, testjvm.Newest(t), testjvm.ServerOptions{Flags: []string{"-Dreactor.netty.native=false"}})
			summary, timings := observe(t, site, "", want{request: sleeping.request, endpoint: sleeping.endpoint})
			var count int64
			for _, e := range summary.Endpoints {
				if !e.Task {
					count += e.Count
				}
			}
			if sent := len(timings[sleeping.endpoint]); len(summary.Caveats) == 0 && count != int64(sent) || count < int64(sent)/2 {
				t.Errorf("%d were sent: %+v", sent, summary)
			}
		})
	}
}

func TestClientsAndTraces(t *testing.T) {
	for _, name := range []string{"tomcat-11", "tomcat-virtual"} {
		t.Run(name, func(t *testing.T) {
			site := testjvm.ServerNamed(t, name).Start(t, testjvm.Newest(t), testjvm.ServerOptions{})
			wants := []want{calling(site, "/joined", "urlconnection")}
			for _, client := range []string{"jdk", "apache4", "apache5", "okhttp"} {
				wants = append(wants, calling(site, "/call/"+client, client))
				wants[len(wants)-1].endpoint = strings.NewReplacer("apache4", "{id}", "apache5", "{id}").Replace("GET /call/" + client)
			}
			for _, path := range []string{"GET /traced/mdc", "GET /traced/otel"} {
				wants = append(wants, want{request: path, endpoint: path, trace: testjvm.TraceID})
			}
			locked := want{request: "GET /locked", endpoint: "GET /locked", kind: profile.AtLock}
			observe(t, site, "", append(wants, locked, locked)...)
		})
	}
}

func TestDatabases(t *testing.T) {
	for name, start := range map[string]func(testing.TB) (string, int){
		"postgres": testjvm.Postgres, "mysql": testjvm.MariaDB,
		"h2": func(t testing.TB) (string, int) { return testjvm.H2(t, testjvm.Newest(t)) },
	} {
		t.Run(name, func(t *testing.T) {
			url, port := start(t)
			site := testjvm.ServerNamed(t, "tomcat-11").Start(t, testjvm.Newest(t), testjvm.ServerOptions{JDBC: url})
			observe(t, site, "", want{
				request: "POST /reserve", endpoint: "POST /reserve", kind: profile.AtDatabase, site: "reserve", peer: fmt.Sprint("127.0.0.1:", port),
				statement: "update stock set n = n - ? where sku = ? and note <> ?", calls: 1,
			})
		})
	}
}

func TestSpringHasItsRoutesAndManyQueriesAreCounted(t *testing.T) {
	url, _ := testjvm.Postgres(t)
	site := testjvm.SpringMVC.Start(t, testjvm.Newest(t), testjvm.ServerOptions{JDBC: url, TLS: true})
	observe(t, site, "",
		want{request: "GET /users/ada", endpoint: "GET /users/{name}"},
		want{request: "GET /orders/1", endpoint: "GET /orders/{id}", kind: profile.AtDatabase, site: "orders", statement: "id=?", calls: 450})
}

func TestACallThatKeepsNoThread(t *testing.T) {
	site := testjvm.SpringWebFlux.Start(t, testjvm.Newest(t), testjvm.ServerOptions{})
	quote := want{request: "GET /quotes/{n}", endpoint: "GET /quotes/{id}", kind: profile.AtSocket, peer: site.Backend, statement: "GET /delay/{id}", calls: 1}
	observe(t, site, "", quote)
}

func TestAnUnknownServerGoesByTheFirstMethod(t *testing.T) {
	site := testjvm.ServerNamed(t, "jdk").Start(t, testjvm.Newest(t), testjvm.ServerOptions{})
	observe(t, site, "", want{request: sleeping.request, endpoint: "OnJdk.handle", kind: profile.Asleep, site: "sleep"})
}

func TestWithoutBPFTheExecutorsTasksAreTimed(t *testing.T) {
	site := testjvm.ServerNamed(t, "tomcat-11").Start(t, testjvm.Newest(t), testjvm.ServerOptions{})
	summary, _ := observe(t, site, sampler.Perf, sleeping, calling(site, "/call/urlconnection", "urlconnection"))
	if !strings.Contains(strings.Join(summary.Caveats, ""), "only tasks") {
		t.Errorf("the caveats are %q", summary.Caveats)
	}
}

func TestHTTP2IsCountedApart(t *testing.T) {
	site := testjvm.ServerNamed(t, "tomcat-11").Start(t, testjvm.Newest(t), testjvm.ServerOptions{TLS: true, HTTP2: true})
	site.Do(t, sleeping.request)
	m := watch(t, site, "")
	site.Load(t, sleeping.request, 1, 20*time.Millisecond)
	testjvm.Eventually(t, func() error {
		r := m.Recording()
		summary := requests.Of(r, requests.Selection{To: r.End()})
		if !strings.Contains(strings.Join(summary.Caveats, ""), "HTTP/2") {
			return fmt.Errorf("no word of HTTP/2: %+v", summary)
		}
		return nil
	})
}
