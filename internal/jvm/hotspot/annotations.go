package hotspot

import "encoding/binary"

// Annotation has the strings and ints of an annotation, by the names of its elements. A single value is a list of one.
type Annotation struct {
	Texts   map[string][]string
	Numbers map[string][]int32
}

// Annotation reads one that the object's class keeps at run time, by a descriptor such as "Lkotlin/Metadata;".
func (o Object) Annotation(descriptor string) (_ Annotation, found bool) {
	const mostBytes, arrayHeader = 1 << 18, 4
	if o.class == nil || o.class.layout <= 0 {
		return Annotation{}, false
	}
	vm := o.heap.vm
	r, need := &reader{memory: newPageCache(vm.memory)}, vm.needs()
	layout, all := need.methodLayout(), need.field("InstanceKlass::_annotations")
	if need.err() != nil {
		return Annotation{}, false
	}
	// Those of the class come first in the struct, which most JDKs do not describe.
	array := r.u64(r.get(o.class.address, all))
	p := annotationParser{r: r, layout: &layout, pool: r.get(o.class.address, o.heap.classLayout.constants)}
	p.entries = r.get(p.pool, layout.poolLength)
	p.rest = r.bytes(array+arrayHeader, r.get(array, o.heap.classLayout.arrayLength), mostBytes)
	for count := p.next(); count > 0 && r.err == nil; count-- {
		read := Annotation{map[string][]string{}, map[string][]int32{}}
		if p.annotation(read, 0) == descriptor {
			return read, r.err == nil
		}
	}
	return Annotation{}, false
}

// annotationParser reads the attribute RuntimeVisibleAnnotations. Its first fault is the reader's error.
type annotationParser struct {
	r             *reader
	layout        *methodLayout
	pool, entries uint64
	rest          []byte
}

func (p *annotationParser) take(bytes int) []byte {
	if !p.r.require(len(p.rest) >= bytes) {
		return make([]byte, bytes)
	}
	taken := p.rest[:bytes]
	p.rest = p.rest[bytes:]
	return taken
}

func (p *annotationParser) next() uint64 { return uint64(binary.BigEndian.Uint16(p.take(2))) }

func (p *annotationParser) constant() uint64 {
	index := p.next()
	p.r.require(index > 0 && index < p.entries)
	return p.r.u64(p.pool + p.layout.poolBytes + 8*index)
}

// text has a reader of its own, since one string that is too long spoils no other.
func (p *annotationParser) text() string {
	return p.layout.symbol.read(&reader{memory: p.r.memory}, p.constant()&^1)
}

func (p *annotationParser) annotation(into Annotation, depth int) (descriptor string) {
	descriptor = p.text()
	for count := p.next(); count > 0 && p.r.err == nil; count-- {
		p.value(into, p.text(), depth)
	}
	return descriptor
}

func (p *annotationParser) value(into Annotation, name string, depth int) {
	const deepest = 8
	if !p.r.require(depth < deepest) {
		return
	}
	switch p.take(1)[0] {
	case 's':
		into.Texts[name] = append(into.Texts[name], p.text())
	case 'I':
		into.Numbers[name] = append(into.Numbers[name], int32(p.constant()))
	case '[':
		for count := p.next(); count > 0 && p.r.err == nil; count-- {
			p.value(into, name, depth+1)
		}
	case '@':
		p.annotation(Annotation{map[string][]string{}, map[string][]int32{}}, depth+1)
	case 'e':
		p.take(4)
	default:
		p.take(2)
	}
}
