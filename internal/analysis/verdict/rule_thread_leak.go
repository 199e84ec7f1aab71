package verdict

import (
	"fmt"

	"jtop/internal/profile"
)

// threadLeak reports threads that are started steadily, and then neither end nor work.
func threadLeak(s *window) []Finding {
	const least, veryMany = 8, 10_000
	if s.vitals.Threads.Total == 0 {
		return s.lacks(noThreads)
	}
	t, grows := s.steadyGrowth(func(v *profile.Vitals) int64 { return int64(v.Threads.Total) }, least)
	if !grows {
		return nil
	}
	f := Finding{
		Severity: Warning, Title: fmt.Sprintf("The number of threads grows by %s a minute, and is now %.0f", count(60*t.PerSecond), t.Last().Level),
		Advice: "Start those threads once and reuse them, or end them: an executor needs shutdown(), and a Timer cancel().",
	}
	f.Began = t.First().Second
	f.raise(Critical, t.Last().Level >= veryMany)
	newcomers := s.newcomers(t.Points[0].End())
	if len(s.ThreadHistory.Readings) > 0 && (float64(len(newcomers)) < t.Growth()/2 || s.poolIsFilling(newcomers)) {
		return nil
	}
	rest := s.blameWait(newcomers.samples())
	if rest.own {
		f.say("%d new %s threads are still there, most of them in %s.", len(newcomers), newcomers.commonest(poolOf), rest)
	} else if len(newcomers) > 0 {
		f.say("%d new %s threads are still there, with nothing to do.", len(newcomers), newcomers.commonest(poolOf))
	}
	starter := s.during(t).starter()
	f.Focus.Site = rest.Call
	if starter.found() && (starter.own || !rest.own) {
		f.Focus.Site = starter.Call
		f.say("%s starts them.", starter)
	} else {
		f.say("No sample shows who starts them: the event thread-start does.")
	}
	f.Focus.View, f.Focus.Threads = ThreadsView, newcomers.tids()
	heldUp := newcomers.where(func(t *sighting) bool { return t.stall.On.HoldsUp() && s.runs(t.stack, "ThreadPoolExecutor.runWorker") })
	if 2*len(heldUp) > len(newcomers) {
		f.Severity, f.Advice = Note, "A pool adds threads because those that it has are held up, so begin there."
	}
	s.excuseWarmUp(&f)
	return []Finding{f}
}

func (s *window) starter() culprit {
	starts, _ := s.exactOr(profile.ThreadStart, startingThread)
	return s.blame(starts)
}

// newcomers returns the platform threads that are there now and were not in the given second.
func (s *window) newcomers(second int) sightings {
	h, old := &s.ThreadHistory, map[int]bool{}
	if len(h.Readings) > 0 {
		second = max(second, int(h.Readings[0]))
	}
	for kept := range h.AllSpans {
		if int(kept.From) <= second {
			old[s.Threads[kept.Thread].TID] = true
		}
	}
	return s.sightingsOf(func(t *sighting) bool { return t.when&1 != 0 && !t.Virtual && !old[t.TID] })
}

// poolIsFilling reports whether new threads belong to a pool that grows to its size, or serve more and more clients.
// A pool's idle threads all wait for one queue, where each leaked executor has its own.
func (s *window) poolIsFilling(newcomers sightings) bool {
	const sharers = 10
	queues := map[int64]int{}
	for _, t := range s.sightingsOf(func(t *sighting) bool { return t.when&1 != 0 && t.stall.On == profile.OnNothing }) {
		queues[t.lock]++
	}
	// Threads that were read at different times can have different addresses for a queue that has moved.
	sound := newcomers.where(func(t *sighting) bool {
		pooled := t.lock != 0 && queues[t.lock] >= sharers && s.runs(t.stack, "Executor.getTask", ".awaitWork", "ThreadPool")
		serving := t.stall.On == profile.OnNothing && s.runs(t.stack, "Socket")
		return pooled || serving || t.running() || t.lock == 0 && s.runs(t.stack, "SynchronousQueue.poll")
	})
	return 2*len(sound) > len(newcomers)
}
