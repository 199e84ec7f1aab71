package hotspot

import (
	"slices"
	"strconv"
	"strings"
)

// maxElements bounds what * stands for in a path.
const maxElements = 128

// Get follows the first of some paths that leads to an object. A path is steps between dots: the name of a field, an
// index, or * for any element.
func (o Object) Get(paths ...string) Object {
	for found := range o.All(paths...) {
		return found
	}
	return Object{}
}

// All yields every object that some paths lead to.
func (o Object) All(paths ...string) func(yield func(Object) bool) {
	return func(yield func(Object) bool) {
		for _, path := range paths {
			if !o.follow(path, yield) {
				return
			}
		}
	}
}

func (o Object) follow(path string, yield func(Object) bool) (more bool) {
	if o.class == nil {
		return true
	}
	step, rest, _ := strings.Cut(path, ".")
	switch step {
	case "":
		return yield(o)
	case "*":
		return !slices.ContainsFunc(o.Elements(maxElements), func(element Object) bool { return !element.follow(rest, yield) })
	}
	return o.step(step).follow(rest, yield)
}

func (o Object) step(name string) Object {
	if '0' <= name[0] && name[0] <= '9' {
		index, _ := strconv.Atoi(name)
		return o.Element(index)
	}
	r := o.reader()
	f := o.heap.fieldOf(r, o.class, name)
	if _, primitive := primitiveBytes[f.typeName]; primitive || !f.found {
		return Object{}
	}
	return o.heap.objectAt(r, o.heap.reference(r, o.Address, f))
}

// Length is that of an array, and 0 for any other object.
func (o Object) Length() int {
	if o.class == nil || o.class.layout >= 0 {
		return 0
	}
	return int(o.reader().get(o.Address, o.heap.arrayLength))
}

// Element returns one of an array of references.
func (o Object) Element(index int) Object {
	if index < 0 || index >= o.Length() || len(o.class.name) <= len("[B") {
		return Object{}
	}
	r, size := o.reader(), o.heap.referenceBytes
	return o.heap.objectAt(r, o.heap.reference(r, o.Address, field{offset: o.class.headerBytes() + uint64(index)*size, size: size, found: true}))
}

// Elements returns the first elements of an array of references.
func (o Object) Elements(limit int) (elements []Object) {
	for i := range min(o.Length(), limit) {
		elements = append(elements, o.Element(i))
	}
	return elements
}

// Bytes returns a part of a byte[], cut at the length of the longest text.
func (o Object) Bytes(from, to int) []byte {
	if from < 0 || to <= from || to > o.Length() || o.class.name != "[B" {
		return nil
	}
	return o.reader().bytes(o.Address+o.class.headerBytes()+uint64(from), uint64(min(to-from, maxStringChars)), maxStringChars)
}

// Lookup returns the value for an ASCII key in a HashMap or ConcurrentHashMap.
func (o Object) Lookup(key string) Object {
	var hash uint32
	for _, c := range []byte(key) {
		hash = 31*hash + uint32(c)
	}
	return o.lookup(hash, func(candidate Object) bool { return candidate.Text() == key })
}

// LookupInt is Lookup for an Integer.
func (o Object) LookupInt(key int) Object {
	return o.lookup(uint32(key), func(candidate Object) bool {
		value, found := candidate.Int("value")
		return found && value == int64(key)
	})
}

func (o Object) lookup(hash uint32, isKey func(Object) bool) Object {
	const longestChain = 16
	table := o.Get("table")
	node := table.Element(int(spread(hash)) & (table.Length() - 1))
	for i := 0; i < longestChain && node.class != nil; i, node = i+1, node.Get("next") {
		if isKey(node.Get("key")) {
			return node.Get("value", "val")
		}
	}
	return Object{}
}
