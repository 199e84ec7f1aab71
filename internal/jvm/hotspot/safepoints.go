package hotspot

import (
	"encoding/binary"
	"slices"
	"strings"
)

// safepointLayout locates the tables of a compiled method that say where its debug info is exact. A JVM that hides
// one of them only seems to have fewer such places.
type safepointLayout struct {
	// JDK 8 has an array of pointers to oop maps. Later ones have pairs of a pc and an offset after the header.
	mapPointers, mapPC     field
	headerBytes, pairBytes uint64

	nullChecks, nullChecksEnd field
}

func (s *structs) safepointLayout() safepointLayout {
	return safepointLayout{
		mapPointers:   s.field("OopMapSet::_om_data"),
		mapPC:         s.field("ImmutableOopMapPair::_pc_offset", "OopMap::_pc_offset"),
		headerBytes:   s.types["ImmutableOopMapSet"].size,
		pairBytes:     s.types["ImmutableOopMapPair"].size,
		nullChecks:    s.field("nmethod::_nul_chk_table_offset"),
		nullChecksEnd: s.field("nmethod::_nmethod_end_offset", "nmethod::_handler_table_offset"),
	}
}

// Safepoints returns the pcs of a method's safepoints, in order. That of a call is its return address, and that of a
// poll is the instruction itself.
func (c *Code) Safepoints(m *Compiled) (pcs []uint64) {
	r, l := c.reader(), &c.safepoint
	if l.pairBytes > 0 {
		pairs := r.bytes(m.oopMaps+l.headerBytes, m.oopMapCount*l.pairBytes, maxBlobBytes)
		for pair := range slices.Chunk(pairs, int(l.pairBytes)) {
			pcs = append(pcs, m.start+l.mapPC.in(pair))
		}
	} else {
		pointers := r.bytes(r.get(m.oopMaps, l.mapPointers), m.oopMapCount*8, maxBlobBytes)
		for pointer := range slices.Chunk(pointers, 8) {
			pcs = append(pcs, m.start+r.get(binary.LittleEndian.Uint64(pointer), l.mapPC))
		}
	}
	if r.err != nil {
		return nil
	}
	slices.Sort(pcs)
	return pcs
}

// NullChecks maps each instruction that is left to fault on a null pointer to the code that then takes over.
func (c *Code) NullChecks(m *Compiled) map[uint64]uint64 {
	const countBytes, entryBytes = 4, 8
	if m.nullChecks.End <= m.nullChecks.Start {
		return nil
	}
	r := c.reader()
	room := min(m.nullChecks.End-m.nullChecks.Start, maxPCRecords*entryBytes)
	entries := r.bytes(m.nullChecks.Start+countBytes, uint64(r.u32(m.nullChecks.Start))*entryBytes, room)
	handlers := map[uint64]uint64{}
	for entry := range slices.Chunk(entries, entryBytes) {
		handlers[m.start+uint64(binary.LittleEndian.Uint32(entry))] = m.start + uint64(binary.LittleEndian.Uint32(entry[4:]))
	}
	return handlers
}

// NeverReturns reports whether a compiled method that calls the blob does not go on after the call.
func (b *Blob) NeverReturns() bool {
	return b.Name == "UncommonTrapBlob" || strings.HasPrefix(b.Name, "throw_")
}

// IsSlowPath reports whether the blob does the rare part of a bytecode whose usual part is compiled in line.
func (b *Blob) IsSlowPath() bool {
	return b.NeverReturns() || b.Compiled == nil && (strings.Contains(b.Name, "new_") || strings.Contains(b.Name, "monitor"))
}

// LoopsAround reports whether a bytecode of the method is inside a loop. It takes each byte for an opcode, as an
// operand seldom looks like a jump back into the method.
func (c *Code) LoopsAround(m *Method, bci int32) bool {
	const (
		ifEq         = 0x99
		goTo         = 0xa7
		ifNull       = 0xc6
		ifNonNull    = 0xc7
		maxCodeBytes = 1 << 16
	)
	code := c.reader().bytes(m.Bytecodes.Start, m.Bytecodes.End-m.Bytecodes.Start, maxCodeBytes)
	for at := max(int(bci), 0); at+2 < len(code); at++ {
		op, target := code[at], at+int(int16(binary.BigEndian.Uint16(code[at+1:])))
		jumps := op >= ifEq && op <= goTo || op == ifNull || op == ifNonNull
		if jumps && target >= 0 && target <= int(bci) {
			return true
		}
	}
	return false
}
