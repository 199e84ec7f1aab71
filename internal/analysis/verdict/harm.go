package verdict

import (
	"time"

	"jtop/internal/analysis/waits"
	"jtop/internal/known"
	"jtop/internal/profile"
)

// What requests may take before the wait in them is worth telling, and before it is a fault.
const (
	notableRequest = 150 * time.Millisecond
	slowRequest    = 400 * time.Millisecond
)

// Mean numbers of waiting threads.
const (
	someTime    = 0.25
	oneThread   = 0.75
	twoThreads  = 1.5
	manyThreads = 8
)

// harmOf says how much the waits for a resource matter. Something must suffer: a client, a queue or a task without end.
func (s *window) harmOf(r *resource) (severity Severity, matters bool) {
	if r.kind == atWorkers {
		trouble, _ := s.backlogTrouble(r)
		return Warning, trouble != ""
	}
	if s.dumped() && !r.isHung() {
		return s.harmAtAnInstant(r)
	}
	severity, matters = s.harmToClients(r)
	lost, timed := s.lossAt(r)
	if timed && lost.hurts() || s.blocksEventLoop(r) || s.harmsAnyThread(r) || s.pilesUp(r) {
		severity, matters = Warning, true
	}
	if matters && (s.standsBy(r) || s.mayListen(r)) {
		return Note, true
	}
	if severity == Warning && s.halted(r.seen) {
		severity = Critical
	}
	return severity, matters
}

// dumped reports whether the readings are thread dumps.
func (s *window) dumped() bool { return s.ThreadReport != nil && s.ThreadReport.Dumped }

// harmAtAnInstant serves a dump, which cannot tell a long wait from a brief one. So only a crowd is a fault.
func (s *window) harmAtAnInstant(r *resource) (severity Severity, matters bool) {
	const mostOfPool, several = 0.75, 3
	stack, size := s.calls(r.waiters()[0].stack), s.size(r.seen)
	queues := r.kind == profile.AtLock || r.kind == profile.AtPool && waits.PoolOf(stack) != nil && !waits.AwaitsRoom(stack)
	switch crowd, most := size >= manyThreads, s.shareOfPool(r.seen) >= mostOfPool; {
	case queues && (crowd || most && size >= several):
		return Warning, true
	case crowd && most && s.clients(r) >= r.weight()/2 && !s.mayBeLongPoll(r) && !r.waiters()[0].Virtual:
		return Warning, true
	case crowd && most:
		return Note, true
	}
	return Note, queues || s.clients(r) >= twoThreads || s.blocksEventLoop(r)
}

// unhurried reports whether no client and no queued task depends on the threads that wait for a resource.
func (s *window) unhurried(r *resource) bool {
	return s.clients(r) == 0 && !s.backlogged(groupOf(r.waiters()[0]))
}

// standsBy recognises spare workers, which wait for the lock that one of them keeps while it goes round its loop.
func (s *window) standsBy(r *resource) bool {
	if r.kind != profile.AtLock || !r.observed || !r.isHung() || !s.unhurried(r) {
		return false
	}
	between := r.holders.where(func(t *sighting) bool {
		return t.stall.On == profile.OnTimer && s.siteOf(t).Method == r.place.Method && groupOf(t) == groupOf(r.waiters()[0])
	})
	return between.mean() > r.holders.mean()/2 && s.roleOf(between[0].stack).duty == known.OwnLoop && len(r.holders.tids()) == 1
}

// mayListen recognises a thread of its own that awaits a peer's news while the JVM serves. A long poll ends in minutes.
func (s *window) mayListen(r *resource) bool {
	const longestPoll = 5 * time.Minute
	if first := r.waiters()[0]; s.dumped() && r.kind == profile.AtSocket { // a dump does not say who spoke last
		return s.roleOf(first.stack).duty < known.Request && waits.Listens(s.calls(first.stack))
	}
	if r.kind != profile.AtSocket || r.weight() >= twoThreads || r.seen.longest().For >= longestPoll {
		return false
	}
	serving := s.time.where(func(t *sighting) bool { return s.serves(t.stack) })
	return s.roleOf(r.waiters()[0].stack).duty == known.OwnLoop && s.unhurried(r) && len(serving) > 0
}

// blocksEventLoop goes by the loops' time, since every connection waits while its loop does.
func (s *window) blocksEventLoop(r *resource) bool {
	const ofLoops = 0.1
	blocked := s.eventLoops(r)
	return len(blocked) > 0 && blocked.mean() >= 2*ofLoops && s.shareOfPool(blocked) >= ofLoops
}

// pilesUp recognises the backlog of an executor without a queue, which starts another thread for each task.
func (s *window) pilesUp(r *resource) bool {
	at := func(when uint64) float64 {
		return r.seen.where(func(t *sighting) bool { return t.when&when != 0 }).sum((*sighting).size)
	}
	added := at(1) - at(1<<(len(s.readings)-1))
	if added < 2*manyThreads || r.kind == profile.Asleep || s.roleOf(r.waiters()[0].stack).duty == known.OwnLoop {
		return false
	}
	_, grows := s.steadyGrowth(func(v *profile.Vitals) int64 { return int64(v.Threads.Total + v.Threads.Virtual) }, 2*manyThreads)
	return grows
}

// harmToClients tells slow requests from the short calls that take up most of a sound server's time as well.
func (s *window) harmToClients(r *resource) (severity Severity, matters bool) {
	const mostOfPool = 0.75
	clients := s.clients(r)
	takes, timed := r.slowness()
	switch {
	case clients < someTime:
		return Note, false
	case s.mayBeLongPoll(r):
		return Note, clients >= oneThread
	case !timed:
		return Warning, clients >= twoThreads && len(r.seen) > 0
	case takes >= time.Second, takes >= slowRequest && clients >= oneThread:
		return Warning, true
	case takes < notableRequest || clients < twoThreads:
		return Note, false
	case r.kind == profile.AtPool, r.isManyShortCalls(), !r.waiters()[0].Virtual && s.shareOfPool(r.waiters()) >= mostOfPool:
		return Warning, true
	}
	return Note, true
}

// mayBeLongPoll recognises requests that wait for news, with a timeout, while nobody has what they wait for.
func (s *window) mayBeLongPoll(r *resource) bool {
	first := r.waiters()[0]
	stack := s.calls(first.stack)
	forNews := r.kind == profile.AtPool && waits.AwaitsItem(stack) && waits.PoolOf(stack) == nil || r.kind == profile.AtFuture && !waits.AwaitsResult(stack)
	return forNews && first.State == profile.TimedWaiting && len(r.holders) == 0 && !s.saturated(groupOf(first))
}

// harmsAnyThread holds for what no thread is meant to suffer, whatever its work.
func (s *window) harmsAnyThread(r *resource) bool {
	first := r.waiters()[0]
	stack := s.calls(first.stack)
	holdersMove := len(r.holders) > 0 && r.next != r && r.holders.longest().For < hung && !s.isHungAt(r.holders)
	switch r.kind {
	case profile.AtLock:
		return r.isHung() || s.queuesAtLock(r)
	case profile.AtPool:
		if waits.PoolOf(stack) != nil && !waits.AwaitsRoom(stack) {
			takes, _ := r.slowness()
			return r.isHung() || r.weight() >= twoThreads && (takes >= profile.SlowWait || s.clients(r) == 0)
		}
		// A semaphore is also a sign to go on, and a full queue is how a pipeline keeps in step.
		isSignal := len(r.holders) == 0 && !waits.AwaitsRoom(stack) && s.roleOf(first.stack).duty == known.OwnLoop
		return r.isHung() && !holdersMove && !isSignal
	case profile.AtFuture:
		outnumbered := len(r.holders) > 0 && r.weight() >= 2*twoThreads && r.weight() > r.holders.mean() && s.saturated(groupOf(r.holders[0]))
		abandoned := len(r.holders) == 0 && first.State == profile.Waiting && s.halted(r.seen)
		return outnumbered || r.isHung() && (r.next == r || abandoned)
	case profile.AtProcess:
		return r.isHung() && first.work().ChildWrites
	case profile.AtSocket, profile.AtDatabase:
		// A call with a timeout ends by itself, as a long poll does.
		return r.isHung() && s.inApplication(first) && waits.ReadsWithoutTimeout(stack)
	case profile.AtFile:
		return r.isHung() && s.inApplication(first) && !waits.Listens(stack)
	}
	return false
}

// isHungAt reports whether the readings have found the waits of some wall-clock samples to be without end.
func (s *window) isHungAt(spent sightings) bool {
	key := s.keyOf(split(spent, s.keyOf)[0][0])
	return key.kind != "" && s.sightingsOf(func(t *sighting) bool { return s.keyOf(t) == key }).longest().For >= hung
}

// queuesAtLock leaves out the brief queues of any busy server, and those behind a holder that only lacks a CPU.
func (s *window) queuesAtLock(r *resource) bool {
	const ofWork = 0.4
	group := groupOf(r.waiters()[0])
	work := s.time.where(func(t *sighting) bool { return groupOf(t) == group && s.kindOf(t) != profile.AtPool }).mean()
	preempted := r.holders.where(func(t *sighting) bool { return t.State == profile.Queued }).mean() > r.holders.mean()/2
	if takes, _ := r.slowness(); preempted && takes < profile.SlowWait && !s.lasting(r.seen) {
		return false
	}
	return r.weight() >= manyThreads || r.weight() >= oneThread && r.weight() >= ofWork*work
}
