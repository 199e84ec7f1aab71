package verdict

import (
	"fmt"

	"jtop/internal/analysis/trend"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// compilingCPU is the percentage of a core from which the compilers' own memory can explain a growth.
const compilingCPU = 10

// nativeLeak reports resident memory that grows steadily outside all that the JVM accounts for, or in direct buffers.
func nativeLeak(s *window) []Finding {
	const least, much = 4 * mib, 10 * mib
	if len(s.vitals.Heap.Resident.Parts) == 0 {
		return s.lacks("there are no figures on resident memory")
	}
	// The compilers' memory comes and goes in the rest, so buffers are clearer by themselves.
	if t, grows := s.steadyGrowth(direct, much); grows {
		f := s.judgeNative(t)
		s.excuseWarmUp(&f)
		return []Finding{f}
	}
	var found []Finding
	for t := range s.trends(native) {
		// The collector's own tables grow with the heap, by a part of it.
		if t.Growth() < least || !t.Steady() || !t.Ongoing() || t.Growth() < partGrowth(t, profile.HeapPart)/3 {
			continue
		}
		f := s.judgeNative(t)
		if t.Growth() < much || s.during(t).compiling() {
			f.Severity = Note
			f.say("The JIT compilers and the JVM's own tables can take that much for a while. A longer look will tell.")
		}
		s.excuseWarmUp(&f)
		if f.Severity > Note {
			return []Finding{f}
		}
		found = []Finding{f}
	}
	return found
}

func direct(v *profile.Vitals) int64 { return v.Heap.Resident.Part(profile.DirectBuffersPart) }

func native(v *profile.Vitals) int64 {
	return v.Heap.Resident.Part(profile.OtherNativePart) + v.Heap.Resident.Part(profile.DirectBuffersPart)
}

func partGrowth(t trend.Trend, part string) float64 {
	return float64(t.Last().Vitals.Heap.Resident.Part(part) - t.First().Vitals.Heap.Resident.Part(part))
}

// compiling also goes by the compilers' share, since on a crowded machine they get little of a core.
func (s *window) compiling() bool {
	threads := vitalsOf(s.moments).Threads
	return threads.JITCPU >= compilingCPU || threads.JITCPU >= max(threads.CPU/4, compilingCPU/5)
}

func (s *window) judgeNative(t trend.Trend) Finding {
	const explains = 0.5
	f := Finding{
		Severity: Warning, Title: fmt.Sprintf("Native memory grows by %s a minute", bytes(60*t.PerSecond)), Focus: Focus{View: HeapView}, Began: t.First().Second,
		Advice: "Release what is allocated there: close() or end() it, or free it.", causes: []string{"thread-leak", "class-leak"},
	}
	f.say("It went from %s to %s in %s, outside the heap.", bytes(t.First().Level), bytes(t.Last().Level), watched(t))
	resident := s.vitals.Heap.Resident
	room := float64(resident.CgroupLimit - resident.CgroupUsed)
	limited := resident.CgroupLimit > 0
	if partGrowth(t, profile.DirectBuffersPart) >= explains*t.Growth() {
		f.Title = fmt.Sprintf("Direct buffers grow by %s a minute", bytes(60*t.PerSecond))
		f.Advice = "Reuse the buffers, or let go of them: a pooled one needs release()."
		if buffers := s.offHeap(profile.DirectBuffersPart); buffers.Max > 0 && (!limited || float64(buffers.Max-buffers.Used) < room) {
			room, limited = float64(buffers.Max-buffers.Used), true
		}
		if profile.MergeVitals(s.during(t).moments).Heap.Collections == 0 {
			f.say("There was no collection meanwhile, which alone frees buffers that are garbage.")
		}
	} else if before := t.First().Vitals.Heap.Resident.Malloc; before.Count > 0 && float64(resident.Malloc.Free-before.Free) >= explains*t.Growth() {
		f.say("Most of that is free within malloc's arenas: %s.", text.MallocArenas(resident.Malloc))
		f.Advice = "That is fragmentation: try MALLOC_ARENA_MAX=2, or `jcmd PID System.trim_native_heap`."
		return f
	}
	if limited {
		left := trend.TimeToFill(room, t.PerSecond)
		f.Title += ", and will reach the limit in about " + span(left)
		f.raise(Critical, left < soon)
	}
	// What is allocated may not all be touched, so a site can account for more than RSS has grown.
	during := s.during(t)
	unfreed := during.growthOf(profile.NativeAlloc)
	// The event may have begun late, or given up early. A few blocks then say nothing of the growth.
	isTelling := unfreed.total() >= t.Growth()/50
	if leaker := s.blameWait(unfreed); isTelling && leaker.found() && leaker.share >= explains {
		f.point(leaker, profile.NativeAlloc)
		f.say("%s allocates %s of what is not freed.", leaker, percent(leaker.share))
	} else {
		f.Advice = fmt.Sprintf("`jtop record -p %d -e native -d 30s` records the line that allocates it, for `jtop why FILE`. "+
			"In the dashboard, press e and n.", s.Target.PID)
	}
	return f
}
