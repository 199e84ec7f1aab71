package hotspot

import (
	"bytes"
	"encoding/binary"
	"slices"

	"jtop/internal/known"
)

// LineOfStore returns the line at which a method sets an int field to a small constant, or 0 unless there is just one.
// Lines must have found the class.
func (s *SourceMaps) LineOfStore(class, method, field string, value int8) (line int32) {
	const iconst0, mostIconst, bipush, putField, firstFastPut, lastFastPut = 0x03, 5, 0x10, 0xb5, 0xd2, 0xdb
	const maxMethods, maxCodeBytes = 1 << 12, 1 << 16
	push := []byte{bipush, byte(value)}
	if value <= mostIconst {
		push = []byte{iconst0 + byte(value)}
	}
	r, address := &reader{memory: newPageCache(s.vm.memory)}, s.classes[class]
	if address == 0 {
		return 0
	}
	pool, methods := s.code.constantPoolOf(r, s.objects, address), r.get(address, s.vm.structs.field("InstanceKlass::_methods"))
	operands := pool.operandsOf(field, "I")
	for slot := range slices.Chunk(r.bytes(methods+8, 8*r.get(methods, s.objects.classLayout.arrayLength), 8*maxMethods), 8) {
		m, err := s.code.Method(binary.LittleEndian.Uint64(slot))
		if err != nil || m.Name != known.JavaMethodName(class, method) {
			continue
		}
		code := r.bytes(m.Bytecodes.Start, m.Bytecodes.End-m.Bytecodes.Start, maxCodeBytes)
		for at := 0; at+3 <= len(code); at++ {
			// The JVM's quick forms of putfield are numbered differently in some JDKs.
			stores := code[at] == putField || code[at] >= firstFastPut && code[at] <= lastFastPut
			if !stores || !bytes.HasSuffix(code[:at], push) || !slices.Contains(operands, binary.LittleEndian.Uint16(code[at+1:])) {
				continue
			}
			if line != 0 && line != m.Line(int32(at)) {
				return 0
			}
			line = m.Line(int32(at))
		}
	}
	return line
}
