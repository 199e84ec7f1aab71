// Package threads reads every platform thread from outside: its state, stack and locks, and its time off the CPU.
package threads

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"jtop/internal/analysis/waits"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/threadnames"
	"jtop/internal/monitor/waiting"
	"jtop/internal/monitor/work"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

const (
	// passLimit is what a tick may spend on the threads' Java side, and again on their stacks. What does not fit
	// waits for the next tick, and is marked stale.
	passLimit = 8 * time.Millisecond
	// A sleeping thread changes only when another renames or notifies it, so few are read again each tick.
	sleepersPerTick = 250
)

// readBudget bounds one pass over the threads. The first ones are always read, as an overloaded machine can
// take all of the time away.
type readBudget struct {
	assured  int
	deadline time.Time
}

func newReadBudget(limit time.Duration) *readBudget {
	return &readBudget{assured: 250, deadline: time.Now().Add(limit)}
}

func (b *readBudget) take() bool {
	b.assured--
	return b.assured >= 0 || time.Now().Before(b.deadline)
}

// Extension adds the threads that the OS does not know to a report and its graph, and returns the stacks that it has
// appended.
type Extension func(*profile.ThreadReport, *waiting.Graph) []*stacks.Stack

// Collector publishes the state of every thread each second, and records the events wall and lock.
type Collector struct {
	env    collect.Env
	names  *threadnames.Names
	extend Extension

	// mu guards the rest. It is held while the JVM is read, so no key and no status may need it.
	mu         sync.Mutex
	table      *threadTable
	stacks     *threadStacks
	offCPU     *offCPU
	systemTime *systemTime
	work       *work.Reader
	rates      processRates
	endpoints  *proc.Endpoints
	unanswered unanswered
	living     []threadnames.Living
	javaErr    error // why the table has no reader of Java objects
}

// New returns a collector that has read nothing yet.
func New(env collect.Env, walker *stacks.Walker, names *threadnames.Names, extend Extension) *Collector {
	c := &Collector{env: env, names: names, extend: extend, table: newThreadTable(env.Process, env.MinInterval > 0), endpoints: env.Process.Endpoints()}
	c.work = work.New(env.Process, env.VM, walker.Guards)
	c.stacks, c.offCPU, c.systemTime = &threadStacks{walker: walker, names: names}, &offCPU{watch: c}, &systemTime{watch: c}
	return c
}

// Tick reads as many threads as it can in a few milliseconds, and publishes all.
func (c *Collector) Tick(time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.offCPU.followSightings()
	c.refresh(passLimit, sleepersPerTick)
	c.publish()
}

// ReadAll reads every thread and its stack now, however long that takes, and returns their report.
func (c *Collector) ReadAll() *profile.ThreadReport {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refreshAll()
	return c.publish()
}

// ReadWith is ReadAll with another extension, for a report that is too large to publish.
func (c *Collector) ReadWith(extend Extension) *profile.ThreadReport {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refreshAll()
	report, _, _ := c.describe(extend)
	return report
}

func (c *Collector) refreshAll() { c.refresh(time.Hour, 0) }

// refresh brings the table up to date, as far as the limit on each pass allows.
func (c *Collector) refresh(limit time.Duration, sleepers int) {
	c.findJava()
	c.sweep()
	c.table.readJava(limit, sleepers)
	// The first look is that of every command, which may have no use for the unwinder.
	if c.table.sweeps > 1 {
		c.stacks.refresh(c.table, limit)
	}
}

// sweep takes the kernel's view of all threads.
func (c *Collector) sweep() {
	ended := c.table.sweep()
	for _, t := range ended {
		c.logStart(t)
		c.log("ended", t)
	}
	c.offCPU.remember(ended)
}

// logStart waits until the thread's Java name has been looked for, or the thread has ended.
func (c *Collector) logStart(t *thread) {
	if t.unlogged {
		t.unlogged = false
		c.log("started", t)
	}
}

func (c *Collector) log(verb string, t *thread) {
	c.env.Store.Log(profile.LogThread, fmt.Sprintf("%s %s (%s)", verb, t.identity().Name, profile.TIDPattern(t.task.TID)))
}

// findJava sets up the readers of Java objects, which a JVM that is starting does not have yet.
func (c *Collector) findJava() {
	if c.table.java != nil {
		return
	}
	own, err := c.env.VM.NewThreadReader()
	samplers, samplersErr := c.env.VM.NewThreadReader()
	c.javaErr = cmp.Or(err, samplersErr)
	if c.javaErr != nil {
		return
	}
	c.table.java = own
	c.names.ReadWith(samplers)
}

// describe returns the report on the table, and its stacks.
func (c *Collector) describe(extend Extension) (report *profile.ThreadReport, vitals profile.ThreadVitals, shown []*stacks.Stack) {
	report, vitals = c.report()
	c.living = c.living[:0]
	for _, t := range c.table.threads {
		c.living = append(c.living, threadnames.Living{Thread: t.identity(), InnerTID: t.task.InnerTID, IsJava: t.java != nil})
		c.logStart(t)
	}
	c.names.Learn(c.living)
	c.findStalls(report)
	c.env.Store.Update(func(r *history.Recorder) {
		shown = c.stacks.attach(r, c.table, report)
		c.systemTime.settle(r)
		c.offCPU.settle(r)
	})
	graph := c.table.waitGraph(c.stacks.walker)
	if c.table.sweeps > 1 { // the first look has neither rates nor stacks
		shown = append(shown, extend(report, graph)...)
	}
	graph.Describe(report)
	application := c.env.Store.Reports().Application
	waits.FindStalls(report, application)
	c.findRelayedPeers(report, application)
	vitals.Queues = c.work.Describe(report, application, graph.FramesOf)
	vitals.CountStalls(report)
	vitals.CountVirtual(report)
	report.Filter = c.names.Filter()
	return report, vitals, shown
}

func (c *Collector) publish() *profile.ThreadReport {
	report, vitals, shown := c.describe(c.extend)
	c.env.Store.Update(func(r *history.Recorder) {
		r.ThreadReport, r.Vitals.Threads = report, vitals
		if c.table.sweeps > 1 {
			r.AddThreads(c.env.Store.Second(), report, idsOf(r, shown))
		}
	})
	return report
}

func idsOf(r *history.Recorder, shown []*stacks.Stack) []profile.StackID {
	ids := make([]profile.StackID, len(shown))
	for i, stack := range shown {
		ids[i] = stack.In(r)
	}
	return ids
}

// Close releases what reads the kernel.
func (c *Collector) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.table.close()
	c.endpoints.Close()
}
