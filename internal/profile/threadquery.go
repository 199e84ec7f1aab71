package profile

import (
	"slices"
	"strconv"
	"strings"
)

// WaitCycles finds the threads that each wait for a lock that the next one holds, by OS id.
func (r *ThreadReport) WaitCycles() [][]int {
	var cycles [][]int
	visited := map[int]bool{}
	for i := range r.Threads {
		var path []int
		thread := &r.Threads[i]
		for ; r.OwnerOf(thread) != nil && !visited[thread.TID]; thread = r.OwnerOf(thread) {
			visited[thread.TID], path = true, append(path, thread.TID)
		}
		if start := slices.Index(path, thread.TID); start >= 0 {
			cycles = append(cycles, path[start:])
		}
	}
	return cycles
}

// OwnerOf returns the thread that holds the lock that a thread waits for, or nil.
func (r *ThreadReport) OwnerOf(waiter *ThreadInfo) *ThreadInfo {
	if lock := r.LockOf(waiter); lock != nil && lock.Owner != 0 {
		return r.Find(lock.Owner)
	}
	return nil
}

// NameOf returns the name of the thread with an OS id, or that id if the report lacks the thread.
func (r *ThreadReport) NameOf(tid int) string {
	if thread := r.Find(tid); thread != nil && thread.Virtual && thread.Java != nil {
		return VirtualThread{ID: thread.Java.ID, Name: thread.Name}.Label()
	} else if thread != nil {
		return thread.Name
	}
	return TIDPattern(tid)
}

// Admitted lists the threads that both a filter and the report's own let through.
func (r *ThreadReport) Admitted(filter ThreadFilter) []*ThreadInfo {
	threads := make([]*ThreadInfo, 0, len(r.Threads))
	for i := range r.Threads {
		if t := &r.Threads[i]; filter.admitsInfo(t) && r.Filter.admitsInfo(t) {
			threads = append(threads, t)
		}
	}
	return threads
}

func (f ThreadFilter) admitsInfo(t *ThreadInfo) bool {
	return f.Admits(t.Thread) && f.AdmitsState(t.State)
}

// JavaStack returns a thread's stack as Java would print it, innermost first. Markers of missing frames stay.
func (r *ThreadReport) JavaStack(thread *ThreadInfo) []string {
	lines := []string{}
	if thread.Role != AppThread && !slices.ContainsFunc(r.StackOf(thread), func(c Call) bool { return c.Origin == Java }) {
		return lines
	}
	for _, call := range r.StackOf(thread) {
		switch call.Origin {
		case Marker:
			lines = append(lines, call.Name)
		case Java:
			lines = append(lines, call.Name+"("+call.Place()+")")
		}
	}
	return lines
}

// Place says where a Java call is, as a stack trace does: Cart.java:41.
func (c Call) Place() string {
	switch {
	case c.Tier == JNI:
		return "Native Method"
	case c.File == "":
		return "Unknown Source"
	case c.Line > 0:
		return c.File + ":" + strconv.Itoa(int(c.Line))
	}
	return c.File
}

// NamesOf is NameOf for many.
func (r *ThreadReport) NamesOf(tids []int) []string {
	names := make([]string, len(tids))
	for i, tid := range tids {
		names[i] = r.NameOf(tid)
	}
	return names
}

// DescribeCycle spells out a deadlock: a → b → a.
func (r *ThreadReport) DescribeCycle(cycle []int) string {
	return strings.Join(r.NamesOf(slices.Concat(cycle, cycle[:min(len(cycle), 1)])), " → ")
}

// HeldLocks lists the contended locks by the OS id of their owner.
func (r *ThreadReport) HeldLocks() map[int][]*LockInfo {
	held := map[int][]*LockInfo{}
	for i := range r.Locks {
		if lock := &r.Locks[i]; lock.Owner != 0 {
			held[lock.Owner] = append(held[lock.Owner], lock)
		}
	}
	return held
}

// Note says in a few words what a thread carries and who is in its way, or is empty.
func (r *ThreadReport) Note(t *ThreadInfo) string {
	var notes []string
	if t.Java != nil && t.Java.Carries != "" {
		notes = append(notes, "carries "+t.Java.Carries)
	}
	if t.Pinned != "" {
		notes = append(notes, "pinned by "+t.Pinned)
	}
	switch lock := r.LockOf(t); {
	case lock == nil || lock.Kind == Parked:
	case lock.Owner != 0:
		notes = append(notes, "blocked by "+r.NameOf(lock.Owner))
	case lock.Kind == MonitorWait:
		notes = append(notes, "waits on "+lock.Class)
	default:
		notes = append(notes, "blocked on "+lock.Class)
	}
	if t.Stale {
		notes = append(notes, "stale")
	}
	return strings.Join(notes, ", ")
}

// Doing is the thread's state, or the OS's where that says more.
func (t *ThreadInfo) Doing() string {
	if t.State == Idle && t.OSState != "sleeping" {
		return t.OSState
	}
	return t.State.String()
}

// IsWorker reports whether the thread is one of many, and so is there to do pieces of work.
func (t Thread) IsWorker() bool { return t.Virtual || strings.ContainsFunc(t.Name, isDigit) }
