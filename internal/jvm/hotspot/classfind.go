package hotspot

import "slices"

const maxLoadedClasses = 1 << 20

// eachClass visits every loaded class, array classes and interfaces too, with its name as the JVM writes it. It
// reads tens of thousands of classes in a large program, so keep what it finds.
func (o *objects) eachClass(r *reader, visit func(address uint64, name string)) {
	l, root := &o.classLayout, o.wellKnown(r, "Object")
	if root == nil {
		return
	}
	subclass, sibling := o.vm.structs.field("Klass::_subklass"), o.vm.structs.field("Klass::_next_sibling")
	bulk := &reader{memory: newPageCache(r.memory)}
	read := func(address uint64) (links [2]uint64, name string) {
		return [2]uint64{bulk.get(address, sibling), bulk.get(address, subclass)}, l.symbols.read(bulk, bulk.get(address, l.name))
	}
	pending := []uint64{root.address}
	for count := 0; len(pending) > 0 && bulk.require(count < maxLoadedClasses); count++ {
		address := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		links, name := read(address)
		if bulk.err != nil || name == "" { // the class may be younger than the copy of its page
			bulk = &reader{memory: newPageCache(r.memory)}
			links, name = read(address)
		}
		for _, next := range links {
			if next != 0 {
				pending = append(pending, next)
			}
		}
		if bulk.err == nil {
			visit(address, name)
		}
	}
	if r.err == nil {
		r.err = bulk.err
	}
}

// classesNamed finds loaded classes by names such as "java/nio/Bits", in one pass. Each loader can define a name
// anew. Among classes with one superclass the oldest comes first, which is the JDK's own if there is one.
func (o *objects) classesNamed(r *reader, names ...string) map[string][]*class {
	// A class that is unloaded during the pass can break it off.
	const retries = 3
	for range retries {
		attempt := &reader{memory: r.memory}
		if found := o.searchClasses(attempt, names); attempt.err == nil {
			return found
		}
	}
	return o.searchClasses(r, names)
}

func (o *objects) searchClasses(r *reader, names []string) map[string][]*class {
	found := map[string][]*class{}
	o.eachClass(r, func(address uint64, name string) {
		// The JVM puts a new class at the front of its siblings.
		if slices.Contains(names, name) {
			if c := o.classAt(r, address); c != nil {
				found[name] = slices.Insert(found[name], 0, c)
			}
		}
	})
	return found
}

// classNamed returns the oldest loaded class of a name, or nil.
func (o *objects) classNamed(r *reader, name string) *class {
	if found := o.classesNamed(r, name)[name]; len(found) > 0 {
		return found[0]
	}
	return nil
}

// static reads a static field as it is stored, so a reference needs decode. The field lies in the mirror of the
// class that declares it, which may be a superclass. It fails if there is no such field.
func (o *objects) static(r *reader, c *class, name string) uint64 {
	f := o.fieldOf(r, c, name)
	for f.found && c.fields[name] != f {
		c = c.super
	}
	return r.get(o.mirror(r, c), f)
}

// staticReference returns the object that a static field refers to, or 0 for null.
func (o *objects) staticReference(r *reader, c *class, name string) uint64 {
	return o.decode(r, o.static(r, c, name))
}
