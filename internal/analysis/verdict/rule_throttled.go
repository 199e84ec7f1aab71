package verdict

import (
	"fmt"

	"jtop/internal/text"
)

// throttled reports a CPU quota that stops the JVM in many of its periods.
func throttled(s *window) []Finding {
	const nearlyAlways = 0.9
	if s.vitals.Heap.RSS == 0 {
		return s.lacks("there are no figures on the CPU quota")
	}
	if s.JVMReport != nil && s.JVMReport.CPUQuotaHidden {
		return s.lacks("no mount shows the JVM's cgroup")
	}
	if !s.throttledHard() {
		return nil
	}
	share := text.Share(s.vitals.Heap.ThrottledPeriods, s.vitals.Heap.Periods)
	f := Finding{
		Severity: Warning, Title: fmt.Sprintf("The CPU quota stops the JVM in %s of its periods", percent(share)),
		Advice: "Raise the container's CPU limit, or use less CPU.", Focus: Focus{View: JVMView},
		symptoms: []string{"cpu-hot", "safepoint", "gc-pressure"},
	}
	f.raise(Critical, share >= nearlyAlways)
	if s.JVMReport != nil && s.JVMReport.CPUQuota != nil {
		f.say("The quota is %s of a core, and the JVM uses %.0f%%.", percent(s.JVMReport.CPUQuota.Cores), s.vitals.Threads.CPU)
	}
	if hot := s.blame(s.cpu); hot.found() {
		f.point(hot, s.cpuEvent)
		f.say("%s has %s of the application's CPU time.", hot, percent(hot.share))
	}
	return []Finding{f}
}

func (s *window) throttledHard() bool {
	const fewestPeriods, often = 20, 0.25
	heap := s.vitals.Heap
	return heap.Periods >= fewestPeriods && text.Share(heap.ThrottledPeriods, heap.Periods) >= often
}
