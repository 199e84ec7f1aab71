// Package virtual reads virtual threads from the heap. It adds them to the report on the platform threads, in rows of
// threads that are alike, and records the wall and lock time of those that have no carrier.
package virtual

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/threadnames"
	"jtop/internal/monitor/waiting"
	"jtop/internal/profile"
)

// Detail says how much a report tells of the virtual threads.
type Detail int

// The details.
const (
	// Grouped has a row for threads that are alike, from as large a sample as a few milliseconds allow.
	Grouped Detail = iota
	// Thorough is Grouped, but the first report looks at up to 200,000 threads, so that later ones follow the rare.
	Thorough
	// Counted has no rows, but only a summary.
	Counted
	// Listed has a row for each thread, however long that takes.
	Listed
)

const (
	// readingCost is the CPU time that a report may spend on its sample.
	readingCost                = 6 * time.Millisecond
	minSample, maxSample       = 300, 5000
	thoroughSample             = 200_000
	briefPatience, allPatience = 300 * time.Millisecond, 20 * time.Second
)

// Collector is safe for concurrent use.
type Collector struct {
	env    collect.Env
	walker *stacks.Walker
	names  *threadnames.Names

	// mu guards the rest. It is held while the JVM is read.
	mu     sync.Mutex
	finder *hotspot.VirtualFinder
	reader *hotspot.VirtualReader // nil until the JVM uses virtual threads
	traces traces
	sample int // how many threads fit in readingCost
	memory memory
	wall   wall

	endpoints *proc.Endpoints
}

// New returns a collector that has read nothing yet.
func New(env collect.Env, walker *stacks.Walker, names *threadnames.Names) *Collector {
	return &Collector{
		env: env, walker: walker, names: names, finder: env.VM.NewVirtualFinder(), traces: traces{walker: walker},
		sample: 1000, endpoints: env.Process.Endpoints(),
	}
}

// Tick does nothing, as the collector of platform threads calls Extend.
func (c *Collector) Tick(time.Time) {}

// Close releases what reads the kernel.
func (c *Collector) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endpoints.Close()
}

func (c *Collector) findReader() (err error) {
	if c.reader == nil {
		c.reader, err = c.finder.Find()
	}
	return err
}

// Extend adds the virtual threads to a report that is not yet published. It returns the stacks that it has appended.
func (c *Collector) Extend(report *profile.ThreadReport, graph *waiting.Graph, detail Detail) []*stacks.Stack {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.findReader(); errors.Is(err, hotspot.ErrNoVirtualThreads) || errors.Is(err, hotspot.ErrStarting) {
		c.memory.readings++
		return nil
	} else if err != nil {
		report.Problem = cmp.Or(report.Problem, "virtual threads are left out: "+err.Error())
		return nil
	}
	if detail == Thorough && c.memory.rows != nil {
		detail = Grouped
	}
	if detail == Counted {
		report.Virtual = c.count()
		return nil
	}
	// A panic must not leave the report half changed.
	extended := *report
	extended.Threads = slices.Clone(report.Threads)
	r := c.newReading(&extended, graph, detail)
	r.readThreads()
	r.readCarriers()
	r.readLocks()
	r.findStalls()
	added := r.addRows()
	*report, r.ended = extended, true
	return added
}

func (c *Collector) count() *profile.VirtualSummary {
	var met []*hotspot.VirtualSet
	coverage := c.reader.Sample(c.env.Life, minSample, briefPatience, func(t *hotspot.VirtualThread) bool {
		met = append(met, t.Set)
		return true
	})
	total := coverage.Missed
	for _, set := range met {
		total += set.Weight
	}
	return &profile.VirtualSummary{Total: whole(total) + coverage.Untracked, Carriers: c.reader.Carriers(), Untracked: coverage.Untracked}
}

// fitSample sizes the next sample by what this one cost. A deep stack takes many times longer than a shallow one.
func (c *Collector) fitSample(threads int, cost time.Duration) {
	if threads >= minSample/2 {
		fitting := float64(threads) * float64(readingCost) / float64(max(cost, 1))
		c.sample = min(max((c.sample+int(fitting))/2, minSample), maxSample)
	}
}

func whole(threads float64) int { return int(math.Round(min(threads, math.MaxInt32))) }
