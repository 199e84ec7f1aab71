package profile

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// TimingReport holds the exact timings of traced methods.
type TimingReport struct {
	Methods []MethodTiming `json:"methods"` // by total time, largest first
	// Refused are the methods that the latest request named and that cannot be timed.
	Refused []Refusal `json:"refused,omitempty"`
	// Problem says why the figures have stopped moving.
	Problem string `json:"problem,omitempty"`
}

// Find returns the figures of a method, or nil. The report may be nil.
func (r *TimingReport) Find(method Method) *MethodTiming {
	for i := 0; r != nil && i < len(r.Methods); i++ {
		if r.Methods[i].Name == method.Name && r.Methods[i].Descriptor == method.Descriptor {
			return &r.Methods[i]
		}
	}
	return nil
}

// Callees returns, for each timed method that the given one called, the calls that came from there.
func (r *TimingReport) Callees(method Method) []CallerTiming {
	var callees []CallerTiming
	for i := range r.Methods {
		for _, share := range r.Methods[i].Callers {
			if share.Method == method {
				share.Method = r.Methods[i].Method
				callees = append(callees, share)
			}
		}
	}
	slices.SortStableFunc(callees, func(a, b CallerTiming) int { return cmp.Compare(b.Total, a.Total) })
	return callees
}

// MethodTiming sums up the calls of a method that began and ended while it was timed.
type MethodTiming struct {
	Method
	Stopped  bool          `json:"stopped,omitempty"` // no longer timed
	TimedFor time.Duration `json:"timed_for_ns"`

	Calls      int64 `json:"calls"`
	Exceptions int64 `json:"exceptions"`       // calls that ended by throwing
	Missed     int64 `json:"missed,omitempty"` // calls that a probe had no stack or heap to record in full
	// Total counts time in recursive calls once. Pure is Total less the time in other timed methods.
	Total time.Duration `json:"total_ns"`
	Pure  time.Duration `json:"pure_ns"`

	// These describe single calls, recursive ones too.
	Mean      time.Duration `json:"mean_ns"`
	P50       time.Duration `json:"p50_ns"`
	P99       time.Duration `json:"p99_ns"`
	Max       time.Duration `json:"max_ns"`
	Histogram Latencies     `json:"histogram"`

	Callers []CallerTiming `json:"callers"` // by time, largest first
	Slowest []SlowCall     `json:"slowest"` // slowest first
}

// The names that stand in CallerTiming for no one method.
const (
	UntimedCaller = "[no timed caller]"
	OtherCallers  = "[other timed callers]"
)

// CallerTiming is the share of the nearest timed method on the stack. A recursive call adds to Calls, but its time
// stays with the outermost call, so that the callers' times add up to the method's Total.
type CallerTiming struct {
	Method
	Calls int64         `json:"calls"`
	Total time.Duration `json:"total_ns"`
}

// SlowCall is one call of a timed method.
type SlowCall struct {
	Duration time.Duration `json:"duration_ns"`
	Ended    time.Time     `json:"ended"`
	Thread   string        `json:"thread"`
	ThreadID int64         `json:"thread_id,omitempty"` // Java's
	Threw    bool          `json:"threw,omitempty"`
	Stack    []Call        `json:"stack"` // innermost first, as the call ended
	// Parts add up to Duration. The longest comes first, but Elsewhere last.
	Parts []CallPart `json:"parts,omitempty"`
}

// CallPart is all of a slow call's time of one kind, at one line.
type CallPart struct {
	Kind  TimeKind      `json:"kind"`
	Site  string        `json:"site"` // com.acme.Cart.total(Cart.java:41), or "" if no line is known
	Spent time.Duration `json:"ns"`
	Stack []Call        `json:"stack,omitempty"` // innermost first, taken during the part
}

// Valid reports whether the parts fit in the call.
func (c *SlowCall) Valid() bool {
	room := c.Duration
	for _, part := range c.Parts {
		if part.Kind == "" || part.Spent < 0 || part.Spent > room {
			return false
		}
		room -= part.Spent
	}
	return true
}

// Explained reports whether anything was seen of the call while it ran.
func (c *SlowCall) Explained() bool { return len(c.Parts) > 0 && c.Parts[0].Kind != Elsewhere }

// Refusal says why a method is not timed.
type Refusal struct {
	Method
	Reason string `json:"reason"`
}

// LatencyBucket counts the calls that took at least From, and less than To.
type LatencyBucket struct {
	From  time.Duration `json:"from_ns"`
	To    time.Duration `json:"to_ns"`
	Calls int64         `json:"calls"`
}

// Latencies are the buckets that have calls, fastest first.
type Latencies []LatencyBucket

// Valid reports whether the buckets are in order, and their sum can be taken.
func (l Latencies) Valid() bool {
	end, room := time.Duration(0), int64(MaxTotalWeight)
	for _, bucket := range l {
		if bucket.From < end || bucket.To <= bucket.From || bucket.To > MaxTotalWeight ||
			bucket.Calls < 1 || bucket.Calls > room {
			return false
		}
		end, room = bucket.To, room-bucket.Calls
	}
	return true
}

// Quantile returns the middle of the bucket in which a share of the calls is reached.
func (l Latencies) Quantile(share float64) time.Duration {
	var calls int64
	for _, bucket := range l {
		calls += bucket.Calls
	}
	rank := min(int64(math.Ceil(share*float64(calls))), calls)
	for _, bucket := range l {
		rank -= bucket.Calls
		if rank <= 0 {
			return bucket.From + (bucket.To-bucket.From)/2
		}
	}
	return 0
}

// Coarse merges the buckets into at most so many, on a logarithmic scale. An empty one stands for a wide gap.
func (l Latencies) Coarse(most int) []LatencyBucket {
	if len(l) == 0 || most < 1 {
		return nil
	}
	// A bucket joins the step in which it starts, and a step keeps the bounds of its buckets, so every count
	// stays exact.
	low := math.Log2(float64(l[0].From + 1))
	step := (math.Log2(float64(l[len(l)-1].To+1)) - low) / float64(most)
	var coarse []LatencyBucket
	last := -1
	for _, bucket := range l {
		index := 0
		if step > 0 {
			index = min(int((math.Log2(float64(bucket.From+1))-low)/step), most-1)
		}
		if index > last+1 && coarse[len(coarse)-1].To < bucket.From {
			coarse = append(coarse, LatencyBucket{From: coarse[len(coarse)-1].To, To: bucket.From})
		}
		if index > last {
			coarse = append(coarse, LatencyBucket{From: bucket.From})
		}
		current := &coarse[len(coarse)-1]
		current.To, current.Calls, last = bucket.To, current.Calls+bucket.Calls, index
	}
	return coarse
}
