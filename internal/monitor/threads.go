package monitor

import (
	"cmp"
	"sync"
	"time"

	"jtop/internal/profile"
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
	w.refresh(passLimit, sleepersPerTick)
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

func (w *threadWatch) refreshAll() { w.refresh(time.Hour, 0) }

// refresh brings the table up to date, as far as the limit on each pass allows.
func (w *threadWatch) refresh(limit time.Duration, sleepers int) {
	w.findJava()
	w.sweep()
	w.table.readJava(limit, sleepers)
	// The first look is Open's, whose caller may have no use for the unwinder.
	if w.table.sweeps > 1 {
		w.stacks.refresh(w.table, limit)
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
		stacks := w.stacks.attach(r, w.table, w.names, report)
		w.offCPU.settle(r)
		report.Filter = w.names.filter
		r.ThreadReport, r.Vitals.Threads = report, vitals
		if w.table.sweeps > 1 { // the first look has neither rates nor stacks
			r.AddThreads(int(time.Since(w.monitor.began)/time.Second), report, stacks)
		}
	})
	return report
}

func (w *threadWatch) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.table.close()
}
