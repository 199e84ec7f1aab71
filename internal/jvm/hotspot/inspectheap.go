package hotspot

import (
	"fmt"

	"jtop/internal/analysis/inspect"
	"jtop/internal/text"
)

// liveHeap is a JVM's heap as package inspect reads it.
type liveHeap struct {
	*objects
	failed bool
}

func (h *liveHeap) check(r *reader) error {
	if r.err == nil {
		return nil
	}
	h.failed = true
	return fmt.Errorf("moved or unreadable: %w", r.err)
}

func (h *liveHeap) Object(address uint64) (*inspect.Object, error) {
	r, object := h.vm.reader(), &inspect.Object{}
	c := h.classOf(r, address)
	for super := c; super != nil; super = super.super {
		object.Classes = append(object.Classes, text.TypeName(super.name))
	}
	switch {
	case c == nil:
	case c.layout < 0 && r.require(len(c.name) > 1):
		object.Element, object.Length = typeOf(c.name[1:]), int(r.get(address, h.arrayLength))
	case c.name == "java/lang/Class":
		// A primitive type's Class has no class behind it.
		if mirrored := r.u64(address + r.static(h.vm.structs.field("java_lang_Class::_klass_offset"))); mirrored != 0 {
			h.readStatics(r, object, address, h.classAt(r, mirrored))
		}
	default:
		for super := c; super != nil; super = super.super {
			object.Fields = h.appendFields(r, object.Fields, address, super, false)
		}
	}
	return object, h.check(r)
}

func (h *liveHeap) readStatics(r *reader, object *inspect.Object, mirror uint64, c *class) {
	if c == nil {
		return
	}
	object.Mirrors, object.Fields = text.TypeName(c.name), h.appendFields(r, nil, mirror, c, true)
	if c.super != nil {
		object.Super = h.mirror(r, c.super)
	}
}

// appendFields reads the fields that one class declares, with one read.
func (h *liveHeap) appendFields(r *reader, fields []inspect.Field, address uint64, c *class, static bool) []inspect.Field {
	const maxInstanceBytes = 1 << 20
	if c.fields == nil && c.layout > 0 {
		c.fields = h.readFields(r, c)
	}
	var end uint64
	for _, f := range c.declared {
		if f.static == static {
			end = max(end, f.offset+f.size)
		}
	}
	if end == 0 {
		return fields
	}
	data := r.bytes(address, end, maxInstanceBytes)
	for _, f := range c.declared {
		if f.static == static {
			fields = append(fields, inspect.Field{Name: f.name, Value: h.value(r, typeOf(f.typeName), f.in(data))})
		}
	}
	return fields
}

func typeOf(descriptor string) byte {
	if _, isPrimitive := primitiveBytes[descriptor]; isPrimitive {
		return descriptor[0]
	}
	return 'L'
}

func (h *liveHeap) value(r *reader, kind byte, bits uint64) inspect.Value {
	if kind == 'L' {
		bits = h.decode(r, bits)
	}
	return inspect.Value{Type: kind, Bits: bits}
}

func (h *liveHeap) Elements(address uint64, from, count int) ([]inspect.Value, error) {
	const maxBytes = 1 << 20
	r := h.vm.reader()
	c := h.classOf(r, address)
	if !r.require(c != nil && c.layout < 0 && len(c.name) > 1 && from >= 0 && uint64(from+count) <= r.get(address, h.arrayLength)) {
		return nil, h.check(r)
	}
	element := h.javaField(0, c.name[1:])
	data := r.bytes(address+c.headerBytes()+uint64(from)*element.size, uint64(count)*element.size, maxBytes)
	var values []inspect.Value
	for ; element.offset < uint64(len(data)); element.offset += element.size {
		values = append(values, h.value(r, typeOf(c.name[1:]), element.in(data)))
	}
	return values, h.check(r)
}
