package format

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jtop/internal/profile"
	"jtop/internal/profile/export"
)

func servingShop() *profile.Recording {
	const ms = time.Millisecond
	query := profile.RequestPart{
		Kind: profile.AtDatabase, From: 10 * ms, To: 800 * ms, Spent: 700 * ms, Calls: 500, Peer: "10.0.0.7:5432", Statement: "select ?", Stack: 1,
	}
	odd := profile.RequestPart{Kind: hostileName, To: ms, Spent: ms, Peer: hostileName, Statement: hostileName}
	r := shop()
	r.RequestReport = &profile.RequestReport{
		To: time.Second, Problem: hostileName,
		Requests: []profile.Request{{
			Endpoint: "GET /orders/{id}", End: 900 * ms, Duration: 800 * ms, Count: 2, Total: 1600 * ms, TraceID: "4bf9", Parts: []profile.RequestPart{query},
		}},
		UnderWay: []profile.Request{{
			Endpoint: hostileName, End: time.Second, Duration: ms, Count: 1, Task: true, Async: true, TraceID: hostileName, Parts: []profile.RequestPart{odd},
		}},
		Stacks: [][]profile.Call{{{Method: profile.Method{Name: "com.acme.Cart.total", File: "Cart.java"}, Line: 30}}},
	}
	return r
}

func TestASnapshotKeepsRequests(t *testing.T) {
	r, path := servingShop(), filepath.Join(t.TempDir(), "shop.jtop")
	reopen := func() (*profile.Recording, error) {
		if err := Snapshot.Save(path, r, export.Options{}); err != nil {
			t.Fatal(err)
		}
		return Open(path)
	}
	opened, err := reopen()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(r.RequestReport, opened.RequestReport); diff != "" {
		t.Error(diff)
	}
	r.RequestReport.Requests[0].Count = 0
	if _, err := reopen(); err == nil {
		t.Error("a request that stands for none was accepted")
	}
}

func TestReportsHaveRequestsIfThereAreAny(t *testing.T) {
	for format, heading := range map[string]string{"text": "== Requests", "html": `id="requests"`} {
		r := servingShop()
		options := export.Options{Query: r.Whole(profile.CPU)}
		report := string(render(t, format, r, options))
		for _, want := range []string{heading, "database, 500 times  select ?  Cart.total:30", "took 800 ms", "trace 4bf9", "under way"} {
			if !strings.Contains(report, want) {
				t.Errorf("%s lacks %q:\n%s", format, want, report)
			}
		}
		if strings.Contains(report, "\x1b") || format == "html" && strings.Contains(report, "<img src=x") {
			t.Errorf("%s has a name as it is", format)
		}
		r.RequestReport = &profile.RequestReport{To: time.Second, Problem: "no BPF"}
		if strings.Contains(string(render(t, format, r, options)), heading) {
			t.Errorf("%s has the section without requests", format)
		}
	}
}
