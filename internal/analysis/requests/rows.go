package requests

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// Row is an endpoint as every table shows it. Its Count is 0 if all of its requests are still under way.
type Row struct {
	Endpoint
	Oldest *Request // of those under way, or nil
}

// Rows lists the endpoints with requests before those with tasks, and in each kind the stuck ones first.
func (s *Summary) Rows() []Row {
	rows, places := make([]Row, len(s.Endpoints)), map[string]int{}
	for i, e := range s.Endpoints {
		rows[i], places[e.Name] = Row{Endpoint: e}, i
	}
	for i, q := range s.Oldest {
		at, found := places[q.Endpoint]
		if !found {
			at, rows = len(rows), append(rows, Row{Endpoint: Endpoint{Name: q.Endpoint, Task: q.Task}})
		}
		rows[at].Oldest = &s.Oldest[i]
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(a.rank(), b.rank()) })
	return rows
}

func (r *Row) rank() (rank int) {
	if r.Task {
		rank = 2
	}
	if !r.Stuck() {
		rank++
	}
	return rank
}

// Stuck reports whether a request under way has taken far longer than any that finished.
func (r *Row) Stuck() bool {
	return r.Oldest != nil && r.Oldest.Duration >= max(profile.StuckWait, 2*r.Max)
}

// Pending reports whether the oldest request under way says more than the finished ones.
func (r *Row) Pending() bool { return r.Oldest != nil && (r.Count == 0 || r.Stuck()) }

// Longest is the time of the slowest request, finished or not.
func (r *Row) Longest() time.Duration {
	if r.Pending() {
		return r.Oldest.Duration
	}
	return r.Max
}

// Lead returns the part that explains most, or nil.
func (r *Row) Lead() *Part {
	if r.Pending() {
		return r.Oldest.Lead()
	}
	return first(r.Parts)
}

// Lead returns the longest part, or nil.
func (q *Request) Lead() *Part { return first(q.Parts) }

func first(parts []Part) *Part {
	if len(parts) == 0 {
		return nil
	}
	return &parts[0]
}

// Figures are the texts of a row's columns.
type Figures struct{ Rate, P50, P99, Max string }

// Figures marks an estimate with ~, and a time that still grows with >.
func (r *Row) Figures() Figures {
	f := Figures{Rate: "0", P50: "-", P99: "-", Max: text.Duration(r.Longest())}
	if r.Pending() {
		f.Max = ">" + f.Max
	}
	if r.Count > 0 {
		f.Rate, f.P50, f.P99 = r.About()+rateText(r.Rate), text.Duration(r.P50), text.Duration(r.P99)
	}
	return f
}

// About goes before a count.
func (e *Endpoint) About() string {
	if e.Estimated {
		return "~"
	}
	return ""
}

func rateText(rate float64) string {
	switch {
	case rate < 0.05:
		return "<0.1"
	case rate < 9.95:
		return fmt.Sprintf("%.1f", rate)
	}
	return text.Count(int64(rate + 0.5))
}

// Time is what the part took, or "now" if only a reading of the threads tells of it, without a length.
func (p *Part) Time() string {
	if p.Spent == 0 {
		return "now"
	}
	return text.Duration(p.Spent)
}

// Brief is What without the peer: "database, 500 times".
func (p *Part) Brief() string { return (&Part{Kind: p.Kind, Calls: p.Calls}).What() }

// ShortSite is the site without its package and file: Stock.take:44.
func (p *Part) ShortSite() string {
	name := p.Call.Name
	name = name[strings.LastIndexByte(name[:max(0, strings.LastIndexByte(name, '.'))], '.')+1:]
	if p.Call.Line > 0 {
		return fmt.Sprint(name, ":", p.Call.Line)
	}
	return name
}

// InOrder returns a request's parts in the order in which they began.
func (q *Request) InOrder() []Part {
	return slices.SortedStableFunc(slices.Values(q.Parts), func(a, b Part) int { return cmp.Compare(a.From, b.From) })
}
