package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"jtop/internal/analysis/verdict"
	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

func askWhy(t *testing.T, args ...string) (found verdict.Verdict) {
	t.Helper()
	run := newJtopRun(t, append([]string{"why", "--json"}, args...)...).start().end(0)
	demand(t, json.Unmarshal(run.stdout.Bytes(), &found))
	return found
}

// demandFinding asks once, about an incident that is under way. It must be the worst finding, at a site that fits.
func demandFinding(t *testing.T, jvm *testjvm.JVM, rule string, fits func(site string) bool, flags ...string) *verdict.Finding {
	t.Helper()
	found := askWhy(t, append([]string{"-p", strconv.Itoa(jvm.PID)}, flags...)...)
	if worst := found.Worst(); worst == nil || worst.Rule != rule || !fits(worst.Site) {
		t.Fatalf("want %s first, at the guilty line: %+v", rule, found)
	}
	return found.Worst()
}

// stage puts an incident on Netty, which starts much faster than Spring Boot.
func stage(t *testing.T, jdk testjvm.JDK, fault string) (incident testjvm.Incident, jvm *testjvm.JVM, backend string) {
	incident = testjvm.Incidents[slices.IndexFunc(testjvm.Incidents, func(i testjvm.Incident) bool { return i.Fault == fault })]
	if fault != "pool" { // which needs a thread for each request
		incident.Server = "netty"
	}
	jvm, backend = incident.Stage(t, jdk)
	jvm.Favour()
	return incident, jvm, backend
}

// These run alone, since on a crowded machine the lack of a CPU would rightly be the finding.
func TestWhyEndsAtTheGuiltyLine(t *testing.T) {
	for _, fault := range []string{"garbage", "parse", "executor", "proxy", "file"} {
		t.Run(fault, func(t *testing.T) {
			incident, jvm, _ := stage(t, testjvm.Newest(t), fault)
			demandFinding(t, jvm, incident.Rule, func(site string) bool { return incident.IsGuilty(t, site) }, "-d", "7s")
		})
	}
}

func TestAnExhaustedPoolShowsEverywhere(t *testing.T) {
	t.Parallel()
	incident, jvm, backend := stage(t, testjvm.Newest(t), "pool")
	pid, snapshot := strconv.Itoa(jvm.PID), filepath.Join(t.TempDir(), "pool.jtop")
	live := demandFinding(t, jvm, incident.Rule, func(site string) bool { return incident.IsGuilty(t, site) }, "-d", "4s", "--read-only", "-o", snapshot)
	if !strings.Contains(live.Title, "HikariCP") || !strings.Contains(live.Evidence[0], backend) {
		t.Errorf("the pool or the peer %s is not named: %+v", backend, live)
	}
	if saved := askWhy(t, snapshot); saved.Worst() == nil || saved.Worst().Title != live.Title || saved.Worst().Site != live.Site {
		t.Errorf("the snapshot says %+v, and the JVM said %+v", saved, live)
	}
	if chosen := askWhy(t, snapshot, "--app", "org.springframework"); chosen.Worst() == nil || !strings.HasPrefix(chosen.Worst().Site, "org.springframework.") {
		t.Errorf("with --app: %+v", chosen)
	}
	if table := newJtopRun(t, "threads", "-p", pid).start().end(0).stdout.String(); strings.Count(table, "stuck on socket "+backend) != 3 {
		t.Errorf("the three holders are not stuck:\n%s", table)
	}
	for condition, news := range map[string]string{"blocked>10": "threads are blocked", "stuck>2": "threads are stuck"} {
		newJtopRun(t, "record", "-p", pid, "--read-only", "--when", condition, "-d", "1s", "-o", "out.jtop").start().await(news).end(0)
	}
}

func TestThreadsWithoutWorkAreNotStuck(t *testing.T) {
	t.Parallel()
	onOldestAndNewest(t, func(t *testing.T, jdk testjvm.JDK) {
		pid := strconv.Itoa(testjvm.Start(t, jdk, testjvm.Program{Main: "Quiet"}).PID)
		if found := askWhy(t, "-p", pid, "-d", "7s"); found.Worst() != nil {
			t.Errorf("a false alarm: %+v", found.Worst())
		}
		var listing struct {
			Threads []struct {
				Name  string
				Stall profile.Stall
			}
		}
		demand(t, json.Unmarshal(newJtopRun(t, "threads", "-p", pid, "--json").start().end(0).stdout.Bytes(), &listing))
		idle := 0
		for _, thread := range listing.Threads {
			if thread.Stall.Stuck() {
				t.Errorf("%s is %v", thread.Name, thread.Stall)
			} else if thread.Stall.On == profile.OnNothing {
				idle++
			}
		}
		if idle < 36 {
			t.Errorf("only %d threads are idle", idle)
		}
	})
}

func TestWhyOnAJVMThatHangs(t *testing.T) {
	t.Parallel()
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "Waits", Flags: []string{
		"-XX:+UseSerialGC", "-Xbatch", "-XX:-TieredCompilation", "-XX:CompileThreshold=5000", "-XX:+SafepointTimeout", "-XX:SafepointTimeoutDelay=300",
	}})
	for line := jvm.Ask("stall"); !strings.Contains(line, "Timeout detected"); {
		line = jvm.ReadLine()
	}
	demandStandstill := func(title, site string) {
		found := askWhy(t, "-p", strconv.Itoa(jvm.PID), "-d", "4s")
		if !slices.ContainsFunc(found.Findings, func(f verdict.Finding) bool {
			return f.Severity == verdict.Critical && strings.Contains(f.Title, title) && strings.HasPrefix(f.Site, site)
		}) {
			t.Errorf("want %q: %+v", title, found)
		}
	}
	demandStandstill("waiting for a thread to reach a safepoint", "Waits.countedLoops(")
	demand(t, syscall.Kill(jvm.PID, syscall.SIGSTOP))
	demandStandstill("stopped by a signal", "")
}

func TestWhyRefusesBadInputInOneLine(t *testing.T) {
	junk := filepath.Join(t.TempDir(), "junk.jtop")
	demand(t, os.WriteFile(junk, []byte("PK\x03\x04"), 0o644))
	for args, want := range map[string]string{
		"": "-p PID", "4242": "write -p 4242", "a b": "cannot read a", "-p 1 a.jtop": "drop one", "a.jtop -d 5s": "judged whole",
		"-p 1 -d soon": "-d:", "-p 1 -o -": "name a file", junk: "junk.jtop",
	} {
		said := newJtopRun(t, append([]string{"why"}, strings.Fields(args)...)...).start().end(1).said()
		if !strings.Contains(said, want) || strings.Count(said, "\n") != 1 {
			t.Errorf("why %s said %q, want %q", args, said, want)
		}
	}
}

func TestFailOnSetsTheExitStatus(t *testing.T) {
	t.Parallel()
	folder, err := filepath.Abs("../analysis/verdict/testdata/incidents")
	demand(t, err)
	warning, sound := filepath.Join(folder, "Routing.jtop"), filepath.Join(folder, "Shop.jtop")
	newJtopRun(t, "why", warning).start().end(0)
	newJtopRun(t, "why", warning, "--fail-on", "warning").start().end(3)
	newJtopRun(t, "why", warning, "--fail-on", "critical").start().end(0)
	newJtopRun(t, "why", sound, "--fail-on", "warning").start().end(0)
	newJtopRun(t, "why", sound, "--fail-on", "note").start().await("takes warning or critical").end(1)
}

func TestWhyNamesTheEndpointTheLineAndTheStatement(t *testing.T) {
	url, _ := testjvm.Postgres(t)
	site := testjvm.SpringMVC.Start(t, testjvm.Newest(t), testjvm.ServerOptions{JDBC: url, TLS: true})
	for request, want := range map[string]struct{ site, title, statement string }{
		"POST /reserve": {"reserve", "POST /reserve takes", "update stock set n = n - ? where sku = ?"},
		"GET /orders/1": {"orders", "queries, one after another", "id=?"},
	} {
		load := site.Load(t, request, 1, 20*time.Millisecond)
		load.Await(t, 20)
		demandWait(t, site, testjvm.SiteOf(t, want.site), want.title, want.statement)
		load.Stop()
	}
}

func TestWhyFindsASlowBackendThatNoThreadWaitsFor(t *testing.T) {
	site := testjvm.SpringWebFlux.Start(t, testjvm.Newest(t), testjvm.ServerOptions{})
	site.Favour()
	site.Load(t, "GET /quotes/{n}", 4, 37*time.Millisecond).Await(t, 8)
	demandWait(t, site, "", "GET /quotes/{id} takes", site.Backend)
}

// demandWait allows other findings before it, as a young server on a crowded machine does lack a CPU.
func demandWait(t *testing.T, site *testjvm.Site, line string, words ...string) {
	t.Helper()
	found := askWhy(t, "-p", strconv.Itoa(site.PID), "-d", "8s")
	if !slices.ContainsFunc(found.Findings, func(f verdict.Finding) bool {
		said := f.Title + strings.Join(f.Evidence, " ")
		lacks := func(word string) bool { return !strings.Contains(said, word) }
		return f.Rule == "io-wait" && f.Severity > verdict.Note && strings.HasSuffix(f.Site, line) && !slices.ContainsFunc(words, lacks)
	}) {
		t.Errorf("want %q at %s: %+v", words, line, found.Findings)
	}
}
