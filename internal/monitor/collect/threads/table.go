package threads

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"jtop/bpf/tasks"
	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/waiting"
	"jtop/internal/profile"
)

// thread is all that is known of one OS thread.
type thread struct {
	task     proc.Task
	swept    int  // the last sweep that saw it
	unlogged bool // it began while jtop watched, which the log does not say yet

	location  hotspot.JavaThread // zero unless it is a Java thread
	unlocated bool               // the JVM's list changed while it was looked for
	java      *hotspot.Thread    // the last good read
	javaRead  readMark
	shown     *profile.JavaThread // shared by reports until it changes

	stack     *stacks.Stack // while it sleeps
	stackRead readMark

	reported reportMark
	recent   profile.StateStrip
	off      offCPUAccount
	sighted  sightingMark
	system   systemAccount
	stall    stallMark
}

// readMark says when something of a thread was read. It holds until the thread runs.
type readMark struct {
	at      time.Time
	runtime time.Duration
	failed  bool
}

func (t *thread) mark(ok bool) readMark {
	return readMark{at: time.Now(), runtime: t.task.Runtime, failed: !ok}
}

func (t *thread) ranAfter(runtime time.Duration) bool {
	return t.runnable() || t.task.Runtime != runtime
}

func (t *thread) due(mark readMark) bool {
	return mark.at.IsZero() || mark.failed || t.ranAfter(mark.runtime)
}

func (t *thread) runnable() bool { return t.task.State == 'R' }

func (t *thread) isApp() bool { return t.java != nil && t.java.Role() == profile.AppThread }

func (t *thread) identity() profile.Thread {
	if t.java == nil {
		return profile.Thread{Name: t.task.Comm.String(), TID: t.task.TID}
	}
	return profile.Thread{Name: t.java.Name, TID: t.task.TID}
}

func (t *thread) wait() hotspot.Wait {
	if t.java == nil {
		return hotspot.Wait{}
	}
	return t.java.Wait
}

// sleepingState is the thread's state, given that it does not want a CPU.
func (t *thread) sleepingState() profile.State {
	if t.java == nil {
		return profile.Idle
	}
	return waiting.StateOf(t.java.Status, t.java.Wait)
}

// threadTable joins the kernel's threads with the JVM's.
type threadTable struct {
	process       *proc.Process
	files         *proc.TaskFiles
	iterator      *tasks.Iterator // nil until it pays, or if it cannot be loaded
	triedIterator bool
	seldom        bool                  // sweeps are seconds apart
	java          *hotspot.ThreadReader // nil if the JVM's threads cannot be read

	threads []*thread // by OS id
	byTID   map[int]*thread
	tasks   []proc.Task
	sweeps  int
	// sweptAt and sweptBefore are the times of the last two sweeps.
	sweptAt, sweptBefore time.Time
	nextSleeper          int
}

func newThreadTable(process *proc.Process, seldom bool) *threadTable {
	return &threadTable{seldom: seldom, process: process, files: process.TaskFiles(), byTID: map[int]*thread{}}
}

func (tt *threadTable) close() {
	if tt.iterator != nil {
		tt.iterator.Close()
		tt.iterator = nil
	}
}

func (tt *threadTable) listTasks() ([]proc.Task, error) {
	if tt.iteratorPays() {
		if !tt.triedIterator {
			tt.triedIterator = true
			tt.iterator, _ = tasks.Open(tt.process.PID) // without it, /proc gives the same answers
		}
		if tt.iterator != nil {
			return tt.iterator.Tasks(tt.tasks[:0])
		}
	}
	return tt.files.Tasks(tt.tasks[:0])
}

// iteratorPays weighs the two sources. The iterator is ten times cheaper for each thread, but takes some 30 ms to
// load, which a short or seldom look at a small JVM never earns back.
func (tt *threadTable) iteratorPays() bool {
	const manyThreads, manySweeps = 1000, 4
	return tt.sweeps > manySweeps && !tt.seldom || tt.files.Count() > manyThreads
}

// sweep takes the kernel's view of every thread, and returns those that have ended. When the process has
// ended, the table keeps its last state.
func (tt *threadTable) sweep() (ended []*thread) {
	listed, err := tt.listTasks()
	tt.tasks = listed
	if err != nil || tt.process.Exited() {
		return nil
	}
	tt.sweeps++
	tt.sweptBefore, tt.sweptAt = tt.sweptAt, time.Now()
	known := len(tt.threads)
	for _, task := range listed {
		t := tt.byTID[task.TID]
		if t == nil || task.Runtime < t.task.Runtime { // a new thread can get an old id
			t = tt.newThread(task)
			tt.byTID[task.TID], tt.threads = t, append(tt.threads, t)
		}
		t.task, t.swept = task, tt.sweeps
	}
	if len(tt.threads) > known {
		slices.SortFunc(tt.threads, func(a, b *thread) int { return cmp.Compare(a.task.TID, b.task.TID) })
	}
	tt.threads = slices.DeleteFunc(tt.threads, func(t *thread) bool {
		if t.swept == tt.sweeps {
			return false
		}
		ended = append(ended, t)
		if tt.byTID[t.task.TID] == t {
			delete(tt.byTID, t.task.TID)
		}
		return true
	})
	return ended
}

// newThread counts all of a thread's time if it began after the sweep before.
func (tt *threadTable) newThread(task proc.Task) *thread {
	if tt.sweptBefore.IsZero() {
		return &thread{reported: reportMark{task: task, allocated: -1}}
	}
	return &thread{unlogged: true, off: offCPUAccount{since: tt.sweptBefore.Add(tt.sweptAt.Sub(tt.sweptBefore) / 2)}}
}

// readJava reads the threads that have run, longest unread first, and some of those that have not. A thread
// that was never read is read whatever the limit.
func (tt *threadTable) readJava(limit time.Duration, sleepers int) {
	if tt.java == nil {
		return
	}
	tt.locate()
	if tt.sweeps == 1 {
		tt.java.InBulk(func() {
			for _, t := range tt.threads {
				tt.read(t)
			}
		})
		return
	}
	budget := newReadBudget(limit)
	for _, t := range tt.dueThreads(func(t *thread) readMark { return t.javaRead }) {
		if t.javaRead.at.IsZero() || budget.take() {
			tt.read(t)
		}
	}
	for range min(sleepers, len(tt.threads)) {
		tt.nextSleeper = (tt.nextSleeper + 1) % len(tt.threads)
		if t := tt.threads[tt.nextSleeper]; t.java != nil && t.javaRead.at.Before(tt.sweptAt) {
			tt.read(t)
		}
	}
}

func (tt *threadTable) dueThreads(mark func(*thread) readMark) []*thread {
	var due []*thread
	for _, t := range tt.threads {
		if t.due(mark(t)) {
			due = append(due, t)
		}
	}
	slices.SortFunc(due, func(a, b *thread) int { return mark(a).at.Compare(mark(b).at) })
	return due
}

// read reads one thread's Java side, and keeps the last good one if that fails.
func (tt *threadTable) read(t *thread) {
	if t.location.Address == 0 {
		t.javaRead = t.mark(!t.unlocated)
		return
	}
	var last hotspot.Thread
	if t.java != nil {
		last = *t.java
	}
	now, err := tt.java.Read(t.location.Address, last)
	if err == nil && now.ID != last.ID && !tt.java.Holds(t.location) {
		// The OS thread has left the JVM, and another has taken its record.
		t.location, t.java, t.javaRead = hotspot.JavaThread{}, nil, t.mark(false)
		return
	}
	t.javaRead = t.mark(err == nil)
	if err != nil {
		return
	}
	if t.java == nil {
		t.java = new(hotspot.Thread)
	}
	*t.java = now
}

// locate finds the JVM's record of each thread that may have got or lost one.
func (tt *threadTable) locate() {
	if tt.java == nil || !slices.ContainsFunc(tt.threads, (*thread).mayHaveMoved) {
		return
	}
	addresses, err := tt.java.Addresses()
	for retries := 3; err != nil && retries > 0; retries-- {
		addresses, err = tt.java.Addresses()
	}
	unclaimed := make(map[uint64]bool, len(addresses))
	for _, address := range addresses {
		unclaimed[address] = true
	}
	byInnerTID := map[int]*thread{}
	for _, t := range tt.threads {
		if !t.javaRead.failed && t.location.Address != 0 && (unclaimed[t.location.Address] || err != nil) {
			delete(unclaimed, t.location.Address)
			continue
		}
		byInnerTID[t.task.InnerTID] = t
	}
	for _, found := range tt.java.Locate(slices.Collect(maps.Keys(unclaimed))) {
		if t := byInnerTID[found.InnerTID]; t != nil {
			t.location, t.unlocated, t.javaRead.failed = found, false, true
			delete(byInnerTID, found.InnerTID)
		}
	}
	for _, t := range byInnerTID {
		if err == nil {
			t.location, t.java = hotspot.JavaThread{}, nil
		}
		t.unlocated = err != nil
	}
}

func (t *thread) mayHaveMoved() bool {
	if t.location.Address != 0 {
		return t.javaRead.failed
	}
	return t.due(t.javaRead) && profile.NativeThreadRole(t.task.Comm.String()) != profile.GCThread
}

// locations lists the Java threads.
func (tt *threadTable) locations() []hotspot.JavaThread {
	locations := make([]hotspot.JavaThread, 0, len(tt.threads))
	for _, t := range tt.threads {
		if t.location.Address != 0 {
			locations = append(locations, t.location)
		}
	}
	return locations
}
