package requests

import (
	"slices"
	"strings"
	"testing"
	"time"

	"jtop/internal/profile"
)

const ms, second = time.Millisecond, time.Second

var whole = Selection{To: 10}

// recorded returns ten seconds in which some requests finished.
func recorded(finished ...profile.Request) *profile.Recording {
	r := &profile.Recording{}
	for i := range 10 {
		r.Moments = append(r.Moments, profile.Moment{Second: i, Seconds: 1})
	}
	r.RequestReport = &profile.RequestReport{To: 10 * second, Requests: finished, Stacks: [][]profile.Call{{
		{Method: profile.Method{Name: "java.net.Socket.read"}}, {Method: profile.Method{Name: "com.acme.Stock.take", File: "Stock.java"}, Line: 44},
	}}}
	return r
}

func took(endpoint string, count int64, duration time.Duration, parts ...profile.RequestPart) profile.Request {
	return profile.Request{Endpoint: endpoint, End: 9 * second, Duration: duration, Count: count, Total: duration * time.Duration(count), Parts: parts}
}

func task(q profile.Request) profile.Request {
	q.Task = true
	return q
}

func namesOf(rows []Row) string {
	var names []string
	for _, row := range rows {
		names = append(names, row.Name)
	}
	return strings.Join(names, " ")
}

func TestTheTailIsExplainedByWhatOnlyItHas(t *testing.T) {
	cpu := profile.RequestPart{Kind: profile.OnCPU, Spent: 8 * ms}
	query := profile.RequestPart{Kind: profile.AtDatabase, Spent: 500 * ms, Calls: 3, Stack: 1}
	e := Of(recorded(took("a", 490, 8*ms, cpu), took("a", 10, 508*ms, cpu, query)), whole).Endpoints[0]
	if e.Count != 500 || e.Rate != 50 || e.P50 != 8*ms || e.P99 != 508*ms || !e.HasTail || e.SlowCount != 10 || e.Estimated {
		t.Errorf("%+v", e)
	}
	if lead := e.Parts[0]; lead.Brief() != "database, 3 times" || lead.Site != "com.acme.Stock.take(Stock.java:44)" || lead.ShortSite() != "Stock.take:44" {
		t.Errorf("%+v", lead)
	}
}

func TestUnnamedRequestsGoToRequestsThatTookAsLong(t *testing.T) {
	summary := Of(recorded(
		took("a", 30, ms), took("b", 10, ms), task(took("job", 40, ms)), took(profile.Unnamed, 360, ms), took(profile.Unnamed, 5, ms/100),
	), whole)
	want := map[string]string{"a": "~30", "b": "~10", "job": "4.0", profile.Unnamed: "0.5"}
	for _, row := range summary.Rows() {
		if got := row.Figures().Rate; got != want[row.Name] {
			t.Errorf("%s has %s a second, want %s", row.Name, got, want[row.Name])
		}
	}
}

func TestWaitsThatNoLookMetGoToThoseOfRequestsThatTookAsLong(t *testing.T) {
	other := profile.RequestPart{Kind: profile.Elsewhere, Spent: 50 * ms}
	lock := profile.RequestPart{Kind: profile.AtLock, Spent: 60 * ms, Stack: 1}
	computing := profile.RequestPart{Kind: profile.OnCPU, Spent: 60 * ms, Stack: 1}
	call := profile.RequestPart{Kind: profile.AtSocket, Spent: 50 * ms, Calls: 1, Peer: "db:1"}
	query := profile.RequestPart{Kind: profile.AtDatabase, Spent: 60 * ms, Calls: 1, Peer: "db:1", Statement: "select ?", Stack: 1}
	for name, c := range map[string]struct {
		unseen, seen profile.Request
		kind         profile.TimeKind
		spent        time.Duration
	}{
		"a lock":            {took("a", 90, 50*ms, other), took("a", 10, 60*ms, lock), profile.AtLock, 51 * ms},
		"a query":           {took("a", 90, 50*ms, call), took("a", 10, 60*ms, query), profile.AtDatabase, 51 * ms},
		"too few looks":     {took("a", 99, 50*ms, other), took("a", 1, 60*ms, lock), profile.Elsewhere, 49500 * time.Microsecond},
		"another length":    {took("a", 90, 50*ms, other), took("a", 10, 90*ms, lock), profile.Elsewhere, 45 * ms},
		"a call is no lock": {took("a", 90, 50*ms, call), took("a", 10, 60*ms, lock), profile.AtSocket, 45 * ms},
		"a wait is no call": {took("a", 90, 50*ms, other), took("a", 10, 60*ms, query), profile.Elsewhere, 45 * ms},
		"a wait is no work": {took("a", 90, 50*ms, other), took("a", 10, 60*ms, computing), profile.Elsewhere, 45 * ms},
	} {
		e := Of(recorded(c.unseen, c.seen), whole).Endpoints[0]
		if lead := e.Parts[0]; e.Count != 100 || e.Estimated || lead.Kind != c.kind || lead.Spent.Round(time.Microsecond) != c.spent {
			t.Errorf("%s: %+v", name, e)
		}
	}
}

func TestManyRequestsWithoutANameAreACaveat(t *testing.T) {
	summary := Of(recorded(took("a", 5, 500*ms), took(profile.Unnamed, 500, ms)), whole)
	if len(summary.Caveats) != 1 || !strings.HasPrefix(summary.Caveats[0], "500 quick requests got no name") {
		t.Errorf("%q", summary.Caveats)
	}
}

func TestSelectionNarrowsOnlyTheSlowRequests(t *testing.T) {
	r := recorded(took("a", 1, 300*ms), took("a", 1, 100*ms), took("b", 1, 400*ms), took(profile.NotTimed, 7, second))
	summary := Of(r, Selection{To: 10, Endpoint: "a", Slower: 200 * ms})
	if len(summary.Slow) != 1 || summary.Slow[0].Duration != 300*ms || len(summary.Endpoints) != 2 || !strings.Contains(summary.Caveats[0], "about 7") {
		t.Errorf("%+v", summary)
	}
}

func TestARewoundRequestHasNothingOfItsFuture(t *testing.T) {
	summary := Of(recorded(took("a", 1, 8*second,
		profile.RequestPart{Kind: profile.AtDatabase, To: 6 * second, Spent: 4 * second, Calls: 100},
		profile.RequestPart{Kind: profile.OnCPU, From: 6 * second, To: 8 * second, Spent: 2 * second},
	)), Selection{To: 4})
	q := summary.Slow[0]
	if len(summary.Endpoints) != 0 || q.Finished || q.Duration != 3*second || len(q.Parts) != 1 || q.Parts[0].Spent != 2*second || q.Parts[0].Calls != 50 {
		t.Errorf("%+v", summary)
	}
}

func TestEveryEndpointUnderWayHasARow(t *testing.T) {
	r := recorded(took("slow", 1, 900*ms), took("stuck", 9, ms), task(took("job", 1, 5*second)))
	r.RequestReport.UnderWay = append(slices.Repeat([]profile.Request{took("stuck", 1, 7*second)}, 2*maxSlow),
		took("new", 1, 2*second), task(took("loop", 1, 8*second)))
	summary := Of(r, whole)
	rows := summary.Rows()
	if namesOf(rows) != "stuck new slow loop job" || rows[1].Figures() != (Figures{"0", "-", "-", ">3.00 s"}) {
		t.Errorf("%s: %+v", namesOf(rows), rows[1].Figures())
	}
}

func TestThreadsTellOfOlderRequestsOnce(t *testing.T) {
	r := recorded()
	r.ThreadReport = &profile.ThreadReport{Threads: []profile.ThreadInfo{{Work: profile.Work{Endpoint: "a", For: 9 * second}}}}
	count := func(selection Selection) int { return len(Of(r, selection).Slow) }
	if count(whole) != 0 {
		t.Error("a request that began while they were timed is taken from the threads")
	}
	r.RequestReport.From = 5 * second
	if count(whole) != 1 {
		t.Error("a request older than the timing is missing")
	}
	r.RequestReport.UnderWay = []profile.Request{took("a", 1, 8*second)}
	if count(whole) != 1 {
		t.Error("a request in a cut report is listed twice")
	}
	r.RequestReport = nil
	if count(whole) != 1 || count(Selection{To: 3}) != 0 {
		t.Error("without a report, the threads are not those of the window's end")
	}
}

func TestAMeanAboveItsBucketDoesNoHarm(t *testing.T) {
	odd := took("a", 5, 2*ms)
	odd.Total = time.Hour
	if e := Of(recorded(took("a", 95, ms), odd), whole).Endpoints[0]; e.P99 > e.Max {
		t.Errorf("%+v", e)
	}
}

func TestACallIsOnePartWhetherOrNotItsLineWasSeen(t *testing.T) {
	unseen := profile.RequestPart{Kind: profile.AtSocket, Spent: 600 * ms, Calls: 1, Peer: "10.0.0.7:80"}
	seen := unseen
	seen.Stack = 1
	parts := Of(recorded(took("a", 20, 610*ms, unseen), took("a", 20, 620*ms, seen)), whole).Endpoints[0].Parts
	if len(parts) != 1 || parts[0].Spent != 600*ms || parts[0].ShortSite() != "Stock.take:44" {
		t.Errorf("%+v", parts)
	}
}
