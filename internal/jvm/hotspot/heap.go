package hotspot

import (
	"errors"
	"fmt"

	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
)

// The spaces of a heap.
const (
	edenSpace     = "Eden"
	survivorSpace = "Survivor"
	oldSpace      = "Old"
)

// maxHeapBytes is beyond any heap, and small enough that sums of sizes cannot overflow.
const maxHeapBytes = 1 << 48

// Heap is the Java heap at one instant.
type Heap struct {
	profile.Usage
	Spaces []profile.Space // none if the collector does not divide its heap

	filling int64 // the part of Used that only an exact read sees
}

// Heap reads the collector's own structures, because the counters that jstat shows stand still between
// collections under several collectors.
func (vm *VM) Heap() (Heap, error) { return vm.readHeap(vm.memory, vm.Collector(), true) }

// readHeap, unless exact, leaves out the regions that threads are filling under G1, which take long to find.
func (vm *VM) readHeap(memory proc.Memory, collector Collector, exact bool) (Heap, error) {
	w := vm.walker()
	w.memory = memory
	address := w.at(0, "Universe::_collectedHeap")
	if w.failure() == nil && address == 0 {
		return Heap{}, ErrStarting
	}
	var heap Heap
	switch collector {
	case Serial, CMS:
		heap = sumOf(w.serialSpaces(address, collector))
	case Parallel:
		heap = sumOf(w.parallelSpaces(address))
	case G1:
		heap = w.g1Heap(address, exact)
	case ZGC:
		heap.Usage = w.zUsage(address)
	case Shenandoah:
		heap.Usage = w.shenandoahUsage(address)
	case Epsilon:
		heap.Usage = w.contiguous(w.at(address, "EpsilonHeap::_space"), "ContiguousSpace")
	default:
		return Heap{}, errors.New("jtop does not know this JVM's collector")
	}
	limit, _ := vm.numberFlag("MaxHeapSize", 8)
	heap.Max = w.size(limit)
	if err := w.failure(); err != nil {
		return Heap{}, fmt.Errorf("read the %s heap: %w", collector, err)
	}
	return heap, nil
}

func sumOf(spaces []profile.Space) Heap {
	heap := Heap{Spaces: spaces}
	for _, space := range spaces {
		heap.Used += space.Used
		heap.Committed += space.Committed
	}
	return heap
}

// walker is a reader that looks fields up as it goes, for paths that differ by collector and by JDK.
type walker struct {
	*reader
	vm   *VM
	need *needs
}

func (vm *VM) walker() walker { return walker{reader: vm.reader(), vm: vm, need: vm.needs()} }

func (w walker) failure() error {
	if err := w.need.err(); err != nil {
		return err
	}
	return w.err
}

func (w walker) has(name string) bool { return w.vm.structs.field(name).found }

// at reads the first of the named fields that this JVM has. A field can be static in one JDK and not in the next.
func (w walker) at(base uint64, names ...string) uint64 {
	f := w.need.field(names...)
	if f.static {
		return w.static(f)
	}
	return w.get(base, f)
}

// inside returns the address of an embedded struct.
func (w walker) inside(base uint64, names ...string) uint64 {
	return base + w.need.field(names...).offset
}

// size makes 0 of a difference that came out negative because the collector moved one end between two reads.
func (w walker) size(bytes uint64) int64 {
	w.require(int64(bytes) < maxHeapBytes)
	return max(int64(bytes), 0)
}

func (w walker) contiguous(space uint64, class string) profile.Usage {
	bottom := w.at(space, class+"::_bottom")
	return profile.Usage{Used: w.size(w.at(space, class+"::_top") - bottom), Committed: w.size(w.at(space, class+"::_end") - bottom)}
}

// youngSpaces counts one survivor space as committed, as Runtime does: the other is empty between collections.
func (w walker) youngSpaces(generation uint64, class, spaceClass string, reserved int64) []profile.Space {
	eden := w.contiguous(w.at(generation, class+"::_eden_space"), spaceClass)
	survivor := w.contiguous(w.at(generation, class+"::_from_space"), spaceClass)
	spare := w.contiguous(w.at(generation, class+"::_to_space"), spaceClass)
	survivor.Used += spare.Used
	eden.Max = max(reserved-survivor.Committed-spare.Committed, 0)
	return []profile.Space{{Name: edenSpace, Usage: eden}, {Name: survivorSpace, Usage: survivor}}
}

func (w walker) serialSpaces(heap uint64, collector Collector) []profile.Space {
	var young, old uint64
	if w.has("GenCollectedHeap::_gens") {
		generations := w.inside(heap, "GenCollectedHeap::_gens")
		young, old = w.u64(generations), w.u64(generations+8)
	} else {
		young = w.at(heap, "SerialHeap::_young_gen", "GenCollectedHeap::_young_gen")
		old = w.at(heap, "SerialHeap::_old_gen", "GenCollectedHeap::_old_gen")
	}
	reserved := func(generation uint64) int64 {
		return w.size(8 * w.at(w.inside(generation, "Generation::_reserved"), "MemRegion::_word_size"))
	}
	var tenured profile.Usage
	if collector == CMS {
		tenured = w.freeListUsage(w.at(old, "ConcurrentMarkSweepGeneration::_cmsSpace"))
	} else {
		tenured = w.contiguous(w.at(old, "TenuredGeneration::_the_space"), "ContiguousSpace")
	}
	tenured.Max = reserved(old)
	return append(w.youngSpaces(young, "DefNewGeneration", "ContiguousSpace", reserved(young)), profile.Space{Name: oldSpace, Usage: tenured})
}

// freeListUsage measures the old generation of CMS, which knows only what is free in it.
func (w walker) freeListUsage(space uint64) profile.Usage {
	const class, list, lists = "CompactibleFreeListSpace", "AdaptiveFreeList<FreeChunk>", 257
	words := w.at(w.at(space, class+"::_dictionary"), "AFLBinaryTreeDictionary::_total_size") +
		w.at(w.inside(space, class+"::_smallLinearAllocBlock"), "LinearAllocBlock::_word_size")
	stride, count := w.need.sizeOf(list), w.need.field(list+"::_count")
	table := w.bytes(w.inside(space, class+"::_indexedFreeList[0]"), lists*min(stride, pageSize), lists*maxEntryBytes)
	for chunkWords := uint64(0); chunkWords < lists && w.err == nil; chunkWords++ {
		words += chunkWords * count.in(table[chunkWords*stride:])
	}
	committed := w.at(space, class+"::_end") - w.at(space, class+"::_bottom")
	return profile.Usage{Used: w.size(committed - 8*words), Committed: w.size(committed)}
}

func (w walker) parallelSpaces(heap uint64) []profile.Space {
	young, old := w.at(heap, "ParallelScavengeHeap::_young_gen"), w.at(heap, "ParallelScavengeHeap::_old_gen")
	youngMax, oldMax := w.parallelLimits(young, old)
	tenured := w.contiguous(w.at(old, "PSOldGen::_object_space"), "MutableSpace")
	tenured.Max = oldMax
	spaces := w.youngSpaces(young, "PSYoungGen", "MutableSpace", youngMax)
	return append(spaces, profile.Space{Name: oldSpace, Usage: tenured})
}

// parallelLimits gives the room of each generation. From JDK 28 they share one range, with a boundary that moves.
func (w walker) parallelLimits(young, old uint64) (youngMax, oldMax int64) {
	between := func(space uint64, class, low, high string) int64 {
		return w.size(w.at(space, class+"::"+high) - w.at(space, class+"::"+low))
	}
	const low, high = "_reserved_low_addr", "_reserved_high_addr"
	if w.has("PSOldGen::_heap_vs") {
		shared := w.at(old, "PSOldGen::_heap_vs")
		return between(shared, "PSHeapVirtualSpace", "_gen_boundary", high), between(shared, "PSHeapVirtualSpace", low, "_gen_boundary")
	}
	return between(w.at(young, "PSYoungGen::_virtual_space"), "PSVirtualSpace", low, high),
		between(w.at(old, "PSOldGen::_virtual_space"), "PSVirtualSpace", low, high)
}

func (w walker) zUsage(heap uint64) profile.Usage {
	z := "Z"
	if w.has("XCollectedHeap::_heap") && !w.vm.flagOn("ZGenerational") {
		z = "X" // JDK 21 to 23 hold both kinds of ZGC
	}
	allocator := w.inside(w.inside(heap, z+"CollectedHeap::_heap"), z+"Heap::_page_allocator")
	if w.has("ZPageAllocator::_partitions") {
		return w.zPartitionUsage(w.at(w.inside(allocator, "ZPageAllocator::_partitions"), "ZPerNUMAZPartition::_addr"))
	}
	used := w.size(w.at(allocator, z+"PageAllocator::_used"))
	if w.has("ZPhysicalMemoryManager::_capacity") {
		return profile.Usage{Used: used, Committed: w.size(w.at(w.inside(allocator, "ZPageAllocator::_physical"), "ZPhysicalMemoryManager::_capacity"))}
	}
	return profile.Usage{Used: used, Committed: w.size(w.at(allocator, z+"PageAllocator::_capacity"))}
}

func (w walker) zPartitionUsage(first uint64) (usage profile.Usage) {
	const maxNodes, stride = 1024, 4096 // ZValueStorage::Offset
	for node := range min(w.at(0, "ZNUMA::_count"), maxNodes) {
		usage.Used += w.size(w.at(first+node*stride, "ZPartition::_used"))
		usage.Committed += w.size(w.at(first+node*stride, "ZPartition::_capacity"))
	}
	return usage
}

func (w walker) shenandoahUsage(heap uint64) profile.Usage {
	usage := profile.Usage{Committed: w.size(w.at(heap, "ShenandoahHeap::_committed"))}
	switch {
	case w.has("ShenandoahHeap::_used"):
		usage.Used = w.size(w.at(heap, "ShenandoahHeap::_used"))
	case w.has("ShenandoahFreeSet::_total_global_used"):
		usage.Used = w.size(w.at(w.at(heap, "ShenandoahHeap::_free_set"), "ShenandoahFreeSet::_total_global_used"))
	default:
		usage.Used = w.size(w.at(w.at(heap, "ShenandoahHeap::_global_generation"), "ShenandoahGeneration::_used"))
	}
	return usage
}
