package threads

import (
	"slices"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/profile"
)

// waitKey is the same for all threads that wait for one object in one way.
type waitKey struct {
	kind profile.WaitKind
	key  uint64
}

func keyOf(wait hotspot.Wait) waitKey { return waitKey{wait.Kind, wait.Key} }

// describeLocks adds what the threads wait for, who holds that, and the deadlocks.
func (tt *threadTable) describeLocks(report *profile.ThreadReport) {
	if tt.java == nil {
		return
	}
	tt.followLocks()
	locations := tt.locations()
	indexes := map[waitKey]int{}
	for i, t := range tt.threads {
		wait := t.wait()
		if wait.Kind == "" {
			continue
		}
		if indexes[keyOf(wait)] == 0 {
			lock := profile.LockInfo{Kind: wait.Kind, Class: wait.Class, Address: wait.Object}
			if wait.Kind.Contended() {
				lock.Owner, lock.NoOwner = tt.owner(wait, locations)
			}
			report.Locks = append(report.Locks, lock)
			indexes[keyOf(wait)] = len(report.Locks)
		}
		report.Threads[i].Lock = indexes[keyOf(wait)]
		lock := report.LockOf(&report.Threads[i])
		lock.Waiters = append(lock.Waiters, t.task.TID)
	}
	for _, cycle := range report.WaitCycles() {
		if tt.confirmDeadlock(cycle, locations) {
			report.Deadlocks = append(report.Deadlocks, cycle)
		}
	}
}

// followLocks finds where the collector has put the locks that sleeping threads wait for. Those who waited
// for one lock and have not run still do, so one read serves them all.
func (tt *threadTable) followLocks() {
	type group struct {
		waitKey
		object uint64
	}
	moved := map[group]hotspot.Wait{}
	for _, t := range tt.threads {
		old := t.wait()
		if !old.Kind.Contended() || t.due(t.javaRead) || t.javaRead.at.After(tt.sweptAt) {
			continue
		}
		if now, known := moved[group{keyOf(old), old.Object}]; known {
			t.java.Wait = now
		} else if tt.read(t); t.wait().Kind == old.Kind && !t.javaRead.failed && tt.stillAsleep(t) {
			moved[group{keyOf(old), old.Object}] = t.wait()
		}
	}
}

// stillAsleep reports whether the thread has slept since the last sweep.
func (tt *threadTable) stillAsleep(t *thread) bool {
	now, lives := tt.files.Task(t.task.TID)
	return lives && now.State != 'R' && now.Runtime == t.task.Runtime
}

// owner returns the OS id of a lock's owner, or 0 and the reason.
func (tt *threadTable) owner(wait hotspot.Wait, locations []hotspot.JavaThread) (tid int, whyNone string) {
	address, whyNone := tt.java.Owner(wait, locations)
	if address == 0 {
		return 0, whyNone
	}
	i := slices.IndexFunc(tt.threads, func(t *thread) bool { return t.location.Address == address })
	if i < 0 {
		return 0, "unknown: its thread is starting or ending"
	}
	return tt.threads[i].task.TID, ""
}

// confirmDeadlock reads a cycle again while none of its threads runs, since edges that were read at different
// instants can make a cycle that never was. A thread that waits for a monitor wakes now and then to look.
func (tt *threadTable) confirmDeadlock(cycle []int, locations []hotspot.JavaThread) bool {
	const attempts = 4
	for range attempts {
		before := tt.runtimes(cycle)
		for i, tid := range cycle {
			t := tt.byTID[tid]
			if tt.read(t); t.javaRead.failed || !t.wait().Kind.Contended() {
				return false
			}
			if owner, _ := tt.owner(t.wait(), locations); owner != cycle[(i+1)%len(cycle)] {
				return false
			}
		}
		if before != nil && slices.Equal(before, tt.runtimes(cycle)) {
			return true
		}
	}
	return false
}

// runtimes gives nil unless all the threads are asleep.
func (tt *threadTable) runtimes(tids []int) []time.Duration {
	var runtimes []time.Duration
	for _, tid := range tids {
		task, lives := tt.files.Task(tid)
		if !lives || task.State == 'R' {
			return nil
		}
		runtimes = append(runtimes, task.Runtime)
	}
	return runtimes
}
