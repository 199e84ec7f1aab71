package threads

import (
	"cmp"
	"time"

	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
)

// maxCarried keeps what a hypervisor takes from a busy thread, over hours, from being blamed on its next sleep.
const maxCarried = 100 * time.Millisecond

// activity is what a thread was seen to do. The zero activity is running.
type activity struct {
	asleep    bool
	state     profile.State
	stack     *stacks.Stack
	lockClass string // if it waits for a lock
}

// offCPUAccount is one thread's time since it was last settled.
type offCPUAccount struct {
	since time.Time
	task  proc.Task // its counters then
	// carried is sleep that no look has seen yet, or below 0 what was counted too much: the kernel adds a wait
	// for a CPU only when that ends.
	carried time.Duration

	active      bool
	seen        activity
	seenAt      time.Time
	seenRuntime time.Duration
	endedAt     time.Time
	lastSleep   activity
	shares      []activityShare // as the looks have it
	awake       time.Duration
}

type activityShare struct {
	activity
	time time.Duration
}

// credit counts the time up to an instant for the activity seen last.
func (a *offCPUAccount) credit(until time.Time) {
	elapsed := until.Sub(cmp.Or(a.seenAt, a.since))
	if elapsed <= 0 {
		return
	}
	a.seenAt = until
	if !a.seen.asleep {
		a.awake += elapsed
		return
	}
	for i := range a.shares {
		if a.shares[i].activity == a.seen {
			a.shares[i].time += elapsed
			return
		}
	}
	a.shares = append(a.shares, activityShare{a.seen, elapsed})
}

// see takes it that the activity changed halfway between this look and the last.
func (a *offCPUAccount) see(seen activity, now time.Time) {
	a.credit(now.Add(-now.Sub(cmp.Or(a.seenAt, a.since)) / 2))
	a.seen = seen
	if seen.asleep {
		a.lastSleep = seen
	}
	a.credit(now)
}

// varied reports whether the looks since the account was last closed have seen more than one activity.
func (a *offCPUAccount) varied() bool { return len(a.shares) > 1 || len(a.shares) == 1 && a.awake > 0 }

// close ends the account at an instant, for which the kernel's counters are given. It scales the looks to the
// time that the thread really slept, and adds its waits for a CPU: those on waking go to the sleeps, and those
// after it was preempted are returned apart. The shares are valid until the next look.
func (a *offCPUAccount) close(now time.Time, task proc.Task) (shares []activityShare, preempted time.Duration) {
	a.credit(now)
	ran, queued := task.Runtime-a.task.Runtime, task.RunQueue-a.task.RunQueue
	asleep := now.Sub(a.since) - ran - queued + a.carried
	shares = a.shares
	if len(shares) == 0 && a.lastSleep.asleep && task.State != 'R' {
		shares = append(shares, activityShare{a.lastSleep, 1})
	}
	var looked time.Duration
	for _, share := range shares {
		looked += share.time
	}
	preempted, a.carried = min(max(a.awake-ran, 0), queued), min(asleep, 0)
	if looked == 0 {
		preempted, a.carried = queued, min(asleep, maxCarried)
	}
	for i := range len(shares) {
		part := float64(shares[i].time) / float64(looked)
		shares[i].time = time.Duration(part * float64(asleep))
		if waking := shares[i]; queued > preempted {
			waking.state, waking.time = profile.Queued, time.Duration(part*float64(queued-preempted))
			shares = append(shares, waking)
		}
	}
	a.since, a.task, a.shares, a.awake = now, task, shares[:0], 0
	return shares, preempted
}

func (t *thread) sleep() activity {
	seen := activity{asleep: true, state: t.sleepingState(), stack: t.stack}
	if wait := t.wait(); wait.Kind.Contended() {
		seen.lockClass = wait.Class
	}
	return seen
}
