package hotspot

import (
	"slices"
	"strings"

	"jtop/internal/text"
)

// FieldReader follows the fields of objects by name. It is not safe for concurrent use.
type FieldReader struct {
	heap   *movingHeap
	thread field
	last   collections
	epoch  int
}

// NewFieldReader gives ErrStarting until the JVM has loaded its first classes.
func (vm *VM) NewFieldReader() (*FieldReader, error) {
	heap, err := vm.newMovingHeap()
	return &FieldReader{heap: heap, thread: vm.structs.field("JavaThread::_threadObj")}, err
}

// Attempt calls read, in which alone objects may be used. It reports whether no collection came between.
func (f *FieldReader) Attempt(read func()) bool {
	h := f.heap
	before := h.collections()
	h.arena = h.arena[:0]
	if before != f.last || len(h.known) > maxCachedClasses { // only a collection unloads classes
		clear(h.known)
	}
	if before != f.last || before.paused || h.collector == ZGC || h.collector == Shenandoah {
		f.epoch++
	}
	f.last = before
	f.Refresh()
	read()
	return !before.paused && h.collections() == before
}

// Epoch stays the same from one attempt to the next if no object can have moved. Objects may be kept for so long.
func (f *FieldReader) Epoch() int { return f.epoch }

// Refresh makes the next reads see what the JVM has written since the attempt began.
func (f *FieldReader) Refresh() { f.heap.cache.Forget() }

// Paused reports whether a collection has stopped the application.
func (f *FieldReader) Paused() bool { return f.heap.collections().paused }

// Object is one on the heap. The zero Object is null, or could not be read: all its fields are missing.
type Object struct {
	heap    *movingHeap
	class   *class
	Address uint64
}

func (o Object) reader() *reader { return &reader{memory: &o.heap.cache} }

func (h *movingHeap) objectAt(r *reader, address uint64) Object {
	if address == 0 || r.err != nil {
		return Object{}
	}
	size := h.classPointer.offset + h.classPointer.size
	if header := r.bytes(address, size, size); r.err == nil && h.classIn(header) != nil {
		return Object{h, h.classIn(header), address}
	}
	return Object{}
}

// Thread returns the java.lang.Thread of a JavaThread.
func (f *FieldReader) Thread(javaThread uint64) Object {
	r := &reader{memory: &f.heap.cache}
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
		return append(h.forwardings(pointer.Value), h.root(r, pointer.Value, false), pointer.Value)
	case h.referenceBytes == 4 && pointer.Value>>32 == 0:
		return []uint64{h.root(r, pointer.Value, false), h.decode(&reader{memory: &h.cache}, pointer.Value)}
	}
	return []uint64{h.root(r, pointer.Value, false)}
}

// forwardings returns where generational ZGC may have moved an object. It mends a sleeping thread's frames only in its
// next cycle, and their pointers have no colour that would tell which generation's table to ask.
func (h *movingHeap) forwardings(address uint64) (moved []uint64) {
	if !h.coloured {
		return nil
	}
	for _, pointer := range zColourings(address) {
		if now := h.root(h.vm.reader(), pointer, false); now != address && now != 0 && !slices.Contains(moved, now) {
			moved = append(moved, now)
		}
	}
	return moved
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
		r := holder.reader()
		if f := o.heap.fieldOf(r, holder.class, name); slices.Contains([]string{"Z", "B", "I", "J"}, f.typeName) {
			value = int64(r.get(holder.Address, f))
			if f.typeName == "I" {
				value = int64(int32(value))
			}
			return value, r.err == nil
		}
	}
	return 0, false
}

// Text returns the characters of a String, and "" for any other object.
func (o Object) Text() string {
	if o.class == nil || o.class.name != "java/lang/String" {
		return ""
	}
	return o.heap.string(o.reader(), o.Address)
}

// ClassName is "" for null.
func (o Object) ClassName() string {
	if o.class == nil {
		return ""
	}
	return text.TypeName(o.class.name)
}
