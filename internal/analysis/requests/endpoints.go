package requests

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"jtop/internal/profile"
)

// Endpoint is the finished requests or tasks of one name.
type Endpoint struct {
	Name  string        `json:"name"`
	Count int64         `json:"count"`
	Rate  float64       `json:"per_second"`
	P50   time.Duration `json:"p50_ns"`
	P99   time.Duration `json:"p99_ns"`
	Max   time.Duration `json:"max_ns"`
	// Estimated marks a count that is scaled from the requests that lasted long enough to be named.
	Estimated bool `json:"estimated"`
	// Parts are those of a mean slow request, by how much more they take than in the others. Where none stands out,
	// all requests are the slow ones.
	Parts []Part `json:"parts"`

	// Task marks the tasks of an executor, which no client is known to wait for.
	Task bool `json:"task"`

	Async     bool          `json:"-"`
	SlowCount float64       `json:"-"`
	SlowMean  time.Duration `json:"-"`
	HasTail   bool          `json:"-"` // the slow ones stand out
}

// bucket is an example, with how many requests it is taken for.
type bucket struct {
	*profile.Request
	weight float64
}

func weightOf(buckets []bucket) (sum float64) {
	for _, b := range buckets {
		sum += b.weight
	}
	return sum
}

func (w *window) countOf(endpoint string) float64 {
	return weightOf(slices.DeleteFunc(slices.Clone(w.buckets), func(b bucket) bool { return b.Endpoint != endpoint }))
}

// endpoints puts requests before tasks, and the slowest first.
func (w *window) endpoints() (endpoints []Endpoint) {
	byName := map[string][]bucket{}
	for _, b := range w.buckets {
		byName[b.Endpoint] = append(byName[b.Endpoint], b)
	}
	delete(byName, profile.NotTimed)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		endpoints = append(endpoints, w.endpoint(byName[name]))
	}
	rank := func(e Endpoint) time.Duration {
		if e.Task || e.Name == profile.Unnamed {
			return 0
		}
		return e.P99
	}
	slices.SortStableFunc(endpoints, func(a, b Endpoint) int { return cmp.Or(cmp.Compare(rank(b), rank(a)), cmp.Compare(b.P99, a.P99)) })
	return endpoints
}

func (w *window) endpoint(buckets []bucket) Endpoint {
	const standsOut, notable = 4, 100 * time.Millisecond
	count, slowest := weightOf(buckets), buckets[len(buckets)-1]
	e := Endpoint{
		Name: slowest.Endpoint, Count: int64(math.Round(count)), Rate: count / max(w.to-w.from, time.Second).Seconds(),
		P50: percentile(buckets, 0.5), P99: percentile(buckets, 0.99), Max: slowest.Duration, Task: slowest.Task, Async: slowest.Async,
	}
	var counted float64
	for _, b := range buckets {
		counted += float64(b.Count)
	}
	e.Estimated = count > 1.05*counted
	var slowFrom time.Duration
	switch {
	case e.P99 >= standsOut*e.P50 && (e.P99 >= notable || e.Max < notable):
		slowFrom = e.P99 / 2
	case e.Max >= standsOut*e.P50 && e.Max >= notable:
		slowFrom = e.Max / 2
	}
	first := slices.IndexFunc(buckets, func(b bucket) bool { return b.Duration >= slowFrom })
	slow := buckets[first:]
	e.HasTail, e.SlowCount, e.Parts = first > 0, weightOf(slow), w.excess(slow, buckets[:first])
	for _, b := range slow {
		e.SlowMean += time.Duration(float64(b.Total) / float64(b.Count) * b.weight / e.SlowCount)
	}
	return e
}

// percentile is the mean duration in the bucket of the request at that rank.
func percentile(buckets []bucket, share float64) time.Duration {
	left := share * weightOf(buckets)
	for _, b := range buckets {
		left -= b.weight
		if left <= 0 {
			return min(b.Total/time.Duration(b.Count), b.Duration)
		}
	}
	return buckets[len(buckets)-1].Duration
}

type partKey struct {
	kind                  profile.TimeKind
	site, peer, statement string
}

func (p *Part) key() partKey { return partKey{p.Kind, p.Site, p.Peer, p.Statement} }

// sitesOfCalls gives a call whose line was not seen that of the same call in other requests, unless those differ.
func (w *window) sitesOfCalls(buckets []bucket) map[partKey]Part {
	sited := map[partKey]Part{}
	for _, b := range buckets {
		for i := range b.Parts {
			p := w.partOf(&b.Parts[i])
			if p.Site == "" || p.Peer == "" {
				continue
			}
			key := partKey{p.Kind, "", p.Peer, p.Statement}
			if other, seen := sited[key]; seen && other.Site != p.Site {
				p = Part{}
			}
			sited[key] = p
		}
	}
	return sited
}

// meanParts returns the parts of a mean request.
func (w *window) meanParts(buckets []bucket) (parts []Part) {
	index, total := map[partKey]int{}, weightOf(buckets)
	var calls []float64
	sited := w.sitesOfCalls(buckets)
	for _, b := range shareOutUnseen(slices.Clone(buckets)) {
		for i := range b.Parts {
			p := w.partOf(&b.Parts[i])
			if alike := sited[p.key()]; alike.Site != "" {
				p.Site, p.Call, p.Stack = alike.Site, alike.Call, alike.Stack
			}
			at, found := index[p.key()]
			if !found {
				at, index[p.key()] = len(parts), len(parts)
				parts, calls = append(parts, p), append(calls, 0)
				parts[at].Spent = 0
			}
			parts[at].Spent += time.Duration(float64(p.Spent) * b.weight / total)
			calls[at] += float64(p.Calls) * b.weight / total
			parts[at].Calls = int(math.Round(calls[at]))
		}
	}
	return parts
}

func (w *window) excess(slow, others []bucket) []Part {
	const most, least = 6, 100
	usual := map[partKey]time.Duration{}
	for _, p := range w.meanParts(others) {
		usual[p.key()] = p.Spent
	}
	parts := append([]Part{}, w.meanParts(slow)...)
	parts = slices.DeleteFunc(parts, func(p Part) bool { return p.Spent < slow[0].Duration/least })
	slices.SortStableFunc(parts, func(a, b Part) int { return cmp.Compare(b.Spent-usual[b.key()], a.Spent-usual[a.key()]) })
	return parts[:min(len(parts), most)]
}

// Endpoints is the part of a summary that needs no look at single requests.
func Endpoints(r *profile.Recording, selection Selection) []Endpoint {
	return newWindow(r, selection).endpoints()
}
