package hotspot

import (
	"strings"

	"jtop/internal/analysis/holders"
)

// Roots implements holders.Heap. It leaves out JNI's global references, which the JVM's tables do not describe.
func (h *LiveHeap) Roots(yield func(holders.Root)) {
	var classes []uint64
	h.heap.eachClass(h.heap.vm.reader(), func(address uint64, name string) {
		if !strings.HasPrefix(name, "[") {
			classes = append(classes, address)
		}
	})
	for _, address := range classes {
		h.staticRoots(address, yield)
	}
	h.Refresh()
	threads := &holders.Field{Name: "the threads"}
	if list, err := h.heap.vm.ThreadList(); err == nil {
		addresses, _ := list.Addresses() // the threads' groups lead to most of them too
		for _, address := range addresses {
			if thread := h.Thread(address); thread.Address != 0 {
				yield(holders.Root{Kind: holders.Thread, Edge: holders.Edge{Target: h.oneAddress(thread.Address), Field: threads}})
			}
		}
	}
	if h.Frames == nil {
		return
	}
	places := map[string]*holders.Field{}
	h.Frames(func(place string, pointers []Pointer) {
		if places[place] == nil {
			places[place] = &holders.Field{Name: "a local variable in " + place}
		}
		for _, pointer := range pointers {
			for _, edge := range h.appendGuesses(nil, pointer, places[place]) {
				yield(holders.Root{Kind: holders.Local, Edge: edge})
			}
		}
	})
}

func (h *LiveHeap) staticRoots(address uint64, yield func(holders.Root)) {
	r := &reader{memory: h.metadata}
	c := h.heap.classAt(r, address)
	if c == nil {
		return
	}
	if c.fields == nil {
		c.fields = h.heap.readFields(r, c)
	}
	var mirror uint64
	for _, f := range c.declared {
		if _, primitive := primitiveBytes[f.typeName]; primitive || !f.static {
			continue
		}
		if mirror == 0 {
			h.Epoch()
			mirror = h.heap.mirror(h.heap.vm.reader(), c)
		}
		if target := h.Reread(mirror + f.offset); target != 0 && mirror != 0 {
			root := holders.Root{Kind: holders.Static, Edge: holders.Edge{Target: target, Slot: mirror + f.offset, Field: h.fieldNamed(c, f.name, true)}}
			if root.Field.Own {
				root.Kind = holders.OwnStatic
			}
			yield(root)
		}
	}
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
