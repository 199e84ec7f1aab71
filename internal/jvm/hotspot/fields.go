package hotspot

import (
	"slices"
	"strconv"
	"strings"
)

// FieldReader follows the fields of objects by name. It is not safe for concurrent use.
type FieldReader struct {
	heap   *movingHeap
	thread field
}

// NewFieldReader gives ErrStarting until the JVM has loaded its first classes.
func (vm *VM) NewFieldReader() (*FieldReader, error) {
	heap, err := vm.newMovingHeap()
	return &FieldReader{heap, vm.structs.field("JavaThread::_threadObj")}, err
}

// Attempt calls read, in which alone objects may be used. It reports whether no collection came between.
func (f *FieldReader) Attempt(read func()) bool {
	h := f.heap
	before := h.collections()
	h.arena = h.arena[:0]
	clear(h.known)
	h.cache.Forget()
	read()
	return !before.paused && h.collections() == before
}

// Object is one on the heap. The zero Object is null, or could not be read: all its fields are missing.
type Object struct {
	heap    *movingHeap
	class   *class
	Address uint64
}

func (h *movingHeap) objectAt(r *reader, address uint64) Object {
	if address == 0 || r.err != nil {
		return Object{}
	}
	if c := h.classOf(r, address); c != nil {
		return Object{h, c, address}
	}
	return Object{}
}

// Thread returns the java.lang.Thread of a JavaThread.
func (f *FieldReader) Thread(javaThread uint64) Object {
	r := f.heap.vm.reader()
	return f.heap.objectAt(r, f.heap.root(r, r.get(javaThread, f.thread), f.thread.typeName == "OopHandle"))
}

// Among returns the objects that some pointers lead to, each once and in their order.
func (f *FieldReader) Among(pointers []Pointer) (found []Object) {
	h := f.heap
	var addresses []uint64
	for _, pointer := range pointers {
		for _, address := range h.meaningsOf(pointer) {
			if address >= pageSize && address%8 == 0 && !slices.Contains(addresses, address) {
				addresses = append(addresses, address)
				h.want(address, h.classPointer.offset+h.classPointer.size)
			}
		}
	}
	headers := h.fetchInOrder()
	for i, address := range addresses {
		if c := h.classIn(headers.at(i)); c != nil {
			found = append(found, Object{h, c, address})
		}
	}
	return found
}

// meaningsOf allows for frames in the heap, whose pointers the collector compresses or colours when it first meets
// them, and for generational ZGC, which has no colours on a stack.
func (h *movingHeap) meaningsOf(pointer Pointer) []uint64 {
	r := &reader{memory: &h.cache}
	switch {
	case pointer.Narrow:
		return []uint64{h.decode(r, pointer.Value)}
	case h.collector == ZGC:
		return []uint64{h.root(r, pointer.Value, false), pointer.Value}
	case h.referenceBytes == 4 && pointer.Value>>32 == 0:
		return []uint64{h.root(r, pointer.Value, false), h.decode(&reader{memory: &h.cache}, pointer.Value)}
	}
	return []uint64{h.root(r, pointer.Value, false)}
}

// Is reports whether the object is of one of some classes, or of a subclass.
func (o Object) Is(classes ...string) bool {
	for c := o.class; c != nil; c = c.super {
		if slices.Contains(classes, c.dotted) {
			return true
		}
	}
	return false
}

// Get follows the first of some paths that leads to an object. A path is names of fields, or indexes, between dots.
func (o Object) Get(paths ...string) Object {
	for _, path := range paths {
		at := o
		for step := range strings.SplitSeq(path, ".") {
			at = at.step(step)
		}
		if at.class != nil {
			return at
		}
	}
	return Object{}
}

func (o Object) step(name string) Object {
	if o.class == nil {
		return o
	}
	if index, err := strconv.Atoi(name); err == nil {
		if elements := o.Elements(index + 1); index < len(elements) {
			return elements[index]
		}
		return Object{}
	}
	r := o.heap.vm.reader()
	f := o.heap.fieldOf(r, o.class, name)
	if _, primitive := primitiveBytes[f.typeName]; primitive {
		return Object{}
	}
	return o.heap.objectAt(r, o.heap.reference(r, o.Address, f))
}

// Elements returns the first elements of an array of references.
func (o Object) Elements(limit int) (elements []Object) {
	if o.class == nil {
		return nil
	}
	for _, address := range o.heap.elements(o.heap.vm.reader(), o.Address, uint64(limit)) {
		elements = append(elements, o.heap.objectAt(o.heap.vm.reader(), address))
	}
	return elements
}

// Int reads the first of some paths that ends at a whole number or a boolean.
func (o Object) Int(paths ...string) (value int64, found bool) {
	for _, path := range paths {
		holder, name := o, path
		if dot := strings.LastIndexByte(path, '.'); dot >= 0 {
			holder, name = o.Get(path[:dot]), path[dot+1:]
		}
		if holder.class == nil {
			continue
		}
		r := o.heap.vm.reader()
		if f := o.heap.fieldOf(r, holder.class, name); slices.Contains([]string{"Z", "B", "I", "J"}, f.typeName) {
			return int64(r.get(holder.Address, f)), r.err == nil
		}
	}
	return 0, false
}

// Text returns the characters of a String, and "" for any other object.
func (o Object) Text() string {
	if o.class == nil {
		return ""
	}
	return o.heap.string(o.heap.vm.reader(), o.Address)
}
