package hprof

import (
	"errors"
	"slices"
	"strings"

	"jtop/internal/analysis/inspect"
)

// Inspect returns the way to an object's fields. It comes by the last fields of the object's path, since their
// names tell whether it is a secret.
func (d *Dump) Inspect(o Object) inspect.Source {
	const context = 8
	if from := d.from(o); from != Root && d.classOf(from).name == "java.lang.String" {
		o = from
	}
	route, _ := d.route(o, context)
	start, path := route[0], []string(nil)
	for _, next := range route[1:] {
		if r := d.reference(d.from(next), next); r.Local || r.Name == "" || strings.HasPrefix(r.Name, "<") {
			start, path = next, nil
		} else {
			path = append(path, r.Name)
		}
	}
	return func(steps []string, limits inspect.Limits) (*inspect.Node, error) {
		return inspect.Read(heap{d}, d.address(start), slices.Concat(path, steps), limits)
	}
}

// heap is a dump as package inspect reads it.
type heap struct{ *Dump }

var errMissing = errors.New("not in the dump")

func (h heap) value(t valueType, at int) inspect.Value {
	v := inspect.Value{Type: descriptors[t]}
	for _, b := range h.data[at : at+h.bytesOf(t)] {
		v.Bits = v.Bits<<8 | uint64(b)
	}
	return v
}

func (h heap) elementType(at int) valueType {
	switch h.data[at] {
	case tagObjectArray:
		return typeReference
	case tagPrimitiveArray:
		return valueType(h.data[h.valuesAt(at)-1])
	}
	return 0
}

func (h heap) Object(address uint64) (*inspect.Object, error) {
	o := h.addresses.find(address)
	if o == Root {
		return nil, errMissing
	}
	object := &inspect.Object{Element: descriptors[h.elementType(int(h.offsets[o]))]}
	for c := h.classOf(o); c != nil; c = c.super {
		object.Classes = append(object.Classes, c.name)
	}
	if object.Element != 0 {
		object.Length = int(h.shapes[o].length)
	}
	if c := h.mirrored(o); c != nil {
		object.Mirrors = c.name
		if c.super != nil {
			object.Super = c.super.id
		}
		for _, f := range c.statics {
			if !strings.HasPrefix(f.name, "<") {
				object.Fields = append(object.Fields, inspect.Field{Name: f.name, Value: h.value(f.kind, f.offset)})
			}
		}
	}
	var last *class
	start := 0
	h.eachField(o, func(declarer *class, f field) {
		if declarer != last || !h.reversesFields {
			last, start = declarer, len(object.Fields)
		}
		object.Fields = slices.Insert(object.Fields, start, inspect.Field{Name: f.name, Value: h.value(f.kind, f.offset)})
	})
	return object, nil
}

func (h heap) Elements(address uint64, from, count int) ([]inspect.Value, error) {
	o := h.addresses.find(address)
	at := int(h.offsets[o])
	if o == Root || h.elementType(at) == 0 || from < 0 || count < 0 || from+count > int(h.shapes[o].length) {
		return nil, errMissing
	}
	t, values := h.elementType(at), make([]inspect.Value, count)
	for i := range values {
		values[i] = h.value(t, h.valuesAt(at)+(from+i)*h.bytesOf(t))
	}
	return values, nil
}
