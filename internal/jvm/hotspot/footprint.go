package hotspot

import (
	"cmp"
	"time"

	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
)

const metaspaceName = "Metaspace"

// Footprint is the JVM's memory outside the heap, and what its resident memory is used for.
type Footprint struct {
	OffHeap []profile.Space
	Total   int64
	Parts   []profile.ResidentPart
	Notes   []string
}

// FootprintReader takes footprints. It is not safe for concurrent use.
type FootprintReader struct {
	vm      *VM
	process *proc.Process

	objects    *objects
	bits       *class // java.nio.Bits, which counts direct buffers
	nextSearch time.Time
	searched   int64 // the classes that had been loaded at the last search
	counts     *CountsReader
	direct     profile.Usage
	pages      residentPages
}

// residentPages is what the page tables said, when the process had so much private memory.
type residentPages struct {
	anonymous          int64
	at                 time.Time
	heap, code, stacks int64
}

// NewFootprintReader reads nothing yet.
func (vm *VM) NewFootprintReader(process *proc.Process) *FootprintReader {
	return &FootprintReader{vm: vm, process: process, counts: vm.NewCountsReader()}
}

// Read takes a few milliseconds, and never holds the JVM up.
func (f *FootprintReader) Read() (Footprint, error) {
	resident, err := f.vm.Resident(f.process)
	if err != nil {
		return Footprint{}, err
	}
	footprint := Footprint{Total: resident.Total()}
	counts := cmp.Or(f.counts.Read(), &profile.JVMCounts{})
	metaspace := f.addMetaspace(&footprint)
	code, codeRanges := f.vm.codeCache()
	f.findBits(counts.ClassesLoaded)
	f.readDirect()
	footprint.OffHeap = append(footprint.OffHeap, profile.Space{Name: "Code cache", Usage: code}, profile.Space{Name: profile.DirectBuffersPart, Usage: f.direct})

	if err := f.countPages(resident.Anonymous, codeRanges); err != nil {
		return footprint, err
	}
	heap, files := f.pages.heap, resident.Files+resident.Shared
	if f.vm.Collector() == ZGC { // whose heap is shared memory
		heap, files = resident.Shared, resident.Files
	}
	// What is committed, or estimated from a sample, may not all be resident: no part gets more than is left.
	left := footprint.Total
	for _, part := range []profile.ResidentPart{
		{Name: "Mapped files", Bytes: files}, {Name: profile.HeapPart, Bytes: heap}, {Name: "Code", Bytes: f.pages.code},
		{Name: "Thread stacks", Bytes: f.pages.stacks}, {Name: metaspaceName, Bytes: metaspace},
		{Name: profile.DirectBuffersPart, Bytes: f.direct.Used}, {Name: profile.OtherNativePart, Bytes: left},
	} {
		if part.Name == metaspaceName && metaspace == 0 {
			continue // unknown, and so part of the rest
		}
		part.Bytes = min(part.Bytes, left)
		left -= part.Bytes
		footprint.Parts = append(footprint.Parts, part)
	}
	return footprint, nil
}

// countPages keeps the last counts for a while if the total has not moved.
func (f *FootprintReader) countPages(anonymous int64, code []proc.Range) (err error) {
	const noticeable, longest = 64 << 10, time.Minute
	if moved := anonymous - f.pages.anonymous; max(moved, -moved) < noticeable && time.Since(f.pages.at) < longest {
		return nil
	}
	pages := residentPages{anonymous: anonymous, at: time.Now(), stacks: f.stacks()}
	pages.code, _ = f.process.AnonymousIn(code...)
	if f.vm.Collector() != ZGC {
		pages.heap, err = f.process.AnonymousIn(f.vm.heapRange())
	}
	if err == nil {
		f.pages = pages
	}
	return err
}

// Resident counts ZGC's heap once. With one generation it is mapped three times, and the kernel counts each mapping.
func (vm *VM) Resident(process *proc.Process) (proc.Resident, error) {
	resident, err := process.Resident()
	if resident.Shared > 0 && vm.Collector() == ZGC {
		if bytes, found := process.MemoryFileBytes("java_heap"); found {
			resident.Shared = min(resident.Shared, bytes)
		}
	}
	return resident, err
}

func (f *FootprintReader) addMetaspace(footprint *Footprint) (committed int64) {
	c := f.counts.counters
	if c == nil {
		return 0
	}
	usage := profile.Usage{Used: max(c.number("sun.gc.metaspace.used"), 0), Committed: max(c.number("sun.gc.metaspace.capacity"), 0)}
	if usage.Used == 0 {
		footprint.Notes = append(footprint.Notes, "The JVM tells the size of metaspace after its first collection.")
		return 0
	}
	if limit, _ := f.vm.numberFlag("MaxMetaspaceSize", 8); limit < maxHeapBytes {
		usage.Max = int64(limit)
	}
	footprint.OffHeap = append(footprint.OffHeap, profile.Space{Name: metaspaceName, Usage: usage})
	return usage.Committed
}

func (vm *VM) heapRange() proc.Range {
	w := vm.walker()
	region := w.inside(w.at(0, "Universe::_collectedHeap"), "CollectedHeap::_reserved")
	return proc.Range{Start: w.at(region, "MemRegion::_start"), Size: min(8*w.at(region, "MemRegion::_word_size"), maxHeapBytes)}
}

// stacks scales up from a sample of the threads.
func (f *FootprintReader) stacks() int64 {
	const sampleSize = 64
	list, err := f.vm.ThreadList()
	if err != nil {
		return 0
	}
	addresses, _ := list.Addresses()
	sample := make([]uint64, min(len(addresses), sampleSize))
	for i := range sample {
		sample[i] = addresses[i*len(addresses)/len(sample)]
	}
	var ranges []proc.Range
	for _, thread := range list.Locate(sample) {
		// A stack grows from its base, and few use more than this.
		size := min(thread.StackBase-thread.StackLow, 16<<20)
		ranges = append(ranges, proc.Range{Start: thread.StackBase - size, Size: size})
	}
	bytes, _ := f.process.AnonymousIn(ranges...)
	return bytes * int64(len(addresses)) / int64(max(len(ranges), 1))
}

// findBits takes the number of classes that the JVM has loaded, or 0 if it does not say.
func (f *FootprintReader) findBits(loaded int64) {
	const searchShare = 1000 // the search for the class may take this part of the time
	began := time.Now()
	if f.bits != nil || began.Before(f.nextSearch) || loaded > 0 && loaded == f.searched {
		return
	}
	f.objects, _ = f.vm.newObjects()
	if r := f.vm.reader(); f.objects != nil {
		f.bits = f.objects.classNamed(r, "java/nio/Bits")
		if r.err == nil {
			f.searched = loaded
		}
	}
	f.nextSearch = began.Add(searchShare * time.Since(began))
}

// readDirect keeps the last figure if a collection has moved the counter.
func (f *FootprintReader) readDirect() {
	if f.bits == nil {
		return
	}
	o, r := f.objects, f.vm.reader()
	static := func(name, name8 string) int64 {
		field, holder := o.fieldOf(r, f.bits, name), o.mirror(r, f.bits)
		if !field.found {
			field = o.fieldOf(r, f.bits, name8)
		}
		if field.typeName != "J" {
			holder = o.reference(r, holder, field)
			if holder == 0 {
				return 0 // the class is not initialised yet
			}
			field = o.fieldOf(r, o.classOf(r, holder), "value")
		}
		return max(int64(r.get(holder, field)), 0)
	}
	used, limit := static("RESERVED_MEMORY", "reservedMemory"), static("MAX_MEMORY", "maxMemory")
	if r.err == nil {
		f.direct = profile.Usage{Used: used, Committed: used, Max: limit}
	}
}

func (vm *VM) codeCache() (usage profile.Usage, committed []proc.Range) {
	w := vm.walker()
	for _, heap := range codeHeapAddresses(w.reader, w.need) {
		space := w.inside(heap, "CodeHeap::_memory")
		low := w.at(space, "VirtualSpace::_low")
		size := w.size(w.at(space, "VirtualSpace::_high") - low)
		usage.Used += min(w.codeHeapUsed(heap), size)
		usage.Committed += size
		usage.Max += w.size(w.at(space, "VirtualSpace::_high_boundary") - low)
		committed = append(committed, proc.Range{Start: low, Size: uint64(size)})
	}
	if w.failure() != nil {
		return profile.Usage{}, nil
	}
	return usage, committed
}

// codeHeapUsed reads fields that the tables leave out. After _log2_segment_size come _next_segment, _freelist,
// on most JDKs the pointer _last_insert_point, and _freelist_segments.
func (w walker) codeHeapUsed(heap uint64) int64 {
	const notAPointer = 1 << 32
	after := w.inside(heap, "CodeHeap::_log2_segment_size") + 8
	free := w.u64(after + 16)
	if w.vm.Version.Major > 8 && (free == 0 || free >= notAPointer) {
		free = uint64(w.u32(after + 24))
	}
	return w.size((w.u64(after) - free) << (w.at(heap, "CodeHeap::_log2_segment_size") % 16))
}
