package push

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

// collector is a real OpenTelemetry Collector, on two ports of loopback.
type collector struct {
	t          *testing.T
	http, grpc string
	output     string
	cmd        *exec.Cmd
}

var buildCollector = sync.OnceValues(func() (string, error) {
	binary := filepath.Join(testjvm.CacheDir(), "otel-collector")
	// Optimising it would take longer than all that it does here.
	build := exec.Command("go", "build", "-C", "otlp/testdata/collector", "-gcflags=go.opentelemetry.io/...=-N -l -dwarf=false", "-ldflags=-s -w", "-o", binary, ".")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the Collector: %w\n%s", err, output)
	}
	return binary, nil
})

// freeAddress is on a loopback address of this test's own, so that no other takes its port during an outage.
func freeAddress(t *testing.T, number int) string {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.%d.%d.%d:0", 1+os.Getpid()>>8%250, os.Getpid()&255, number))
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newCollector(t *testing.T) *collector {
	c := &collector{t: t, http: freeAddress(t, 1), grpc: freeAddress(t, 2), output: t.TempDir() + "/received"}
	t.Cleanup(c.stop)
	return c
}

func (c *collector) start() {
	binary, err := buildCollector()
	must(c.t, err)
	output, err := os.OpenFile(c.output, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(c.t, err)
	defer output.Close()
	const pipeline = "{receivers: [otlp], exporters: [print]}"
	config := fmt.Sprintf(`yaml:{receivers: {otlp: {protocols: {http: {endpoint: %q}, grpc: {endpoint: %q}}}}, exporters: {print: {}},
		service: {pipelines: {profiles: %s, logs: %[3]s}}}`, c.http, c.grpc, pipeline)
	c.cmd = exec.Command(binary, "--feature-gates=service.profilesSupport", "--config", strings.ReplaceAll(config, "\n\t\t", " "))
	c.cmd.Stdout, c.cmd.Stderr, c.cmd.SysProcAttr = output, os.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(c.t, c.cmd.Start())
}

func (c *collector) stop() {
	if c.cmd != nil {
		_ = c.cmd.Process.Signal(syscall.SIGTERM)
		_ = c.cmd.Wait()
		c.cmd = nil
	}
}

// received is a profile or a log record.
type received struct {
	Resource, Attributes map[string]any
	Type, Body           string
	Stacks               map[string]int64
}

func (c *collector) received() (all []received) {
	lines, _ := os.ReadFile(c.output)
	for line := range strings.Lines(string(lines)) {
		var one received
		if json.Unmarshal([]byte(line), &one) == nil { // the last may be half written
			all = append(all, one)
		}
	}
	return all
}

func (c *collector) await(what string, matches func(received) bool) {
	c.t.Helper()
	testjvm.Eventually(c.t, func() error {
		if !slices.ContainsFunc(c.received(), matches) {
			return errors.New("the Collector has no " + what)
		}
		return nil
	})
}

func (f *Fleet) await(t *testing.T, condition func(waiting, sent int64) bool) {
	t.Helper()
	testjvm.Eventually(t, func() error {
		if counts := f.Counts(); !condition(counts.Waiting, counts.Sent) {
			return fmt.Errorf("%+v", counts)
		}
		return nil
	})
}

func TestTheCollectorsTotalsEqualTheRecordingsThroughAnOutage(t *testing.T) {
	for _, scheme := range []string{"http", "grpc"} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			c := newCollector(t)
			c.start()
			jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "States", Flags: []string{`-Dotel.service.name=sh"op`}})
			m, err := monitor.Open(monitor.Options{PID: jvm.PID, Attach: monitor.NeverAttach})
			must(t, err)
			defer m.Close()
			f, err := New(Options{
				To: map[string]string{"http": "http://" + c.http, "grpc": "grpc://" + c.grpc}[scheme], Every: time.Second,
				Events: []profile.Event{profile.CPU, profile.Lock}, Note: func(line string) { t.Log(line) },
			})
			must(t, err)
			address, stopMetrics, err := f.ServeMetrics(":0")
			must(t, err)
			defer stopMetrics()
			ctx, cancel := context.WithCancel(t.Context())
			ended := make(chan error)
			go func() { ended <- f.FollowOne(ctx, m) }()
			stop := sync.OnceValue(func() error { cancel(); return <-ended })
			defer stop() //nolint:errcheck // only if the test has failed

			c.await("deadlock", func(r received) bool {
				return r.Attributes["jtop.rule"] == "deadlock" && r.Resource["service.name"] == `sh"op`
			})
			f.await(t, func(_, sent int64) bool { return sent > 0 })
			c.stop()
			f.await(t, func(waiting, _ int64) bool { return waiting >= 4 })
			c.start()
			f.await(t, func(waiting, _ int64) bool { return waiting == 0 })
			checkMetrics(t, address, jvm.PID)
			must(t, stop())

			got, want, recording := map[string]int64{}, map[string]int64{}, m.Recording().WithInlinedMarkers()
			for _, r := range c.received() {
				for stack, weight := range r.Stacks {
					got[r.Type+" "+stack] += weight
				}
			}
			for _, event := range f.options.Events {
				for _, row := range recording.Rows(recording.Whole(event)) {
					stack := event.String() + " "
					for _, call := range recording.Calls(recording.AppendFrames(nil, row.Stack)) {
						stack += call.Name + ";"
					}
					want[stack] += row.Weight
				}
			}
			if counts := f.Counts(); !maps.Equal(got, want) || len(want) < 3 || counts.Waiting+counts.Dropped+counts.Rejected > 0 {
				t.Errorf("with %+v, the Collector has\n%v\nand the recording\n%v", counts, got, want)
			}
		})
	}
}

func TestFindingsDoNotWaitForTheEndOfALongInterval(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.start()
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "States"})
	m, err := monitor.Open(monitor.Options{PID: jvm.PID, Attach: monitor.NeverAttach})
	must(t, err)
	defer m.Close()
	f, err := New(Options{To: "http://" + c.http, Every: 10 * time.Minute, Events: []profile.Event{profile.CPU}, Note: func(string) {}})
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- f.FollowOne(ctx, m) }()
	defer func() { cancel(); must(t, <-ended) }()
	c.await("deadlock", func(r received) bool { return r.Attributes["jtop.rule"] == "deadlock" })
	if counts := f.Counts(); counts.Sent+counts.Waiting > 0 {
		t.Errorf("profiles were sent early: %+v", counts)
	}
}

func checkMetrics(t *testing.T, address net.Addr, pid int) {
	response, err := http.Get(fmt.Sprint("http://", address, "/metrics"))
	must(t, err)
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	labels := fmt.Sprintf(`{pid="%d",service="sh\"op"`, pid)
	for _, want := range []string{"\njtop_threads" + labels + "} ", labels + `,rule="deadlock",severity="critical"} 1`, `jtop_profiles_total{outcome="dropped"} 0`} {
		if !strings.Contains(string(page), want) {
			t.Errorf("no %s in\n%s", want, page)
		}
	}
}

func TestMetricsStayOnLoopback(t *testing.T) {
	for _, address := range []string{"0.0.0.0:0", "[::]:0", "9464"} {
		if _, _, err := new(Fleet).ServeMetrics(address); err == nil || !strings.Contains(err.Error(), "loopback") {
			t.Errorf("%s gives %v", address, err)
		}
	}
}

func TestAllFollowsJVMsAsTheyComeAndGo(t *testing.T) {
	c, jdk := newCollector(t), testjvm.Newest(t)
	c.start()
	// In a PID namespace of its own, jtop finds these JVMs alone. Each line of input ends one, and starts the next.
	const script = `"$1" push --all --to "$2" --every 1s -F 99 & jtop=$!
		for name in early late; do sleep 600 | OTEL_SERVICE_NAME=$name "$3" -Xmx32m -cp "$4" Shifts >/dev/null & read next; kill $!; done
		kill $jtop; wait $jtop`
	shell := exec.Command("unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", script, "sh",
		testjvm.Jtop(t), "http://"+c.http, jdk.Tool("java"), testjvm.Classes(t, jdk, "Shifts"))
	var said strings.Builder
	shell.Stderr = &said
	input, err := shell.StdinPipe()
	must(t, errors.Join(err, shell.Start()))
	defer shell.Process.Kill() //nolint:errcheck // only if the test has failed
	for _, service := range []string{"early", "late"} {
		c.await("profile of "+service, func(r received) bool {
			return r.Resource["service.name"] == service && strings.Contains(fmt.Sprint(r.Stacks), "Shifts.work;")
		})
		fmt.Fprintln(input)
	}
	if err := shell.Wait(); err != nil || strings.Count(said.String(), "following") != 2 || !strings.Contains(said.String(), "Shifts has exited") {
		t.Errorf("%v:\n%s", err, &said)
	}
}

func TestTheCauseOfDeathIsSent(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.start()
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "Mortal"})
	run := exec.CommandContext(t.Context(), testjvm.Jtop(t), "push", "-p", fmt.Sprint(jvm.PID), "--to", "http://"+c.http, "--every", "1s", "-e", "wall")
	var said strings.Builder
	run.Stderr = &said
	must(t, run.Start())
	c.await("profile", func(r received) bool { return len(r.Stacks) > 0 })
	jvm.Ask("7")
	c.await("death", func(r received) bool { return r.Attributes["jtop.rule"] == "death" })
	if err := run.Wait(); err != nil || !strings.Contains(said.String(), "Mortal has exited with status 7") {
		t.Errorf("%v:\n%s", err, &said)
	}
}
