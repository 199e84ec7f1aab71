package verdict

import (
	"fmt"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// memoryLimit reports a heap or a cgroup that has next to no room left, whether or not it still grows.
func memoryLimit(s *window) (findings []Finding) {
	const (
		brimful   = 0.93
		nearLimit = 0.97
		mostlyJVM = 0.85
		least     = 16 * mib
	)
	heap := s.vitals.Heap
	if heap.Used == 0 && heap.RSS == 0 {
		return s.lacks(noHeap)
	}
	if full := s.fullness(); full >= brimful {
		f := Finding{
			Severity: Critical, Title: fmt.Sprintf("The heap is %s full after GC", percent(full)), Focus: Focus{View: HeapView},
			Advice: "Find what fills the heap with `jtop heap --holders`, or raise -Xmx.", causes: []string{"heap-leak", "gc-pressure"},
		}
		f.say("%s of %s are in use, so the next allocation may fail.", text.Bytes(heap.Live), text.Bytes(heap.Max))
		s.sayLargestHolder(&f)
		findings = append(findings, f)
	}
	// The kernel takes back file cache before it kills, so the JVM's own pages must be most of it.
	used, limit := heap.Resident.CgroupUsed, heap.Resident.CgroupLimit
	if limit > 0 && (text.Share(used, limit) >= nearLimit || limit-used < least) && text.Share(heap.RSS, limit) >= mostlyJVM {
		f := Finding{
			Severity: Critical, Title: fmt.Sprintf("The JVM is within %s of its cgroup's memory limit", text.Bytes(max(limit-used, 0))),
			Advice: "Raise the container's limit, or lower -Xmx so that the heap and the rest of the JVM fit.",
			Focus:  Focus{View: HeapView}, causes: []string{"native-leak", "thread-leak", "class-leak"},
		}
		f.say("The limit is %s, and the heap has %s of that. The kernel kills the JVM when it needs more.",
			text.Bytes(limit), text.Bytes(heap.Resident.Part(profile.HeapPart)))
		findings = append(findings, f)
	}
	return findings
}

// cpuStarved reports threads that spend most of their time waiting for a CPU.
func cpuStarved(s *window) []Finding {
	const mostly = 0.7
	if len(s.ThreadHistory.Readings) == 0 {
		return s.lacks(noThreads)
	}
	starved := s.sightingsOf(func(t *sighting) bool { return !t.Virtual && t.queued >= mostly*t.threads })
	if starved.mean() < oneThread || !s.lasting(starved) {
		return nil
	}
	share := starved.sum(func(t *sighting) float64 { return t.queued }) / starved.mean()
	f := Finding{
		Severity: Warning, Title: fmt.Sprintf("%s for a CPU %s of the time", s.who(starved, "waits", "wait"), percent(min(share, 1))),
		Advice: "Give the JVM more cores, run fewer threads at once, or move other programs off these cores.",
		Focus:  Focus{View: ThreadsView, Threads: starved.latest().tids()}, Began: s.beginningOf(starved),
		causes: []string{"throttled", "gc-pressure", "cpu-hot"},
	}
	f.say("The JVM gets %.0f%% of a core.", s.vitals.Threads.CPU)
	if hot := s.blame(s.cpu); hot.found() {
		f.Focus.Site = hot.Call
		f.say("%s has %s of the application's CPU time.", hot, percent(hot.share))
	}
	s.excuseWarmUp(&f)
	return []Finding{f}
}
