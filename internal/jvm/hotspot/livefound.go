package hotspot

// HasLoaded looks for a class such as "java/nio/Bits", in a pass over all classes.
func (h *LiveHeap) HasLoaded(class string) bool {
	return h.heap.classNamed(h.heap.vm.reader(), class) != nil
}

// Inspect reads an object that the walk has found since it last asked for the epoch. It reports whether no collection
// has come since then.
func (h *LiveHeap) Inspect(address uint64, read func(Object)) bool {
	calm := h.Attempt(func() { read(h.heap.objectAt(&reader{memory: &h.heap.cache}, address)) })
	return calm && h.last == h.seen
}

// Collections differs from one call to the next if a collection has come between.
func (h *LiveHeap) Collections() any { return h.heap.collections() }
