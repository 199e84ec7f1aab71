package hotspot

import (
	"encoding/binary"
	"slices"

	"jtop/internal/profile"
)

// G1's totals leave out the regions that threads are filling. In a heap that uses fewer regions than this,
// that could be an error of several percent, so jtop adds up the regions instead.
const (
	fewG1Regions = 64
	maxG1Regions = 1 << 16
)

func (w walker) g1Heap(heap uint64, exact bool) Heap {
	support := w.at(heap, "G1CollectedHeap::_monitoring_support", "G1CollectedHeap::_g1mm")
	space := func(name, field, field11 string) profile.Space {
		read := func(what string) int64 {
			return w.size(w.at(support, "G1MonitoringSupport::"+field+what, "G1MonitoringSupport::"+field11+what))
		}
		return profile.Space{Name: name, Usage: profile.Usage{Used: read("_used"), Committed: read("_committed")}}
	}
	eden := space(edenSpace, "_eden_space", "_eden")
	survivor := space(survivorSpace, "_survivor_space", "_survivor")
	old := space(oldSpace, "_old_gen", "_old")

	var used int64
	if w.has("G1Allocator::_summary_bytes_used") {
		used = w.size(w.at(w.at(heap, "G1CollectedHeap::_allocator"), "G1Allocator::_summary_bytes_used"))
	} else {
		used = w.size(w.at(heap, "G1CollectedHeap::_summary_bytes_used"))
	}
	var filling int64
	if exact && used < fewG1Regions*w.size(w.at(0, "G1HeapRegion::GrainBytes", "HeapRegion::GrainBytes")) {
		filling = max(w.g1RegionsUsed(heap)-used, 0)
	}
	old.Used = min(old.Used, used)
	survivor.Used = min(survivor.Used, used-old.Used)
	eden.Used = used - old.Used - survivor.Used + filling
	whole := sumOf([]profile.Space{eden, survivor, old})
	whole.filling = filling
	return whole
}

func (w walker) g1RegionsUsed(heap uint64) (used int64) {
	table := w.inside(w.inside(heap, "G1CollectedHeap::_hrm"), "G1HeapRegionManager::_regions", "HeapRegionManager::_regions")
	count := min(w.at(table, "G1HeapRegionTable::_length"), maxG1Regions)
	pointers := w.bytes(w.at(table, "G1HeapRegionTable::_base"), 8*count, 8*maxG1Regions)
	bottom := w.need.field("G1HeapRegion::_bottom", "HeapRegion::_bottom", "Space::_bottom")
	top := w.need.field("G1HeapRegion::_top", "HeapRegion::_top", "G1ContiguousSpace::_top", "G1OffsetTableContigSpace::_top")
	var regions []uint64
	for pointer := range slices.Chunk(pointers, 8) {
		if region := binary.LittleEndian.Uint64(pointer); region != 0 {
			regions = append(regions, region)
		}
	}
	var counted uint64 // on JDK 8 the first region of a huge object reaches over the others
	w.vm.readEach(regions, []field{bottom, top}, func(_ int, region []byte) {
		if from, to := max(bottom.in(region), counted), top.in(region); to > from {
			used, counted = used+w.size(to-from), to
		}
	})
	return used
}
