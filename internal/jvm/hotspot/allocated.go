package hotspot

import "slices"

// allocationMeter works out how much the program allocates, from two counts that can each fall short. The
// threads' own counts miss a thread that ends between two reads. The heap's growth misses what is allocated
// and freed between two.
type allocationMeter struct {
	threads  *ThreadList // nil if this JVM's cannot be read
	listed   []uint64    // at the last count of all
	busy     []uint64    // those of them that have allocated of late
	byThread map[uint64]threadCount
	skipped  int
	used     int64

	// Since the last collection:
	usedBefore, counted, grown int64

	total, taken int64 // up to the last collection; and as last reported
}

// threadCount is a thread's bytes at its last read.
type threadCount struct {
	bytes int64
	still int // for how many counts of all threads they have not changed
}

// resting is how many counts of all threads must find one still for it to be left out at collections.
const resting = 30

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

// countThreads returns what the threads have allocated since they were last counted.
func (m *allocationMeter) countThreads() (recent int64) {
	if m.threads == nil {
		return 0
	}
	addresses, err := m.threads.Addresses()
	if err != nil {
		return 0 // the next read makes up for it
	}
	before := m.byThread
	m.listed, m.busy, m.byThread, m.skipped = addresses, m.busy[:0], make(map[uint64]threadCount, len(addresses)), 0
	m.threads.EachAllocated(addresses, func(thread uint64, bytes int64) {
		count, growth := before[thread].next(bytes)
		m.byThread[thread] = count
		if before != nil {
			recent += growth
		}
		if count.still < resting {
			m.busy = append(m.busy, thread)
		}
	})
	m.counted += recent
	return recent
}

// countBusy is countThreads for each collection. Where reading the threads at rest would slow the polls down, it leaves
// them out, provided that the others explain the heap's growth.
func (m *allocationMeter) countBusy() (recent int64) {
	const many = 500
	if len(m.listed)-len(m.busy) >= many {
		if addresses, _ := m.threads.Addresses(); slices.Equal(addresses, m.listed) {
			m.threads.EachAllocated(m.busy, func(thread uint64, bytes int64) {
				if count, growth := m.byThread[thread].next(bytes); count.still == 0 {
					m.byThread[thread], recent = count, recent+growth
				}
			})
			m.counted += recent
			if m.counted >= m.grown && recent > 0 {
				return recent
			}
		}
	}
	return recent + m.countThreads()
}

func (c threadCount) next(bytes int64) (_ threadCount, growth int64) {
	switch growth = bytes - c.bytes; {
	case growth == 0:
		return threadCount{bytes, c.still + 1}, 0
	case growth < 0 || growth >= mostAllocated: // a thread that has just ended can show anything
		return threadCount{bytes: bytes}, 0
	}
	return threadCount{bytes: bytes}, growth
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
