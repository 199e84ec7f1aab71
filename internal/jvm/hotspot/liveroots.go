package hotspot

import (
	"fmt"
	"strings"

	"jtop/internal/analysis/holders"
)

// Roots implements holders.Heap. It leaves out JNI's global references, which the JVM's tables do not describe.
func (h *LiveHeap) Roots(kind holders.RootKind) []holders.Edge {
	switch kind {
	case holders.Thread:
		return h.threadRoots()
	case holders.Local:
		return h.localRoots()
	}
	var edges []holders.Edge
	for _, address := range h.classes {
		edges = h.appendStatics(edges, address, kind == holders.OwnStatic)
	}
	return edges
}

// listClasses fails unless it has met them all, since the static fields of one can hold most of the heap.
func (h *LiveHeap) listClasses() error {
	const attempts = 4 // a class that is unloaded during the pass can break it off
	var r *reader
	for range attempts {
		r, h.classes = h.heap.vm.reader(), h.classes[:0]
		h.heap.eachClass(r, func(address uint64, name string) {
			if !strings.HasPrefix(name, "[") {
				h.classes = append(h.classes, address)
			}
		})
		if r.err == nil {
			return nil
		}
	}
	return fmt.Errorf("the JVM's list of classes cannot be read, so try again or take a heap dump: %w", r.err)
}

func (h *LiveHeap) threadRoots() (edges []holders.Edge) {
	list, err := h.heap.vm.ThreadList()
	if err != nil {
		return nil
	}
	h.Refresh()
	addresses, _ := list.Addresses() // the threads' groups lead to most of them too
	for _, address := range addresses {
		if thread := h.Thread(address); thread.Address != 0 {
			edges = append(edges, holders.Edge{Target: h.oneAddress(thread.Address), Field: h.placeNamed("the threads")})
		}
	}
	return edges
}

func (h *LiveHeap) localRoots() (edges []holders.Edge) {
	if h.Frames == nil {
		return nil
	}
	h.Refresh()
	h.Frames(func(place string, pointers []Pointer) {
		field := h.placeNamed("a local variable in " + place)
		for _, pointer := range pointers {
			edges = h.appendGuesses(edges, pointer, field)
		}
	})
	return edges
}

// placeNamed returns the one Field of a root that is no field.
func (h *LiveHeap) placeNamed(name string) *holders.Field {
	if h.places[name] == nil {
		h.places[name] = &holders.Field{Name: name}
	}
	return h.places[name]
}

func (h *LiveHeap) appendStatics(edges []holders.Edge, address uint64, own bool) []holders.Edge {
	r := &reader{memory: h.metadata}
	c := h.heap.classAt(r, address)
	if c == nil {
		return edges
	}
	if c.fields == nil {
		c.fields = h.heap.readFields(r, c)
	}
	var mirror uint64
	for _, f := range c.declared {
		if _, primitive := primitiveBytes[f.typeName]; primitive || !f.static {
			continue
		}
		field := h.fieldNamed(c, f.name, true)
		if field.Own != own {
			break
		}
		if mirror == 0 {
			h.Epoch()
			mirror = h.heap.mirror(h.heap.vm.reader(), c)
		}
		if target := h.Reread(mirror + f.offset); target != 0 && mirror != 0 {
			edges = append(edges, holders.Edge{Target: target, Slot: mirror + f.offset, Field: field})
		}
	}
	return edges
}

// appendFrozen takes each word of a virtual thread's frames that is the address of some object.
func (h *LiveHeap) appendFrozen(edges []holders.Edge, chunk *holders.Object, s *shape) []holders.Edge {
	start := chunk.Address + s.instanceBytes()
	end := chunk.Address + uint64(min(chunk.Bytes, maxFrozenBytes))
	for at := start + 8*h.lines.word(chunk.Address+s.firstWord.offset, 4); at < end; at += 8 {
		edges = h.appendGuesses(edges, Pointer{Value: h.lines.word(at, 8)}, nil)
	}
	return edges
}

func (h *LiveHeap) appendGuesses(edges []holders.Edge, pointer Pointer, field *holders.Field) []holders.Edge {
	if pointer.Value == 0 {
		return edges
	}
	for _, address := range h.heap.meaningsOf(pointer) {
		if (h.heap.collector == ZGC || address-h.reserved.Start < h.reserved.Size) && h.typeAt(address) != nil {
			edges = append(edges, holders.Edge{Target: h.oneAddress(address), Field: field, Guessed: true})
		}
	}
	return edges
}
