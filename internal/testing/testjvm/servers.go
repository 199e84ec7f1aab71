package testjvm

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Server is a real web server with endpoints whose timing is known. Every server has:
//
//	GET /fast                    answers at once
//	GET /sleep/{ms}/items/{id}   waits that long
//	GET /users/{name}            waits 30 ms
//	GET /burn                    computes for 40 ms
//
// The fields say what else it has.
type Server struct {
	Name   string
	Oldest int // the oldest JDK that it runs on

	// Blocking servers give each request a thread, and have:
	//
	//	GET /call/urlconnection, /call/jdk   wait 150 ms for the backend
	//	GET /handoff, /joined                wait for a pool's thread that makes that call
	//	GET /locked                          sleeps 60 ms in a shared monitor
	Blocking bool
	// Virtual servers run requests on virtual threads.
	Virtual bool
	// Clients adds:
	//
	//	GET /call/apache4, /call/apache5, /call/okhttp   wait 150 ms for the backend
	//	GET /traced/mdc, /traced/otel                    sleep 120 ms under TraceID
	Clients bool
	// JDBC servers take ServerOptions.JDBC, and then have:
	//
	//	POST /reserve    updates a row; every 50th call waits 500 ms for its lock
	//	GET /slowquery   waits 150 ms in the database
	JDBC bool
	// HTTP2 servers take ServerOptions.HTTP2.
	HTTP2 bool

	main      string
	shared    []string // the programs that main needs besides Endpoints
	libraries []string
}

func (s Server) String() string { return s.Name }

// TraceID is the trace that the /traced endpoints work for.
const TraceID = "4bf92f3577b34da6a3ce929d0e0e4736"

var (
	servlet = []string{"EndpointsServlet"}

	tomcat11 = []string{
		"org.apache.tomcat.embed:tomcat-embed-core:11.0.29", "ch.qos.logback:logback-classic:1.5.38", "io.opentelemetry:opentelemetry-api:1.68.0",
		"org.apache.httpcomponents:httpclient:4.5.14", "org.apache.httpcomponents.client5:httpclient5:5.6.5", "com.squareup.okhttp3:okhttp-jvm:5.5.1",
	}
	jetty12 = []string{"org.eclipse.jetty.ee10:jetty-ee10-servlet:12.1.15"}

	// drivers go by the second part of a JDBC URL.
	drivers = map[string]string{
		"postgresql": "org.postgresql:postgresql:42.7.15", "mysql": "com.mysql:mysql-connector-j:9.7.0", "h2": "com.h2database:h2:2.4.240",
	}
)

const hikari = "com.zaxxer:HikariCP:7.1.0"

// Servers has the last two lines of each server, without Spring, which is slow to start.
// Reactor Netty uses epoll, or NIO with the flag -Dreactor.netty.native=false.
var Servers = []Server{
	{Name: "tomcat-10", Oldest: 17, Blocking: true, HTTP2: true, main: "OnTomcat", shared: servlet,
		libraries: []string{"org.apache.tomcat.embed:tomcat-embed-core:10.1.59"}},
	{Name: "tomcat-11", Oldest: 17, Blocking: true, Clients: true, JDBC: true, HTTP2: true, main: "OnTomcat", shared: servlet, libraries: tomcat11},
	{Name: "tomcat-virtual", Oldest: 21, Blocking: true, Virtual: true, Clients: true, JDBC: true, HTTP2: true, main: "OnTomcat", shared: servlet,
		libraries: tomcat11},
	{Name: "jetty-11", Oldest: 17, Blocking: true, main: "OnJetty11", shared: servlet, libraries: []string{"org.eclipse.jetty:jetty-servlet:11.0.26"}},
	{Name: "jetty-12", Oldest: 17, Blocking: true, main: "OnJetty12", shared: servlet, libraries: jetty12},
	{Name: "jetty-virtual", Oldest: 21, Blocking: true, Virtual: true, main: "OnJetty12", shared: servlet, libraries: jetty12},
	{Name: "undertow-2.3", Oldest: 17, Blocking: true, main: "OnUndertow", libraries: []string{"io.undertow:undertow-core:2.3.27.Final"}},
	{Name: "undertow-2.4", Oldest: 17, Blocking: true, main: "OnUndertow", libraries: []string{"io.undertow:undertow-core:2.4.4.Final"}},
	{Name: "reactor-1.2", Oldest: 17, main: "OnReactor", libraries: []string{"io.projectreactor.netty:reactor-netty-http:1.2.18"}},
	{Name: "reactor-1.4", Oldest: 17, main: "OnReactor", libraries: []string{"io.projectreactor.netty:reactor-netty-http:1.4.0"}},
	{Name: "jdk", Oldest: 17, Blocking: true, main: "OnJdk"},
}

// SpringMVC is Spring Boot on Tomcat. With JDBC it also has GET /orders/{id}: one query, then 500 lazy loads by Hibernate.
var SpringMVC = Server{Name: "spring-mvc", Oldest: 17, Blocking: true, JDBC: true, main: "OnSpringMvc",
	libraries: []string{"org.springframework.boot:spring-boot-starter-webmvc:4.2.0", "org.hibernate.orm:hibernate-core:7.4.15.Final"}}

// SpringWebFlux is Spring Boot on Reactor Netty. It also has GET /quotes/{id}, which waits 600 ms for the backend on no thread.
var SpringWebFlux = Server{Name: "spring-webflux", Oldest: 17, main: "OnSpringWebFlux",
	libraries: []string{"org.springframework.boot:spring-boot-starter-webflux:4.2.0"}}

// ServerNamed returns one of Servers.
func ServerNamed(t testing.TB, name string) Server {
	t.Helper()
	i := slices.IndexFunc(Servers, func(s Server) bool { return s.Name == name })
	if i < 0 {
		t.Fatalf("no server is named %q, only %v", name, Servers)
	}
	return Servers[i]
}

// ServerOptions says how to run a server.
type ServerOptions struct {
	TLS, HTTP2 bool
	JDBC       string // a URL from Postgres, MariaDB or H2
	Flags      []string
}

// Site is a running server.
type Site struct {
	*JVM
	URL     string // with no slash at its end
	Backend string // host:port of a server in the test's process that answers /delay/N after N ms

	http2   bool
	trusted *x509.CertPool
	single  *http.Client // for Do
	counter atomic.Int64
}

// Start runs the server on loopback until the test ends, and returns when it listens.
func (s Server) Start(t testing.TB, jdk JDK, options ServerOptions) *Site {
	t.Helper()
	switch {
	case jdk.Major < s.Oldest:
		t.Fatalf("%v needs JDK %d or later", s, s.Oldest)
	case options.HTTP2 && !s.HTTP2:
		t.Fatalf("%v is not set up for HTTP/2", s)
	case options.JDBC != "" && !s.JDBC:
		t.Fatalf("%v is not set up for JDBC", s)
	}
	site := &Site{Backend: delayingBackend(t), http2: options.HTTP2, trusted: x509.NewCertPool()}
	// Settings go by the environment, so that the command line holds no password.
	settings := []string{"SITE_BACKEND=" + site.Backend, "SITE_JDBC=" + options.JDBC,
		fmt.Sprint("SITE_HTTP2=", options.HTTP2), fmt.Sprint("SITE_VIRTUAL=", s.Virtual)}
	scheme := "http"
	if options.TLS {
		scheme = "https"
		certificate, key := selfSigned(t)
		site.trusted.AppendCertsFromPEM(certificate)
		for name, content := range map[string][]byte{"SITE_CERTIFICATE": certificate, "SITE_KEY": key} {
			path := filepath.Join(t.TempDir(), "pem")
			must(t, os.WriteFile(path, content, 0o600))
			settings = append(settings, name+"="+path)
		}
	}

	libraries, extras := s.parts(t, options.JDBC)
	classPath := Libraries(t, libraries...)
	for _, program := range slices.Concat([]string{"Endpoints"}, s.shared, extras) {
		classPath = append(classPath, Classes(t, jdk, program, classPath...))
	}
	site.JVM = Start(t, jdk, Program{Main: s.main, Flags: options.Flags, Args: extras, ClassPath: classPath,
		Prepare: func(cmd *exec.Cmd) { cmd.Env = append(os.Environ(), settings...) }})
	site.URL, site.single = scheme+"://127.0.0.1:"+site.Ask(""), site.newClient()
	t.Cleanup(site.single.CloseIdleConnections)
	return site
}

// parts returns the libraries to run with, and the programs that add endpoints.
func (s Server) parts(t testing.TB, jdbcURL string) (libraries, extras []string) {
	t.Helper()
	if s.Clients {
		extras = append(extras, "ClientEndpoints")
	}
	if jdbcURL == "" {
		return s.libraries, extras
	}
	kind, _, _ := strings.Cut(strings.TrimPrefix(jdbcURL, "jdbc:"), ":")
	if drivers[kind] == "" {
		t.Fatalf("no JDBC driver for %q", kind)
	}
	return slices.Concat(s.libraries, []string{hikari, drivers[kind]}), append(extras, "StockEndpoints")
}

// H2 runs an empty H2 database on loopback, in a JVM of its own, until the test ends.
func H2(t testing.TB, jdk JDK) (jdbcURL string, port int) {
	t.Helper()
	password := rand.Text()
	jvm := Start(t, jdk, Program{Main: "H2Server", ClassPath: []string{Maven(t, drivers["h2"])},
		Flags:   []string{"-Dh2.bindAddress=127.0.0.1", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"},
		Prepare: func(cmd *exec.Cmd) { cmd.Env = append(os.Environ(), "H2_PASSWORD="+password) }})
	port, err := strconv.Atoi(jvm.Ask(""))
	must(t, err)
	return fmt.Sprintf("jdbc:h2:tcp://127.0.0.1:%d/mem:shop;USER=shop;PASSWORD=%s;LOCK_TIMEOUT=60000", port, password), port
}

// SiteOf returns the line that ends in "// site: NAME" as a stack shows it, such as "(Endpoints.java:41)".
func SiteOf(t testing.TB, name string) string {
	t.Helper()
	var sites []string
	files, err := fs.Glob(programs, "programs/*.java")
	must(t, err)
	for _, file := range files {
		file = filepath.Base(file)
		for number, line := range strings.Split(string(SourceText(t, file)), "\n") {
			if strings.HasSuffix(line, "// site: "+name) {
				sites = append(sites, fmt.Sprintf("(%s:%d)", file, number+1))
			}
		}
	}
	if len(sites) != 1 {
		t.Fatalf("want one line marked as site %q, found %v", name, sites)
	}
	return sites[0]
}

func delayingBackend(t testing.TB) (address string) {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /delay/{ms}", func(w http.ResponseWriter, r *http.Request) {
		delay, err := strconv.Atoi(r.PathValue("ms"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		select {
		case <-time.After(time.Duration(delay) * time.Millisecond):
			_, _ = io.WriteString(w, "ok")
		case <-r.Context().Done():
		}
	})
	backend := httptest.NewServer(routes)
	t.Cleanup(backend.Close)
	return backend.Listener.Addr().String()
}

// selfSigned returns a certificate for 127.0.0.1 and its key, both as PEM.
func selfSigned(t testing.TB) (certificate, key []byte) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "jtop test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 0, 7)}
	certificate, err = x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	must(t, err)
	key, err = x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}

// Timing is one request by the client's clock, from when it has a connection to the last byte of the answer.
type Timing struct {
	Began time.Time
	Took  time.Duration
}

// newClient speaks only the protocol that was asked for, so that a server cannot fall back unnoticed.
func (s *Site) newClient() *http.Client {
	var protocols http.Protocols
	protocols.SetHTTP1(!s.http2)
	protocols.SetHTTP2(s.http2)
	protocols.SetUnencryptedHTTP2(s.http2)
	return &http.Client{Timeout: patience,
		Transport: &http.Transport{Protocols: &protocols, MaxConnsPerHost: 1, TLSClientConfig: &tls.Config{RootCAs: s.trusted}}}
}

func (s *Site) send(client *http.Client, line string) (timing Timing, err error) {
	method, path, _ := strings.Cut(line, " ")
	if !strings.HasPrefix(path, "/") {
		return timing, errors.New(`a request looks like "GET /fast"`)
	}
	if strings.Contains(path, "{n}") {
		path = strings.ReplaceAll(path, "{n}", strconv.FormatInt(s.counter.Add(1), 10))
	}
	request, err := http.NewRequest(method, s.URL+path, nil)
	if err != nil {
		return timing, err
	}
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { timing.Began = time.Now() }}
	response, err := client.Do(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	if err != nil {
		return timing, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	timing.Took = time.Since(timing.Began)
	if response.StatusCode != http.StatusOK {
		return timing, fmt.Errorf("%s: %.500s", response.Status, body)
	}
	return timing, err
}

// Do sends one request, written as for Load, and returns how long it took. All calls share one connection.
func (s *Site) Do(t testing.TB, request string) time.Duration {
	t.Helper()
	timing, err := s.send(s.single, request)
	if err != nil {
		t.Fatalf("%s: %v\n%s", request, err, s.Stderr())
	}
	return timing.Took
}

// Load is a group of clients that repeat a request.
type Load struct {
	stop    func()
	mu      sync.Mutex
	timings []Timing
	err     error // the first
}

// Load repeats a request such as "GET /sleep/20/items/{n}", where {n} counts up, until Stop or the test's end.
// Each client keeps a connection of its own, except that those of HTTP/2 share one. Any answer but 200 fails the test.
func (s *Site) Load(t testing.TB, request string, clients int, pause time.Duration) *Load {
	load, stopped := new(Load), make(chan struct{})
	var running sync.WaitGroup
	var connections []*http.Client
	for i := range clients {
		if i == 0 || !s.http2 {
			connections = append(connections, s.newClient())
		}
		client := connections[len(connections)-1]
		running.Go(func() {
			for load.record(s.send(client, request)) {
				if !rest(pause, stopped) {
					return
				}
			}
		})
	}
	load.stop = sync.OnceFunc(func() {
		close(stopped)
		running.Wait()
		for _, client := range connections {
			client.CloseIdleConnections()
		}
		if load.err != nil {
			t.Errorf("%s: %v\n%s", request, load.err, s.Stderr())
		}
	})
	t.Cleanup(load.stop)
	return load
}

// rest waits, and reports whether to go on.
func rest(pause time.Duration, stopped <-chan struct{}) bool {
	select {
	case <-stopped:
	case <-time.After(pause):
	}
	select {
	case <-stopped:
		return false
	default:
		return true
	}
}

func (l *Load) record(timing Timing, err error) (sound bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.err = cmp.Or(l.err, err)
	if err == nil {
		l.timings = append(l.timings, timing)
	}
	return l.err == nil
}

func (l *Load) progress() (finished int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.timings), l.err
}

// Await waits until at least n more requests have finished.
func (l *Load) Await(t testing.TB, n int) {
	t.Helper()
	before, _ := l.progress()
	Eventually(t, func() error {
		finished, err := l.progress()
		must(t, err)
		if finished-before < n {
			return fmt.Errorf("%d of %d requests have finished", finished-before, n)
		}
		return nil
	})
}

// Stop lets the requests under way finish, and closes the connections.
func (l *Load) Stop() { l.stop() }

// Timings returns the requests that have finished, in that order.
func (l *Load) Timings() []Timing {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.timings)
}
