package threads

import (
	"cmp"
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
	rest      proc.Rest     // where that was read, if the kernel told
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
	tasks   []proc.Task
	sweeps  int
	// sweptAt and sweptBefore are the times of the last two sweeps.
	sweptAt, sweptBefore time.Time
	nextSleeper          int

	settled   []uint64          // the JVM's list of threads, when all of it had last been located
	byJavaID  map[int64]*thread // may be out of date
	locations []hotspot.JavaThread
}

func newThreadTable(process *proc.Process, seldom bool) *threadTable {
	return &threadTable{seldom: seldom, process: process, files: process.TaskFiles()}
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
	return tt.merge(listed)
}

func (tt *threadTable) merge(listed []proc.Task) (ended []*thread) {
	tt.sweeps++
	tt.sweptBefore, tt.sweptAt = tt.sweptAt, time.Now()
	known, next, living := tt.threads, 0, 0
	for i := range listed {
		task := &listed[i]
		// The kernel lists threads by age, so most follow the one before here too.
		if next >= len(known) || known[next].task.TID != task.TID {
			next, _ = slices.BinarySearchFunc(known, task.TID, byTID)
		}
		// A new thread can get an old id.
		if next < len(known) && known[next].task.TID == task.TID && task.Runtime >= known[next].task.Runtime {
			known[next].task, known[next].swept = *task, tt.sweeps
			next, living = next+1, living+1
		} else {
			tt.threads = append(tt.threads, tt.newThread(*task))
		}
	}
	if len(tt.threads) > len(known) {
		slices.SortFunc(tt.threads, func(a, b *thread) int { return byTID(a, b.task.TID) })
	}
	if living == len(known) {
		return nil
	}
	tt.settled = nil // another may take the record and place of one that has ended
	tt.threads = slices.DeleteFunc(tt.threads, func(t *thread) bool {
		if t.swept != tt.sweeps {
			ended = append(ended, t)
		}
		return t.swept != tt.sweeps
	})
	return ended
}

func byTID(t *thread, tid int) int { return cmp.Compare(t.task.TID, tid) }

// newThread counts all of a thread's time if it began after the sweep before.
func (tt *threadTable) newThread(task proc.Task) *thread {
	t := &thread{task: task, swept: tt.sweeps}
	if tt.sweptBefore.IsZero() {
		t.reported = reportMark{task: task, allocated: -1}
	} else {
		t.unlogged, t.off.since = true, tt.sweptBefore.Add(tt.sweptAt.Sub(tt.sweptBefore)/2)
	}
	return t
}
