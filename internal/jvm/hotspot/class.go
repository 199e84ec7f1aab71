package hotspot

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"jtop/internal/known"
)

// Limits on what a class may claim.
const (
	maxFieldInfoBytes = 64 << 10
	maxCachedClasses  = 4096
	maxCachedFields   = 16_384
	maxClassDepth     = 64
)

// class is a loaded Java class.
type class struct {
	address uint64
	name    string // as the JVM writes it: java/lang/Thread, [B
	dotted  string
	super   *class
	layout  int32            // Klass::_layout_helper: an instance's size, or below 0 for an array
	fields  map[string]field // its own; nil until one is asked for
	// declared are those of its fields that the source has, in their order.
	declared []declaredField
}

type declaredField struct {
	field
	name   string
	static bool
}

// extends reports whether the class is the named one, or a subclass of it.
func (c *class) extends(name string) bool {
	for ; c != nil; c = c.super {
		if c.name == name {
			return true
		}
	}
	return false
}

// shownName is the name with dots. A nil class, which a failed read gives, has none.
func (c *class) shownName() string {
	if c == nil {
		return ""
	}
	return c.dotted
}

func (c *class) instanceBytes() uint64 { return uint64(c.layout) &^ 7 }

// headerBytes is where an array's elements begin.
func (c *class) headerBytes() uint64 { return uint64(c.layout >> 16 & 0xff) }

// classLayout locates the parts of a Klass.
type classLayout struct {
	symbols                        symbolLayout
	name, super, layout, constants field
	fieldInfo, arrayLength         field
	vmSymbols                      field
	poolHeaderBytes                uint64
	streamed                       bool // JDK 21 made the table of fields a compressed stream
	fieldFlags                     fieldFlags
}

// fieldFlags are masks of the JVM's own flags of a field, which JDK 28 renumbered.
type fieldFlags struct {
	injected uint32
	optional uint32 // each of these that is set adds a number to the field's entry
}

func (s *structs) fieldFlags() fieldFlags {
	mask := func(name string) uint32 {
		bit, found := s.constants["FieldInfo::FieldFlags::_ff_"+name]
		if !found {
			return 0
		}
		return 1 << (uint64(bit) % 32)
	}
	return fieldFlags{
		injected: mask("injected"),
		optional: mask("initialized") | mask("generic") | mask("contended") | mask("flat") | mask("null_marker"),
	}
}

func (n *needs) classLayout() classLayout {
	return classLayout{
		symbols:         n.symbolLayout(),
		name:            n.field("Klass::_name"),
		super:           n.field("Klass::_super"),
		layout:          n.field("Klass::_layout_helper"),
		constants:       n.field("InstanceKlass::_constants"),
		fieldInfo:       n.field("InstanceKlass::_fieldinfo_stream", "InstanceKlass::_fields"),
		arrayLength:     n.field("Array<int>::_length"),
		vmSymbols:       n.field("Symbol::_vm_symbols[0]", "vmSymbols::_symbols[0]"),
		poolHeaderBytes: n.sizeOf("ConstantPool"),
		streamed:        n.structs.field("InstanceKlass::_fieldinfo_stream").found,
		fieldFlags:      n.structs.fieldFlags(),
	}
}

// wellKnown returns a class that the JVM keeps at hand, such as "Thread". It is nil if not yet loaded.
func (o *objects) wellKnown(r *reader, name string) *class {
	statics := o.vm.structs.fields
	slot, found := statics["vmClasses::_klasses[static_cast<int>(vmClassID::"+name+"_klass_knum)]"]
	if !found {
		slot = statics["SystemDictionary::_well_known_klasses[SystemDictionary::"+name+"_klass_knum]"]
	}
	address := r.static(slot)
	if address == 0 {
		return nil
	}
	return o.classAt(r, address)
}

// classAt reads a Klass, and fails unless its superclasses lead to Object. It is nil on failure.
func (o *objects) classAt(r *reader, address uint64) *class {
	if len(o.classes) >= maxCachedClasses || o.cachedFields >= maxCachedFields {
		o.cachedFields = 0
		clear(o.classes)
	}
	return o.readClass(r, address, maxClassDepth)
}

func (o *objects) readClass(r *reader, address uint64, depthLeft int) *class {
	if known := o.classes[address]; known != nil && o.stillLoaded(r, known) {
		return known
	}
	if !r.require(address != 0 && address%8 == 0 && depthLeft > 0) {
		return nil
	}
	l := &o.classLayout
	c := &class{address: address, name: l.symbols.read(r, r.get(address, l.name)), layout: int32(r.get(address, l.layout))}
	if c.name != "java/lang/Object" {
		c.super = o.readClass(r, r.get(address, l.super), depthLeft-1)
	}
	if r.err != nil {
		return nil
	}
	c.dotted = known.JavaClassName(c.name)
	o.classes[address] = c
	return c
}

// stillLoaded tells a class from another that has taken its address. Those that are read most are never unloaded.
func (o *objects) stillLoaded(r *reader, c *class) bool {
	l := &o.classLayout
	permanent := strings.HasPrefix(c.name, "java/") || c.name == "[B" || c.name == "[C"
	return (permanent || l.symbols.read(r, r.get(c.address, l.name)) == c.name) && r.err == nil
}

// mirror returns a class's java.lang.Class object, in which its static fields lie.
func (o *objects) mirror(r *reader, c *class) uint64 {
	f := o.vm.structs.field("Klass::_java_mirror")
	if !r.require(c != nil) {
		return 0
	}
	return o.root(r, r.get(c.address, f), f.typeName == "OopHandle")
}

// fieldOf finds a field, declared or injected, in a class or its superclasses. A static one's offset counts from
// the mirror. A class that lacks it gives the zero field, which fails only when it is read.
func (o *objects) fieldOf(r *reader, c *class, name string) field {
	for ; c != nil && c.layout > 0; c = c.super {
		if c.fields == nil {
			c.fields = o.readFields(r, c)
		}
		if f, ok := c.fields[name]; ok {
			return f
		}
	}
	return field{}
}

const accessStatic = 0x8

// fieldInfo is one entry of a class's table of fields.
type fieldInfo struct {
	name, signature, offset uint32
	access                  uint32
	injected                bool // its names index the JVM's own symbols, not the constant pool
}

func (o *objects) readFields(r *reader, c *class) map[string]field {
	l := &o.classLayout
	table := r.get(c.address, l.fieldInfo)
	length, data := r.get(table, l.arrayLength), table+l.arrayLength.size
	var infos []fieldInfo
	if l.streamed {
		infos = parseFieldStream(o.vm.varints(r.bytes(data, length, maxFieldInfoBytes)), l.fieldFlags)
	} else {
		infos = parseFieldArray(r.bytes(data, 2*length, maxFieldInfoBytes))
	}
	pool := r.get(c.address, l.constants) + l.poolHeaderBytes
	fields := map[string]field{}
	c.declared = nil
	for _, info := range infos {
		symbols := pool
		if info.injected {
			symbols = l.vmSymbols.offset
		}
		text := func(index uint32) string { return l.symbols.read(r, r.u64(symbols+8*uint64(index))) }
		name := text(info.name)
		fields[name] = o.javaField(uint64(info.offset), text(info.signature))
		if !info.injected {
			c.declared = append(c.declared, declaredField{fields[name], name, info.access&accessStatic != 0})
		}
	}
	if r.err != nil {
		return nil
	}
	o.cachedFields += len(fields)
	return fields
}

func (o *objects) javaField(offset uint64, signature string) field {
	f := field{offset: offset, size: o.referenceBytes, found: true, typeName: signature}
	if size, primitive := primitiveBytes[signature]; primitive {
		f.size, f.signed = size, signature != "C"
	}
	return f
}

var primitiveBytes = map[string]uint64{"Z": 1, "B": 1, "C": 2, "S": 2, "I": 4, "F": 4, "J": 8, "D": 8}

// parseFieldArray decodes six u2 a field. One more for each generic field trails the array.
func parseFieldArray(data []byte) []fieldInfo {
	const (
		entryBytes     = 12
		accessInternal = 0x400
		accessGeneric  = 0x800
		tagBits        = 2
	)
	var infos []fieldInfo
	for end := len(data); end >= entryBytes; data, end = data[entryBytes:], end-entryBytes {
		slot := func(i int) uint32 { return uint32(binary.LittleEndian.Uint16(data[2*i:])) }
		infos = append(infos, fieldInfo{
			name: slot(1), signature: slot(2), offset: (slot(5)<<16 | slot(4)) >> tagBits,
			access: slot(0), injected: slot(0)&accessInternal != 0,
		})
		if slot(0)&accessGeneric != 0 {
			end -= 2
		}
	}
	return infos
}

func parseFieldStream(stream varints, masks fieldFlags) []fieldInfo {
	var infos []fieldInfo
	for range stream.unsigned() + stream.unsigned() {
		info := fieldInfo{name: stream.unsigned(), signature: stream.unsigned(), offset: stream.unsigned()}
		info.access = stream.unsigned()
		flags := stream.unsigned() // the JVM's own
		info.injected = flags&masks.injected != 0
		for range bits.OnesCount32(flags & masks.optional) {
			stream.unsigned()
		}
		if stream.overrun {
			break
		}
		infos = append(infos, info)
	}
	return infos
}
