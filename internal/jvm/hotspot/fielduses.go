package hotspot

import (
	"encoding/binary"
	"slices"
	"strings"

	"jtop/internal/known"
	"jtop/internal/profile"
)

// FieldUse is a line that sets a field, or loads it and then calls something.
type FieldUse struct {
	profile.Call
	Sets bool
	// Calls are the methods that the line calls from then on.
	Calls []string
}

// constantPool reads the names behind the operands of a class's bytecodes. The JVM has rewritten those into indexes of
// a cache, in the processor's byte order.
type constantPool struct {
	r               *reader
	layout          *methodLayout
	address         uint64
	fields, methods cacheTable
}

type cacheTable struct {
	start, stride, length uint64
	index                 field // in an entry, into the constant pool
}

func (c *Code) constantPoolOf(r *reader, o *objects, class uint64) constantPool {
	w := walker{reader: r, vm: c.vm, need: c.vm.needs()}
	pool := constantPool{r: r, layout: &c.method, address: r.get(class, o.classLayout.constants)}
	cache := w.at(pool.address, "ConstantPool::_cache")
	if !w.has("ConstantPoolCache::_resolved_field_entries") {
		index := w.need.field("ConstantPoolCacheEntry::_indices")
		index.size, index.signed = 2, false
		pool.fields = cacheTable{cache + w.need.sizeOf("ConstantPoolCache"), w.need.sizeOf("ConstantPoolCacheEntry"), w.at(cache, "ConstantPoolCache::_length"), index}
		pool.methods = pool.fields
		return pool
	}
	table := func(name, entry string) cacheTable {
		array := w.at(cache, name)
		if array == 0 {
			return cacheTable{}
		}
		return cacheTable{array + 8, w.need.sizeOf(entry), r.get(array, o.classLayout.arrayLength), w.need.field(entry + "::_cpool_index")}
	}
	pool.fields = table("ConstantPoolCache::_resolved_field_entries", "ResolvedFieldEntry")
	pool.methods = table("ConstantPoolCache::_resolved_method_entries", "ResolvedMethodEntry")
	return pool
}

// member returns the name and descriptor that an operand stands for, or nothing if it is no index of the table.
func (p *constantPool) member(table cacheTable, operand []byte) (name, descriptor string) {
	entry := uint64(binary.LittleEndian.Uint16(operand))
	if entry >= table.length {
		return "", ""
	}
	r := &reader{memory: p.r.memory}
	slot := func(index uint64) uint64 { return r.u64(p.address + p.layout.poolBytes + 8*index) }
	nameAndType := slot(slot(r.get(table.start+entry*table.stride, table.index)) >> 16 & 0xffff)
	return p.layout.symbol.read(r, slot(nameAndType&0xffff)&^1), p.layout.symbol.read(r, slot(nameAndType>>16&0xffff)&^1)
}

// FieldUses searches the bytecode of a class and of its inner classes, then of the other classes that pass a test.
func (h *LiveHeap) FieldUses(owner uint64, name string, alsoIn func(class string) bool) (uses []FieldUse) {
	const mostClasses, maxMethods = 3000, 1 << 12
	vm, o := h.heap.vm, h.heap.objects
	code, err := vm.Code()
	c := o.classAt(vm.reader(), owner)
	if err != nil || c == nil {
		return nil
	}
	descriptor := o.fieldOf(vm.reader(), c, name).typeName
	outer, _, _ := strings.Cut(c.name, "$")
	var near, far []uint64
	o.eachClass(vm.reader(), func(address uint64, class string) {
		switch {
		case class == outer || strings.HasPrefix(class, outer+"$"):
			near = append(near, address)
		case len(far) < mostClasses && class[0] != '[' && alsoIn(known.JavaClassName(class)):
			far = append(far, address)
		}
	})
	for _, classes := range [][]uint64{near, far} {
		for _, class := range classes {
			r := &reader{memory: h.metadata}
			pool, methods := code.constantPoolOf(r, o, class), r.get(class, vm.structs.field("InstanceKlass::_methods"))
			operands := pool.operandsOf(name, descriptor)
			if len(operands) == 0 {
				continue
			}
			for slot := range slices.Chunk(r.bytes(methods+8, 8*r.get(methods, o.classLayout.arrayLength), 8*maxMethods), 8) {
				if m, err := code.Method(binary.LittleEndian.Uint64(slot)); err == nil {
					uses = append(uses, pool.usesIn(m, operands)...)
				}
			}
		}
		if slices.ContainsFunc(uses, func(use FieldUse) bool { return len(use.Calls) > 0 }) {
			break
		}
	}
	return uses
}

func (p *constantPool) operandsOf(name, descriptor string) (operands []uint16) {
	for entry := range uint16(min(p.fields.length, 1<<16-1)) {
		if has, hasDescriptor := p.member(p.fields, binary.LittleEndian.AppendUint16(nil, entry)); has == name && hasDescriptor == descriptor {
			operands = append(operands, entry)
		}
	}
	return operands
}

// usesIn looks for an opcode with one of the operands at every byte. The lengths of the JVM's own opcodes differ between
// JDKs, and three such bytes hardly ever meet by chance.
func (p *constantPool) usesIn(m *Method, operands []uint16) (uses []FieldUse) {
	const (
		getStatic    = 0xb2
		putStatic    = 0xb3
		getField     = 0xb4
		putField     = 0xb5
		fastGetField = 0xcb
		maxCodeBytes = 1 << 16
	)
	const firstFastPut, lastFastPut = 0xd2, 0xd4
	code := (&reader{memory: p.r.memory}).bytes(m.Bytecodes.Start, m.Bytecodes.End-m.Bytecodes.Start, maxCodeBytes)
	for at := 0; at+3 <= len(code); at++ {
		op := code[at]
		sets := op == putStatic || op == putField || firstFastPut <= op && op <= lastFastPut
		if (sets || op == getStatic || op == getField || op == fastGetField) && slices.Contains(operands, binary.LittleEndian.Uint16(code[at+1:])) {
			use := FieldUse{Call: profile.Call{Method: m.Method, Line: m.Line(int32(at))}, Sets: sets}
			if !sets {
				use.Calls = p.callsFrom(m, code, at+3)
			}
			uses = append(uses, use)
		}
	}
	return uses
}

// callsFrom goes on to the end of the line, or to the first call of a statement that takes more lines.
func (p *constantPool) callsFrom(m *Method, code []byte, from int) (calls []string) {
	const (
		invokeVirtual   = 0xb6
		invokeInterface = 0xb9
		longest         = 200
		mostLines       = 4
	)
	line := m.Line(int32(from - 1))
	for at := from; at+3 <= len(code) && at < from+longest; at++ {
		if code[at] != invokeVirtual && code[at] != invokeInterface {
			continue
		}
		if now := m.Line(int32(at)); now < line || now > line+mostLines || now > line && len(calls) > 0 {
			break
		}
		if name, descriptor := p.member(p.methods, code[at+1:]); strings.HasPrefix(descriptor, "(") {
			calls, at = append(calls, name), at+2
		}
	}
	return calls
}
