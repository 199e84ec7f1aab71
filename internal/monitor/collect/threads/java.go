package threads

import (
	"maps"
	"slices"
	"time"

	"jtop/internal/jvm/hotspot"
)

// readJava reads the threads that have run, longest unread first, and some of those that have not. A thread
// that was never read is read whatever the limit.
func (tt *threadTable) readJava(limit time.Duration, sleepers int) {
	if tt.java == nil {
		return
	}
	due, budget := tt.relocate(), newReadBudget(limit)
	tt.java.InBulk(func() {
		for _, t := range due {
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
	})
}

// dueThreads lists the threads that have run since some reading, the longest unread first.
func (tt *threadTable) dueThreads(mark func(*thread) *readMark) []*thread {
	var unread, again []*thread
	for _, t := range tt.threads {
		if last := mark(t); last.at.IsZero() {
			unread = append(unread, t)
		} else if last.failed || t.ranAfter(last.runtime) {
			again = append(again, t)
		}
	}
	slices.SortFunc(again, func(a, b *thread) int { return mark(a).at.Compare(mark(b).at) })
	return append(unread, again...)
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

// relocate follows the JVM's list of threads, and returns those whose Java side is due.
func (tt *threadTable) relocate() []*thread {
	javaRead := func(t *thread) *readMark { return &t.javaRead }
	if due := tt.dueThreads(javaRead); tt.java == nil || len(due) == 0 || !tt.listMayHaveChanged(due) {
		return due
	}
	tt.locate()
	return tt.dueThreads(javaRead)
}

// listMayHaveChanged reports whether one of the threads that have run may have joined or left the JVM.
func (tt *threadTable) listMayHaveChanged(due []*thread) bool {
	// One that takes another's record and place leaves the list as it was.
	if slices.ContainsFunc(due, func(t *thread) bool { return t.javaRead.failed || t.javaRead.at.IsZero() }) {
		return true
	}
	addresses, err := tt.java.Addresses()
	return err != nil || !slices.Equal(addresses, tt.settled)
}

// locate finds the JVM's record of each thread that has none, or may have lost it.
func (tt *threadTable) locate() {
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
			delete(unclaimed, found.Address)
		}
	}
	tt.settled = nil
	if err == nil && len(unclaimed) == 0 {
		tt.settled = addresses
	}
	for _, t := range byInnerTID {
		if err == nil {
			t.location, t.java = hotspot.JavaThread{}, nil
		}
		t.unlocated = err != nil
	}
}
