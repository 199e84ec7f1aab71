package hotspot

import (
	"encoding/binary"

	"jtop/internal/jvm/proc"
)

// Limits on the JVM's list of threads.
const (
	maxThreads     = 200_000
	maxThreadBytes = 16 << 10 // sizeof(JavaThread)
)

// JavaThread locates a thread that can run Java code. None of it changes while the thread lives, but a
// later thread can get the same address.
type JavaThread struct {
	Address             uint64
	InnerTID            int    // its OS id in the JVM's own PID namespace
	StackLow, StackBase uint64 // the stack grows down from its base
}

// ThreadList reads the JVM's list of threads, and no Java object. It is safe for concurrent use.
type ThreadList struct {
	vm                          *VM
	first, next                 field // the linked list of JDK 8 and 11
	list, length, elements      field // the array of later ones
	osThread, osID              field
	stackBase, stackSize        field
	allocated, tlabLow, tlabTop field
}

// ThreadList finds the list of threads.
func (vm *VM) ThreadList() (*ThreadList, error) {
	need := vm.needs()
	tlab := need.field("JavaThread::_tlab")
	l := &ThreadList{
		vm: vm, first: vm.structs.field("Threads::_thread_list"),
		osThread: need.field("JavaThread::_osthread"), osID: need.field("OSThread::_thread_id"),
		stackBase: need.field("JavaThread::_stack_base"), stackSize: need.field("JavaThread::_stack_size"),
		allocated: need.field("JavaThread::_allocated_bytes"),
		tlabLow:   tlab.inner(need.field("ThreadLocalAllocBuffer::_start")),
		tlabTop:   tlab.inner(need.field("ThreadLocalAllocBuffer::_top")),
	}
	if l.first.found {
		l.next = need.field("JavaThread::_next")
	} else {
		l.list = need.field("ThreadsSMRSupport::_java_thread_list")
		l.length, l.elements = need.field("ThreadsList::_length"), need.field("ThreadsList::_threads")
	}
	return l, need.err()
}

// Addresses lists every JavaThread. A thread that starts or ends meanwhile can fail the read.
func (l *ThreadList) Addresses() ([]uint64, error) {
	r := l.vm.reader()
	var addresses []uint64
	if l.first.found {
		for thread := r.static(l.first); thread != 0 && r.require(len(addresses) < maxThreads); thread = r.get(thread, l.next) {
			addresses = append(addresses, thread)
		}
		return addresses, r.err
	}
	list := r.static(l.list)
	if list == 0 {
		return nil, r.err
	}
	array := r.bytes(r.get(list, l.elements), 8*r.get(list, l.length), 8*maxThreads)
	addresses = make([]uint64, 0, len(array)/8)
	for ; len(array) >= 8; array = array[8:] {
		addresses = append(addresses, binary.LittleEndian.Uint64(array))
	}
	// The JVM replaces the list at each change, and frees the old one.
	r.require(r.static(l.list) == list)
	return addresses, r.err
}

// Locate describes the threads at the given addresses. It leaves out those that have not begun to run.
func (l *ThreadList) Locate(addresses []uint64) []JavaThread {
	threads, osThreads := make([]JavaThread, len(addresses)), make([]uint64, len(addresses))
	l.vm.readEach(addresses, []field{l.osThread, l.stackBase, l.stackSize}, func(i int, thread []byte) {
		base := l.stackBase.in(thread)
		threads[i] = JavaThread{Address: addresses[i], StackLow: base - l.stackSize.in(thread), StackBase: base}
		osThreads[i] = l.osThread.in(thread)
	})
	located := threads[:0]
	l.vm.readEach(osThreads, []field{l.osID}, func(i int, osThread []byte) {
		thread := threads[i]
		thread.InnerTID = int(int32(l.osID.in(osThread)))
		if thread.InnerTID > 0 && thread.StackLow < thread.StackBase {
			located = append(located, thread)
		}
	})
	return located
}

// Holds reports whether the record at the thread's address is still that thread's.
func (l *ThreadList) Holds(thread JavaThread) bool {
	r := l.vm.reader()
	return int(int32(r.get(r.get(thread.Address, l.osThread), l.osID))) == thread.InnerTID
}

// EachAllocated visits the bytes that some threads have allocated in their lives.
func (l *ThreadList) EachAllocated(addresses []uint64, visit func(address uint64, bytes int64)) {
	l.vm.readEach(addresses, []field{l.allocated, l.tlabLow, l.tlabTop}, func(i int, thread []byte) {
		visit(addresses[i], l.allocatedBy(thread))
	})
}

// allocatedBy takes the bytes that a thread has allocated in its life from a copy of its JavaThread.
func (l *ThreadList) allocatedBy(thread []byte) int64 {
	const maxTLABBytes = 1 << 32
	inTLAB := l.tlabTop.in(thread) - l.tlabLow.in(thread)
	if inTLAB > maxTLABBytes { // caught while it changed buffers
		inTLAB = 0
	}
	return int64(l.allocated.in(thread) + inTLAB)
}

// readEach reads the same fields of many structs with few system calls. For each struct that is readable it
// calls visit, in order, with a copy in which only those fields hold.
func (vm *VM) readEach(addresses []uint64, fields []field, visit func(i int, object []byte)) {
	const batch = 128
	low, high := uint64(maxThreadBytes), uint64(0)
	for _, f := range fields {
		if f.found && f.offset < maxThreadBytes {
			low, high = min(low, f.offset), max(high, f.offset+min(f.size, 8))
		}
	}
	if low >= high {
		return
	}
	spans := make([]proc.Span, min(len(addresses), batch))
	// The copies overlap in what comes before the first field.
	copies := make([]byte, low+uint64(len(spans))*(high-low))
	object := func(i int) []byte { return copies[uint64(i)*(high-low):][:high] }
	for first := 0; first < len(addresses); first += batch {
		spans = spans[:min(len(addresses)-first, batch)]
		for i := range spans {
			spans[i] = proc.Span{Address: addresses[first+i] + low, Into: object(i)[low:]}
		}
		vm.memory.ReadMany(spans)
		for i, span := range spans {
			if span.OK {
				visit(first+i, object(i))
			}
		}
	}
}
