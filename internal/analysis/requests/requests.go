// Package requests sums the requests of a recording by endpoint, and says where the slow ones lose their time.
package requests

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"jtop/internal/profile"
)

// Summary is the requests of some seconds. Its lists come worst first, and its texts are from the JVM as they are.
type Summary struct {
	Endpoints []Endpoint `json:"endpoints"`
	Slow      []Request  `json:"slow"` // with those under way
	Caveats   []string   `json:"caveats"`
	// Oldest has the oldest request under way of every endpoint, whatever the selection leaves in Slow.
	Oldest []Request `json:"-"`
}

// Request is one request or task.
type Request struct {
	Endpoint string        `json:"endpoint"`
	Duration time.Duration `json:"duration_ns"` // so far, unless it has finished
	Finished bool          `json:"finished"`
	TraceID  string        `json:"trace_id"`
	Parts    []Part        `json:"parts"`
	Began    time.Duration `json:"-"` // from the recording's start
	Task     bool          `json:"-"`
}

// Part is time of one kind in one place.
type Part struct {
	Kind      profile.TimeKind `json:"kind"`
	Site      string           `json:"site"`
	Spent     time.Duration    `json:"ns"`
	Calls     int              `json:"calls"`
	Peer      string           `json:"peer"`
	Statement string           `json:"statement"`

	Call     profile.Call   `json:"-"` // the site
	Stack    []profile.Call `json:"-"` // taken during the part, innermost first; may be nil
	From, To time.Duration  `json:"-"` // within one request
}

// What names the part: "database 10.0.0.7:5432, 500 times".
func (p *Part) What() string {
	if p.Calls > 1 {
		return fmt.Sprintf("%s, %d times", p.Kind.Describe(p.Peer), p.Calls)
	}
	return p.Kind.Describe(p.Peer)
}

// Selection picks the requests that ended in the seconds [From, To), or were under way at their end.
type Selection struct {
	From, To int
	Endpoint string        // of Summary.Slow, or "" for all
	Slower   time.Duration // the least of Summary.Slow
}

// maxSlow bounds the finished requests in a summary, and again those under way.
const maxSlow = 20

// Of sums a recording's requests.
func Of(r *profile.Recording, selection Selection) Summary {
	summary := Summary{Endpoints: []Endpoint{}, Slow: []Request{}, Caveats: []string{}}
	w := newWindow(r, selection)
	if w.report.Problem != "" {
		summary.Caveats = append(summary.Caveats, w.report.Problem)
	}
	summary.Endpoints = append(summary.Endpoints, w.endpoints()...)
	if untimed := w.countOf(profile.NotTimed); untimed > 0 {
		summary.Caveats = append(summary.Caveats,
			fmt.Sprintf("about %.0f exchanges were not timed: they are TLS handshakes, HTTP/2 or another protocol", untimed))
	}
	if unnamed := w.countOf(profile.Unnamed); unnamed > weightOf(w.buckets)/20 && len(summary.Endpoints) > 1 {
		summary.Caveats = append(summary.Caveats,
			fmt.Sprintf("%.0f quick requests got no name, so an endpoint's rate may be too low and its P50 too high", unnamed))
	}
	wanted := func(q Request) bool {
		return q.Duration >= selection.Slower && q.Endpoint != profile.NotTimed && (selection.Endpoint == "" || q.Endpoint == selection.Endpoint)
	}
	underWay := w.underWay()
	summary.Oldest = oldestOfEach(underWay)
	for _, requests := range [][]Request{underWay, w.slowest(wanted)} {
		requests = slices.DeleteFunc(requests, func(q Request) bool { return !wanted(q) })
		slices.SortStableFunc(requests, slowerFirst)
		summary.Slow = append(summary.Slow, requests[:min(len(requests), maxSlow)]...)
	}
	slices.SortStableFunc(summary.Slow, slowerFirst)
	return summary
}

func oldestOfEach(underWay []Request) (oldest []Request) {
	seen := map[string]bool{profile.NotTimed: true}
	for _, q := range slices.SortedStableFunc(slices.Values(underWay), slowerFirst) {
		if !seen[q.Endpoint] {
			seen[q.Endpoint], oldest = true, append(oldest, q)
		}
	}
	return oldest
}

func slowerFirst(a, b Request) int { return cmp.Compare(b.Duration, a.Duration) }

// window is the selected part of a report.
type window struct {
	*profile.Recording
	report   *profile.RequestReport
	from, to time.Duration
	second   int          // the end of the selection
	buckets  []bucket     // the quickest first
	sites    map[int]Part // by stack, with only the site
}

func newWindow(r *profile.Recording, selection Selection) *window {
	w := &window{Recording: r, report: cmp.Or(r.RequestReport, &profile.RequestReport{}), second: min(selection.To, r.End()), sites: map[int]Part{}}
	w.from, w.to = max(time.Duration(selection.From)*time.Second, w.report.From), w.report.To
	if selection.To < r.End() {
		w.to = min(time.Duration(selection.To)*time.Second, w.to)
	}
	for i := range w.report.Requests {
		if q := &w.report.Requests[i]; w.holds(q) {
			w.buckets = append(w.buckets, bucket{q, float64(q.Count)})
		}
	}
	slices.SortStableFunc(w.buckets, func(a, b bucket) int { return cmp.Compare(a.Duration, b.Duration) })
	w.buckets = shareOutUnnamed(w.buckets)
	return w
}

func (w *window) slowest(wanted func(Request) bool) (slowest []Request) {
	for _, b := range slices.Backward(w.buckets) {
		if len(slowest) < maxSlow && wanted(Request{Endpoint: b.Endpoint, Duration: b.Duration}) {
			slowest = append(slowest, w.describe(b.Request, true))
		}
	}
	return slowest
}

// underWay adds to the timed requests those that only the threads tell of: older than jtop, or seen without BPF.
func (w *window) underWay() (requests []Request) {
	add := func(q *profile.Request) {
		if began := q.End - q.Duration; began < w.to {
			request := w.describe(q, false)
			request.cutAt(w.to - began)
			requests = append(requests, request)
		}
	}
	for i := range w.report.UnderWay {
		add(&w.report.UnderWay[i])
	}
	for i := range w.report.Requests {
		if q := &w.report.Requests[i]; q.End >= w.to && w.to < w.report.To {
			add(q)
		}
	}
	return append(requests, w.seenInThreads(requests)...)
}

// cutAt leaves out what a request did after the window's end. A part that goes on keeps its share of time and calls.
func (q *Request) cutAt(age time.Duration) {
	q.Duration = age
	q.Parts = slices.DeleteFunc(q.Parts, func(p Part) bool { return p.From >= age })
	for i := range q.Parts {
		if p := &q.Parts[i]; p.To > age {
			share := float64(age-p.From) / float64(p.To-p.From)
			p.To, p.Spent, p.Calls = age, time.Duration(share*float64(p.Spent)), int(math.Ceil(share*float64(p.Calls)))
		}
	}
	slices.SortStableFunc(q.Parts, longerFirst)
}

func (w *window) describe(q *profile.Request, finished bool) Request {
	request := Request{Endpoint: q.Endpoint, Duration: q.Duration, Finished: finished, TraceID: q.TraceID, Began: q.End - q.Duration, Task: q.Task, Parts: []Part{}}
	for i := range q.Parts {
		request.Parts = append(request.Parts, w.partOf(&q.Parts[i]))
	}
	slices.SortStableFunc(request.Parts, longerFirst)
	return request
}

func longerFirst(a, b Part) int { return cmp.Compare(b.Spent, a.Spent) }

func (w *window) partOf(p *profile.RequestPart) Part {
	stack := w.report.StackOf(p)
	part, found := w.sites[p.Stack]
	if !found {
		part = w.partAt(stack)
		w.sites[p.Stack] = part
	}
	part.Kind, part.Spent, part.Calls, part.Peer, part.Statement = p.Kind, p.Spent, p.Calls, p.Peer, p.Statement
	part.From, part.To = p.From, p.To
	return part
}

// partAt returns a part that has only its stack and site.
func (w *window) partAt(stack []profile.Call) Part {
	const longest = 1000 // a file can have any number of parts share one name of any length
	site, _ := w.Application.Where(stack)
	site.Tier, site.Name, site.File = profile.NoTier, site.Name[:min(len(site.Name), longest)], site.File[:min(len(site.File), longest)]
	return Part{Site: site.Spelled(), Call: site, Stack: stack}
}

// Load is how much a server was asked to do.
type Load struct {
	Requests  float64
	PerSecond float64
	Busy      float64 // the mean number of requests under way
}

// LoadOf counts the requests that ended in the seconds [from, to). Tasks are left out, as only the long ones are seen.
func LoadOf(r *profile.Recording, from, to int) (load Load) {
	w := newWindow(r, Selection{From: from, To: to})
	seconds := (w.to - w.from).Seconds()
	for i := range w.report.Requests {
		q := &w.report.Requests[i]
		if seconds > 0 && !q.Task && q.Endpoint != profile.NotTimed && w.holds(q) {
			load.Requests += float64(q.Count)
			load.PerSecond += float64(q.Count) / seconds
			load.Busy += q.Total.Seconds() / seconds
		}
	}
	return load
}

func (w *window) holds(q *profile.Request) bool {
	return w.from <= q.End && (q.End < w.to || w.to == w.report.To)
}
