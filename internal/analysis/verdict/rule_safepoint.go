package verdict

import (
	"fmt"
	"time"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// safepoint reports the time in which the JVM stops all threads for anything but collecting: while it waits for a
// thread that does not stop, or for operations that the application asks for.
func safepoint(s *window) []Finding {
	const notable, heavy, slowStop = 0.10, 0.5, 30 * time.Millisecond
	if standstill := s.standstill(); standstill != nil {
		return standstill
	}
	v := s.vitals.JVM
	if v.Classes == 0 && v.Safepoints == 0 {
		return s.lacks(noCounters)
	}
	sync, other := s.share(v.SafepointSync), s.share(v.SafepointTime-v.SafepointSync-s.vitals.Heap.Paused)
	meanStop := v.SafepointSync / time.Duration(max(v.Safepoints, 1))
	asker := culprit{}
	if sync+other >= notable {
		asker = s.blameCaller(stoppingWorld)
	}
	f := Finding{Severity: Warning, Focus: Focus{View: JVMView}, symptoms: []string{"cpu-hot"}}
	switch {
	case s.seconds < 3:
		return nil
	// Threads that wait for a CPU are a few milliseconds late as well.
	case sync >= notable && meanStop >= slowStop:
		f.Title = fmt.Sprintf("The JVM stands still for %s of the time, waiting for a thread to reach a safepoint", percent(sync))
		f.say("That takes %s on average, while the other threads have already stopped.", text.Duration(meanStop))
		f.Advice = loopAdvice
		if late := s.blame(s.whileSyncing()); late.found() {
			f.point(late, profile.CPU)
			f.say("The thread that runs on meanwhile is in %s.", late)
			s.sayCaller(&f, late)
		}
		if s.share(s.vitals.Heap.Paused) < sync {
			f.symptoms = append(f.symptoms, "gc-pressure")
		}
	case other >= notable || asker.found() && other >= notable/2:
		f.Title = fmt.Sprintf("The JVM stands still at safepoints for %s of the time, apart from collections", percent(sync+other))
		f.say("There are %s a second.", count(float64(v.Safepoints)/s.seconds))
		f.Advice = "Ask less often for what stops every thread, such as thread dumps. -Xlog:safepoint names each operation."
		if asker.found() {
			f.Focus.Site = asker.Call
			f.say("%s asks for them, with %s.", asker, short(s.callee(asker)))
			f.symptoms = append(f.symptoms, "allocation")
		}
	default:
		return nil
	}
	f.raise(Critical, sync+other >= heavy)
	return []Finding{f}
}

// standstill reports a JVM that has stopped altogether. Its counters tell of a safepoint only when that is over.
func (s *window) standstill() []Finding {
	f := Finding{Severity: Critical, Focus: Focus{View: ThreadsView}}
	if stopped := s.vmThread.where(func(t *sighting) bool { return t.OSState == "stopped" || t.OSState == "traced" }); stopped.when()&1 != 0 {
		f.Title, f.Advice = "The JVM is stopped by a signal or a debugger", fmt.Sprintf("Let it go on with `kill -CONT %d`.", s.Target.PID)
		f.say("None of its threads can run, and the other findings are of the instant at which it stopped.")
		return []Finding{f}
	}
	if !s.isStuckBeforeSafepoint() {
		return nil
	}
	f.Title, f.Advice = "The JVM stands still, waiting for a thread to reach a safepoint", loopAdvice
	f.symptoms = []string{"cpu-hot", "gc-pressure", "io-wait", "lock-contention", "pool-exhausted"}
	runners := s.sightingsOf(func(t *sighting) bool { return t.when&1 != 0 && t.running() })
	if late := s.blame(runners.samples()); late.found() {
		f.point(late, profile.CPU)
		f.say("The thread that runs on is in %s.", late)
		s.sayCaller(&f, late)
	} else {
		f.say("Every other thread has stopped, and goes on only when that one has.")
	}
	return []Finding{f}
}

// isStuckBeforeSafepoint reports whether the last two readings of the JVM found it waiting for the same safepoint.
func (s *window) isStuckBeforeSafepoint() bool {
	var read []profile.JVMVitals
	for i := range s.moments {
		if v := s.moments[i].Vitals.JVM; v.Classes > 0 {
			read = append(read, v)
		}
	}
	if len(read) < 2 {
		return false
	}
	before, last := read[len(read)-2], read[len(read)-1]
	return before.AwaitsSafepoint && last.AwaitsSafepoint && last.Safepoints == 0
}

const loopAdvice = "Split that loop or bulk copy into parts, or run with -XX:+UseCountedLoopSafepoints."

// whileSyncing weighs CPU samples by how much of their moment went into waiting for threads to stop.
func (s *window) whileSyncing() samples {
	weights := samples{}
	for _, moment := range s.moments {
		for _, row := range moment.Rows {
			if row.Event == profile.CPU && moment.Vitals.JVM.SafepointSync > 0 {
				weights[row.Stack] += float64(row.Weight) * moment.Vitals.JVM.SafepointSync.Seconds() / float64(moment.Seconds)
			}
		}
	}
	return weights
}
