package jvmattach

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"jtop/internal/profile"
	"jtop/internal/secret"
	"jtop/internal/text"
)

// maxReplyValues bounds the memory that a reply takes once decoded, where three bytes can make a whole struct.
const maxReplyValues = 1 << 20

// timingReply is the JSON that JtopSession.java writes.
type timingReply struct {
	Error   string
	More    bool // stacks are left for the next report
	Methods []*tally
	Refused []struct{ Key, Reason string }
}

type tally struct {
	Key                string
	Missed, Exceptions int64
	TimedFor           time.Duration `json:"timed_for"`
	InCallees          time.Duration `json:"in_callees"`
	InRecursion        time.Duration `json:"in_recursion"`
	Buckets            profile.Latencies
	Callers            []struct {
		Key         string
		Calls       int64
		Time        time.Duration
		InRecursion time.Duration `json:"in_recursion"`
	}
	Slowest []slowCall
}

type slowCall struct {
	Time       time.Duration
	EndedAt    int64 `json:"ended_at"`
	Thread     string
	ThreadID   int64 `json:"thread_id"`
	Threw, Cut bool
	Stack      []struct {
		Name, File string
		Line       int32
	}
}

type slowCallID struct {
	key     string
	time    time.Duration
	endedAt int64
}

func decodeTimingReply(data []byte) (*timingReply, error) {
	var reply timingReply
	if bytes.Count(data, []byte(",")) > maxReplyValues || json.Unmarshal(data, &reply) != nil {
		return nil, errMalformed
	}
	if reply.Error != "" {
		return nil, errors.New(text.Fit(reply.Error, maxNameBytes))
	}
	invalid := func(t *tally) bool { return t == nil || !t.Buckets.Valid() }
	if len(reply.Methods) > MaxTimedMethods || slices.ContainsFunc(reply.Methods, invalid) {
		return nil, errMalformed
	}
	return &reply, nil
}

// timings takes the stacks known from the report before, and returns those for the next.
func (r *timingReply) timings(known map[slowCallID][]profile.Call) ([]profile.MethodTiming, map[slowCallID][]profile.Call) {
	timings := make([]profile.MethodTiming, len(r.Methods))
	stacks := map[slowCallID][]profile.Call{}
	for i, tally := range r.Methods {
		timings[i] = tally.timing()
		for _, call := range tally.Slowest {
			id := slowCallID{tally.Key, call.Time, call.EndedAt}
			// Two short calls can end in one millisecond after the same time, and then share an id.
			if stack := call.stack(); stack != nil {
				stacks[id] = stack
			} else if stacks[id] == nil {
				stacks[id] = known[id]
			}
			timings[i].Slowest = append(timings[i].Slowest, profile.SlowCall{
				Duration: call.Time, Thread: secret.Name(call.Thread), ThreadID: call.ThreadID, Threw: call.Threw, Stack: stacks[id],
				Ended: time.UnixMilli(min(max(call.EndedAt, 0), latestMilli)),
			})
		}
	}
	return timings, stacks
}

// latestMilli is in the year 9000. JSON holds no time past 9999.
const latestMilli = 7030 * 365 * 24 * 60 * 60 * 1000

// timing fills in all but the slowest calls. The counters are read while calls go on, so they can disagree by
// the calls that were ending.
func (t *tally) timing() profile.MethodTiming {
	timing := profile.MethodTiming{
		Method: methodOfKey(t.Key), TimedFor: t.TimedFor, Exceptions: t.Exceptions, Missed: t.Missed,
		Histogram: t.Buckets, Callers: []profile.CallerTiming{}, Slowest: []profile.SlowCall{},
	}
	var sum time.Duration
	for _, caller := range t.Callers {
		timing.Calls += caller.Calls
		sum += caller.Time
		timing.Callers = append(timing.Callers,
			profile.CallerTiming{Method: callerOfKey(caller.Key), Calls: caller.Calls, Total: max(caller.Time-caller.InRecursion, 0)})
	}
	slices.SortStableFunc(timing.Callers, func(a, b profile.CallerTiming) int { return cmp.Compare(b.Total, a.Total) })
	timing.Total = max(sum-t.InRecursion, 0)
	timing.Pure = min(max(sum-t.InCallees, 0), timing.Total)
	if timing.Calls > 0 {
		timing.Mean = sum / time.Duration(timing.Calls)
	}
	timing.P50, timing.P99 = t.Buckets.Quantile(0.5), t.Buckets.Quantile(0.99)
	if len(t.Slowest) > 0 {
		timing.Max = t.Slowest[0].Time
		timing.P50, timing.P99 = min(timing.P50, timing.Max), min(timing.P99, timing.Max)
	}
	return timing
}

func (c *slowCall) stack() []profile.Call {
	var stack []profile.Call
	for _, frame := range c.Stack {
		stack = append(stack, profile.Call{Method: profile.Method{Name: frame.Name, File: frame.File}, Line: frame.Line})
	}
	if c.Cut {
		stack = append(stack, profile.Call{Method: profile.TooDeep.Method()})
	}
	return stack
}

// methodOfKey splits a key such as com.acme.Cart.total(I)J.
func methodOfKey(key string) profile.Method {
	name, _, _ := strings.Cut(key, "(")
	return profile.Method{Name: name, Descriptor: key[len(name):]}
}

func callerOfKey(key string) profile.Method {
	switch key {
	case "":
		return profile.Method{Name: profile.UntimedCaller, Origin: profile.Marker}
	case "*":
		return profile.Method{Name: profile.OtherCallers, Origin: profile.Marker}
	}
	return methodOfKey(key)
}
