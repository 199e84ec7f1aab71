package hotspot

import (
	"encoding/binary"
	"math/bits"
)

// ZGC moves an object first, and mends a pointer to it only when Java next loads that. A blocked thread's
// pointers can stay stale for minutes, so jtop does the load barrier's look-up itself, without the store.

const (
	zGranuleShift = 21
	maxZProbes    = 256
	maxZHeapBytes = 1 << 20 // of the ZHeap struct
)

// zForwarding says where the objects of one page went.
type zForwarding struct {
	pageStart, alignmentShift uint64
	entries, length           uint64
	// decode splits an entry of the hash table, whose format changed after JDK 11.
	decode func(entry uint64) (from, to uint64, populated bool)
}

// find returns the new heap offset of the object at a heap offset, or the same if it has not moved.
func (f zForwarding) find(r *reader, offset uint64) uint64 {
	index := (offset - f.pageStart) >> (f.alignmentShift % 64)
	cursor := uint64(zHash(uint32(index)))
	for probe := range min(f.length, maxZProbes) {
		from, to, populated := f.decode(r.u64(f.entries + 8*((cursor+probe)&(f.length-1))))
		if !populated || r.err != nil {
			break
		}
		if from == index {
			return to
		}
	}
	return offset
}

// zHash is Thomas Wang's 32-bit mix, by which ZGC places its entries.
func zHash(key uint32) uint32 {
	key = ^key + key<<15
	key ^= key >> 12
	key += key << 2
	key ^= key >> 4
	key *= 2057
	return key ^ key>>16
}

// zLookup gives the forwarding of the page at a heap offset. Its length is 0 if the page has none.
type zLookup func(r *reader, offset uint64) zForwarding

func (vm *VM) zLayout(need *needs, r *reader) zLayout {
	generational, chosen := vm.BoolFlag("ZGenerational")
	prefix := "Z"
	if chosen && !generational {
		prefix = "X" // the old collector's name while the JDK had both
	}
	heap := r.static(need.field("Universe::_collectedHeap")) + need.field(prefix+"CollectedHeap::_heap").offset
	return zLayout{needs: need, prefix: prefix, heap: heap}
}

func (z zLayout) isGenerational() bool {
	return z.structs.field(z.prefix + "GlobalsForVMStructs::_ZPointerLoadGoodMask").found
}

func (vm *VM) zResolver(need *needs, r *reader) func(*reader, uint64) uint64 {
	z := vm.zLayout(need, r)
	if z.isGenerational() {
		return z.generationalResolver(r)
	}
	return z.singleGenerationResolver(r)
}

// offsetMask picks from an address the place in the heap.
func (z zLayout) offsetMask(r *reader) uint64 {
	if z.isGenerational() || z.structs.field(z.prefix+"Heap::_forwarding_table").found {
		return r.u64(z.global(r, "AddressOffsetMask"))
	}
	return uint64(z.constant("ZAddressOffsetMask"))
}

// oneAddress returns a function that gives an object the same address in every phase. ZGC with one generation maps
// its heap three times, and the third is the view in which the application mostly works.
func (vm *VM) oneAddress() func(uint64) uint64 {
	if r := vm.reader(); vm.Collector() == ZGC && !vm.zLayout(vm.needs(), r).isGenerational() {
		mask := vm.zLayout(vm.needs(), r).offsetMask(r)
		return func(address uint64) uint64 { return address&mask | 4*(mask+1) }
	}
	return func(address uint64) uint64 { return address }
}

type zLayout struct {
	*needs
	prefix string
	heap   uint64
}

// global returns the address of one of ZGC's masks.
func (z zLayout) global(r *reader, name string) uint64 {
	owner := z.prefix + "GlobalsForVMStructs::"
	return r.get(r.static(z.field(owner+"_instance_p")), z.field(owner+"_"+z.prefix+name))
}

func (z zLayout) singleGenerationResolver(r *reader) func(*reader, uint64) uint64 {
	goodMask, weakBadMask := z.global(r, "AddressGoodMask"), z.global(r, "AddressWeakBadMask")
	var lookup zLookup
	if table := z.structs.field(z.prefix + "Heap::_forwarding_table"); table.found {
		lookup = z.tableLookup(r, z.heap+table.offset)
	} else {
		lookup = z.pageLookup(r)
	}
	offsetMask := z.offsetMask(r)
	return func(r *reader, pointer uint64) uint64 {
		offset := pointer & offsetMask
		if pointer&r.u64(weakBadMask) != 0 {
			offset = lookup(r, offset).find(r, offset)
		}
		return offset | r.u64(goodMask)
	}
}

// tableLookup reads a ZForwardingTable.
func (z zLayout) tableLookup(r *reader, table uint64) zLookup {
	p := z.prefix
	granules := r.get(table, z.field(p+"ForwardingTable::_map").inner(z.field(p+"GranuleMapForForwarding::_map")))
	start := z.field(p + "Forwarding::_virtual").inner(z.field(p + "VirtualMemory::_start"))
	length := z.field(p + "Forwarding::_entries").inner(z.field(p + "AttachedArrayForForwarding::_length"))
	shift, size := z.field(p+"Forwarding::_object_alignment_shift"), z.sizeOf(p+"Forwarding")
	decode := func(entry uint64) (from, to uint64, populated bool) {
		return entry >> 46, entry >> 1 & (1<<45 - 1), entry&1 != 0
	}
	return func(r *reader, offset uint64) zForwarding {
		forwarding := r.u64(granules + 8*(offset>>zGranuleShift))
		if forwarding == 0 {
			return zForwarding{}
		}
		return zForwarding{
			pageStart: r.get(forwarding, start), alignmentShift: r.get(forwarding, shift),
			entries: forwarding + size, length: r.get(forwarding, length), decode: decode,
		}
	}
}

// pageLookup serves JDK 11, where each page holds its own forwarding. It knows small pages only, as
// jtop reads no object of more than 256 KB.
func (z zLayout) pageLookup(r *reader) zLookup {
	pageTable := z.field("ZHeap::_pagetable").inner(z.field("ZPageTable::_map"))
	pages := r.get(z.heap, pageTable.inner(z.field("ZAddressRangeMapForPageTable::_map")))
	table := z.field("ZPage::_forwarding")
	entries, length := table.inner(z.field("ZForwardingTable::_table")), table.inner(z.field("ZForwardingTable::_size"))
	shift := uint64(r.u32(z.global(r, "ObjectAlignmentSmallShift")))
	decode := func(entry uint64) (from, to uint64, populated bool) {
		return entry >> 42, entry & (1<<42 - 1), entry != ^uint64(0)
	}
	return func(r *reader, offset uint64) zForwarding {
		const relocating = 1
		entry := r.u64(pages + 8*(offset>>zGranuleShift))
		if entry&relocating == 0 {
			return zForwarding{}
		}
		page := entry &^ relocating
		return zForwarding{
			pageStart: offset >> zGranuleShift << zGranuleShift, alignmentShift: shift,
			entries: r.get(page, entries), length: r.get(page, length), decode: decode,
		}
	}
}

// The colour of a generational pointer is its low 16 bits.
const (
	zRemappedShift  = 12
	zRememberedBits = 0x30
)

// zEpoch tells which of a colour's four remapped bits is set. Its bit 0 flips when the young generation
// relocates, and its bit 1 when the old one does.
func zEpoch(pointer uint64) int { return bits.TrailingZeros64(pointer >> zRemappedShift & 0xf) }

// zColourings gives an address the colour of each epoch.
func zColourings(address uint64) []uint64 {
	pointers := make([]uint64, 4)
	for epoch := range pointers {
		pointers[epoch] = (address<<1 | 1) << (zRemappedShift + epoch)
	}
	return pointers
}

func (z zLayout) generationalResolver(r *reader) func(*reader, uint64) uint64 {
	goodMask, offsetMask := z.global(r, "PointerLoadGoodMask"), z.offsetMask(r)
	young, old := z.generationLookups(r)
	return func(r *reader, pointer uint64) uint64 {
		epoch := zEpoch(pointer)
		if pointer>>16 == 0 || !r.require(epoch < 4) {
			return 0 // null has a colour too
		}
		address := pointer >> (zRemappedShift + 1 + epoch)
		offset := address & offsetMask
		var forwarding zForwarding
		switch stale := epoch ^ zEpoch(r.u64(goodMask)); {
		case stale == 0:
		case stale == 1:
			forwarding = young(r, offset)
		case stale == 2 || pointer&zRememberedBits == zRememberedBits:
			forwarding = old(r, offset)
		default:
			forwarding = young(r, offset)
			if forwarding.length == 0 {
				forwarding = old(r, offset)
			}
		}
		return address&^offsetMask | forwarding.find(r, offset)
	}
}

// generationLookups finds the two forwarding tables, which the JVM's tables do not describe. Each lies in the
// ZHeap, in a ZGeneration, after that one's id and its pointers to the page allocator and the page table.
func (z zLayout) generationLookups(r *reader) (young, old zLookup) {
	allocator, pages := z.heap+z.field("ZHeap::_page_allocator").offset, z.heap+z.field("ZHeap::_page_table").offset
	heap := r.bytes(z.heap, z.sizeOf("ZHeap"), maxZHeapBytes)
	none := func(*reader, uint64) zForwarding { return zForwarding{} }
	byID := [2]zLookup{none, none}
	for at := 0; at+24 <= len(heap); at += 8 {
		word := func(i int) uint64 { return binary.LittleEndian.Uint64(heap[at+8*i:]) }
		if id := heap[at]; id < 2 && word(1) == allocator && word(2) == pages {
			byID[id] = z.tableLookup(r, z.heap+uint64(at)+24)
		}
	}
	return byID[0], byID[1]
}
