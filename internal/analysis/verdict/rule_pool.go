package verdict

import (
	"cmp"
	"fmt"

	"jtop/internal/analysis/waits"
	"jtop/internal/known"
	"jtop/internal/profile"
)

// poolNames only word a finding better. Any pool is found by how its callers wait.
var poolNames = []struct{ code, item string }{
	{"com.zaxxer.hikari.", "a HikariCP connection"},
	{"redis.clients.", "a Jedis connection"},
	{"org.apache.hc.", "an HttpClient connection"},
	{"org.apache.http.", "an HttpClient connection"},
	{".getConnection", "a connection from a pool"},
	{"java.util.concurrent.Semaphore.", "a semaphore's permit"},
	{"Queue.put", "room in a queue"},
}

const fewestPoolWaiters = 1.5

// poolExhausted reports threads that wait for something from a pool, at the line where those who have it are.
func poolExhausted(s *scene) (findings []Finding) {
	if len(s.readings) == 0 {
		return s.lacks(noThreads)
	}
	for _, waiters := range split(s.waitingOn(profile.OnPool), func(t *seat) string { return s.borrower(t.stack) }) {
		if s.lasting(waiters) && s.size(waiters) >= fewestPoolWaiters {
			findings = append(findings, s.describePool(waiters)...)
		}
	}
	return append(findings, s.exhaustedExecutors()...)
}

// borrower returns the innermost method outside the JDK, which is the same for all who wait for one pool.
func (s *scene) borrower(stack profile.StackID) string {
	for ; stack != profile.EmptyStack; stack = s.Nodes[stack].Parent {
		if method := s.Methods[s.Leaf(stack).Method]; method.Origin == profile.Java && !known.InJDK(method.Name) {
			return method.Name
		}
	}
	return ""
}

func (s *scene) describePool(waiters crowd) []Finding {
	entry, item := s.blameWait(waiters.samples()), "something from a pool"
	for _, name := range poolNames {
		if s.runs(entry.stack, name.code) {
			item = name.item
			break
		}
	}
	holders := s.holdersOfPool(waiters)
	f := Finding{
		Severity: Warning, Title: s.who(waiters, "waits", "wait") + " for " + item + waiters.soFar(),
		Focus: Focus{View: ThreadsView, Site: entry.Call, Threads: append(holders.latest().tids(), waiters.latest().tids()...)},
	}
	f.raise(Critical, s.halted(waiters))
	// Threads also wait on a semaphore for a sign to go on, and a full queue is how a pipeline keeps in step.
	ambiguous := s.runs(entry.stack, "Semaphore.", "Queue.put", "Deque.put")
	held := s.blameWait(holders.samples())
	switch {
	case s.runs(entry.stack, "Queue.put", "Deque.put"):
		if !s.halted(waiters) {
			return nil
		}
		f.say("Nothing has been taken from the queue meanwhile.")
		f.Advice = "Look at the thread that should empty the queue."
	case held.found():
		there := holders.where(func(t *seat) bool { return held.stacks[t.stack] > 0 })
		n := whole(s.size(there))
		f.say("The %s in %s%s.", agree(n, "thread that has one is", fmt.Sprintf("%d that have one are", n)), held, there.doing())
		f.Focus.Site, f.Advice = held.Call, "Give it back before that call, make the call faster, or enlarge the pool."
		if there.where(func(t *seat) bool { return t.stall.On == profile.OnLock }).mean() > there.mean()/2 {
			f.causes = []string{"deadlock", "lock-contention"}
		}
	case waiters.stuck() == 0 || ambiguous && s.depth(entry.stack) < waits.RequestDepth:
		return nil
	default:
		f.say("No other thread is using one, so they were not given back, or those that wait hold them already.")
		f.Advice = "Give back what is borrowed in a finally block, and do not borrow a second while holding one."
	}
	f.say("They wait%s.", in(entry.Call))
	return []Finding{f}
}

func (s *scene) depth(stack profile.StackID) int { return len(s.AppendFrames(nil, stack)) }

// holdersOfPool finds who has what the others wait for. No pool says that, but a holder has come the same way as
// the waiters and got further, so the nearer to the wait that it shares a method with them, the better.
func (s *scene) holdersOfPool(waiters crowd) crowd {
	nearness := map[profile.MethodID]int{}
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
	others := s.crowd(func(t *seat) bool { return t.working() && t.stall.On != profile.OnPool && t.when&when != 0 })
	const unrelated = 1 << 20
	distances := map[profile.StackID]int{}
	for stack := range others.samples() {
		distances[stack] = unrelated
		for at := stack; at != profile.EmptyStack; at = s.Nodes[at].Parent {
			distances[stack] = min(distances[stack], cmp.Or(nearness[s.Leaf(at).Method], unrelated))
		}
	}
	// What other requests do can hold the pool too, so threads of the waiters' own pool come next.
	name, _ := s.poolOf(waiters)
	for _, related := range []func(*seat) bool{
		func(t *seat) bool { return distances[t.stack] <= 2 },
		func(t *seat) bool { return distances[t.stack] < unrelated || poolOf(t) == name && s.inApplication(t) },
		func(t *seat) bool { return t.stall.On.HoldsUp() && s.inApplication(t) },
	} {
		if holders := others.where(related); holders.mean() >= 0.5*waiters.mean()/s.size(waiters) {
			return holders
		}
	}
	return nil
}

func (s *scene) inApplication(t *seat) bool {
	return s.Application.Owns(s.siteOf(t).Method)
}

// exhaustedExecutors reports threads that wait for results from a pool of threads that has none free.
func (s *scene) exhaustedExecutors() (findings []Finding) {
	for _, waiters := range split(s.waitingOn(profile.OnFuture), s.siteOf) {
		if !s.lasting(waiters) || s.size(waiters) < fewestPoolWaiters {
			continue
		}
		name, workers := s.busyExecutor(waiters)
		if workers == nil {
			continue
		}
		entry, held, n := s.blameWait(waiters.samples()), s.blameWait(workers.samples()), whole(workers.mean())
		f := Finding{
			Severity: Warning, Title: s.who(waiters, "waits", "wait") + " for tasks, and no " + name + " thread is free" + waiters.soFar(),
			Advice: "Make those tasks faster, or give the executor more threads.",
			Focus:  Focus{View: ThreadsView, Site: held.Call, Threads: append(workers.latest().tids(), waiters.latest().tids()...)},
		}
		f.raise(Critical, s.halted(waiters))
		f.say("The executor's %s%s%s.", agree(n, "one thread is", fmt.Sprintf("%d threads are", n)), in(held.Call), workers.doing())
		if held.Call == entry.Call {
			f.Advice = "A task must not wait for another task of its own executor: chain them, or use a second executor."
		} else {
			f.say("The others wait%s.", in(entry.Call))
		}
		findings = append(findings, f)
	}
	return findings
}

func (s *scene) siteOf(t *seat) profile.Call {
	site, known := s.restingSites[t.stack]
	if !known {
		site, _ = s.sites.Of(t.stack)
		s.restingSites[t.stack] = site
	}
	return site
}

// busyExecutor finds a pool of threads, smaller than the crowd that waits, in which none was ever without a task.
// Failing that, it is the waiters' own pool if all of it is stuck.
func (s *scene) busyExecutor(waiters crowd) (name string, workers crowd) {
	inExecutor := func(t *seat) bool { return s.runs(t.stack, "ThreadPoolExecutor.runWorker", "ForkJoinPool.runWorker") }
	own, ownPool := s.poolOf(waiters)
	busy := s.crowd(func(t *seat) bool { return t.working() && t.stall.On != profile.OnFuture && !t.Virtual })
	for _, part := range split(busy.where(func(t *seat) bool { return s.inApplication(t) && inExecutor(t) }), poolOf) {
		name, pool := s.poolOf(part)
		// Executors with default names fold into one pool, of which the waiters may be a part.
		pool = pool.where(func(t *seat) bool { return t.stall.On != profile.OnFuture })
		if part.mean() >= 0.95*pool.mean() && part.mean() < s.size(waiters) && s.lasting(part) {
			return name, part
		}
	}
	if s.halted(waiters) && waiters.mean() >= 0.95*ownPool.mean() && inExecutor(waiters[0]) && s.depth(waiters[0].stack) < waits.RequestDepth {
		return own, waiters
	}
	return "", nil
}
