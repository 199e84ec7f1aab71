package hotspot

// allocationMeter works out how much the program allocates, from two counts that can each fall short. The
// threads' own counts miss a thread that ends between two reads. The heap's growth misses what is allocated
// and freed between two.
type allocationMeter struct {
	threads  *ThreadList      // nil if this JVM's cannot be read
	byThread map[uint64]int64 // each thread's count at the last read
	skipped  int
	used     int64

	// Since the last collection:
	usedBefore, counted, grown int64

	total, taken int64 // up to the last collection; and as last reported
}

func newAllocationMeter(vm *VM, used int64) allocationMeter {
	m := allocationMeter{used: used, usedBefore: used}
	if threads, err := vm.ThreadList(); err == nil {
		m.threads = threads
	}
	m.countThreads()
	return m
}

func (m *allocationMeter) observe(used int64) {
	m.grown += max(used-m.used, 0)
	m.used = used
}

// due makes routine counts rarer in a JVM with thousands of threads. The heap's growth fills the gaps.
func (m *allocationMeter) due() bool {
	const threadsPerTurn = 1000
	m.skipped++
	return m.skipped*threadsPerTurn >= len(m.byThread)
}

// countThreads returns what the threads have allocated since its last call.
func (m *allocationMeter) countThreads() (recent int64) {
	if m.threads == nil {
		return 0
	}
	now, err := m.threads.Allocated()
	if err != nil {
		return 0 // the next read makes up for it
	}
	for thread, bytes := range now {
		// A thread that has just ended can show anything.
		if growth := bytes - m.byThread[thread]; m.byThread != nil && growth > 0 && growth < mostAllocated {
			recent += growth
		}
	}
	m.byThread, m.skipped = now, 0
	m.counted += recent
	return recent
}

// mostAllocated is more than a thread can allocate between two reads.
const mostAllocated = 1 << 38

// freed returns how much has been allocated, or was there, since its last call, and is now gone.
func (m *allocationMeter) freed() int64 {
	allocated := max(m.counted, m.grown)
	freed := max(m.usedBefore+allocated-m.used, 0)
	m.total += allocated
	m.usedBefore, m.counted, m.grown = m.used, 0, 0
	return freed
}

// take returns what has been allocated since its last call.
func (m *allocationMeter) take() int64 {
	fresh := m.total + max(m.counted, m.grown) - m.taken
	m.taken += fresh
	return fresh
}
