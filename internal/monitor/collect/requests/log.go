package requests

import (
	"math"
	"math/bits"
	"slices"
	"time"

	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
)

// Limits that keep an hour of any load within a few megabytes.
const (
	maxRequests = 12_000
	maxStacks   = 600
)

// log is the finished requests. Recordings share its lists, so it only appends to them or replaces them.
type log struct {
	report  profile.RequestReport
	indexes map[*stacks.Stack]int
}

// bucket is the requests that one example stands for.
type bucket struct {
	endpoint string
	task     bool
	seen     bool // so that a slower request without a stack does not take the place of one that has
	length   int
	slot     time.Duration
}

// bucketOf divides durations into steps of 6%.
func bucketOf(q *profile.Request, seen bool, slot time.Duration) bucket {
	const stepsInOctave = 12
	return bucket{q.Endpoint, q.Task, seen, int(stepsInOctave * math.Log2(float64(q.Duration+1))), q.End.Truncate(slot)}
}

// merge keeps one request for each bucket, and returns for each the index at which it was.
func merge(requests []profile.Request, bucketAt func(int) bucket) (merged []profile.Request, origins []int) {
	places := map[bucket]int{}
	for i, q := range requests {
		key := bucketAt(i)
		place, found := places[key]
		if !found {
			places[key], merged, origins = len(merged), append(merged, q), append(origins, i)
			continue
		}
		kept := &merged[place]
		count, total := kept.Count+q.Count, kept.Total+q.Total
		if q.Duration > kept.Duration {
			*kept, origins[place] = q, i
		}
		kept.Count, kept.Total = count, total
	}
	return merged, origins
}

func (l *log) indexOf(stack *stacks.Stack) int {
	if stack == nil {
		return 0
	}
	if l.indexes[stack] == 0 {
		l.report.Stacks = append(l.report.Stacks, stack.Calls)
		l.indexes[stack] = len(l.report.Stacks)
	}
	return l.indexes[stack]
}

// fit makes old buckets span more time, and then lets the oldest go.
func (l *log) fit() {
	r := &l.report
	if len(r.Requests) <= maxRequests && len(r.Stacks) <= maxStacks {
		return
	}
	r.Requests, _ = merge(r.Requests, func(i int) bucket {
		q := &r.Requests[i]
		seen := slices.ContainsFunc(q.Parts, func(p profile.RequestPart) bool { return p.Stack != 0 })
		return bucketOf(q, seen, time.Second<<bits.Len(uint((r.To-q.End)/(16*time.Second))))
	})
	if excess := len(r.Requests) - maxRequests*3/4; excess > 0 {
		slices.SortStableFunc(r.Requests, func(a, b profile.Request) int { return int(a.End - b.End) })
		r.From, r.Requests = r.Requests[excess].End, r.Requests[excess:]
	}
	*r = *r.WithUsedStacks()
	for bare := len(r.Requests) / 2; len(r.Stacks) > maxStacks*3/4; bare += (len(r.Requests) - bare + 1) / 2 {
		for _, q := range r.Requests[:bare] {
			for i := range q.Parts {
				q.Parts[i].Stack = 0
			}
		}
		*r = *r.WithUsedStacks()
	}
	clear(l.indexes)
}
