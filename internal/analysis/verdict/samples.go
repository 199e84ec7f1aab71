package verdict

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"jtop/internal/profile"
)

// samples are weights by stack.
type samples map[profile.StackID]float64

func (w samples) total() (sum float64) {
	for _, weight := range w {
		sum += weight
	}
	return sum
}

func (w samples) where(keep func(profile.StackID) bool) samples {
	kept := samples{}
	for stack, weight := range w {
		if keep(stack) {
			kept[stack] = weight
		}
	}
	return kept
}

// ranked lists keys, the heaviest first. Equal weights go by order, so that a verdict never varies.
func ranked[K comparable](weights map[K]float64, order func(a, b K) int) []K {
	return slices.SortedFunc(maps.Keys(weights), func(a, b K) int { return heavierFirst(weights, order, a, b) })
}

// heaviest returns the first of ranked, or the zero key.
func heaviest[K comparable](weights map[K]float64, order func(a, b K) int) (best K) {
	first := true
	for key := range weights {
		if first || heavierFirst(weights, order, key, best) < 0 {
			best, first = key, false
		}
	}
	return best
}

func heavierFirst[K comparable](weights map[K]float64, order func(a, b K) int, a, b K) int {
	if byWeight := cmp.Compare(weights[b], weights[a]); byWeight != 0 {
		return byWeight
	}
	return order(a, b)
}

func byName(a, b profile.Call) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.Line, b.Line))
}

// rows yields an event's rows.
func (s *window) rows(event profile.Event) func(func(*profile.Row) bool) {
	return func(yield func(*profile.Row) bool) {
		for i := range s.moments {
			for j := range s.moments[i].Rows {
				if row := &s.moments[i].Rows[j]; row.Event == event && !yield(row) {
					return
				}
			}
		}
	}
}

// weigh sums an event's rows. With marks, it takes only the stacks that have one of them.
func (s *window) weigh(event profile.Event, marks mark) samples {
	weights := samples{}
	for row := range s.rows(event) {
		if marks == 0 || s.marksOf(row.Stack)&marks != 0 {
			weights[row.Stack] += float64(row.Weight)
		}
	}
	return weights
}

// countOf returns how many of an event's samples lie behind some weights.
func (s *window) countOf(event profile.Event, weights samples) (count int64) {
	for row := range s.rows(event) {
		if weights[row.Stack] > 0 {
			count += int64(row.Count)
		}
	}
	return count
}

// exactOr returns the rows of the event that counts something, or without any, the CPU samples that show it.
func (s *window) exactOr(event profile.Event, marks mark) (samples, profile.Event) {
	if exact := s.weigh(event, 0); len(exact) > 0 {
		return exact, event
	}
	return s.weigh(profile.CPU, marks), profile.CPU
}

// growthOf returns by how much each stack has grown in an event that is a level. What is young may be about to go,
// so a stack counts with the least that it had in the last third of the moments.
func (s *window) growthOf(event profile.Event) samples {
	var levels []samples
	for i := range s.moments {
		level := samples{}
		for _, row := range s.moments[i].Rows {
			if row.Event == event {
				level[row.Stack] += float64(row.Weight)
			}
		}
		// An event that began meanwhile began with nothing.
		if len(level) > 0 || i == 0 {
			levels = append(levels, level)
		}
	}
	growth := samples{}
	if len(levels) < 2 {
		return growth
	}
	for stack, least := range levels[len(levels)-1] {
		for _, level := range levels[2*len(levels)/3:] {
			least = min(least, level[stack])
		}
		if grown := least - levels[0][stack]; grown > 0 {
			growth[stack] = grown
		}
	}
	return growth
}

// enoughRows tell any share that a rule asks about to within a few percent. A JVM on many cores has far more.
const enoughRows = 1500

// sampleCPU takes a fair sample of the CPU time in Java threads.
func (s *window) sampleCPU() {
	s.cpu = samples{}
	if s.dumped() { // its samples are of all threads, whatever they do
		return
	}
	for _, event := range []profile.Event{profile.CPU, profile.Samples} {
		var rows, total int64
		for row := range s.rows(event) {
			rows, total = rows+1, total+row.Weight
		}
		if total == 0 {
			continue
		}
		step, passed := total/enoughRows+1, int64(0)
		for i := range s.moments {
			for _, row := range s.moments[i].Rows {
				weight := row.Weight
				if row.Event != event {
					continue
				}
				if rows > enoughRows {
					weight, passed = (passed+weight)/step*step, (passed+weight)%step
				}
				if weight > 0 && s.marksOf(row.Stack)&inJava != 0 {
					s.cpu[row.Stack] += float64(weight)
					s.onCPU = append(s.onCPU, &sighting{
						Thread: s.Threads[row.Thread], ThreadFacts: &plainFacts[profile.Running], stack: row.Stack,
						threads: s.cores(float64(weight)), when: uint64(i),
					})
				}
			}
		}
		s.cpuEvent, s.timed = event, s.timed && event == profile.CPU
		return
	}
}

// dateCPU turns the moments of the samples into readings, once those are known.
func (s *window) dateCPU() {
	for _, t := range s.onCPU {
		t.when = s.readingAfter(&s.moments[t.when])
	}
	s.onCPU = s.onCPU.where(func(t *sighting) bool { return s.timed && !s.notOwn[t.TID] })
}

// sampled reports whether an event was being recorded, which leaves no rows if nothing happens.
func (s *window) sampled(event profile.Event) bool {
	for range s.rows(event) {
		return true
	}
	return slices.Contains(s.Status.Events, event)
}

// secondsOf returns for how long an event was recorded, which may have begun during the window. A burst counts for
// a few seconds at least.
func (s *window) secondsOf(event profile.Event) float64 {
	const least = 3
	first := slices.IndexFunc(s.moments, func(moment profile.Moment) bool {
		return slices.ContainsFunc(moment.Rows, func(row profile.Row) bool { return row.Event == event })
	})
	if first <= 0 {
		return s.seconds
	}
	return min(float64(max(s.to-s.moments[first].Second, least)), s.seconds)
}

func (s *window) hasCPU() bool { return len(s.cpu) > 0 || s.sampled(profile.CPU) }

func (s *window) calls(stack profile.StackID) []profile.Call {
	return s.Calls(s.AppendFrames(nil, stack))
}

// culprit is the site that has most of some samples.
type culprit struct {
	profile.Call
	own    bool
	share  float64 // of the samples, for all lines of the site's method
	weight float64
	stacks samples // those of the site's method
	// certain are those of the stacks that tell the line, if enough do.
	certain samples
	stack   profile.StackID
	// approximate is true if much of the weight may be of methods inlined in this one. The line is then only likely.
	approximate bool
}

func (c culprit) found() bool { return c.Name != "" }

func (c culprit) String() string { return c.Spelled() + orInlined(c.approximate) }

func orInlined(approximate bool) string {
	if approximate {
		return profile.OrInlined + " code"
	}
	return ""
}

// approximateIn reports whether a method's innermost frame is approximate in much of some samples.
func (s *window) approximateIn(weights samples, name string) bool {
	const much = 0.25
	approximate := weights.where(func(stack profile.StackID) bool {
		for stack != profile.EmptyStack && s.Methods[s.Leaf(stack).Method].Name != name {
			stack = s.Nodes[stack].Parent
		}
		return stack != profile.EmptyStack && s.Leaf(stack).Approximate
	})
	return approximate.total() > much*weights.total()
}

// endsApproximatelyIn reports whether a sample could be placed no further than in a method, or code inlined there.
func (s *window) endsApproximatelyIn(stack profile.StackID, method profile.Method) bool {
	for stack != profile.EmptyStack && s.Methods[s.Leaf(stack).Method].Origin != profile.Java {
		stack = s.Nodes[stack].Parent
	}
	return stack != profile.EmptyStack && s.Leaf(stack).Approximate && s.Methods[s.Leaf(stack).Method] == method
}

// blame finds the heaviest line in the method that is the site of most weight. The application's sites come before
// others unless they are small beside them.
func (s *window) blame(weights samples) culprit {
	const foreignDiscount = 0.25
	sites, byMethod := make(map[profile.StackID]profile.Call, len(weights)), map[profile.Method]float64{}
	for stack, weight := range weights {
		if site, found := s.sites.Of(stack); found && weight > 0 {
			sites[stack] = site
			byMethod[site.Method] += weight
		}
	}
	for method := range byMethod {
		if !s.Application.Owns(method) {
			byMethod[method] *= foreignDiscount
		}
	}
	if len(byMethod) == 0 {
		return culprit{}
	}
	method := heaviest(byMethod, func(a, b profile.Method) int { return strings.Compare(a.Name+a.Descriptor, b.Name+b.Descriptor) })
	c := culprit{own: s.Application.Owns(method), stacks: weights.where(func(stack profile.StackID) bool { return sites[stack].Method == method })}
	c.certain = c.stacks.where(func(stack profile.StackID) bool { return !s.endsApproximatelyIn(stack, method) })
	if c.certain.total() < c.stacks.total()/10 {
		c.certain = c.stacks
	}
	byLine := map[profile.Call]float64{}
	for stack, weight := range c.certain {
		byLine[sites[stack]] += weight
	}
	if len(byLine) > 1 { // compiled code can lack lines
		delete(byLine, profile.Call{Method: method})
	}
	c.Call, c.weight = heaviest(byLine, byName), c.stacks.total()
	c.share, c.approximate = c.weight/weights.total(), s.approximateIn(c.stacks, method.Name)
	c.stack = heaviest(c.certain.where(func(stack profile.StackID) bool { return sites[stack] == c.Call }), cmp.Compare)
	return c
}

// blameWait is blame for threads that wait. Their innermost frame is the same whatever they wait for.
func (s *window) blameWait(weights samples) culprit {
	c := s.blame(weights)
	if c.found() && !c.own {
		c.Call, _ = s.Application.Where(s.calls(c.stack))
	}
	return c
}

// point leads a finding to a culprit in the profile of an event.
func (f *Finding) point(c culprit, event profile.Event) {
	if c.found() {
		f.Focus = Focus{View: MethodsView, Event: event, Site: c.Call}
	}
}

// callee returns what the application calls at the culprit's line, or "" if the time is its own.
func (s *window) callee(c culprit) string {
	var callee string
	for _, call := range s.calls(c.stack) {
		if call.Method == c.Method {
			return callee
		}
		if call.Origin == profile.Java && !strings.Contains(call.Name, "$$") {
			callee = call.Name
		}
	}
	return ""
}

// sayCaller names the application's frame before the culprit, since a site is often a helper that many call.
func (s *window) sayCaller(f *Finding, c culprit) {
	for _, call := range s.calls(c.stack) {
		if call.Method != c.Method && s.Application.Owns(call.Method) {
			f.say("It is called from %s.", call.Spelled())
			return
		}
	}
}

// commonestClass returns the class that most of some samples name in their leaf, or "".
func (s *window) commonestClass(weights samples) string {
	classes := map[string]float64{}
	for stack, weight := range weights {
		if stack != profile.EmptyStack {
			if leaf := s.Methods[s.Leaf(stack).Method]; leaf.Origin == profile.Class {
				classes[leaf.Name] += weight
			}
		}
	}
	return heaviest(classes, strings.Compare)
}
