// Package heap reads the heap, its collections and the resident memory, and has the JVM collect, count or dump it.
package heap

import (
	"errors"
	"slices"
	"sync"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/malloc"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/agentlink"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/store"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/text"
)

const (
	// heapPoll tells apart collections that are this far from each other.
	heapPoll       = 100 * time.Millisecond
	maxCollections = 500
)

// Collector publishes the heap's vitals and its report.
type Collector struct {
	env    collect.Env
	link   *agentlink.Link
	cgroup proc.Cgroup

	// mu guards the report, of which copies are published, and all that leads up to it.
	mu          sync.Mutex
	watcher     *hotspot.HeapWatcher // nil until the heap could be read
	problem     error
	vitals      profile.HeapVitals // since the last tick
	heap        profile.HeapReport
	surveyNotes []string

	// surveying guards the readers of resident memory.
	surveying sync.Mutex
	footprint *hotspot.FootprintReader
	malloc    *malloc.Reader
	arenas    profile.MallocArenas
	splitRSS  int64
	nextSplit time.Time

	histograms map[bool]*classCensus // used by one command at a time
}

// New begins to read the heap in the background.
func New(env collect.Env, link *agentlink.Link) *Collector {
	c := &Collector{
		env: env, link: link, cgroup: env.Process.Cgroup(), footprint: env.VM.NewFootprintReader(env.Process),
		malloc: malloc.NewReader(env.Process), histograms: map[bool]*classCensus{},
	}
	c.heap.TracksNative = env.VM.TracksNativeMemory()
	env.Survey(c.Survey)
	if !env.OnlyStacks {
		env.RepeatAtPace(c.watch)
	}
	return c
}

// watch finds the collections between ticks. Of a heap at rest it reads one counter, when jtop wakes for samples anyway.
func (c *Collector) watch() (interval time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.watcher != nil && c.watcher.AtRest(now) {
		return 2 * heapPoll
	}
	c.poll(now, false)
	return heapPoll
}

// Tick gives the open moment its vitals.
func (c *Collector) Tick(now time.Time) {
	resident, _ := c.env.VM.Resident(c.env.Process)
	c.followRSS(now, resident.Total())
	c.locked(func() {
		c.poll(now, true)
		vitals := c.vitals
		vitals.Used, vitals.Committed, vitals.Max, vitals.RSS = c.heap.Used, c.heap.Committed, c.heap.Max, resident.Total()
		vitals.Spaces, vitals.OffHeap, vitals.Resident = c.heap.Spaces, c.heap.OffHeap, c.heap.Resident
		c.vitals = profile.HeapVitals{Live: vitals.Live}
		c.env.Store.Update(func(r *history.Recorder) {
			// The CPU quota has a collector of its own, and these fields in snapshots.
			vitals.Periods, vitals.ThrottledPeriods = r.Vitals.Heap.Periods, r.Vitals.Heap.ThrottledPeriods
			r.Vitals.Heap = vitals
		})
		c.publish()
	})
}

// Close has nothing to undo.
func (c *Collector) Close() {}

func (c *Collector) locked(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

// poll needs c.mu.
func (c *Collector) poll(now time.Time, thorough bool) {
	var change hotspot.HeapChange
	var err error
	if c.watcher == nil {
		c.watcher, err = c.env.VM.WatchHeap()
	}
	if err == nil {
		change, err = c.watcher.Poll(now, thorough)
	}
	if errors.Is(err, proc.ErrExited) {
		return
	}
	c.problem = err
	if err != nil {
		return
	}
	c.heap.Usage, c.heap.Spaces, c.heap.Pausing = change.Usage, change.Spaces, change.Pausing
	c.vitals.Allocated += change.Allocated
	c.vitals.Paused += change.Paused
	c.vitals.LongestPause = max(c.vitals.LongestPause, change.LongestPause)
	if change.Live > 0 {
		c.vitals.Live = change.Live
	}
	for _, collection := range change.Ended {
		c.vitals.Collections += collection.Count
		c.heap.Collections = store.AppendBounded(c.heap.Collections, collection, maxCollections)
		c.env.Store.Log(profile.LogCollection, text.Collection(collection))
	}
}

// publish needs c.mu.
func (c *Collector) publish() {
	heap := c.heap
	if c.problem != nil {
		heap.Notes = []string{"The heap's figures are not current: " + c.problem.Error() + "."}
	}
	if c.watcher != nil {
		heap.PauseTotals = c.watcher.PauseTotals()
		heap.Notes = append(heap.Notes, c.watcher.Notes()...)
	}
	heap.Notes = slices.Concat(heap.Notes, c.surveyNotes)
	c.env.Store.Update(func(r *history.Recorder) { r.HeapReport = &heap })
}

// amend changes the report and publishes it at once, with the heap as it is now.
func (c *Collector) amend(change func()) {
	c.locked(func() {
		c.poll(time.Now(), true)
		change()
		c.publish()
	})
}
