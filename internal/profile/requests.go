package profile

import (
	"slices"
	"time"
)

// The names of exchanges that have no endpoint.
const (
	// Unnamed requests ended before jtop looked at them.
	Unnamed = "[not named]"
	// NotTimed exchanges are of a connection on which the server had no HTTP/1 request: handshakes, HTTP/2 or others.
	NotTimed = "[not timed]"
	// MoreEndpoints stands for those past the limit.
	MoreEndpoints = "[more endpoints]"
)

// RequestReport is a histogram of each endpoint's requests over time, with an example in each bucket.
// Its times count from the recording's start.
type RequestReport struct {
	From     time.Duration `json:"from_ns"`
	To       time.Duration `json:"to_ns"`
	Requests []Request     `json:"finished"`
	UnderWay []Request     `json:"under_way,omitempty"` // at To
	Stacks   [][]Call      `json:"stacks,omitempty"`
	// Problem says what was not timed, and why.
	Problem string `json:"problem,omitempty"`
}

// Request is a request or an executor's task. It is the slowest of some that took about as long at about that time.
type Request struct {
	Endpoint string        `json:"endpoint"` // GET /orders/{id}, or the application's first method
	End      time.Duration `json:"end_ns"`
	Duration time.Duration `json:"duration_ns"`
	Count    int64         `json:"count"`    // of those that it stands for
	Total    time.Duration `json:"total_ns"` // of their durations
	// Task marks one that no client is known to wait for. Its time is right to some 10 ms.
	Task bool `json:"task,omitempty"`
	// Async marks one that kept no thread while it waited.
	Async   bool          `json:"async,omitempty"`
	TraceID string        `json:"trace_id,omitempty"`
	Parts   []RequestPart `json:"parts,omitempty"` // in the order in which they began
}

// RequestPart is all of a request's time of one kind, in one place.
type RequestPart struct {
	Kind TimeKind `json:"kind"`
	// From and To count from the request's beginning. Other parts may lie between them.
	From      time.Duration `json:"from_ns"`
	To        time.Duration `json:"to_ns"`
	Spent     time.Duration `json:"ns"`
	Calls     int           `json:"calls,omitempty"`
	Peer      string        `json:"peer,omitempty"`
	Statement string        `json:"statement,omitempty"` // SQL without its values, or a call's method and path
	Stack     int           `json:"stack,omitempty"`     // for RequestReport.StackOf
}

// StackOf returns a stack that was taken during a part, innermost first, or nil.
func (r *RequestReport) StackOf(part *RequestPart) []Call {
	if part.Stack < 1 || part.Stack > len(r.Stacks) {
		return nil
	}
	return r.Stacks[part.Stack-1]
}

// WithUsedStacks returns a copy without the stacks that no part refers to.
func (r *RequestReport) WithUsedStacks() *RequestReport {
	kept, indexes := *r, map[int]int{}
	kept.Stacks = nil
	for _, list := range []*[]Request{&kept.Requests, &kept.UnderWay} {
		*list = slices.Clone(*list)
		for i := range *list {
			parts := slices.Clone((*list)[i].Parts)
			for j := range parts {
				if stack := r.StackOf(&parts[j]); stack != nil && indexes[parts[j].Stack] == 0 {
					kept.Stacks = append(kept.Stacks, stack)
					indexes[parts[j].Stack] = len(kept.Stacks)
				}
				parts[j].Stack = indexes[parts[j].Stack]
			}
			(*list)[i].Parts = parts
		}
	}
	return &kept
}

// Valid reports whether a report from a file can be summed.
func (r *RequestReport) Valid() bool {
	const longest, most = 10 * 365 * 24 * time.Hour, 1 << 32
	plausible := func(d time.Duration) bool { return 0 <= d && d <= longest }
	badPart := func(p RequestPart) bool {
		return !plausible(p.Spent) || !plausible(p.From) || !plausible(p.To) || p.Calls < 0
	}
	bad := func(q Request) bool {
		return q.Count < 1 || q.Count > most || !plausible(q.Duration) || !plausible(q.Total) || slices.ContainsFunc(q.Parts, badPart)
	}
	return plausible(r.From) && plausible(r.To) && !slices.ContainsFunc(r.Requests, bad) && !slices.ContainsFunc(r.UnderWay, bad)
}
