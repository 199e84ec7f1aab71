// Package monitor runs every source of data on one JVM, keeps their history, and executes commands.
// The dashboard and the command line both work through it.
package monitor

import (
	"context"
	"slices"
	"sync"
	"time"

	"jtop/internal/command"
	"jtop/internal/hotspot"
	"jtop/internal/proc"
	"jtop/internal/profile"
)

// beat divides a second, and the intervals of all periodic work.
const beat = 50 * time.Millisecond

// AttachPolicy says whether jtop may load its agent and use the attach socket.
type AttachPolicy int

// The policies.
const (
	AttachIfHarmless AttachPolicy = iota // at once where that has no side effects, else when a command needs it
	AttachNow
	AttachOnDemand // only when a command needs it
	NeverAttach
)

// Options say what to watch, and how.
type Options struct {
	PID    int
	Attach AttachPolicy
	Depth  int // frames kept of a stack; 0 means DefaultDepth
	// HistoryBytes bounds the history; 0 means profile.DefaultBudget, or less where memory is short.
	HistoryBytes int64
}

// part is one source of data. Its constructor starts nothing that lasts and asks for no privilege.
type part interface {
	// tick reads the JVM and publishes through update. Ticks come from one goroutine, at the start and then
	// at the end of each second, and must not wait for the JVM.
	tick(now time.Time)
	commands() command.Set
	// close undoes all that the part did. It is called once, after the last tick.
	close()
}

// Monitor watches one JVM. Its methods are safe for concurrent use.
type Monitor struct {
	options   Options
	process   *proc.Process
	vm        *hotspot.VM
	began     time.Time
	footprint footprint

	// life ends when the monitor closes. Background work runs under it, through spawn.
	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup
	exited  chan struct{}

	// mu guards recorder and stacks, and with them every id.
	mu       sync.Mutex
	recorder *profile.Recorder
	stacks   *stacks

	events      *events
	threads     *threadWatch
	heap        *heapWatch
	attachment  *attachment
	sampling    *sampling
	allocations *allocations
	timing      *timing
	parts       []part
}

// Open finds the JVM and reads it once. It does nothing to the JVM, and records nothing until Run.
func Open(options Options) (*Monitor, error) {
	process, vm, err := openTarget(options.PID)
	if err != nil {
		return nil, err
	}
	m := &Monitor{options: options, process: process, vm: vm, began: time.Now(), exited: make(chan struct{})}
	m.recorder = profile.NewRecorder(m.began)
	m.recorder.Target = describe(process, vm)
	m.recorder.Status.Mode = profile.ReadOnly
	if m.footprint, err = fitFootprint(m); err != nil {
		process.Close()
		return nil, err
	}
	m.life, m.end = context.WithCancel(context.Background())
	m.stacks = newStacks(m)

	m.events = &events{monitor: m, rates: map[profile.Event]Rate{}}
	m.threads = newThreadWatch(m)
	m.heap = newHeapWatch(m)
	m.attachment = newAttachment(m)
	m.sampling = newSampling(m)
	m.allocations = newAllocations(m)
	m.timing = newTiming(m)
	m.parts = []part{m.threads, m.heap, m.attachment, m.sampling, m.allocations, m.timing, newOwnCost(m)}
	m.tickParts(m.began)
	return m, nil
}

// Run starts the clock, and attaches in the background if the policy says so. Call it at most once.
func (m *Monitor) Run() {
	m.attachment.begin()
	m.spawn(m.keepTime)
}

// Recording returns all that is known so far.
func (m *Monitor) Recording() *profile.Recording {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.recorder.Recording()
}

// Commands returns what the monitor can be told to do.
func (m *Monitor) Commands() command.Set {
	commands := slices.Concat(m.controlCommands(), m.preciseCommands())
	for _, part := range m.parts {
		commands = append(commands, part.commands()...)
	}
	return commands
}

// Exited is closed when a running monitor has seen the JVM end.
func (m *Monitor) Exited() <-chan struct{} { return m.exited }

// Close stops everything. Recording still works afterwards, and holds the last samples.
func (m *Monitor) Close() {
	if m.life.Err() != nil {
		return
	}
	m.StopAll()
	m.end()
	m.workers.Wait()
	for _, part := range slices.Backward(m.parts) {
		part.close()
	}
	m.stacks.close()
	m.process.Close()
}

// update runs a change to the history or the reports. The sampler waits meanwhile, so keep it short.
func (m *Monitor) update(change func(*profile.Recorder)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(m.recorder)
}

// spawn runs work in the background. The work must return soon after m.life ends.
func (m *Monitor) spawn(work func()) { m.workers.Go(work) }

// untilBeat rounds a pause of a beat or more so that it ends on one. Waking costs more than most of the work that
// follows, so all periodic work wakes together.
func (m *Monitor) untilBeat(pause time.Duration) time.Duration {
	if pause < beat {
		return pause
	}
	now := time.Since(m.began)
	return (now + pause).Round(beat) - now
}

func (m *Monitor) keepTime() {
	for second := 1; ; second = int(time.Since(m.began)/time.Second) + 1 {
		select {
		case <-m.life.Done():
			return
		case <-time.After(time.Until(m.began.Add(time.Duration(second) * time.Second))):
		}
		if m.process.Exited() {
			m.StopAll()
			m.update(func(r *profile.Recorder) { r.Status.Exited = true })
			close(m.exited)
			return
		}
		m.tickParts(time.Now())
		m.update(func(r *profile.Recorder) { r.Seal(max(second, int(time.Since(m.began)/time.Second))) })
	}
}

func (m *Monitor) tickParts(now time.Time) {
	for _, part := range m.parts {
		part.tick(now)
	}
}
