package hotspot

import (
	"encoding/binary"
	"slices"
	"unicode/utf16"
)

// maxStringChars is where jtop cuts a Java string.
const maxStringChars = 1024

// The low bits of an object's mark word.
const (
	markLockBits  = 3
	markStackLock = 0
	markMonitor   = 2
	markForwarded = 3
)

// compression turns a narrow pointer into an address.
type compression struct{ base, shift uint64 }

func (c compression) expand(narrow uint64) uint64 { return c.base + narrow<<(c.shift%64) }

// objects reads Java objects. An object can move at any time, so keep no address beyond one chain of
// reads, and check what the chain gave. It caches classes, and is not safe for concurrent use.
type objects struct {
	vm           *VM
	classLayout  classLayout
	classes      map[uint64]*class
	cachedFields int

	referenceBytes  uint64
	narrowReference compression
	narrowClass     compression
	classPointer    field  // in an object's header
	classShift      uint64 // above 0 with compact headers, where the class is in the mark word
	arrayLength     field

	collector Collector
	coloured  bool // pointers are those of generational ZGC
	// resolve finds where an object is now, from a pointer that the collector may not have updated.
	resolve func(r *reader, pointer uint64) uint64

	stringValue, stringCoder field
}

// newObjects gives ErrStarting until the JVM has loaded its first classes.
func (vm *VM) newObjects() (*objects, error) {
	need, r := vm.needs(), vm.reader()
	o := &objects{vm: vm, classLayout: need.classLayout(), classes: map[uint64]*class{}, referenceBytes: 8}
	if err := need.err(); err != nil {
		return nil, err
	}
	// Thread is loaded once the heap and the class space have their places.
	if o.wellKnown(r, "Thread") == nil {
		return nil, ErrStarting
	}
	o.findEncodings(need, r)
	o.collector, o.resolve = vm.Collector(), vm.pointerResolver(need, r)
	o.coloured = o.collector == ZGC && vm.zLayout(need, r).isGenerational()
	text := o.wellKnown(r, "String")
	o.stringValue, o.stringCoder = o.fieldOf(r, text, "value"), o.fieldOf(r, text, "coder")
	if err := need.err(); err != nil {
		return nil, err
	}
	return o, r.err
}

func (o *objects) findEncodings(need *needs, r *reader) {
	compressionOf := func(owner, member string) compression {
		part := func(name string) uint64 {
			return r.static(need.field(owner+"::"+name, owner+"::"+member+"."+name, "Universe::"+member+"."+name))
		}
		return compression{base: part("_base"), shift: part("_shift")}
	}
	if o.vm.flagOn("UseCompressedOops") {
		o.referenceBytes, o.narrowReference = 4, compressionOf("CompressedOops", "_narrow_oop")
	}
	o.classPointer = field{offset: 8, size: 8, found: true}
	if on, known := o.vm.BoolFlag("UseCompressedClassPointers"); on || !known {
		o.classPointer.size, o.narrowClass = 4, compressionOf("CompressedKlassPointers", "_narrow_klass")
	}
	if o.vm.flagOn("UseCompactObjectHeaders") {
		o.classPointer = field{size: 8, found: true}
		o.classShift = uint64(need.constant("markWord::klass_shift")) % 64
	}
	o.arrayLength = field{offset: o.classPointer.offset + o.classPointer.size, size: 4, found: true}
}

func (vm *VM) pointerResolver(need *needs, r *reader) func(*reader, uint64) uint64 {
	switch vm.Collector() {
	case ZGC:
		return vm.zResolver(need, r)
	case Shenandoah:
		return followForwarding
	default:
		return func(_ *reader, pointer uint64) uint64 { return pointer }
	}
}

// followForwarding finds the new copy of an object that Shenandoah has evacuated.
func followForwarding(r *reader, object uint64) uint64 {
	if mark := r.u64(object); mark&markLockBits == markForwarded && mark != markForwarded {
		return mark &^ markLockBits
	}
	return object
}

// decode turns the value of a reference field into an object's address, or 0 for null.
func (o *objects) decode(r *reader, value uint64) uint64 {
	if value == 0 {
		return 0
	}
	return o.resolve(r, o.narrowReference.expand(value))
}

// reference reads a reference field of an object.
func (o *objects) reference(r *reader, object uint64, f field) uint64 {
	return o.decode(r, r.get(object, f))
}

// root decodes a field of the JVM's own that refers to an object: a plain oop, or a handle to one.
func (o *objects) root(r *reader, value uint64, isHandle bool) uint64 {
	if isHandle && value != 0 {
		value = r.u64(value)
	}
	if value == 0 {
		return 0
	}
	return o.resolve(r, value)
}

// isOrBecame reports whether a pointer that a thread keeps to itself leads to the object. A collector mends such
// pointers late, and generational ZGC keeps them without a colour, so each colour is tried.
func (o *objects) isOrBecame(pointer, object uint64) bool {
	leads := func(pointer uint64) bool { return o.root(o.vm.reader(), pointer, false) == object }
	return pointer == object || leads(pointer) || o.collector == ZGC && slices.ContainsFunc(zColourings(pointer), leads)
}

// classOf returns an object's class. It fails, and gives nil, unless that is a plausible class.
func (o *objects) classOf(r *reader, object uint64) *class {
	return o.classAt(r, o.narrowClass.expand(r.get(object, o.classPointer)>>o.classShift))
}

// member reads a reference field by name, from an object of any class.
func (o *objects) member(r *reader, object uint64, name string) uint64 {
	return o.reference(r, object, o.fieldOf(r, o.classOf(r, object), name))
}

// string reads a java.lang.String, cut at maxStringChars. It fails on any other object.
func (o *objects) string(r *reader, object uint64) string {
	if !r.require(o.classOf(r, object).extends("java/lang/String")) {
		return ""
	}
	latin1 := o.stringCoder.found && r.get(object, o.stringCoder) == 0
	data := o.primitives(r, o.reference(r, object, o.stringValue), 2*maxStringChars)
	var units []uint16
	if latin1 {
		for _, b := range data[:min(len(data), maxStringChars)] {
			units = append(units, uint16(b))
		}
	} else {
		units = make([]uint16, len(data)/2)
		_, _ = binary.Decode(data, binary.LittleEndian, units) // data is long enough
	}
	return string(utf16.Decode(units))
}

// elements reads the first limit elements of an array of references. A null one is 0.
func (o *objects) elements(r *reader, array, limit uint64) []uint64 {
	c := o.classOf(r, array)
	if !r.require(c != nil && c.layout < 0 && len(c.name) > len("[B")) {
		return nil
	}
	count := min(r.get(array, o.arrayLength), limit)
	data := r.bytes(array+c.headerBytes(), count*o.referenceBytes, limit*o.referenceBytes)
	elements := make([]uint64, count)
	for i := range count {
		elements[i] = o.decode(r, field{offset: i * o.referenceBytes, size: o.referenceBytes}.in(data))
	}
	return elements
}

// primitives reads at most limit bytes of a byte[] or char[].
func (o *objects) primitives(r *reader, array, limit uint64) []byte {
	c := o.classOf(r, array)
	if !r.require(c.extends("[B") || c.extends("[C")) {
		return nil
	}
	elementShift := c.layout & 1
	return r.bytes(array+c.headerBytes(), min(r.get(array, o.arrayLength)<<elementShift, limit), limit)
}
