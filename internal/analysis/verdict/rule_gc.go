package verdict

import (
	"fmt"
	"strings"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// Shares of the time, and of the heap.
const (
	notablePauses = 0.10
	heavyPauses   = 0.25
	roomyHeap     = 0.6
	fullHeap      = 0.85
)

// gcPressure reports a collector that takes much of the time, by its pauses or by its use of the CPU.
func gcPressure(s *window) []Finding {
	const desperate, mostCPU, busyCollector = 0.5, 0.5, 30
	heap, threads := s.vitals.Heap, s.vitals.Threads
	if heap.Used == 0 && heap.Collections == 0 {
		return s.lacks(noHeap)
	}
	paused, full := s.share(heap.Paused), s.fullness() >= fullHeap
	toiling := threads.GCCPU >= busyCollector && threads.GCCPU >= mostCPU*threads.CPU && s.fullness() >= roomyHeap
	if paused < notablePauses && !toiling || s.seconds < 3 {
		return nil
	}
	f := Finding{Title: fmt.Sprintf("GC pauses take %s of the time", percent(paused)), Focus: Focus{View: HeapView}}
	if paused < notablePauses {
		f.Title = fmt.Sprintf("The collector takes %s of the JVM's CPU time", percent(threads.GCCPU/threads.CPU))
	}
	if full {
		f.Title += fmt.Sprintf(", and the heap stays %s full", percent(s.fullness()))
	}
	f.say("There were %d collections in %.0f s. The longest pause took %s.", heap.Collections, s.seconds, text.Duration(heap.LongestPause))
	f.raise(Warning, full || toiling || paused >= heavyPauses || !s.throttledHard() && s.collectorIsSlow(paused))
	f.raise(Critical, paused >= desperate || full && paused >= heavyPauses)
	f.symptoms = []string{"allocation", "cpu-hot", "safepoint"}
	if paused >= desperate { // a thread that a pause has caught in a wait seems to be stuck there
		f.symptoms = append(f.symptoms, "io-wait", "lock-contention", "pool-exhausted")
	}
	switch {
	case s.forcedCollections():
		s.blameForcedCollections(&f)
	case full:
		f.say("After a collection, %s of %s are still in use.", text.Bytes(heap.Live), text.Bytes(heap.Max))
		s.allocators().tell(s, &f)
		f.Advice = "Find what fills the heap with `jtop heap --holders`, or raise -Xmx."
		s.sayLargestHolder(&f)
		f.symptoms = append(f.symptoms, "throttled", "lock-contention")
	default:
		f.say("The application allocates %s a second.", bytes(float64(heap.Allocated)/s.seconds))
		s.allocators().tell(s, &f)
		f.Advice = "Allocate less there, keep it for less long, or give the young generation more room."
		if paused < heavyPauses {
			f.symptoms = nil
		}
		s.excuseWarmUp(&f)
	}
	f.Focus.View = HeapView
	return []Finding{f}
}

// collectorIsSlow is false if the collector spent over half of its pauses waiting for a CPU.
func (s *window) collectorIsSlow(paused float64) bool {
	return s.vitals.Threads.CPU == 0 || min(paused, 2*s.vitals.Threads.GCCPU/100) >= notablePauses
}

// fullness is the share of the heap that collections leave in use, at the least.
func (s *window) fullness() float64 {
	least := s.vitals.Heap.Live
	for i := len(s.moments) / 2; i < len(s.moments); i++ {
		if live := s.moments[i].Vitals.Heap.Live; live > 0 {
			least = min(least, live)
		}
	}
	return text.Share(least, s.vitals.Heap.Max)
}

// forcedCollections reports whether most of the pauses were asked for.
func (s *window) forcedCollections() bool {
	var forced, all float64
	for _, collection := range s.collections() {
		all += collection.Paused.Seconds()
		if strings.HasPrefix(collection.Cause, "System.gc") {
			forced += collection.Paused.Seconds()
		}
	}
	return forced > all/2
}

func (s *window) blameForcedCollections(f *Finding) {
	f.Advice = "Remove the call, or run with -XX:+ExplicitGCInvokesConcurrent."
	if caller := s.blameCaller(askingForGC); caller.found() {
		f.Focus.Site = caller.Call
		f.say("%s asks for them with System.gc().", caller)
	} else {
		f.say("Something asks for them with System.gc().")
	}
}

// blameCaller finds who calls something for which a thread mostly waits, so that it has few CPU samples.
func (s *window) blameCaller(marks mark) culprit {
	if waiting := s.sightingsOf(func(t *sighting) bool { return s.marksOf(t.stack)&marks != 0 }); len(waiting) > 0 {
		return s.blame(waiting.samples())
	}
	return s.blame(s.weigh(profile.CPU, marks))
}
