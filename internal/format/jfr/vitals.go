package jfr

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"jtop/internal/profile"
)

// jvmFacts are the readings of a JVM as a whole.
type jvmFacts struct {
	processors, maxHeap int64
	quota               profile.CPUQuota
	collections         []collection
	summaries           []heapSummary

	codeHeaps map[int64]*codeHeap // by address

	load, gcCPU, resident, threadCounts, classes, unloaded series
	compilations, compileTime, periods, throttled          series
	exceptions                                             series
}

// codeHeap is one part of the code cache.
type codeHeap struct {
	size int64
	free series
}

// series holds the readings of one figure.
type series []reading

type reading struct {
	at    time.Duration
	value float64
}

func (r *reader) take(into *series, event value, figure float64) {
	keep(r, (*[]reading)(into), reading{r.timeOf(event), figure})
}

func (r *reader) takeField(into *series, event value, name string) {
	r.take(into, event, float64(event.get(name).amount()))
}

func (r *reader) readCPULoad(event value) {
	r.take(&r.jvm.load, event, min(event.get("jvmUser").share()+event.get("jvmSystem").share(), 1))
}

func (r *reader) readGCCPU(event value) {
	r.take(&r.jvm.gcCPU, event, float64(event.get("userTime").amount()+event.get("systemTime").amount()))
}

func (r *reader) readResident(event value)    { r.takeField(&r.jvm.resident, event, "size") }
func (r *reader) readThreadCount(event value) { r.takeField(&r.jvm.threadCounts, event, "activeCount") }

func (r *reader) readClassCount(event value) {
	r.takeField(&r.jvm.classes, event, "loadedClassCount")
	r.takeField(&r.jvm.unloaded, event, "unloadedClassCount")
}

func (r *reader) readCompilations(event value) {
	r.takeField(&r.jvm.compilations, event, "compileCount")
	r.takeField(&r.jvm.compileTime, event, "totalTimeSpent")
}

func (r *reader) readThrottling(event value) {
	r.takeField(&r.jvm.periods, event, "cpuElapsedSlices")
	r.takeField(&r.jvm.throttled, event, "cpuThrottledSlices")
	r.jvm.quota.Throttled = time.Duration(event.get("cpuThrottledTime").amount())
}

func (r *reader) readCodeHeap(event value) {
	const most = 8
	start, heaps := event.get("startAddress").amount(), r.jvm.codeHeaps
	if heaps[start] == nil && len(heaps) < most {
		heaps[start] = &codeHeap{size: max(event.get("reservedTopAddress").amount()-start, 0)}
	}
	if heaps[start] != nil {
		r.takeField(&heaps[start].free, event, "unallocatedCapacity")
	}
}

func (j *jvmFacts) codeCache(at time.Duration) []profile.Space {
	cache := profile.Space{Name: "Code cache"}
	for _, heap := range j.codeHeaps {
		cache.Max += heap.size
		cache.Used += max(heap.size-int64(heap.free.between(at)), 0)
	}
	cache.Committed = cache.Used
	if cache.Max == 0 {
		return nil
	}
	return []profile.Space{cache}
}

func (s series) sort() {
	slices.SortStableFunc(s, func(a, b reading) int { return cmp.Compare(a.at, b.at) })
}

func (s series) after(at time.Duration) int {
	return sort.Search(len(s), func(i int) bool { return s[i].at > at })
}

// level returns the latest reading by a time, or else the first.
func (s series) level(at time.Duration) float64 {
	if len(s) == 0 {
		return 0
	}
	return s[max(s.after(at)-1, 0)].value
}

// between draws a straight line from each reading to the next.
func (s series) between(at time.Duration) float64 {
	i := s.after(at)
	if i == 0 || i == len(s) {
		return s.level(at)
	}
	return s[i-1].value + (s[i].value-s[i-1].value)*float64(at-s[i-1].at)/float64(s[i].at-s[i-1].at)
}

// growth returns how much a running total rose in a time. The growths of times in a row add up.
func (s series) growth(from, to time.Duration) int64 {
	return int64(min(max(math.Round(s.between(to))-math.Round(s.between(from)), 0), 1<<48))
}

// mean returns the mean of the readings in a time, or else the level.
func (s series) mean(from, to time.Duration) float64 {
	within, sum := s[s.after(from):s.after(to)], 0.0
	if len(within) == 0 {
		return s.level(to)
	}
	for _, reading := range within {
		sum += reading.value
	}
	return sum / float64(len(within))
}

// runningTotal turns amounts into their sums so far.
func (s series) runningTotal() {
	for i := 1; i < len(s); i++ {
		s[i].value += s[i-1].value
	}
}

func (r *reader) fillVitals(t *timeline) {
	j := &r.jvm
	for _, s := range []series{j.load, j.gcCPU, j.resident, j.threadCounts, j.classes, j.unloaded, j.compilations, j.compileTime, j.periods, j.throttled} {
		s.sort()
	}
	for _, heap := range j.codeHeaps {
		heap.free.sort()
	}
	j.gcCPU.runningTotal()
	for i := range t.moments {
		from, to, v := t.endOf(i-1), t.endOf(i), &t.moments[i].Vitals
		v.Threads = r.cpuOf(&t.moments[i], from, to)
		v.Threads.Total = int(min(j.threadCounts.level(to), math.MaxInt32))
		v.Heap.RSS = int64(j.resident.level(to))
		v.Heap.Resident.Total, v.Heap.OffHeap = v.Heap.RSS, j.codeCache(to)
		v.Heap.Periods, v.Heap.ThrottledPeriods = j.periods.growth(from, to), j.throttled.growth(from, to)
		v.JVM.UnloadedClasses, v.JVM.Compilations = int64(j.unloaded.level(to)), j.compilations.growth(from, to)
		v.JVM.Classes = max(int64(j.classes.level(to))-v.JVM.UnloadedClasses, 0)
	}
	r.fillHeap(t)
	if len(j.classes) > 0 {
		r.report().Counts = &profile.JVMCounts{
			ClassesLoaded: int64(j.classes.level(r.last)), ClassesUnloaded: int64(j.unloaded.level(r.last)),
			Compilations: int64(j.compilations.level(r.last)), CompileTime: time.Duration(min(j.compileTime.level(r.last), 1e12)) * time.Millisecond,
		}
		r.JVMReport.Notes = append(r.JVMReport.Notes, "Safepoints and descriptors are not read from a JFR file.")
	}
	if j.quota.Cores > 0 {
		j.quota.Periods, j.quota.ThrottledPeriods = int64(j.periods.level(r.last)), int64(j.throttled.level(r.last))
		r.report().CPUQuota = new(j.quota)
	}
}

// cpuOf takes the whole from the JVM's load where the file has that, since JFR's samples miss much of it.
func (r *reader) cpuOf(moment *profile.Moment, from, to time.Duration) (v profile.ThreadVitals) {
	percent := func(nanoseconds int64) float64 { return 100 * float64(nanoseconds) / float64(to-from) }
	for _, row := range moment.Rows {
		if row.Event != profile.CPU {
			continue
		}
		v.CPU += percent(row.Weight)
		if facts := r.threads.facts[row.Thread]; facts != nil && facts.role == profile.GCThread {
			v.GCCPU += percent(row.Weight)
		} else if facts != nil && facts.role == profile.JITThread {
			v.JITCPU += percent(row.Weight)
		}
	}
	if j := &r.jvm; len(j.load) > 0 && j.processors > 0 && (!r.sampling.byAsync || v.CPU == 0) {
		sampled := v.CPU // the compilers' time counts their waits for a CPU too
		v.CPU = 100 * j.load.mean(from, to) * float64(j.processors)
		v.GCCPU = min(max(v.GCCPU, percent(int64(min(j.gcCPU.level(to)-j.gcCPU.level(from), 1<<56)))), v.CPU)
		v.JITCPU = min(max(v.JITCPU, 1e6*percent(j.compileTime.growth(from, to))), max(v.CPU-v.GCCPU-sampled, 0))
	}
	v.AppCPU = max(v.CPU-v.GCCPU-v.JITCPU, 0)
	return v
}
