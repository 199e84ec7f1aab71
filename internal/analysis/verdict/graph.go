package verdict

import (
	"cmp"
	"slices"
	"time"

	"jtop/internal/known"
	"jtop/internal/profile"
)

// resource is a node of the wait-for graph: something that threads or tasks wait for. A lock, a pool, a future and a
// group of workers lead on to the threads in the way. A peer, a file, a sleep and a child process lead nowhere.
type resource struct {
	resourceKey
	time sightings // what waits for it, weighed well
	seen sightings // the same in the readings, which have owners and ages

	holders  sightings
	observed bool // the JVM's objects name the holders
	// next is what most of the holders wait for, if that leads further.
	next *resource
	// upstream are the resources whose waits end here.
	upstream []*resource
	entry    *culprit // for entryOf
}

type resourceKey struct {
	kind profile.TimeKind
	// place is the method that waits, the line of a future, or the name of a group.
	place profile.Call
}

// atWorkers is the kind of a queue of tasks, which has no threads of its own.
const atWorkers profile.TimeKind = "workers"

func hasHolders(k profile.TimeKind) bool {
	return k == profile.AtLock || k == profile.AtPool || k == profile.AtFuture || k == atWorkers
}

// keyOf is zero for a thread that waits for nothing.
func (s *window) keyOf(t *sighting) resourceKey {
	switch kind := s.kindOf(t); kind {
	case "", profile.OnCPU, profile.InRunQueue, profile.Paused:
		return resourceKey{}
	case profile.AtLock:
		// A collection moves a lock, so its address does not name it for long.
		return resourceKey{kind, profile.Call{Method: s.locker(t.stack)}}
	case profile.AtPool:
		return resourceKey{kind, profile.Call{Method: s.innermost(t.stack, func(m *profile.Method) bool { return !m.InJDK() })}}
	case profile.AtFuture:
		return resourceKey{kind, s.siteOf(t)}
	default:
		return resourceKey{kind, profile.Call{Method: s.siteOf(t).Method}}
	}
}

// maxResources bounds the nodes, each of which may take a pass over all threads.
const maxResources = 24

// resources builds the graph, and returns its nodes, the most awaited first.
func (s *window) resources() (all []*resource) {
	byKey := map[resourceKey]*resource{}
	var last *resource
	of := func(t *sighting) *resource {
		key := s.keyOf(t)
		if last == nil || last.resourceKey != key {
			last = byKey[key]
		}
		if last == nil {
			last = &resource{resourceKey: key}
			byKey[key], all = last, append(all, last)
		}
		return last
	}
	for _, t := range s.time {
		r := of(t)
		r.time = append(r.time, t)
	}
	for i := range s.seen {
		r := of(&s.seen[i])
		r.seen = append(r.seen, &s.seen[i])
	}
	all = slices.DeleteFunc(all, func(r *resource) bool { return r.kind == "" })
	slices.SortStableFunc(all, func(a, b *resource) int { return cmp.Compare(b.waiters().mean(), a.waiters().mean()) })
	all = all[:min(len(all), maxResources)]
	for _, queue := range s.vitals.Threads.Queues {
		all = append(all, &resource{resourceKey: resourceKey{atWorkers, profile.Call{Method: profile.Method{Name: queue.Group}}}})
	}
	for _, r := range all {
		s.findHolders(r)
		if most := split(r.holders, s.keyOf); len(most) > 0 && most[0].mean() > r.holders.mean()/2 {
			if next := byKey[s.keyOf(most[0][0])]; hasHolders(next.kind) && slices.Contains(all, next) {
				r.next = next
			}
		}
	}
	return all
}

func (s *window) findHolders(r *resource) {
	switch r.kind {
	case profile.AtLock:
		s.findLockHolders(r)
	case profile.AtPool:
		s.findPoolHolders(r)
	case profile.AtFuture:
		r.holders = s.workersBehind(r)
	case atWorkers:
		r.holders, r.observed = s.tasksOf(r.place.Name), true
	}
}

// possibleHolders adds to the working threads those that sleep in a loop of their own, which they may do with a lock.
func (s *window) possibleHolders() sightings {
	return slices.Concat(s.time, s.sightingsOf(func(t *sighting) bool { return t.stall.On == profile.OnTimer && s.kindOf(t) == "" }))
}

// end follows the waits to the last resource. Of a cycle it takes the one that is awaited most, wherever it entered.
func (r *resource) end() *resource {
	passed := []*resource{r}
	for ; r.next != nil && !slices.Contains(passed, r.next); r = r.next {
		passed = append(passed, r.next)
	}
	if r.next == nil {
		return r
	}
	return slices.MaxFunc(passed[slices.Index(passed, r.next):], func(a, b *resource) int {
		return cmp.Or(cmp.Compare(a.weight(), b.weight()), cmp.Compare(a.kind, b.kind))
	})
}

// waiters prefers the readings, unless they have missed the waits.
func (r *resource) waiters() sightings {
	if r.seen.mean() < r.time.mean()/2 {
		return r.time
	}
	return r.seen
}

// entryOf returns the line at which most wait for a resource.
func (s *window) entryOf(r *resource) culprit {
	if r.entry == nil {
		r.entry = new(s.blameWait(r.waiters().samples()))
	}
	return *r.entry
}

// atEntry narrows some waits for a resource to those that a finding on it may speak of. The calls of one method are one
// resource, but each line has its own peer and statement.
func (s *window) atEntry(r *resource, waits sightings) sightings {
	if hasHolders(r.kind) {
		return waits
	}
	return waits.where(func(t *sighting) bool { return atOneLine(s.siteOf(t), s.entryOf(r).Call) })
}

func atOneLine(a, b profile.Call) bool { return a.Method == b.Method && a.Line == b.Line }

// weight is the mean number of threads that wait for the resource.
func (r *resource) weight() float64 { return r.time.mean() }

// harm adds the threads that wait for it by way of others.
func (r *resource) harm() float64 {
	harm := r.weight()
	for _, earlier := range r.upstream {
		harm += earlier.weight()
	}
	return harm
}

// clients is the part of the weight that some client waits for.
func (s *window) clients(r *resource) float64 {
	return r.time.where(func(t *sighting) bool { return s.serves(t.stack) }).mean()
}

// eventLoops is the part of the weight that keeps event loops from their connections.
func (s *window) eventLoops(r *resource) sightings {
	return r.time.where(func(t *sighting) bool { r := s.roleOf(t.stack); return r.duty == known.EventLoop && r.own })
}

// slowness estimates how long the requests that wait here take, from their ages or else from those of the waits. A
// reading meets them halfway, on average.
func (r *resource) slowness() (takes time.Duration, known bool) {
	timed := r.seen.where(func(t *sighting) bool { return t.work().For > 0 && t.work().For < t.stall.For+hung })
	if len(timed) == 0 {
		timed = r.seen.where(func(t *sighting) bool { return t.work().For > 0 || t.stall.On.HoldsUp() })
	}
	if len(timed) == 0 {
		return 0, false
	}
	return time.Duration(2 * timed.sum(func(t *sighting) float64 { return t.threads * float64(unrounded(max(t.work().For, t.stall.For))) }) / timed.mean()), true
}

// isManyShortCalls holds where a request is slow, and none of its calls is.
func (r *resource) isManyShortCalls() bool {
	takes, _ := r.slowness()
	return (r.kind == profile.AtSocket || r.kind == profile.AtDatabase) && r.isBrief() && takes >= notableRequest
}

func (r *resource) isBrief() bool {
	return r.seen.where(func(t *sighting) bool { return t.stall.For < profile.SlowWait }).mean() > 0.9*r.seen.mean()
}

// unrounded is the middle of the ages that a rounded one stands for. Most of those below the first step are far below it.
func unrounded(age time.Duration) time.Duration {
	if age < profile.SlowWait {
		return age
	}
	return age + profile.SlowWait/2
}

// hung is how long a wait lasts before jtop takes it for one without end.
const hung = 5 * time.Second

func (r *resource) isHung() bool { return r.seen.longest().For >= hung }
