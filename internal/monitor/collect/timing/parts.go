package timing

import (
	"cmp"
	"slices"
	"time"

	"jtop/internal/analysis/waits"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

const (
	// reach is the most time that a look stands for, on either side of it.
	reach = 25 * time.Millisecond
	// margin keeps out looks from before a call, whose end the JVM rounds down to a millisecond.
	margin = time.Millisecond + stacks.LongestLook

	maxParts, maxPartFrames = 5, 64
)

type callID struct {
	method   profile.Method
	thread   int64
	ended    int64
	duration time.Duration
}

func idOf(method profile.Method, call *profile.SlowCall) callID {
	return callID{method, call.ThreadID, call.Ended.UnixMilli(), call.Duration}
}

// explain gives the slow calls their parts. Each is divided once, while its looks are still there.
func (c *Collector) explain(running []profile.MethodTiming) {
	known := map[callID][]profile.CallPart{}
	for _, method := range c.running {
		for _, call := range method.Slowest {
			known[idOf(method.Method, &call)] = call.Parts
		}
	}
	fresh := map[*profile.SlowCall]profile.Method{}
	for _, method := range running {
		for i := range method.Slowest {
			call := &method.Slowest[i]
			call.Parts = known[idOf(method.Method, call)]
			if call.Parts == nil && call.Duration > 0 {
				fresh[call] = method.Method
			}
		}
	}
	if len(fresh) == 0 {
		return
	}
	c.catchUp()
	var dividers []*divider
	c.env.Store.Update(func(r *history.Recorder) {
		trail, copies := c.walker.Trail.Since(r, 0), map[profile.StackID]*stacks.Stack{}
		for call, method := range fresh {
			d := newDivider(r.Application, method, call)
			looks, runner := c.walker.Sightings.Of(call.ThreadID)
			for _, step := range trail[runner] {
				if !d.holds(step.Time) {
					continue
				}
				if copies[step.Stack] == nil {
					copies[step.Stack] = stacks.Copy(&r.Tables, step.Stack)
				}
				looks = append(looks, stacks.Sighting{From: step.Time, To: step.Time, State: profile.Running, Stack: copies[step.Stack]})
			}
			d.take(looks)
			dividers = append(dividers, d)
		}
	})
	for _, d := range dividers {
		d.call.Parts = d.parts(c.walker.AsJavaPrints)
	}
}

// divider divides one call among the looks at its thread. A look that runs and has a stack is a CPU sample.
type divider struct {
	application *profile.Application
	method      profile.Method
	call        *profile.SlowCall
	first, end  time.Duration // a look between these is surely of the call
	looks       []stacks.Sighting
}

func newDivider(application *profile.Application, method profile.Method, call *profile.SlowCall) *divider {
	// jtop may lose the CPU between two clocks, which must narrow the call and not shift it.
	before := proc.Monotonic()
	age := time.Since(call.Ended)
	after := proc.Monotonic()
	return &divider{application: application, method: method, call: call, first: after - age - call.Duration + margin, end: before - age}
}

func (d *divider) holds(at time.Duration) bool { return d.first <= at && at <= d.end }

// take keeps the looks of the call. No call begins or ends in a sleep, so the middle of one tells where all of it is.
func (d *divider) take(looks []stacks.Sighting) {
	d.looks = slices.DeleteFunc(looks, func(look stacks.Sighting) bool {
		return !d.holds(look.From+(look.To-look.From)/2) || look.Stack != nil && !d.mayBeWithin(look.Stack.Calls)
	})
	slices.SortFunc(d.looks, func(a, b stacks.Sighting) int { return cmp.Compare(a.From, b.From) })
}

// mayBeWithin guards against a wall clock that was set meanwhile. A stack that is cut short may have lost the method.
func (d *divider) mayBeWithin(stack []profile.Call) bool {
	return slices.ContainsFunc(stack, func(call profile.Call) bool { return call.Name == d.method.Name || call.Origin == profile.Marker })
}

// shares returns the time of each stack and state, and nil's for CPU time that no sample has.
func (d *divider) shares() map[situation]time.Duration {
	shares := map[situation]time.Duration{}
	var samples []*stacks.Stack
	var ran time.Duration
	covered := d.end - d.call.Duration
	for i, look := range d.looks {
		from, to := max(look.From-reach, covered), min(look.To+reach, d.end)
		if i+1 < len(d.looks) {
			to = min(to, max(look.To, (look.To+d.looks[i+1].From)/2))
		}
		spent := max(to-from, 0)
		covered = max(covered, to)
		if look.Stack != nil && look.State != profile.Running {
			shares[situation{look.Stack, look.State}] += spent
			continue
		}
		ran += spent
		if look.Stack != nil {
			samples = append(samples, look.Stack)
		}
	}
	if len(samples) == 0 {
		samples = append(samples, nil)
	}
	for _, stack := range samples {
		shares[situation{stack, profile.Running}] += ran / time.Duration(len(samples))
	}
	return shares
}

type situation struct {
	stack *stacks.Stack
	state profile.State
}

func (d *divider) partOf(s situation) profile.CallPart {
	part := profile.CallPart{Kind: profile.OnCPU}
	if s.stack == nil || len(s.stack.Calls) == 0 {
		return part
	}
	site, _ := d.application.Site(s.stack.Calls)
	part.Site, part.Stack = site.Spelled(), s.stack.Calls
	innermost := part.Stack[0]
	switch {
	case s.state == profile.Running:
	case s.state == profile.Idle && innermost.Origin == profile.Java && innermost.Tier != profile.JNI:
		part.Kind = profile.Paused // only the JVM stops a thread in the middle of Java code
	default:
		part.Kind = waits.KindOf(waits.ReasonOf(d.application, part.Stack, s.state, true), part.Stack)
	}
	return part
}

// parts sums the shares by kind and site. Each part has the stack with most of its time, as tidy leaves it.
func (d *divider) parts(tidy func([]profile.Call) []profile.Call) (parts []profile.CallPart) {
	var shares []profile.CallPart
	for s, spent := range d.shares() {
		if spent > 0 {
			share := d.partOf(s)
			share.Spent = spent
			shares = append(shares, share)
		}
	}
	longestFirst := func(a, b profile.CallPart) int {
		return cmp.Or(cmp.Compare(b.Spent, a.Spent), cmp.Compare(a.Site, b.Site))
	}
	slices.SortFunc(shares, longestFirst)
	for _, share := range shares {
		i := slices.IndexFunc(parts, func(part profile.CallPart) bool { return part.Kind == share.Kind && part.Site == share.Site })
		if i < 0 {
			parts = append(parts, share)
		} else {
			parts[i].Spent += share.Spent
		}
	}
	slices.SortFunc(parts, longestFirst)
	parts = slices.Clone(parts[:min(len(parts), maxParts)])
	rest := d.call.Duration
	for i := range parts {
		rest -= parts[i].Spent
		parts[i].Stack = tidy(parts[i].Stack)
		if len(parts[i].Stack) > maxPartFrames {
			parts[i].Stack = slices.Concat(parts[i].Stack[:maxPartFrames], []profile.Call{{Method: profile.TooDeep.Method()}})
		}
	}
	if len(parts) > 0 && rest < time.Microsecond { // left over from dividing
		parts[0].Spent += rest
		return parts
	}
	return append(parts, profile.CallPart{Kind: profile.Elsewhere, Spent: rest})
}
