// Package monitor builds the parts that watch one JVM, keeps their time, and shuts them down. It holds the logic
// of no feature. The dashboard and the command line both work through it.
package monitor

import (
	"cmp"
	"context"
	"sync"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/agentlink"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/collect/coroutines"
	"jtop/internal/monitor/collect/holders"
	"jtop/internal/monitor/collect/requests"
	"jtop/internal/monitor/collect/threads"
	"jtop/internal/monitor/collect/virtual"
	"jtop/internal/monitor/commands"
	"jtop/internal/monitor/death"
	"jtop/internal/monitor/scheduler"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/store"
	"jtop/internal/monitor/supervisor"
	"jtop/internal/monitor/threadnames"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/sampler"
)

const (
	// tickPatience is how long a second stays open for a collector that is slow to read the JVM.
	tickPatience = 3 * time.Second
	// closePatience bounds jtop's end, whatever state the JVM is in.
	closePatience = 900 * time.Millisecond
)

// Rate says how often to sample.
type Rate = collect.Rate

// AttachPolicy says whether jtop may load its agent and use the attach socket.
type AttachPolicy = agentlink.Policy

// The policies.
const (
	AttachIfHarmless = agentlink.IfHarmless
	AttachNow        = agentlink.Now
	AttachOnDemand   = agentlink.OnDemand
	NeverAttach      = agentlink.Never
)

// Options say what to watch, and how.
type Options struct {
	PID    int
	Attach AttachPolicy
	Depth  int // frames kept of a stack; 0 means stacks.DefaultDepth
	// HistoryBytes bounds the history; 0 means profile.DefaultBudget, or less where memory is short.
	HistoryBytes int64
	Sampler      sampler.Method
	// Application names the packages that are the application. Without any, jtop works that out.
	Application []string
	// Virtual says what the reports on threads tell of virtual ones.
	Virtual virtual.Detail
	// VirtualTime puts the virtual threads that have no carrier into the events wall and lock.
	VirtualTime bool
	// Coroutines is what the search for suspended coroutines may cost, in a JVM that has any.
	Coroutines coroutines.Budget
	// MinInterval is set for one of many monitors in a process: the whole seconds from each reading to the next.
	MinInterval time.Duration
	// OnlyStacks spares the readings between ticks, for an output that holds nothing but samples.
	OnlyStacks bool
}

// Monitor watches one JVM. Its methods are safe for concurrent use.
type Monitor struct {
	commands.Parts
	Names *threadnames.Names

	supervisor *supervisor.Supervisor
	sources    map[string]func(work func(collect.Source) error) error // by their names in the table of events
	virtual    *supervisor.Slot[*virtual.Collector]
	coroutines *supervisor.Slot[*coroutines.Collector]
	requests   *supervisor.Slot[*requests.Collector]
	witness    *death.Witness
	exited     chan struct{}
	closing    sync.Once
}

// Open finds the JVM and reads it once. It does nothing to the JVM, and records nothing until Run.
func Open(options Options) (*Monitor, error) {
	process, vm, err := openTarget(options.PID)
	if err != nil {
		return nil, err
	}
	footprint, err := fitFootprint(process, cmp.Or(options.HistoryBytes, history.DefaultBudget), options.MinInterval == 0)
	if err != nil {
		process.Close()
		return nil, err
	}
	past, target := store.New(footprint.historyBytes), describe(process, vm)
	past.SetProblem(store.Topic{Rank: store.Remark, Name: "footprint"}, footprint.note)
	past.Update(func(r *history.Recorder) {
		// Empty reports stand in for those of a collector that fails at once.
		r.Target, r.ThreadReport, r.HeapReport, r.JVMReport = target, &profile.ThreadReport{}, &profile.HeapReport{}, &profile.JVMReport{}
	})
	m := &Monitor{Names: threadnames.New(process), supervisor: supervisor.New(past), exited: make(chan struct{})}
	m.Env = collect.Env{Scope: m.supervisor.Scope, Process: process, VM: vm, Store: past, MinInterval: options.MinInterval, OnlyStacks: options.OnlyStacks}
	m.Stacks = stacks.New(process, vm, cmp.Or(options.Depth, stacks.DefaultDepth))
	m.Link = agentlink.New(m.Env, options.Attach, m.Stacks.Agent)
	m.witness = death.New(m.Env, m.Stacks)
	m.addCollectors(options, footprint)
	m.supervisor.Tick(m.Life, past.Start())
	return m, nil
}

// Run starts the clock, and attaches in the background if the policy says so. Call it at most once.
func (m *Monitor) Run() {
	scheduler.Calm()
	m.Link.Begin()
	m.witness.Run()
	m.Go(m.keepTime)
}

func (m *Monitor) keepTime() {
	defer scheduler.Processors.Reset() // for what comes after, such as saving
	step := max(int(m.MinInterval/time.Second), 1)
	for second := step; ; second = (m.Store.Second()/step + 1) * step {
		select {
		case <-m.Life.Done():
			return
		case <-m.witness.Ended():
		case <-time.After(time.Until(m.Store.Start().Add(time.Duration(second) * time.Second))):
		}
		if m.Process.Exited() {
			var report *profile.DeathReport
			_ = m.Guard(func() { report = m.witness.Report() }) // Guard has reported it
			m.StopAll()
			m.Store.Update(func(r *history.Recorder) { r.Status.Exited, r.DeathReport = true, report })
			close(m.exited)
			return
		}
		scheduler.Processors.Fit(time.Now(), proc.OwnTime())
		m.witness.Look()
		ctx, cancel := context.WithTimeout(m.Life, tickPatience)
		m.supervisor.Tick(ctx, time.Now())
		cancel()
		if m.Life.Err() == nil {
			_ = m.Guard(func() { m.Store.Seal(max(second, m.Store.Second())) }) // Guard has reported it
		}
	}
}

// Recording returns all that is known so far.
func (m *Monitor) Recording() *profile.Recording { return m.Store.Current() }

// Target returns the process and its JVM, which are valid until Close.
func (m *Monitor) Target() (*proc.Process, *hotspot.VM) { return m.Process, m.VM }

// Owner returns the user that the JVM runs as.
func (m *Monitor) Owner() (uid int, err error) {
	status, err := m.Process.Status()
	if m.Process.Exited() { // then the status may be another process's
		return 0, proc.ErrExited
	}
	return status.UID, err
}

// Exited is closed when a running monitor has seen the JVM end.
func (m *Monitor) Exited() <-chan struct{} { return m.exited }

// AwaitDeathReport is for a running monitor. If the JVM has just ended, it waits until the recording says how.
func (m *Monitor) AwaitDeathReport() {
	if m.Process.Exited() {
		select {
		case <-m.exited:
		case <-m.Life.Done():
		case <-time.After(tickPatience + death.Patience):
		}
	}
}

// Start begins to record an event, beside those that are on. It returns when samples are being taken.
func (m *Monitor) Start(ctx context.Context, event profile.Event, rate Rate) error {
	return m.Events.Start(ctx, event, rate)
}

// Stop ends the recording of an event. Its history stays.
func (m *Monitor) Stop(event profile.Event) { m.Events.Stop(event) }

// TimeRequests begins to time requests and tasks, until StopAll. What stands in the way is in their report.
func (m *Monitor) TimeRequests() {
	_ = m.requests.Do(func(c *requests.Collector) error { c.Start(); return nil }) // the header tells of a panic
}

// StopAll ends the recording of every event, and the timing of requests.
func (m *Monitor) StopAll() {
	m.Events.End()
	_ = m.requests.Do(func(c *requests.Collector) error { c.Stop(); return nil })
}

// ReadThreads reads every thread and its stack now, however long that takes, and returns their report.
func (m *Monitor) ReadThreads() (report *profile.ThreadReport) {
	if err := m.Threads.Do(func(c *threads.Collector) error { report = c.ReadAll(); return nil }); err != nil {
		return &profile.ThreadReport{Problem: err.Error()}
	}
	return report
}

// WalkHeap finds who holds the heap, and how that has changed since the walks before. The recording has the result.
func (m *Monitor) WalkHeap(ctx context.Context, request holders.Request) error {
	return m.Holders.Do(func(c *holders.Collector) error { return c.Walk(ctx, request) })
}

// ThreadPattern checks a user's pattern for a profile.ThreadFilter. It turns id=JAVA-ID into that thread's OS id.
func (m *Monitor) ThreadPattern(given string) (pattern string, err error) {
	err = m.Threads.Do(func(c *threads.Collector) error { pattern, err = c.Pattern(given); return err })
	return pattern, err
}

// FilterThreads sets which threads and states are recorded from now on.
func (m *Monitor) FilterThreads(filter profile.ThreadFilter) error {
	return m.Threads.Do(func(c *threads.Collector) error {
		_, err := c.ChangeFilter(func(profile.ThreadFilter) profile.ThreadFilter { return filter })
		return err
	})
}

// Close stops everything, within a bounded time. Recording still works afterwards. Stop the events first for
// their last samples.
func (m *Monitor) Close() {
	m.closing.Do(func() {
		// What is stuck in a read of the JVM still uses these, and jtop's exit releases them.
		if m.supervisor.Close(closePatience) {
			m.witness.Close()
			m.Stacks.Close()
			m.Process.Close()
		}
	})
}
