package hotspot

import "math/bits"

// Limits on a ConcurrentHashMap. A bin becomes a tree at 8 entries, and still lists them all.
const (
	maxBins       = 1 << 26
	maxBinEntries = 1024
	maxCounters   = 1024
	hashMapClass  = "java/util/concurrent/ConcurrentHashMap"
)

// hashMap is a ConcurrentHashMap at one instant.
type hashMap struct {
	firstBin uint64 // its address
	bins     uint64 // 0 until the first entry is added
	size     int
}

// hashEntry is one entry of a hashMap. Its key and value are references, not yet followed.
type hashEntry struct {
	hash       uint32
	key, value uint64
}

// spread is how the map turns a hashCode into the hash of an entry. But for the sign, it is its own inverse.
func spread(hashCode uint32) uint32 { return (hashCode ^ hashCode>>16) &^ (1 << 31) }

// hashMapAt reads a ConcurrentHashMap, or the one behind a set of its keys.
func (o *objects) hashMapAt(r *reader, object uint64) (m hashMap) {
	if object != 0 && o.classOf(r, object).extends(hashMapClass+"$KeySetView") {
		object = o.member(r, object, "map")
	}
	if object == 0 || !r.require(o.classOf(r, object).extends(hashMapClass)) {
		return m
	}
	m = o.hashTableAt(r, o.member(r, object, "table"))
	m.size = o.stripedSum(r, object, "baseCount", "counterCells")
	return m
}

func (o *objects) hashTableAt(r *reader, table uint64) hashMap {
	if table == 0 {
		return hashMap{}
	}
	c, bins := o.classOf(r, table), r.get(table, o.arrayLength)
	if !r.require(c.extends("[L"+hashMapClass+"$Node;") && bins <= maxBins && bits.OnesCount64(bins) == 1) {
		return hashMap{}
	}
	return hashMap{firstBin: table + c.headerBytes(), bins: bins}
}

// stripedSum adds up a count that is spread over cells, as in a LongAdder.
func (o *objects) stripedSum(r *reader, object uint64, base, cells string) int {
	sum := o.number(r, object, base)
	if array := o.member(r, object, cells); array != 0 {
		for _, cell := range o.elements(r, array, maxCounters) {
			if cell != 0 {
				sum += o.number(r, cell, "value")
			}
		}
	}
	return int(min(max(sum, 0), maxBins))
}

// number reads a primitive field by name, from an object of any class.
func (o *objects) number(r *reader, object uint64, name string) int64 {
	return int64(r.get(object, o.fieldOf(r, o.classOf(r, object), name)))
}

// binRange is the bins from one up to another.
type binRange struct{ from, to uint64 }

// entries lists what is in some of the bins that the map had when it had so many. It may have grown since, or be
// growing. broken counts the bins that could not be read to their end.
func (h *movingHeap) entries(m hashMap, among uint64, ranges []binRange) (entries []hashEntry, broken int) {
	if m.bins < among {
		return nil, 1
	}
	var nodes []hashNode
	var firsts []uint64
	for base := uint64(0); base < m.bins; base += among {
		for _, bins := range ranges {
			h.want(m.firstBin+(base+bins.from)*h.referenceBytes, (bins.to-bins.from)*h.referenceBytes)
			firsts = append(firsts, base+bins.from)
		}
	}
	fetched := h.fetch()
	for i, bin := range firsts {
		if fetched.at(i) == nil {
			broken++
		}
		for slots := fetched.at(i); len(slots) > 0; slots, bin = slots[h.referenceBytes:], bin+1 {
			if node := h.follow(field{size: h.referenceBytes}.in(slots)); node != 0 {
				nodes = append(nodes, hashNode{address: node, bin: bin, bins: m.bins})
			}
		}
	}
	limit := 8*len(nodes) + maxBinEntries
	for depth := 0; len(nodes) > 0 && depth < maxBinEntries && len(entries)+len(nodes) < limit; depth++ {
		var failed int
		entries, nodes, failed = h.readNodes(entries, nodes)
		broken += failed
	}
	return entries, broken + len(nodes)
}

// hashNode is a link in one bin of a table.
type hashNode struct{ address, bin, bins uint64 }

// readNodes takes one step along each bin.
func (h *movingHeap) readNodes(entries []hashEntry, nodes []hashNode) (_ []hashEntry, next []hashNode, broken int) {
	const moved, tree, reserved = -1, -2, -3 // in place of a hash
	// A header, the hash and three references.
	nodeBytes := (h.arrayLength.offset + 4 + 3*h.referenceBytes + 7) &^ 7
	for _, node := range nodes {
		h.want(node.address, nodeBytes)
	}
	fetched := h.fetch()
	var last *class
	var hashField, key, value, link field
	for i, node := range nodes {
		copied, r := fetched.at(i), &reader{memory: &h.cache}
		c := h.classIn(copied)
		if c == nil || c != last && !c.extends(hashMapClass+"$Node") {
			broken++
			continue
		}
		if c != last {
			last, hashField, key, value, link = c, h.fieldOf(r, c, "hash"), h.fieldOf(r, c, "key"), h.fieldOf(r, c, "val"), h.fieldOf(r, c, "next")
		}
		then := func(address, bin, bins uint64) {
			if address != 0 && r.err == nil {
				next = append(next, hashNode{address: address, bin: bin, bins: bins})
			}
		}
		switch hash := int32(hashField.in(copied)); hash {
		case moved:
			larger := h.hashTableAt(r, h.member(r, node.address, "nextTable"))
			r.require(larger.bins == 2*node.bins)
			for _, bin := range []uint64{node.bin, node.bin + node.bins} {
				then(h.reference(r, larger.firstBin+bin*h.referenceBytes, field{size: h.referenceBytes, found: true}), bin, larger.bins)
			}
		case tree:
			then(h.member(r, node.address, "first"), node.bin, node.bins)
		case reserved:
		default:
			if r.require(hash >= 0 && uint64(hash)&(node.bins-1) == node.bin) {
				entries = append(entries, hashEntry{hash: uint32(hash), key: key.in(copied), value: value.in(copied)})
				then(h.follow(link.in(copied)), node.bin, node.bins)
			}
		}
		if r.err != nil {
			broken++
		}
	}
	return entries, next, broken
}

// lookUp lists the entries that have a hash.
func (h *movingHeap) lookUp(r *reader, m hashMap, hash uint32) (found []hashEntry) {
	if m.bins == 0 {
		return nil
	}
	bin := uint64(hash) & (m.bins - 1)
	entries, broken := h.entries(m, m.bins, []binRange{{bin, bin + 1}})
	r.require(broken == 0)
	for _, entry := range entries {
		if entry.hash == hash {
			found = append(found, entry)
		}
	}
	return found
}
