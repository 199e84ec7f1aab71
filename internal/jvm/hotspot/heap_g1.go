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

// g1Regions is what the last reading of all regions found. Until G1's total changes, only those that had room can grow.
type g1Regions struct {
	total       int64
	collections uint64
	filling     int64
	roomy       []uint64
	inRoomy     int64
	reuses      int
}

// g1Heap gives the use to the nearest region if regions is nil.
func (w walker) g1Heap(heap uint64, regions *g1Regions) Heap {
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
	if regions != nil && used < fewG1Regions*w.g1RegionBytes() {
		filling = w.g1Filling(heap, used, regions)
	}
	old.Used = min(old.Used, used)
	survivor.Used = min(survivor.Used, used-old.Used)
	eden.Used = used - old.Used - survivor.Used + filling
	whole := sumOf([]profile.Space{eden, survivor, old})
	whole.filling = filling
	return whole
}

func (w walker) g1RegionBytes() int64 {
	return w.size(w.at(0, "G1HeapRegion::GrainBytes", "HeapRegion::GrainBytes"))
}

// g1Filling returns what the regions hold beyond G1's total.
func (w walker) g1Filling(heap uint64, total int64, last *g1Regions) int64 {
	collections := w.at(heap, "CollectedHeap::_total_collections")
	// Now and then G1 begins a region and keeps the one before open, which leaves its total as it is.
	const mostReuses = 4
	if last.filling > 0 && last.total == total && last.collections == collections && last.reuses < mostReuses {
		last.reuses++
		inRoomy, _, _ := w.g1RegionsUsed(last.roomy)
		return max(last.filling+inRoomy-last.inRoomy, 0)
	}
	table := w.inside(w.inside(heap, "G1CollectedHeap::_hrm"), "G1HeapRegionManager::_regions", "HeapRegionManager::_regions")
	count := min(w.at(table, "G1HeapRegionTable::_length"), maxG1Regions)
	var all []uint64
	for pointer := range slices.Chunk(w.bytes(w.at(table, "G1HeapRegionTable::_base"), 8*count, 8*maxG1Regions), 8) {
		if region := binary.LittleEndian.Uint64(pointer); region != 0 {
			all = append(all, region)
		}
	}
	used, roomy, inRoomy := w.g1RegionsUsed(all)
	*last = g1Regions{total: total, collections: collections, filling: max(used-total, 0), roomy: roomy, inRoomy: inRoomy}
	return last.filling
}

// g1RegionsUsed adds up some regions, and apart from that those which are neither empty nor full.
func (w walker) g1RegionsUsed(regions []uint64) (used int64, roomy []uint64, inRoomy int64) {
	bottom := w.need.field("G1HeapRegion::_bottom", "HeapRegion::_bottom", "Space::_bottom")
	top := w.need.field("G1HeapRegion::_top", "HeapRegion::_top", "G1ContiguousSpace::_top", "G1OffsetTableContigSpace::_top")
	size := w.g1RegionBytes()
	var counted uint64 // on JDK 8 the first region of a huge object reaches over the others
	w.vm.readEach(regions, []field{bottom, top}, func(i int, region []byte) {
		from, to := max(bottom.in(region), counted), top.in(region)
		if to <= from {
			return
		}
		bytes := w.size(to - from)
		used, counted = used+bytes, to
		if bytes < size {
			roomy, inRoomy = append(roomy, regions[i]), inRoomy+bytes
		}
	})
	return used, roomy, inRoomy
}
