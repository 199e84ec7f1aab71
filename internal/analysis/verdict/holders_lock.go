package verdict

import (
	"cmp"
	"fmt"
	"slices"

	"jtop/internal/known"
	"jtop/internal/profile"
)

// locker returns the method that asks for a lock: the innermost outside the JDK's locks.
func (s *window) locker(stack profile.StackID) profile.Method {
	return s.innermost(stack, func(m *profile.Method) bool {
		return !hasPrefix(m.Name, "java.util.concurrent.locks.", "jdk.internal.", "sun.misc.Unsafe.",
			"java.lang.Object.wait", "java.lang.VirtualThread.", "java.lang.System$", known.InMutex)
	})
}

// findLockHolders takes the owners that the JVM names. Of a lock that records none, or whose waits fell between the
// readings, it takes the threads that were further inside the method in which the others wait.
func (s *window) findLockHolders(r *resource) {
	when := map[int]uint64{}
	for _, t := range r.seen {
		when[t.owner] |= t.when
	}
	delete(when, 0)
	// A lock that changes hands between two reads makes a waiter seem to be its owner.
	owners := s.sightingsOf(func(t *sighting) bool {
		return when[t.TID]&t.when != 0 && (s.keyOf(t) != r.resourceKey || t.stall.Stuck())
	})
	if len(owners) > 0 {
		r.observed = !owners[0].isCoroutine() // a Mutex does not name its holder
		r.holders = owners
		return
	}
	if len(r.seen.where(func(t *sighting) bool { return t.OwnerEnded })) > 0 {
		return
	}
	r.holders = s.insideLocker(r)
	if len(r.holders) == 0 && !s.dumped() { // in a dump, everything is at the same time
		r.holders = s.inStepWith(r)
	}
}

func (s *window) insideLocker(r *resource) sightings {
	return s.possibleHolders().where(func(t *sighting) bool {
		inside := func(method string) bool { return method == r.place.Name }
		return s.keyOf(t) != r.resourceKey && t.State != profile.Queued && s.marksOf(t.stack)&locking == 0 && s.anyFrame(t.stack, inside)
	})
}

// inStepWith finds the line at which the application waited or worked longest in the seconds in which the others queued.
func (s *window) inStepWith(r *resource) sightings {
	when := r.time.when()
	others := s.time.where(func(t *sighting) bool {
		return t.when&when != 0 && s.inApplication(t) && s.kindOf(t) != profile.AtLock && t.State != profile.Queued
	})
	if sites := split(others, s.siteOf); len(sites) > 0 && sites[0].mean() >= others.mean()/2 {
		return sites[0]
	}
	return nil
}

// workUnderLock returns where the lock's holders are. A holder that runs has moved on by the time that its stack is
// read, so for those it takes the CPU samples that pass through the method in which the others wait.
func (s *window) workUnderLock(r *resource) samples {
	resting := r.holders.where(func(t *sighting) bool { return !t.running() })
	if resting.mean() > r.holders.mean()/2 {
		return resting.samples()
	}
	// Those who only pass through a free lock leave few samples, beside a holder that has come in elsewhere.
	if inside := s.insideLocker(r); inside.mean() >= min(r.holders.mean(), 1)/10 {
		return inside.samples()
	}
	return r.holders.samples()
}

func (s *window) describeLock(f *Finding, r *resource) {
	waiters := r.waiters()
	f.Title = s.who(waiters, "waits", "wait") + " for a lock" + waiters.soFar()
	f.Advice = "Do less while the lock is held, or give each piece of data a lock of its own."
	f.Focus.View = LocksView
	class := waiters.commonest(func(t *sighting) string { return t.LockClass })
	initializes := waiters.commonest(func(t *sighting) string { return string(t.Wait) }) == string(profile.ClassInit)
	resting := r.holders.where(func(t *sighting) bool { return !t.running() })
	held := s.blameWait(s.workUnderLock(r))
	switch {
	case resting.mean() > r.holders.mean()/2 && !s.inApplication(resting[0]) && !resting[0].working():
		f.say("Thread %s holds it, and has no more work.", resting[0].Name)
		s.blameUnguarded(f, r, "locks")
		f.Advice = "Unlock in a finally block. Only a restart frees the threads."
	case held.found():
		if held.own || !s.Application.Owns(f.Focus.Site.Method) {
			f.Focus.Site = held.Call
		}
		f.say("%s is in %s%s.", f.holder(r, "The "+r.holders.noun()+" that holds it"), held, cmp.Or(s.doing(r.holders), ", running"))
		if resting.mean() > r.holders.mean()/2 {
			f.Advice = "Release the lock before that wait, so that the others can go on meanwhile."
		}
		s.blameHoldingCaller(f, r.holders, held)
		s.explain(f, held.stacks)
	case len(waiters.where(func(t *sighting) bool { return t.OwnerEnded })) > 0:
		f.say("Its holder is %s.", waiters.commonest(func(t *sighting) string { return t.NoOwner }))
		s.blameUnguarded(f, r, "locks")
		f.Advice = "Unlock in a finally block. Only a restart frees the threads."
	default:
		f.Basis = Inferred
		f.say("Its holder was not seen.")
		s.explain(f, waiters.samples())
	}
	if initializes {
		f.Title = fmt.Sprintf("%s for the static initializer of %s%s", s.who(waiters, "waits", "wait"), short(class), waiters.soFar())
		f.Advice = "Take that work out of the static initializer, or load the class before requests arrive."
	} else if class != "" {
		f.say("The lock is a %s.", class)
	}
}

// blameHoldingCaller moves the site out of a helper, to the line that calls it with something held. The cure is there.
func (s *window) blameHoldingCaller(f *Finding, holders sightings, held culprit) {
	there := holders.where(func(t *sighting) bool { return held.stacks[t.stack] > 0 })
	for _, calling := range split(there, func(t *sighting) string { return t.work().HeldIn }) {
		stack := s.calls(heaviest(calling.samples(), cmp.Compare))
		i := slices.IndexFunc(stack, func(call profile.Call) bool { return call.Name == calling[0].work().HeldIn })
		if i >= 0 && calling.mean() >= there.mean()/2 {
			f.Focus.Site = stack[i]
			f.say("%s makes that call while it holds it.", stack[i].Spelled())
			return
		}
	}
}

// holder words who is in the way, and notes whether that is a guess.
func (f *Finding) holder(r *resource, subject string) string {
	if r.observed {
		return subject
	}
	f.Basis = Inferred
	return subject + ", going by the stacks,"
}

// blameUnguarded serves a resource that was taken and never given back. Those who wait for it now are victims, unless
// they take it in a method without a finally, which is then the likely place.
func (s *window) blameUnguarded(f *Finding, r *resource, verb string) {
	f.Focus.Site = profile.Call{}
	if suspect := s.blameWait(r.seen.where(func(t *sighting) bool { return t.work().Unguarded }).samples()); suspect.found() {
		f.Focus.Site, f.Basis = suspect.Call, Inferred
		f.say("%s %s without a finally block or try-with-resources, which makes it the likely place.", suspect, verb)
	}
}
