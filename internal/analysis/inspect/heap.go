// Package inspect shows a Java object and what it leads to, the same way for a running JVM and for a heap dump.
// Every value that it gives out has been masked if it looks secret.
package inspect

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"unicode/utf16"

	"jtop/internal/secret"
)

// Heap reads objects by their addresses. What it gives is not trusted.
type Heap interface {
	Object(address uint64) (*Object, error)
	// Elements reads a part of an array.
	Elements(address uint64, from, count int) ([]Value, error)
}

// Object is an instance, an array or a class.
type Object struct {
	Classes []string // its own, and then the superclasses
	Fields  []Field  // those of its own class first

	Element byte // the Type of an array's elements; 0 for any other object
	Length  int

	// Mirrors is the class that a java.lang.Class stands for. Fields are then that class's static ones.
	Mirrors string
	Super   uint64 // the Class of its superclass
}

// Field is a named value.
type Field struct {
	Name string
	Value
}

// Value is what a field or an element holds.
type Value struct {
	Type byte   // as in a descriptor: Z, B, C, S, I, J, F, D, or L for a reference; 0 for no value
	Bits uint64 // a reference's are its address, and 0 for null
}

func reference(address uint64) Value { return Value{'L', address} }

func (v Value) isObject() bool { return v.Type == 'L' && v.Bits != 0 }

func (v Value) int() int {
	switch v.Type {
	case 'B':
		return int(int8(v.Bits))
	case 'S':
		return int(int16(v.Bits))
	case 'I':
		return int(int32(v.Bits))
	}
	return int(v.Bits)
}

// primitive returns a value that is no reference as Go has it, and the name of its type.
func (v Value) primitive() (any, string) {
	switch v.Type {
	case 'Z':
		return v.Bits != 0, "boolean"
	case 'C':
		return string(rune(uint16(v.Bits))), "char"
	case 'F':
		return math.Float32frombits(uint32(v.Bits)), "float"
	case 'D':
		return math.Float64frombits(v.Bits), "double"
	}
	return int64(v.int()), map[byte]string{'B': "byte", 'S': "short", 'I': "int", 'J': "long"}[v.Type]
}

func (o *Object) class() string {
	if len(o.Classes) == 0 {
		return ""
	}
	return o.Classes[0]
}

func (o *Object) is(class string) bool { return slices.Contains(o.Classes, class) }

// get returns the first of the named fields that the object has. Of two with one name it takes the superclass's,
// which is the JDK's where a program extends a collection.
func (o *Object) get(names ...string) Value {
	for _, name := range names {
		for _, f := range slices.Backward(o.Fields) {
			if f.Name == name {
				return f.Value
			}
		}
	}
	return Value{}
}

// reader follows references. After a failure it gives empty objects, so a chain of reads needs one check at its end.
type reader struct {
	heap Heap
	err  error
	left int // reads: a heap that is damaged, or changes, can have loops
}

const maxReads = 500_000

var errTooMuch = errors.New("too much to read")

func (r *reader) spend(reads int) bool {
	r.left -= reads
	if r.left < 0 {
		r.err = cmp.Or(r.err, errTooMuch)
	}
	return r.err == nil
}

// object gives an empty object for null.
func (r *reader) object(v Value) *Object {
	if v.isObject() && r.spend(1) {
		var o *Object
		o, r.err = r.heap.Object(v.Bits)
		if r.err == nil {
			return o
		}
	}
	return &Object{}
}

func (r *reader) elements(array Value, from, count int) (values []Value) {
	if count > 0 && r.spend(1+count/256) {
		values, r.err = r.heap.Elements(array.Bits, from, count)
	}
	return values
}

// maxChars is how much of a text is read. It is more than is shown, so that a secret is recognised before it is cut.
const maxChars = 4096

// text reads a String or a StringBuilder, and its whole length.
func (r *reader) text(o *Object) (string, int) {
	array := o.get("value")
	data := r.object(array)
	isUTF16 := data.Element == 'B' && o.get("coder").int() == 1
	length := data.Length
	if isUTF16 {
		length /= 2
	}
	if count := o.get("count"); count.Type != 0 {
		length = max(0, min(length, count.int()))
	}
	if !isUTF16 {
		return decode(r.elements(array, 0, min(length, maxChars))), length
	}
	halves := r.elements(array, 0, 2*min(length, maxChars))
	for i := range len(halves) / 2 {
		halves[i] = Value{'C', halves[2*i].Bits&0xff | halves[2*i+1].Bits<<8}
	}
	return decode(halves[:len(halves)/2]), length
}

// decode takes chars as UTF-16, and bytes as Latin-1.
func decode(values []Value) string {
	units := make([]uint16, len(values))
	for i, v := range values {
		units[i] = uint16(v.Bits)
		if v.Type == 'B' {
			units[i] &= 0xff
		}
	}
	return string(utf16.Decode(units))
}

// string returns the text of a String, and "" for any other value.
func (r *reader) string(v Value) (s string) {
	if o := r.object(v); o.is("java.lang.String") {
		s, _ = r.text(o)
	}
	return s
}

// ThreadName returns the name of a java.lang.Thread, or "" if it cannot be read.
func ThreadName(heap Heap, thread uint64) string {
	r := &reader{heap: heap, left: maxReads}
	field := r.object(reference(thread)).get("name")
	name := r.string(field)
	if chars := r.object(field); chars.Element == 'C' { // as up to JDK 8's early updates
		name = decode(r.elements(field, 0, min(chars.Length, maxChars)))
	}
	name, _ = shown(secret.Name(name))
	return name
}
