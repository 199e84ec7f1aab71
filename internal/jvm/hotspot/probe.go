package hotspot

import (
	"cmp"
	"encoding/binary"
	"sync"
)

// Anchor is the last Java frame of a thread that has left Java code. Its SP is 0 while the thread runs Java.
// Its PC and FP can be 0 where the JVM does without them.
type Anchor struct{ SP, PC, FP uint64 }

// Probe tells the BPF program where to find, at the instant of a sample, what cannot be read later. An offset
// or address of 0 means that this JVM has no such thing.
type Probe struct {
	// ThreadSlot is the offset from a pthread_t at which it keeps its JVM Thread.
	ThreadSlot uint64
	// OSThread and Pthread lead from a Thread back to its pthread_t.
	OSThread, Pthread uint64
	// Offsets in a JavaThread.
	Anchor, StackBase, Deoptimizing uint64
	// Allocated has the bytes that a thread has allocated before its present buffer, which is used from BufferStart to BufferTop.
	Allocated, BufferStart, BufferTop uint64
	// Addresses of two counters, which tell whether code is younger than a sample.
	Compilations, ClassUnloads uint64
	// SafepointState is the address of the phase of a safepoint, or 0 in a JVM without symbols.
	SafepointState uint64
	Virtual        VirtualProbe
}

// VirtualProbe leads from a carrier to the mounted virtual thread, and to its frames in the heap.
type VirtualProbe struct {
	// Offsets in a JavaThread.
	ContinuationEntry, Carrier, Mounted uint64
	// Offsets in Java objects: Thread, Continuation and StackChunk.
	ThreadID, Continuation, Tail                          uint64
	ChunkParent, ChunkSize, ChunkSP, ChunkEnd, ChunkStack uint64
	// ChunkEndCountsBack is true if ChunkEnd gives the words after the last frame, not the words up to its end.
	ChunkEndCountsBack bool
	// The encoding of references.
	ReferenceBytes, ReferenceBase, ReferenceShift uint64
	Coloured                                      bool // by generational ZGC
}

// Probe works out what the BPF program needs. code is nil for a JVM whose code jtop cannot read.
func (vm *VM) Probe(code *Code, private Private) Probe {
	offset := func(name string) uint64 { return vm.structs.field(name).offset }
	probe := Probe{
		ThreadSlot:     vm.findThreadSlot(),
		OSThread:       offset("JavaThread::_osthread"),
		Pthread:        offset("OSThread::_pthread_id"),
		Anchor:         offset("JavaThread::_anchor"),
		StackBase:      offset("JavaThread::_stack_base"),
		Deoptimizing:   offset("JavaThread::_vframe_array_head"),
		Compilations:   private("_ZN13CompileBroker15_compilation_idE"),
		SafepointState: private("_ZN20SafepointSynchronize6_stateE"),
	}
	if threads, err := vm.ThreadList(); err == nil {
		probe.Allocated, probe.BufferStart, probe.BufferTop = threads.allocated.offset, threads.tlabLow.offset, threads.tlabTop.offset
	}
	probe.ClassUnloads, _ = vm.CounterAddress("java.cls.unloadedClasses")
	if code != nil && vm.structs.field("JavaThread::_vthread").found {
		probe.Virtual = vm.virtualProbe(code)
	}
	return probe
}

// findThreadSlot finds the slot of the JVM's pthread key. Its offset is the C library's secret, but the same in
// every thread.
func (vm *VM) findThreadSlot() uint64 {
	const searchedBytes, threadsAtEachEnd = 2048, 8
	list, err := vm.ThreadList()
	if err != nil {
		return 0
	}
	var threads []uint64
	for attempt := 0; attempt < 10 && len(threads) == 0; attempt++ {
		threads, _ = list.Addresses()
	}
	// The thread's start argument is the same pointer, but not in the main thread, which is at one end.
	if len(threads) > 2*threadsAtEachEnd {
		threads = append(threads[:threadsAtEachEnd], threads[len(threads)-threadsAtEachEnd:]...)
	}
	var votes [searchedBytes / 8]int
	best := 0
	for _, thread := range threads {
		r := vm.reader()
		pthread := r.get(r.get(thread, list.osThread), vm.structs.field("OSThread::_pthread_id"))
		// musl's block can end sooner, with its page.
		block := r.bytes(pthread, min(searchedBytes, pageSize-pthread%pageSize), searchedBytes)
		for word := range len(block) / 8 {
			if binary.LittleEndian.Uint64(block[8*word:]) == thread {
				votes[word]++
				if votes[word] > votes[best] {
					best = word
				}
			}
		}
	}
	return 8 * uint64(best)
}

func (vm *VM) virtualProbe(code *Code) VirtualProbe {
	o, err := vm.newObjects()
	if err != nil {
		return VirtualProbe{}
	}
	r := vm.reader()
	thread := o.wellKnown(r, "Thread")
	continuation, chunk := o.alsoWellKnown("jdk/internal/vm/Continuation"), o.alsoWellKnown("jdk/internal/vm/StackChunk")
	if continuation == nil || chunk == nil {
		return VirtualProbe{}
	}
	offset := func(c *class, name string) uint64 { return o.fieldOf(r, c, name).offset }
	probe := VirtualProbe{
		ContinuationEntry: code.continuationEntryOffset(),
		Carrier:           vm.structs.field("JavaThread::_threadObj").offset,
		Mounted:           vm.structs.field("JavaThread::_vthread").offset,
		ThreadID:          offset(thread, "tid"), Continuation: offset(thread, "cont"), Tail: offset(continuation, "tail"),
		ChunkParent: offset(chunk, "parent"), ChunkSize: offset(chunk, "size"), ChunkSP: offset(chunk, "sp"),
		ChunkEnd: offset(chunk, "bottom"), ChunkStack: chunk.instanceBytes(),
		ReferenceBytes: o.referenceBytes, ReferenceBase: o.narrowReference.base, ReferenceShift: o.narrowReference.shift,
		Coloured: o.coloured,
	}
	if probe.ChunkEnd == 0 {
		probe.ChunkEnd, probe.ChunkEndCountsBack = offset(chunk, "argsize"), true
	}
	return probe
}

// alsoWellKnown finds a class in the JVM's array of well-known ones, of which its tables name only a few slots.
func (o *objects) alsoWellKnown(name string) *class {
	const maxSlots = 256
	first := o.vm.structs.fields["vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]"]
	for slot := range uint64(maxSlots) {
		r := o.vm.reader()
		if c := o.classAt(r, r.get(8*slot, first)); c != nil && c.name == name {
			return c
		}
	}
	return nil
}

// Mounted is a virtual thread as a sample saw it. Its zero value means that none was mounted.
type Mounted struct {
	Object uint64
	ID     int64
}

// MountedName returns a virtual thread's name. It fails if the object has moved, and another has taken its place.
func (t *ThreadReader) MountedName(thread Mounted) (name string, ok bool) {
	r := t.vm.reader()
	found := t.identity(r, r.bytes(thread.Object, t.java.size, maxThreadBytes), Identity{})
	if !r.require(found.ID == thread.ID) {
		return "", false
	}
	return found.Name, true
}

// Parked is what the unwinder needs of a thread that is off the CPU.
type Parked struct {
	Anchor
	StackBase, ContinuationEntry uint64
}

// Parked reads a JavaThread.
func (vm *VM) Parked(thread uint64, probe *Probe) (Parked, error) {
	const anchorBytes = 24
	entry := cmp.Or(probe.Virtual.ContinuationEntry, probe.StackBase)
	low, high := min(probe.Anchor, probe.StackBase, entry), max(probe.Anchor+anchorBytes, probe.StackBase+8, entry+8)
	if low == 0 || max(probe.Anchor, probe.StackBase, entry) > maxThreadBytes-anchorBytes {
		return Parked{}, errNoField
	}
	record := threadRecords.Get().(*[maxThreadBytes]byte)
	defer threadRecords.Put(record)
	if err := vm.memory.Read(thread+low, record[low:high]); err != nil {
		return Parked{}, err
	}
	parked := Parked{Anchor: AnchorIn(record[probe.Anchor:]), StackBase: binary.LittleEndian.Uint64(record[probe.StackBase:])}
	if probe.Virtual.ContinuationEntry != 0 {
		parked.ContinuationEntry = binary.LittleEndian.Uint64(record[entry:])
	}
	return parked, nil
}

// threadRecords spare an allocation for each look at a thread.
var threadRecords = sync.Pool{New: func() any { return new([maxThreadBytes]byte) }}

// AnchorIn decodes a JavaFrameAnchor, which is the same three words in every JDK.
func AnchorIn(copied []byte) Anchor {
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(copied[8*i:]) }
	return Anchor{SP: word(0), PC: word(1), FP: word(2)}
}
