package hotspot

import (
	"slices"
)

// Slot is a place in a compiled frame that holds a reference.
type Slot struct {
	Offset uint64 // from the frame's sp
	Narrow bool
	// InRegister means the frame pointer's register, which is the only one that lives through a call.
	InRegister bool
}

// oopMapLayout says how to decode the map that a compiled method has for each safepoint.
type oopMapLayout struct {
	mapOffset, count, data field
	mapBytes               uint64
	typeBits, firstSlot    uint32
	wide, narrow           uint32
	paired                 [2]uint32 // the types that a second number follows
}

func (s *structs) oopMapLayout() oopMapLayout {
	constant := func(name string) uint32 { return uint32(s.constants["OopMapValue::"+name]) }
	return oopMapLayout{
		mapOffset: s.field("ImmutableOopMapPair::_oopmap_offset"),
		count:     s.field("ImmutableOopMap::_count", "OopMap::_omv_count"),
		data:      s.field("OopMap::_omv_data"),
		mapBytes:  s.types["ImmutableOopMap"].size,
		typeBits:  constant("type_bits") % 32,
		firstSlot: uint32(s.constants["ConcreteRegisterImpl::number_of_registers"]+7) &^ 7,
		wide:      constant("oop_value"), narrow: constant("narrowoop_value"),
		paired: [2]uint32{constant("callee_saved_value"), constant("derived_oop_value")},
	}
}

// Slots returns where a frame that will go on at pc has its references. It is empty if that is unknown.
func (c *Code) Slots(m *Compiled, pc uint64) (slots []Slot) {
	const maxEntries, slotBytes, usualEntryBytes = 1024, 4, 4
	r, l := c.reader(), &c.oopMap
	oopMap, data := c.oopMapAt(r, m, pc)
	count := r.get(oopMap, l.count)
	if oopMap == 0 || l.typeBits == 0 || !r.require(count <= maxEntries) {
		return nil
	}
	stream := c.vm.varints(r.bytes(data, count*usualEntryBytes, maxEntries*usualEntryBytes))
	for range count {
		value := stream.unsigned()
		kind, location := value&(1<<l.typeBits-1), value>>l.typeBits
		switch {
		case stream.overrun || r.err != nil:
			return slots
		case slices.Contains(l.paired[:], kind):
			stream.unsigned()
		case kind != l.wide && kind != l.narrow:
		case location < l.firstSlot:
			slots = append(slots, Slot{Narrow: kind == l.narrow, InRegister: true})
		default:
			slots = append(slots, Slot{Offset: slotBytes * uint64(location-l.firstSlot), Narrow: kind == l.narrow})
		}
	}
	return slots
}

// oopMapAt returns the addresses of a pc's map and of its entries, or zeros.
func (c *Code) oopMapAt(r *reader, m *Compiled, pc uint64) (oopMap, data uint64) {
	table, l := &c.safepoint, &c.oopMap
	if table.pairBytes == 0 {
		pointers := r.get(m.oopMaps, table.mapPointers)
		for i := range m.oopMapCount {
			if oopMap := r.u64(pointers + 8*i); r.err != nil || m.start+r.get(oopMap, table.mapPC) == pc {
				return oopMap, r.get(oopMap, l.data)
			}
		}
		return 0, 0
	}
	pairs := r.bytes(m.oopMaps+table.headerBytes, m.oopMapCount*table.pairBytes, maxBlobBytes)
	for pair := range slices.Chunk(pairs, int(table.pairBytes)) {
		if m.start+table.mapPC.in(pair) == pc {
			oopMap = m.oopMaps + table.headerBytes + uint64(len(pairs)) + l.mapOffset.in(pair)
			return oopMap, oopMap + l.mapBytes
		}
	}
	return 0, 0
}

// Pointer is a word of a waiting thread's frames that may refer to an object.
type Pointer struct {
	Value  uint64
	Narrow bool
}
