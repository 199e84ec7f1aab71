package testjvm

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Incident is a web service under load, from programs/Incidents.java, with the rule that should explain it.
type Incident struct {
	Rule   string // "" if the service is sound
	Fault  string
	Server string // spring, netty, or virtual for Spring on virtual threads
	Flags  []string

	Clients int
	Pause   time.Duration // of each client, between its requests
	Served  int64         // how many requests it takes to show
	Calls   int64         // how many calls to the backend it takes
	Quota   float64       // in cores
}

func (i Incident) String() string { return i.Fault + "-on-" + i.Server }

const ms = time.Millisecond

// Incidents has one for each rule, and a second where a rule has two shapes.
var Incidents = []Incident{
	{Rule: "cpu-hot", Fault: "regex", Server: "spring", Clients: 2, Served: 2},
	{Rule: "gc-pressure", Fault: "full-heap", Server: "spring", Flags: []string{"-Xms96m", "-Xmx96m"}, Clients: 2, Served: 10},
	{Rule: "gc-pressure", Fault: "forced-gc", Server: "netty", Clients: 1, Pause: 20 * ms, Served: 10},
	{Rule: "heap-leak", Fault: "cache", Server: "spring", Flags: []string{"-Xmx512m"}, Clients: 2, Pause: 30 * ms, Served: 50},
	{Rule: "allocation", Fault: "garbage", Server: "netty", Clients: 1, Pause: 5 * ms, Served: 200},
	{Rule: "lock-contention", Fault: "lock", Server: "spring", Clients: 12, Served: 12},
	{Rule: "deadlock", Fault: "deadlock", Server: "spring", Clients: 8},
	{Rule: "pool-exhausted", Fault: "pool", Server: "spring", Clients: 20, Calls: 3},
	{Rule: "io-wait", Fault: "backend", Server: "netty", Clients: 8, Calls: 1},
	{Rule: "exceptions", Fault: "parse", Server: "spring", Clients: 2, Pause: 10 * ms, Served: 200},
	{Rule: "thread-leak", Fault: "executor", Server: "spring", Clients: 1, Pause: 100 * ms, Served: 5},
	{Rule: "class-leak", Fault: "proxy", Server: "spring", Clients: 1, Pause: 25 * ms, Served: 20},
	{Rule: "descriptor-leak", Fault: "file", Server: "netty", Clients: 1, Pause: 50 * ms, Served: 5},
	{Rule: "throttled", Fault: "hash", Server: "netty", Clients: 4, Served: 50, Quota: 0.1},
	{Rule: "safepoint", Fault: "long-loop", Server: "netty", Flags: []string{"-XX:+UseSerialGC", "-Xmn8m"}, Clients: 2, Served: 398},
	{Rule: "safepoint", Fault: "dumps", Server: "netty", Clients: 1, Served: 20},
	{Rule: "deoptimization", Fault: "call-site", Server: "netty", Clients: 1, Served: 200},
	{Rule: "code-cache", Fault: "small-code-cache", Server: "spring", Flags: []string{"-XX:ReservedCodeCacheSize=5m", "-XX:-UseCodeCacheFlushing"}, Clients: 1, Served: 1},
}

// SoundServices have nothing wrong with them.
var SoundServices = []Incident{
	{Fault: "idle", Server: "spring"},
	{Fault: "starting", Server: "spring"},
	{Fault: "orders", Server: "spring", Clients: 16, Served: 1},
	{Fault: "queries", Server: "spring", Clients: 8, Served: 1000},
	{Fault: "idle", Server: "netty"},
	{Fault: "orders", Server: "netty", Clients: 16, Served: 1000},
}

var incidentLibraries = []string{
	"org.springframework.boot:spring-boot:2.7.18", "org.springframework.boot:spring-boot-autoconfigure:2.7.18",
	"org.springframework:spring-core:5.3.31", "org.springframework:spring-jcl:5.3.31", "org.springframework:spring-beans:5.3.31",
	"org.springframework:spring-context:5.3.31", "org.springframework:spring-aop:5.3.31", "org.springframework:spring-expression:5.3.31",
	"org.springframework:spring-web:5.3.31", "org.springframework:spring-webmvc:5.3.31",
	"org.apache.tomcat.embed:tomcat-embed-core:9.0.111", "org.apache.tomcat:tomcat-annotations-api:9.0.111",
	"com.zaxxer:HikariCP:4.0.3", "org.slf4j:slf4j-api:1.7.36", "com.h2database:h2:2.2.224",
	"io.netty:netty-common:4.1.115.Final", "io.netty:netty-buffer:4.1.115.Final", "io.netty:netty-resolver:4.1.115.Final",
	"io.netty:netty-transport:4.1.115.Final", "io.netty:netty-codec:4.1.115.Final", "io.netty:netty-codec-http:4.1.115.Final",
}

// Stage starts the service and its clients, and returns when the incident is under way. It also returns the address
// of the backend, which takes connections and never answers.
func (i Incident) Stage(t testing.TB, jdk JDK) (jvm *JVM, backend string) {
	t.Helper()
	silent, calls := silentBackend(t)
	program := Program{Main: "Incidents", Flags: i.Flags, Args: []string{i.Server, i.Fault, strconv.Itoa(silent.Addr().(*net.TCPAddr).Port)}}
	for _, library := range incidentLibraries {
		program.ClassPath = append(program.ClassPath, Maven(t, library))
	}
	var group Cgroup
	if i.Quota > 0 {
		group = NewCgroup(t, "cpu")
	}
	jvm = Start(t, jdk, program)
	if i.Clients > 0 {
		served := i.load(t, "http://127.0.0.1:"+jvm.Ask(""))
		Eventually(t, func() error {
			if served.Load() < i.Served || calls.Load() < i.Calls {
				return fmt.Errorf("%v has served %d requests\n%s", i, served.Load(), jvm.Stderr())
			}
			return nil
		})
	}
	if i.Quota > 0 {
		group.Throttle(t, jvm.PID, i.Quota)
	}
	return jvm, silent.Addr().String()
}

// silentBackend counts the connections that it takes, and keeps them open.
func silentBackend(t testing.TB) (net.Listener, *atomic.Int64) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var calls atomic.Int64
	var taking sync.WaitGroup
	taking.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			defer conn.Close()
			calls.Add(1)
		}
	})
	t.Cleanup(func() {
		listener.Close()
		taking.Wait()
	})
	return listener, &calls
}

func (i Incident) load(t testing.TB, url string) (served *atomic.Int64) {
	ctx, stop := context.WithCancel(context.Background())
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: i.Clients}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	must(t, err)
	var clients sync.WaitGroup
	t.Cleanup(func() {
		stop()
		clients.Wait()
		client.CloseIdleConnections()
	})
	served = new(atomic.Int64)
	for range i.Clients {
		clients.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(i.Pause) {
				if response, err := client.Do(request); err == nil {
					_, _ = io.Copy(io.Discard, response.Body)
					response.Body.Close()
					served.Add(1)
				} else {
					time.Sleep(10 * ms)
				}
			}
		})
	}
	return served
}

// IsGuilty reports whether a site such as Incidents.order(Incidents.java:41) is a line that the source blames.
func (i Incident) IsGuilty(t testing.TB, site string) bool {
	for number, line := range strings.Split(string(SourceText(t, "Incidents.java")), "\n") {
		_, faults, _ := strings.Cut(line, "// guilty:")
		if slices.Contains(strings.Fields(faults), i.Fault) && strings.HasSuffix(site, fmt.Sprintf("(Incidents.java:%d)", number+1)) {
			return true
		}
	}
	return false
}
