package monitor

import (
	"cmp"
	"sync"
	"time"

	"jtop/internal/profile"
)

// What one tick may spend on threads. What does not fit waits for the next tick, and is marked stale.
const (
	tickBudget = 20 * time.Millisecond
	// A sleeping thread changes only when another renames or notifies it, so few are read again each tick.
	sleepersPerTick = 250
)

// threadWatch publishes the state of every thread each second, and records the events wall and lock.
type threadWatch struct {
	monitor *Monitor

	// mu guards all but names. Take it before the monitor's lock.
	mu      sync.Mutex
	table   *threadTable
	stacks  *threadStacks
	offCPU  *offCPU
	rates   processRates
	javaErr error // why the table has no reader of Java objects

	names *threadNames // under the monitor's lock
}

func newThreadWatch(m *Monitor) *threadWatch {
	w := &threadWatch{monitor: m, stacks: newThreadStacks(m), names: newThreadNames(m)}
	w.table = newThreadTable(m.process)
	w.offCPU = &offCPU{watch: w}
	return w
}

func (w *threadWatch) tick(time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.refresh(time.Now().Add(tickBudget), sleepersPerTick)
	w.publish()
}

// ReadThreads reads every thread and its stack now, however long that takes, and returns their report.
func (m *Monitor) ReadThreads() *profile.ThreadReport {
	w := m.threads
	w.mu.Lock()
	defer w.mu.Unlock()
	w.refreshAll()
	return w.publish()
}

func (w *threadWatch) refreshAll() { w.refresh(time.Now().Add(time.Hour), 0) }

// refresh brings the table up to date, as far as it gets by the deadline.
func (w *threadWatch) refresh(deadline time.Time, sleepers int) {
	w.findJava()
	w.sweep()
	w.table.readJava(deadline, sleepers)
	// The first look is Open's, whose caller may have no use for the unwinder.
	if w.table.sweeps > 1 {
		w.stacks.refresh(w.table, deadline)
	}
}

// sweep takes the kernel's view of all threads.
func (w *threadWatch) sweep() {
	ended := w.table.sweep()
	w.offCPU.remember(ended)
}

// findJava sets up the readers of Java objects, which a JVM that is starting does not have yet.
func (w *threadWatch) findJava() {
	if w.table.java != nil {
		return
	}
	own, err := w.monitor.vm.NewThreadReader()
	samplers, samplersErr := w.monitor.vm.NewThreadReader()
	if w.javaErr = cmp.Or(err, samplersErr); w.javaErr != nil {
		return
	}
	w.table.java = own
	w.monitor.update(func(*profile.Recorder) { w.names.java = samplers })
}

func (w *threadWatch) publish() *profile.ThreadReport {
	report, vitals := w.report()
	w.monitor.update(func(r *profile.Recorder) {
		w.names.learn(w.table)
		w.stacks.attach(r, w.table, w.names, report)
		w.offCPU.settle(r)
		report.Filter = w.names.filter
		r.ThreadReport, r.Vitals.Threads = report, vitals
	})
	return report
}

func (w *threadWatch) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.table.close()
}
