package verdict

import (
	"cmp"
	"fmt"
	"slices"

	"jtop/internal/analysis/waits"
	"jtop/internal/known"
	"jtop/internal/profile"
)

// poolState returns what the pool's objects said at the last reading. What is lost must have been so at the one before.
func (r *resource) poolState() (state profile.PoolState) {
	read := r.seen.where(func(t *sighting) bool { return t.work().Awaits.Name != "" })
	if len(read) == 0 {
		return state
	}
	latest := read.latest()
	state = latest[0].work().Awaits
	earlier := read.where(func(t *sighting) bool { return t.when&^(latest.when()&-latest.when()) != 0 })
	if len(earlier) == 0 {
		state.Lost = 0
	} else {
		state.Lost = min(state.Lost, slices.MaxFunc(earlier, func(a, b *sighting) int { return a.work().Awaits.Lost - b.work().Awaits.Lost }).work().Awaits.Lost)
	}
	return state
}

func mostlyLost(state profile.PoolState) bool {
	return state.Lost > 0 && 2*state.Lost >= state.Borrowed
}

// findPoolHolders takes the threads in whose frames the pool's leases were, or else those that the stacks suggest.
func (s *window) findPoolHolders(r *resource) {
	state := r.poolState()
	if mostlyLost(state) {
		return
	}
	r.holders = s.sightingsOf(func(t *sighting) bool { return state.Name != "" && t.work().Holds == state.Name })
	r.observed = len(r.holders) > 0 && s.size(r.holders) >= float64(state.Borrowed-state.Lost)/3
	switch {
	case r.observed:
	case waits.AwaitsRoom(s.calls(r.waiters()[0].stack)):
		r.holders = s.consumersBehind(r)
	default:
		r.holders = s.likelyBorrowers(r)
	}
}

// likelyBorrowers finds who has what the others wait for. A holder has come the same way as the waiters and got
// further, so the nearer to the wait that it shares a method with them, the better.
func (s *window) likelyBorrowers(r *resource) sightings {
	const unrelated = 1 << 20
	waiters, nearness := r.waiters(), map[profile.MethodID]int{}
	for stack := range waiters.samples() {
		own := 0
		for at := stack; at != profile.EmptyStack; at = s.Nodes[at].Parent {
			if method := s.Leaf(at).Method; s.sites.Owns(method) {
				own++
				nearness[method] = min(cmp.Or(nearness[method], own), own)
			}
		}
	}
	when := waiters.when()
	name, _ := s.groupOf(waiters)
	others := s.possibleHolders().where(func(t *sighting) bool {
		awaitsWaiters := s.kindOf(t) == profile.AtFuture && groupOf(t) != name && s.roleOf(waiters[0].stack).duty == known.Task
		return !awaitsWaiters && s.keyOf(t) != r.resourceKey && t.when&when != 0 && t.State != profile.Queued && s.inApplication(t)
	})
	distances := map[profile.StackID]int{}
	for stack := range others.samples() {
		distances[stack] = unrelated
		for at := stack; at != profile.EmptyStack; at = s.Nodes[at].Parent {
			distances[stack] = min(distances[stack], cmp.Or(nearness[s.Leaf(at).Method], unrelated))
		}
	}
	// What other requests do can hold the pool too, so threads of the waiters' own pool come next.
	enough := max(1, float64(r.poolState().Borrowed)) / 2 * waiters.mean() / s.size(waiters)
	for _, related := range []func(*sighting) bool{
		func(t *sighting) bool { return distances[t.stack] <= 1 },
		func(t *sighting) bool {
			return distances[t.stack] < unrelated || groupOf(t) == name && s.kindOf(t) != ""
		},
		func(t *sighting) bool { return t.stall.On.HoldsUp() },
	} {
		if holders := others.where(related); holders.mean() >= enough {
			return holders
		}
	}
	return nil
}

// consumersBehind takes a group that is never idle for the one that should empty a full queue.
func (s *window) consumersBehind(r *resource) sightings {
	own := groupOf(r.waiters()[0])
	others := s.sightingsOf(func(t *sighting) bool {
		return t.working() && s.inApplication(t) && groupOf(t) != own && s.keyOf(t) != r.resourceKey
	})
	for _, busy := range split(others, groupOf) {
		members := s.sightingsOf(func(t *sighting) bool { return groupOf(t) == groupOf(busy[0]) })
		rests := busy.commonest(func(t *sighting) string { return string(t.stall.On) }) == string(profile.OnTimer) && members.used() == 0
		if busy.mean() >= 0.8*members.mean() && !rests {
			return busy
		}
	}
	return nil
}

// nestedBorrowers returns the waiters that have passed a line at which others wait for the same pool.
func (s *window) nestedBorrowers(r *resource) sightings {
	firstLines := map[profile.Method]int32{}
	for _, t := range r.seen {
		site := s.siteOf(t)
		firstLines[site.Method] = min(cmp.Or(firstLines[site.Method], site.Line), site.Line)
	}
	return r.seen.where(func(t *sighting) bool {
		return slices.ContainsFunc(s.calls(t.stack), func(call profile.Call) bool {
			return firstLines[call.Method] > 0 && call.Line > firstLines[call.Method]
		})
	})
}

func (s *window) describePool(f *Finding, r *resource) {
	waiters, state := r.waiters(), r.poolState()
	stack := s.calls(s.blameWait(waiters.samples()).stack)
	item, enlarge := "something from a queue", "enlarge the pool"
	switch pool := waits.PoolOf(stack); {
	case pool == nil && waits.AwaitsRoom(stack):
		item = "room in a queue"
	case pool != nil:
		item = pool.Item
		if pool.Setting != "" {
			enlarge = "raise " + pool.Setting
		}
	case waits.AwaitsPermit(stack):
		item, enlarge = "a semaphore's permit", "give the semaphore more permits"
	}
	f.Title = s.who(waiters, "waits", "wait") + " for " + item + waiters.soFar()
	held, nested := s.blameWait(r.holders.samples()), s.nestedBorrowers(r)
	if r.next == r {
		nested = r.holders
	}
	switch {
	case waits.AwaitsRoom(stack):
		s.describeFullQueue(f, r, held)
	case r.next == r || !held.found() && state.Lost == 0 && len(nested) > 0:
		f.Focus.Site = s.blameWait(nested.samples()).Call
		f.say("%s wait for a second one%s.", f.holder(r, "Those that have one"), in(f.Focus.Site))
		f.Advice = "Pass on the one that the thread has, or give it back first. A larger pool only puts this off."
	case held.found():
		there := r.holders.where(func(t *sighting) bool { return held.stacks[t.stack] > 0 })
		n := whole(s.size(there))
		f.say("%s %s in %s%s.", f.holder(r, agree(n, "The thread that has one", fmt.Sprintf("The %d that have one", n))), agree(n, "is", "are"), held, s.doing(there))
		f.Focus.Threads = append(there.latest().tids(), waiters.latest().tids()...)
		f.Focus.Site, f.Advice = held.Call, "Give it back before that call, make the call faster, or "+enlarge+"."
		s.blameHoldingCaller(f, r.holders, held)
	default:
		if state.Lost > 0 {
			f.say("%d of the %d that are borrowed are lost: no thread has them.", state.Lost, state.Borrowed)
		} else {
			f.Basis = Inferred
			f.say("No thread seems to be using one, so they were probably not given back.")
		}
		if state.Statement != "" {
			f.say("The last statement on a lost one was: %s", state.Statement)
		}
		s.blameUnguarded(f, r, "borrows")
		f.Advice = "Give it back on every path, with try-with-resources or in a finally block."
	}
}

func (s *window) describeFullQueue(f *Finding, r *resource, consumer culprit) {
	f.Basis = Inferred
	f.Advice = "Make the consumer faster or add more of them, or drop what does not fit instead of waiting."
	if consumer.found() {
		f.Focus.Site = consumer.Call
		f.say("The likely consumer is in %s%s.", consumer, s.doing(r.holders))
	} else {
		f.say("No thread was seen to work on what is in it.")
		f.Advice = "Look for the thread that should empty the queue: an exception may have ended it."
	}
	s.explain(f, r.waiters().samples())
}
