package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"jtop/internal/analysis/requests"
	"jtop/internal/testing/testjvm"
)

func TestRequestsOfARealServer(t *testing.T) {
	const endpoint = "GET /call/urlconnection"
	testjvm.NewestFrom(t, 17, func(t *testing.T, jdk testjvm.JDK) {
		site := testjvm.ServerNamed(t, "tomcat-11").Start(t, jdk, testjvm.ServerOptions{})
		site.Load(t, endpoint, 2, 10*time.Millisecond).Await(t, 4)
		pid, snapshot := strconv.Itoa(site.PID), filepath.Join(t.TempDir(), "site.jtop")
		live := newJtopRun(t, "requests", "-p", pid, "-d", "3s", "--read-only", "-o", snapshot).start().end(0).stdout.String()
		for _, want := range []string{endpoint + " took", "socket " + site.Backend, testjvm.SiteOf(t, "urlconnection")} {
			if !strings.Contains(live, want) || strings.Contains(live, "hunter2") {
				t.Errorf("want %q, and no password:\n%s", want, live)
			}
		}
		if saved := newJtopRun(t, "requests", snapshot).start().end(0).stdout.String(); saved != live {
			t.Errorf("the snapshot says:\n%s\nand the JVM said:\n%s", saved, live)
		}

		newJtopRun(t, "record", "-p", pid, "-d", "2s", "-o", snapshot).start().end(0)
		var summary requests.Summary
		demand(t, json.Unmarshal(newJtopRun(t, "requests", snapshot, "--json", "--slower", "1m").start().end(0).stdout.Bytes(), &summary))
		timed := func(e requests.Endpoint) bool { return e.Name == endpoint && e.P50 >= 140*time.Millisecond }
		if !slices.ContainsFunc(summary.Endpoints, timed) || len(summary.Slow) > 0 {
			t.Errorf("of a recording: %+v", summary)
		}
	})
}

func TestRequestsRefusesBadInputInOneLine(t *testing.T) {
	stacks := filepath.Join(t.TempDir(), "cpu.collapsed")
	demand(t, os.WriteFile(stacks, []byte("a;b 1\n"), 0o644))
	for args, want := range map[string]string{
		"": "`jtop requests -p PID`", "4242": "write -p 4242", "a b": "cannot read a", "a.jtop --slower soon": "--slower:", stacks: "has no requests: record",
	} {
		said := newJtopRun(t, append([]string{"requests"}, strings.Fields(args)...)...).start().end(1).said()
		if !strings.Contains(said, want) || strings.Count(said, "\n") != 1 {
			t.Errorf("requests %s said %q, want %q", args, said, want)
		}
	}
}
