package verdict

import (
	"cmp"
	"fmt"
	"time"

	"jtop/internal/profile"
)

// lockContention reports a lock that threads queue for nearly all the time, at the line where its holder is.
func lockContention(s *scene) (findings []Finding) {
	const (
		fewest    = 0.9
		many      = 8
		ofWorkers = 0.4
		long      = 5 * time.Second
	)
	if len(s.readings) == 0 {
		return s.lacks(noThreads)
	}
	deadlocked := map[int]bool{}
	for _, t := range s.crowd(func(t *seat) bool { return t.Deadlocked }) {
		deadlocked[t.TID] = true
	}
	blocked := s.waitingOn(profile.OnLock).where(func(t *seat) bool { return !deadlocked[t.TID] && !deadlocked[t.owner] })
	// A collection moves a lock, so its address does not name it for long.
	for _, waiters := range split(blocked, func(t *seat) [2]string { return [2]string{t.LockClass, s.locker(t.stack).Name} }) {
		_, pool := s.poolOf(waiters)
		size, hung := s.size(waiters), waiters.longest().For >= long
		workers := pool.where(func(t *seat) bool { return t.working() && t.stall.On != profile.OnPool }).mean()
		if !s.lasting(waiters) || size < fewest || size < many && size < ofWorkers*workers && !hung {
			continue
		}
		f := s.describeLock(waiters)
		f.raise(Critical, s.halted(waiters))
		if !hung {
			s.excuseWarmUp(&f)
		}
		findings = append(findings, f)
	}
	return findings
}

// locker returns the method that asks for a lock: the innermost outside the JDK's locks.
func (s *scene) locker(stack profile.StackID) profile.Method {
	for ; stack != profile.EmptyStack; stack = s.Nodes[stack].Parent {
		method := s.Methods[s.Leaf(stack).Method]
		if method.Origin == profile.Java && !hasPrefix(method.Name, "java.util.concurrent.locks.", "jdk.internal.", "sun.misc.Unsafe.",
			"java.lang.Object.wait", "java.lang.VirtualThread.", "java.lang.System$") {
			return method
		}
	}
	return profile.Method{}
}

func (s *scene) describeLock(waiters crowd) Finding {
	entry, holders := s.blameWait(waiters.samples()), s.holdersOfLock(waiters)
	f := Finding{
		Severity: Warning, Title: s.who(waiters, "waits", "wait") + " for a lock" + waiters.soFar(),
		Advice: "Do less while the lock is held, or give each piece of data a lock of its own.",
		Focus:  Focus{View: LocksView, Site: entry.Call, Threads: append(holders.latest().tids(), waiters.latest().tids()...)},
	}
	if held := s.blameWait(s.workUnderLock(waiters, holders)); held.found() && (held.own || !entry.own) {
		f.Focus.Site = held.Call
		f.say("The thread that holds it is in %s%s.", held, cmp.Or(holders.doing(), ", running"))
	} else if why := waiters.commonest(func(t *seat) string { return t.NoOwner }); why != "" {
		f.say("Its holder is %s.", why)
		if len(waiters.where(func(t *seat) bool { return t.OwnerEnded })) > 0 {
			f.Advice = "Unlock in a finally block. Only a restart frees the threads."
		}
	}
	f.say("They wait%s%s.", in(entry.Call), describeClass(waiters.commonest(func(t *seat) string { return t.LockClass })))
	switch resting := holders.where(func(t *seat) bool { return !t.running() }); {
	case resting.mean() <= holders.mean()/2:
	case resting.commonest(func(t *seat) string { return string(t.stall.On) }) == string(profile.OnNothing):
		f.Advice = "The holder has no more work, so it may have forgotten to unlock: do that in a finally block."
	default:
		f.Advice = "Release the lock before that wait, so that the others can go on meanwhile."
	}
	return f
}

func describeClass(class string) string {
	if class == "" {
		return ""
	}
	return fmt.Sprintf(", for a %s", class)
}

// holdersOfLock follows the owners of the waiters' locks, through other locks that those wait for, to the threads
// that are in everybody's way.
func (s *scene) holdersOfLock(waiters crowd) (holders crowd) {
	const longestChain = 8
	for range longestChain {
		when := map[int]uint64{}
		for _, t := range waiters {
			when[t.owner] |= t.when
		}
		delete(when, 0)
		owners := s.crowd(func(t *seat) bool { return when[t.TID]&t.when != 0 })
		holders = append(holders, owners.where(func(t *seat) bool { return t.stall.On != profile.OnLock })...)
		// A lock that changes hands between two reads makes a waiter seem to be its owner.
		waiters = owners.where(func(t *seat) bool { return t.stall.On == profile.OnLock && t.stall.Stuck() })
		if len(waiters) == 0 {
			break
		}
	}
	return holders
}

// workUnderLock returns where the lock's holders are. A holder that runs has moved on by the time that its stack is
// read, so for those it takes the CPU samples that pass through the method in which the others wait.
func (s *scene) workUnderLock(waiters, holders crowd) samples {
	resting := holders.where(func(t *seat) bool { return !t.running() })
	if resting.mean() > holders.mean()/2 {
		return resting.samples()
	}
	locker := s.locker(heaviest(waiters.samples(), cmp.Compare)).Name
	inside := s.cpu.where(func(stack profile.StackID) bool {
		return locker != "" && s.marksOf(stack)&locking == 0 && s.runs(stack, locker)
	})
	if len(inside) > 0 {
		return inside
	}
	return holders.samples()
}
