package virtual

import (
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/monitor/cputime"
	"jtop/internal/monitor/waiting"
	"jtop/internal/profile"
)

// thread is a virtual thread as one reading saw it.
type thread struct {
	hotspot.VirtualRef
	name    string
	status  hotspot.ThreadStatus
	mounted bool
	trace   *trace // nil if it has yet to run, or is running
	sampled bool   // its trace is its latest CPU sample
	wait    hotspot.Wait
	holds   []uint64
	imprint uint64

	// exact is false for a thread that the sample happened on, and that stands for others too.
	exact   bool
	carrier *profile.ThreadInfo
	pinned  string
	stall   waiting.Stall
	// alone gives it a row of its own, which a lock can name as its owner.
	alone bool
	row   *row
}

func (t *thread) weight() float64 {
	if t.exact || t.alone {
		return 1
	}
	return t.Set.Weight
}

// state is as a platform thread's would be.
func (t *thread) state() profile.State {
	switch state := waiting.StateOf(t.status, t.wait); {
	case state != profile.Idle:
		return state
	case t.carrier != nil && t.carrier.State <= profile.Idle:
		return t.carrier.State
	case t.mounted:
		return profile.Running
	}
	return profile.Queued // for a carrier
}

// reading is the work on one report.
type reading struct {
	*Collector
	ended    bool // Extend has returned, and so has given up the lock
	report   *profile.ThreadReport
	detail   Detail
	began    time.Time
	patience time.Duration
	coverage hotspot.Coverage

	threads []*thread
	byID    map[int64]*thread
	graph   *waiting.Graph
	holders map[int64]*thread // of monitors
	// descriptors are those that threads wait for, by the threads' ids.
	descriptors map[int64]int
}

func (c *Collector) newReading(report *profile.ThreadReport, graph *waiting.Graph, detail Detail) *reading {
	r := &reading{Collector: c, report: report, graph: graph, detail: detail, began: time.Now(), patience: allPatience, byID: map[int64]*thread{}}
	if detail == Grouped {
		r.patience = briefPatience
	}
	return r
}

// describe copies what lasts of a visit. It gives nil if the stack is invalid.
func (c *Collector) describe(seen *hotspot.VirtualThread) *thread {
	trace, valid := c.traces.ofUnmounted(seen)
	if !valid {
		return nil
	}
	return &thread{
		VirtualRef: seen.VirtualRef, name: seen.Name, status: seen.Status, mounted: seen.Mounted, trace: trace, wait: seen.Wait,
		holds: seen.Holds, imprint: seen.Imprint,
	}
}

func (r *reading) add(t *thread) {
	r.threads, r.byID[t.ID] = append(r.threads, t), t
}

func (r *reading) limit() int {
	switch r.detail {
	case Grouped:
		return r.sample
	case Thorough:
		return thoroughSample
	}
	return 0
}

// readThreads takes a sample, and then the threads that earlier ones found worth following.
func (r *reading) readThreads() {
	cost := cputime.Of(func() {
		r.coverage = r.reader.Sample(r.env.Life, r.limit(), r.patience, func(seen *hotspot.VirtualThread) bool {
			t := r.describe(seen)
			if t != nil && r.byID[t.ID] == nil {
				r.add(t)
			}
			return t != nil
		})
	})
	if r.detail == Grouped && r.memory.rows != nil { // the first fills the unwinder's cache
		r.fitSample(len(r.threads), cost)
	}
	if r.coverage.Sampled {
		r.find(r.memory.followed)
	}
}

// find makes sure of some threads, whether or not the sample met them.
func (r *reading) find(refs []hotspot.VirtualRef) {
	var unmet []hotspot.VirtualRef
	for _, ref := range refs {
		if t := r.byID[ref.ID]; t != nil {
			t.exact = true
		} else {
			unmet = append(unmet, ref)
		}
	}
	for _, t := range r.readAgain(unmet) {
		t.exact = true
		r.add(t)
	}
}

// readAgain returns those of some threads that still live, as they are now.
func (c *Collector) readAgain(refs []hotspot.VirtualRef) map[int64]*thread {
	threads := make(map[int64]*thread, len(refs))
	c.reader.Find(refs, briefPatience, func(seen *hotspot.VirtualThread) bool {
		t := c.describe(seen)
		if t != nil {
			threads[t.ID] = t
		}
		return t != nil
	})
	return threads
}

// update takes a later look at the thread.
func (t *thread) update(now *thread) {
	t.name, t.status, t.mounted, t.wait = now.name, now.status, now.mounted, now.wait
	t.trace, t.sampled, t.holds, t.imprint = now.trace, now.sampled, now.holds, now.imprint
}

// sameWait reports whether a thread has not run since an earlier look, as far as that can be told.
func (t *thread) sameWait(trace, imprint uint64) bool {
	return t.trace != nil && t.trace.key == trace && (t.imprint == 0 || t.imprint == imprint)
}
