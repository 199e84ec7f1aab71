package verdict

import (
	"fmt"
	"time"

	"jtop/internal/analysis/trend"
	"jtop/internal/known"
	"jtop/internal/profile"
)

// tasksOf returns where a group's workers are while they have a task, even one that only waits for work of its own.
func (s *window) tasksOf(group string) sightings {
	tasks := s.time.where(func(t *sighting) bool { return groupOf(t) == group && t.State != profile.Queued })
	return append(tasks, s.sightingsOf(func(t *sighting) bool { return groupOf(t) == group && s.kindOf(t) == "" && s.inApplication(t) })...)
}

// workersBehind finds who should complete the futures that threads wait for. No object says that, so it takes an
// executor with a backlog, or else the busiest tasks that are no older than the waits.
func (s *window) workersBehind(r *resource) sightings {
	waiters := r.waiters()
	own := groupOf(waiters[0])
	var busiest sightings
	for _, queue := range s.vitals.Threads.Queues {
		tasks := s.tasksOf(queue.Group)
		// A server's backlog is of requests, which none of its threads waits for.
		isServer := tasks.where(func(t *sighting) bool { return s.roleOf(t.stack).duty >= known.Request }).mean() > tasks.mean()/2
		if s.backlogged(queue.Group) && !isServer && (busiest == nil || queue.Group != own) {
			busiest = tasks
		}
	}
	if busiest != nil {
		return busiest
	}
	// An executor's task is as old as a wait for it, give or take.
	old := map[int]bool{}
	for _, t := range s.sightingsOf(func(t *sighting) bool { return t.work().For >= hung }) {
		old[t.TID] = true
	}
	waitsAreOld := r.isHung()
	fits := func(t *sighting) bool {
		return old[t.TID] == waitsAreOld || waitsAreOld && !s.runs(t.stack, "ThreadPoolExecutor.runWorker")
	}
	tasks := s.time.where(func(t *sighting) bool {
		role := s.roleOf(t.stack)
		mayServe := role.own && role.duty < known.Request || role.duty == known.Task && t.stall.On.HoldsUp()
		return mayServe && fits(t) && t.State != profile.Queued && s.keyOf(t) != r.resourceKey
	})
	// The application's tasks come before those of a client library.
	for _, candidates := range []sightings{tasks.where(s.inApplication), tasks} {
		if groups := split(candidates, groupOf); len(groups) > 0 && groups[0].mean() >= min(r.weight(), 1)/2 {
			return groups[0]
		}
	}
	return nil
}

// saturated reports whether a group has had no thread to spare.
func (s *window) saturated(group string) bool {
	members := s.sightingsOf(func(t *sighting) bool { return groupOf(t) == group && !t.Virtual })
	return s.backlogged(group) || len(members) > 0 && members.where((*sighting).working).mean() >= 0.95*members.mean()
}

func (s *window) describeFuture(f *Finding, r *resource) {
	waiters := r.waiters()
	f.Rule, f.Basis = "io-wait", Inferred
	f.Title = s.who(waiters, "waits", "wait") + " on a future" + waiters.soFar()
	held := s.blameWait(r.holders.samples())
	if !held.found() {
		f.say("No thread of this JVM seems to be working on it.")
		f.Advice = "Find out what should complete it, on the paths that fail too, and give the wait a timeout."
		s.explain(f, waiters.samples())
		return
	}
	group := groupOf(r.holders[0])
	f.Advice = "Make those tasks faster, and give the wait a timeout."
	if held.own {
		f.Focus.Site = held.Call
	}
	if !s.saturated(group) || !held.own && !s.backlogged(group) {
		f.say("The likely tasks are in %s%s.", held, s.doing(r.holders))
		s.explain(f, held.stacks)
		return
	}
	f.Rule, f.Title = "pool-exhausted", s.who(waiters, "waits", "wait")+" for tasks, and no "+group+" thread is free"+waiters.soFar()
	s.describeWorkers(f, r, group)
}

// describeWorkers says what keeps an executor's threads.
func (s *window) describeWorkers(f *Finding, r *resource, group string) {
	held := s.blameWait(r.holders.samples())
	there := r.holders.where(func(t *sighting) bool { return held.stacks[t.stack] > 0 })
	n := whole(there.mean())
	f.Focus.Site, f.Advice = held.Call, "Make those tasks faster, or give the executor more threads."
	f.say("%s%s%s.", agree(n, "One of its threads is", fmt.Sprintf("%d of its threads are", n)), in(held.Call), s.doing(there))
	if queue := s.queueOf(group); queue.Length > 0 && r.kind != atWorkers {
		f.say("%d %s queued.", queue.Length, agree(queue.Length, "task is", "tasks are"))
	}
	switch age := s.oldestTask(group); {
	case r.next == r:
		f.Advice = "A task must not wait for another task of its own executor: chain them, or use a second executor."
	case age >= hung:
		f.say("One task has been under way for at least %s.", span(age))
		f.Advice = "Give that task an end, such as a timeout, or a thread of its own."
	default:
		s.explain(f, held.stacks)
	}
}

func (s *window) oldestTask(group string) (age time.Duration) {
	for _, t := range s.sightingsOf(func(t *sighting) bool { return t.when&1 != 0 && groupOf(t) == group }) {
		age = max(age, t.work().For)
	}
	return age
}

// backlogTrouble says why the tasks that wait for a group are a fault, or is "". A batch that drains is none.
func (s *window) backlogTrouble(r *resource) (trouble string, began int) {
	const leastGrowth = 8
	group := r.place.Name
	queue, workers := s.queueOf(group), s.sightingsOf(func(t *sighting) bool { return groupOf(t) == group && t.when&1 != 0 })
	var latest time.Duration
	for i := range s.moments {
		latest = max(latest, queueIn(&s.moments[i].Vitals, group).Late)
	}
	moves := func(t *sighting) bool { return t.work().For < hung || t.running() }
	length := func(v *profile.Vitals) int64 { return int64(queueIn(v, group).Length) }
	for t := range trend.Of(s.Recording, s.to, length).Rises(s.to) {
		if t.Growth() >= leastGrowth && t.Steady() && t.Ongoing() {
			return fmt.Sprintf("The queue of %s grows by %s tasks a minute, and is now %d", group, count(60*t.PerSecond), queue.Length), t.First().Second
		}
	}
	switch {
	case !s.backlogged(group):
		return "", 0
	case latest >= 2*time.Second:
		return fmt.Sprintf("Scheduled tasks of %s are up to %s late", group, span(latest)), s.to - int(queue.Late/time.Second)
	case len(workers) > 0 && len(workers.where(moves)) == 0:
		age := s.oldestTask(group)
		return fmt.Sprintf("%d %s for %s, which has taken none for %s", queue.Length, agree(queue.Length, "task waits", "tasks wait"), group, span(age)),
			s.to - int(age/time.Second)
	}
	return "", 0
}
