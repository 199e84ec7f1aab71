// Package requests times a server's requests and an executor's tasks from outside. The kernel's tracepoints give the
// times and the calls. Polling gives the names, from the JVM's objects, and the stacks during waits.
package requests

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/work"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/sampler"
)

// Collector does nothing until Start.
type Collector struct {
	env    collect.Env
	method sampler.Method
	epoch  time.Duration // the recording's start, by proc.Monotonic

	// mu guards the rest. It is held while the JVM is read.
	mu          sync.Mutex
	on          bool
	sockets     *sampler.Sockets // nil without BPF, or while it would cost too much
	ports       *proc.Endpoints
	fields      *hotspot.FieldReader // nil until the JVM has started
	connections work.Connections
	looker      looker
	tracker     *tracker
	tasks       tasks
	budget      budget
	problem     string

	forNames, forQuick, forStacks allowance
	polled, discovered            time.Duration
	missed, hasNamed              bool // a connection was not found; a server has shown a request
	hasRoutes                     bool
	readers                       map[string]bool // the groups of threads that serve requests

	log        log
	published  time.Duration
	endpoints  work.Endpoints
	databases  map[netip.AddrPort]bool
	handlers   map[string]*stacks.Stack // by endpoint
	sampled    map[profile.StackID]*stacks.Stack
	generation int
}

// New returns a collector that is off.
func New(env collect.Env, walker *stacks.Walker, method sampler.Method) *Collector {
	c := &Collector{
		env: env, method: method, epoch: proc.Monotonic() - time.Since(env.Store.Start()), ports: env.Process.Endpoints(),
		looker:   looker{walker: walker, finder: env.VM.NewVirtualFinder(), situations: map[situation]profile.TimeKind{}, helpers: map[uint64]bool{}},
		forNames: newAllowance(shares.names), forQuick: newAllowance(shares.quick), forStacks: newAllowance(shares.stacks),
		tasks:   tasks{workers: map[uint64]*taskWorker{}},
		readers: map[string]bool{}, databases: map[netip.AddrPort]bool{}, handlers: map[string]*stacks.Stack{}, generation: -1,
	}
	c.tracker = newTracker(c.connections.IsLoop)
	return c
}

// Start begins to time requests, or as soon as the JVM can be read. The report says what is lacking.
func (c *Collector) Start() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.on = true
	c.begin()
}

func (c *Collector) begin() {
	if c.fields != nil {
		return
	}
	fields, err := c.env.VM.NewFieldReader()
	threads, threadsErr := c.env.VM.NewThreadReader()
	if cmp.Or(err, threadsErr) != nil {
		return // the report on the threads says why
	}
	c.fields, c.connections.Fields, c.looker.fields, c.looker.threads = fields, fields, fields, threads
	c.looker.application = c.env.Store.Reports().Application
	c.discover(proc.Monotonic())
	if err := c.openSockets(); err != nil {
		c.problem = fmt.Sprintf("only tasks of executors that last 10 ms are timed, and without their calls: %v", err)
	}
	c.published = proc.Monotonic()
	c.env.Store.Update(func(r *history.Recorder) {
		r.RequestReport = nil
		c.looker.walker.Trail.Begin()
		c.publish(r, c.published, c.published)
	})
	c.env.Go(c.keepPolling)
}

func (c *Collector) openSockets() (err error) {
	if c.method == sampler.Perf {
		return errors.New("--sampler perf rules out BPF")
	}
	probe, _ := c.looker.walker.Probe()
	c.sockets, err = sampler.OpenSockets(sampler.Config{Process: c.env.Process, Probe: probe}, c.ports.Listening())
	c.budget = budget{}
	return err
}

func (c *Collector) discover(now time.Duration) {
	if threads, err := c.looker.threads.Addresses(); err == nil {
		c.missed = !c.fields.Attempt(func() { c.connections.Discover(threads) })
		c.discovered = now
	}
}

// keepPolling alone closes the sockets, as it waits for them without the lock.
func (c *Collector) keepPolling() {
	// Both are cut short by a request. The longer one must still let jtop end in time.
	const quietPause, idlePause = 200 * time.Millisecond, 500 * time.Millisecond
	defer c.whileLocked(c.closeSockets)
	for on, next, woken := true, time.Duration(0), false; on && c.env.Life.Err() == nil; {
		var awaited *sampler.Sockets
		pause := pollPause
		c.whileLocked(func() {
			on = c.on
			switch now := proc.Monotonic(); {
			case !on:
				return
			case woken:
				c.catchQuick()
				next = min(next, now+pollPause)
			case c.poll():
				next = now + pollPause
			case c.budget.idle:
				next = now + c.env.UntilBeat(idlePause)
			default:
				next = now + c.env.UntilBeat(quietPause)
			}
			c.keepBudget()
			pause = next - proc.Monotonic()
			if pause > pollPause || pause > 0 && c.mayCatchQuick() {
				awaited = c.sockets
			}
		})
		woken = awaited != nil && awaited.Await(pause)
		if awaited == nil {
			collect.Sleep(c.env.Life, pause)
		}
	}
}

func (c *Collector) whileLocked(work func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	work()
}

func (c *Collector) closeSockets() {
	if c.sockets != nil {
		c.sockets.Close()
		c.sockets = nil
	}
}

// Tick publishes the requests whose CPU samples have arrived.
func (c *Collector) Tick(time.Time) {
	const samplesLag, rediscover = 300 * time.Millisecond, 2 * time.Second
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.on {
		c.begin()
	}
	if !c.on || c.fields == nil {
		return
	}
	now, latest := proc.Monotonic(), c.env.Store.Reports()
	c.looker.application = latest.Application
	// An unknown server's connections are never found, so the search grows rarer.
	if c.missed && now-c.discovered > min(max(now-c.epoch, rediscover)/4, time.Minute) {
		c.discover(now)
	}
	if c.sockets != nil {
		c.sockets.Listen(c.ports.Listening())
	}
	c.noteReaders(latest.ThreadReport)
	c.tasks.choose(c.busyWorkers(latest.ThreadReport), now)
	c.tracker.forget(false)
	c.env.Store.Update(func(r *history.Recorder) { c.publish(r, max(now-samplesLag, c.published), now) })
}

// noteReaders learns which pools serve the requests that the sockets time, so that those are not timed again as tasks.
func (c *Collector) noteReaders(report *profile.ThreadReport) {
	serving := c.looker.helpers
	defer clear(serving)
	for _, q := range c.tracker.serving {
		serving[q.main.javaThread] = true
	}
	for i := range report.Threads {
		t := &report.Threads[i]
		if t.Java == nil || c.sockets == nil || len(c.readers) >= maxStacks {
			continue
		}
		if serving[t.Java.Address] || t.Work.Endpoint != "" {
			c.readers[profile.GroupName(t.Name)] = true
			delete(c.tasks.workers, t.Java.Address)
		}
	}
}

// Stop publishes every request so far, and ends the timing for good.
func (c *Collector) Stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.on || c.fields == nil {
		return
	}
	c.on = false
	c.drain()
	now := proc.Monotonic()
	for _, q := range c.tracker.open {
		if q.answered != 0 && !q.streams {
			c.tracker.finish(q)
		}
	}
	c.env.Store.Update(func(r *history.Recorder) { c.publish(r, now, now) })
}

// Close releases what reads the kernel.
func (c *Collector) Close() { c.whileLocked(c.ports.Close) }
