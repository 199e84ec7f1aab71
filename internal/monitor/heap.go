package monitor

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"jtop/internal/hotspot"
	"jtop/internal/proc"
	"jtop/internal/profile"
	"jtop/internal/text"
)

const (
	// heapPoll tells apart collections that are this far from each other.
	heapPoll = 100 * time.Millisecond
	// surveyInterval is for what changes slowly and costs milliseconds to read.
	surveyInterval = 10 * time.Second
	// heapRest is how many times longer than a read took jtop waits before the next, so that a JVM with
	// thousands of threads or a huge heap costs no more than a small one.
	heapRest       = 400
	maxCollections = 500
)

// heapWatch publishes the heap's vitals and the reports on the heap and the JVM.
type heapWatch struct {
	monitor *Monitor
	cgroup  proc.Cgroup
	log     eventLog
	begin   sync.Once

	// mu guards the reports, of which copies are published, and all that leads up to them.
	mu          sync.Mutex
	watcher     *hotspot.HeapWatcher // nil until the heap could be read
	problem     error
	vitals      profile.HeapVitals // since the last tick
	heap        profile.HeapReport
	jvm         profile.JVMReport
	surveyNotes []string

	surveying sync.Mutex
	footprint *hotspot.FootprintReader
	masks     maskedValues

	acting     sync.Mutex // one action at a time; guards histograms
	histograms map[bool]*classCensus
}

func newHeapWatch(m *Monitor) *heapWatch {
	m.recorder.Target.Started = m.vm.Started(m.process)
	return &heapWatch{
		monitor: m, cgroup: m.process.Cgroup(), footprint: m.vm.NewFootprintReader(m.process),
		jvm: describeJVM(m.vm), histograms: map[bool]*classCensus{},
	}
}

func (w *heapWatch) tick(now time.Time) {
	w.begin.Do(func() {
		w.repeat(surveyInterval, w.survey)
		w.repeat(heapPoll, func() { w.locked(func() { w.poll(time.Now(), false) }) })
	})
	resident, _ := w.monitor.process.Resident()
	quota := w.cgroup.CPU()
	w.locked(func() {
		w.poll(now, true)
		w.noteQuota(quota)
		vitals := w.vitals
		vitals.Used, vitals.Committed, vitals.Max, vitals.RSS = w.heap.Used, w.heap.Committed, w.heap.Max, resident.Total()
		vitals.Spaces, vitals.OffHeap, vitals.Resident = w.heap.Spaces, w.heap.OffHeap, w.heap.Resident
		w.vitals = profile.HeapVitals{Live: vitals.Live}
		w.monitor.update(func(r *profile.Recorder) { r.Vitals.Heap = vitals })
		w.publish()
	})
}

func (w *heapWatch) close() {}

func (w *heapWatch) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

// repeat reads in the background for as long as the monitor and the JVM last.
func (w *heapWatch) repeat(interval time.Duration, read func()) {
	m := w.monitor
	m.spawn(func() {
		for !m.process.Exited() {
			cost := cpuTimeOf(read)
			select {
			case <-m.life.Done():
				return
			case <-time.After(m.untilBeat(max(interval, heapRest*cost))):
			}
		}
	})
}

// cpuTimeOf leaves out time spent waiting for a CPU, which would make reads rare on a busy machine.
func cpuTimeOf(work func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before := readClock(unix.CLOCK_THREAD_CPUTIME_ID)
	work()
	return readClock(unix.CLOCK_THREAD_CPUTIME_ID) - before
}

// poll needs w.mu.
func (w *heapWatch) poll(now time.Time, thorough bool) {
	var change hotspot.HeapChange
	var err error
	if w.watcher == nil {
		w.watcher, err = w.monitor.vm.WatchHeap()
	}
	if err == nil {
		change, err = w.watcher.Poll(now, thorough)
	}
	if errors.Is(err, proc.ErrExited) {
		return
	}
	if w.problem = err; err != nil {
		return
	}
	w.heap.Usage, w.heap.Spaces, w.heap.Pausing = change.Usage, change.Spaces, change.Pausing
	w.vitals.Allocated += change.Allocated
	w.vitals.Paused += change.Paused
	w.vitals.LongestPause = max(w.vitals.LongestPause, change.LongestPause)
	if change.Live > 0 {
		w.vitals.Live = change.Live
	}
	for _, collection := range change.Ended {
		w.vitals.Collections += collection.Count
		w.heap.Collections = appendBounded(w.heap.Collections, collection, maxCollections)
		w.monitor.logEvent(profile.LogCollection, text.Collection(collection))
	}
}

// appendBounded drops the oldest item from a full list. It changes no item, so the list can be shared.
func appendBounded[T any](list []T, item T, limit int) []T {
	return append(list[max(len(list)+1-limit, 0):], item)
}

// publish needs w.mu.
func (w *heapWatch) publish() {
	heap, jvm := w.heap, w.jvm
	if w.problem != nil {
		heap.Notes = []string{"The heap's figures are not current: " + w.problem.Error() + "."}
	}
	if w.watcher != nil {
		heap.PauseTotals, jvm.Counts = w.watcher.PauseTotals(), w.watcher.Counts()
		heap.Notes = append(heap.Notes, w.watcher.Notes()...)
	}
	heap.Notes = slices.Concat(heap.Notes, w.surveyNotes)
	jvm.Log = w.log.entries()
	w.monitor.update(func(r *profile.Recorder) { r.HeapReport, r.JVMReport = &heap, &jvm })
}

// amend changes the reports and publishes them at once, with the heap as it is now.
func (w *heapWatch) amend(change func()) {
	w.locked(func() {
		w.poll(time.Now(), true)
		change()
		w.publish()
	})
}
