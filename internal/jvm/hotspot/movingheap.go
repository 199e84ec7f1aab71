package hotspot

import (
	"cmp"
	"slices"
	"time"

	"jtop/internal/jvm/proc"
)

// movingHeap reads many objects with few system calls, while the collector moves them. An attempt follows
// references from a root and checks what it finds; persist repeats it if that fails or a collection came between.
// It is not safe for concurrent use.
type movingHeap struct {
	*objects
	cache proc.Cache // for the few reads that are not batched
	spans []proc.Span
	arena []byte // the copies of this attempt
	known map[uint64]*class

	begun, paused field // of the CollectedHeap, as addresses
	// patience is the time that is left for attempts after the first.
	patience time.Duration
	// unforwarded spares Shenandoah a read for each reference. A copy that turns out to be forwarded then fails.
	unforwarded bool
}

func (vm *VM) newMovingHeap() (*movingHeap, error) {
	o, err := vm.newObjects()
	if err != nil {
		return nil, err
	}
	need, r := vm.needs(), vm.reader()
	heap := field{offset: r.static(need.field("Universe::_collectedHeap")), found: true}
	return &movingHeap{
		objects: o, cache: proc.Cache{Memory: vm.memory}, known: map[uint64]*class{},
		begun:  heap.inner(need.field("CollectedHeap::_total_collections")),
		paused: heap.inner(need.field("CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active")),
	}, need.err()
}

// collections changes when a collection begins, and when its pause ends.
type collections struct {
	begun  uint64
	paused bool
}

func (h *movingHeap) collections() collections {
	r := h.vm.reader()
	return collections{begun: r.static(h.begun), paused: r.static(h.paused) != 0}
}

// Collecting reports whether the JVM is in a collection's pause.
func (vm *VM) Collecting() bool {
	h, err := vm.newMovingHeap()
	return err == nil && h.collections().paused
}

// persist calls attempt until that succeeds, and reports whether it did. Before attempt lets anything that it has
// read be used, it must ask undisturbed, since a collection frees memory for objects of just the same shape.
//
// A pause is no reason not to try: a JVM can spend nearly all its time in one, and most of it moves nothing.
func (h *movingHeap) persist(attempt func(undisturbed func() bool) bool) bool {
	const assured, withoutCollection = 3, 8
	for tries, calm := 1, 0; ; tries++ {
		began, before := time.Now(), h.collections()
		h.arena, h.unforwarded = h.arena[:0], h.collector == Shenandoah && tries == 1
		clear(h.known)
		if attempt(func() bool { return h.collections() == before }) {
			return true
		}
		now := h.collections()
		if now == before && !now.paused {
			calm++
		}
		if calm == withoutCollection || tries >= assured && h.patience <= 0 {
			return false
		}
		if now == before && (now.paused || calm > assured) {
			time.Sleep(time.Millisecond)
		}
		if tries > 1 {
			h.patience -= time.Since(began)
		}
	}
}

// chain is persist for reads that follow one another.
func (h *movingHeap) chain(read func(r *reader)) bool {
	return h.persist(func(undisturbed func() bool) bool {
		r := h.fresh()
		read(r)
		return r.err == nil && undisturbed()
	})
}

// fresh returns a reader that sees the heap as it is from now on.
func (h *movingHeap) fresh() *reader {
	h.cache.Forget()
	return &reader{memory: &h.cache}
}

// follow is decode for one of a batch, whose failure must not spoil the others. It gives 0 then.
func (h *movingHeap) follow(reference uint64) uint64 {
	switch {
	case reference == 0:
		return 0
	case h.collector != ZGC && (h.collector != Shenandoah || h.unforwarded):
		return h.narrowReference.expand(reference)
	}
	r := &reader{memory: &h.cache}
	if object := h.decode(r, reference); r.err == nil {
		return object
	}
	return 0
}

// want adds to the next fetch.
func (h *movingHeap) want(address, size uint64) {
	h.spans = append(h.spans, proc.Span{Address: address, Into: h.room(size)})
}

func (h *movingHeap) room(size uint64) []byte {
	const arenaBytes = 256 << 10
	used := uint64(len(h.arena))
	if used+size > uint64(cap(h.arena)) {
		h.arena, used = make([]byte, 0, max(size, min(2*uint64(cap(h.arena)), 16*arenaBytes), arenaBytes)), 0
	}
	h.arena = h.arena[:used+size]
	return h.arena[used:]
}

// copies are the result of a fetch. They are valid until the next want, and their bytes until the next attempt.
type copies []proc.Span

// fetchInOrder reads all that is wanted, one after the other.
func (h *movingHeap) fetchInOrder() copies {
	h.vm.memory.ReadMany(h.spans)
	return h.fetched()
}

// fetch reads all that is wanted. The kernel's cost is by the span, and objects that were made together mostly lie
// together, so it reads neighbours as one.
func (h *movingHeap) fetch() copies {
	const near, longest = 1024, 32 << 10
	order := make([]int, len(h.spans))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(h.spans[a].Address, h.spans[b].Address) })
	var joined []proc.Span
	var members [][]int
	for len(order) > 0 {
		start, count, length := h.spans[order[0]].Address, 0, uint64(0)
		for ; count < len(order) && h.spans[order[count]].Address-start <= min(length+near, longest); count++ {
			span := &h.spans[order[count]]
			length = max(length, span.Address-start+uint64(len(span.Into)))
		}
		into := h.spans[order[0]].Into
		if count > 1 {
			into = h.room(length)
		}
		joined, members, order = append(joined, proc.Span{Address: start, Into: into}), append(members, order[:count]), order[count:]
	}
	h.vm.memory.ReadMany(joined)
	for i, whole := range joined {
		for _, member := range members[i] {
			if span := &h.spans[member]; whole.OK {
				span.Into, span.OK = whole.Into[span.Address-whole.Address:][:len(span.Into)], true
			} else if len(members[i]) > 1 { // one of them may reach past the heap's end
				span.OK = h.vm.memory.Read(span.Address, span.Into) == nil
			}
		}
	}
	return h.fetched()
}

func (h *movingHeap) fetched() copies {
	fetched := h.spans
	h.spans = h.spans[:0]
	h.cache.Forget()
	return fetched
}

// at gives nil for memory that could not be read.
func (c copies) at(i int) []byte {
	if !c[i].OK {
		return nil
	}
	return c[i].Into
}

// classIn returns the class of a copied object, or nil.
func (h *movingHeap) classIn(object []byte) *class {
	if object == nil || h.unforwarded && object[0]&markLockBits == markForwarded {
		return nil
	}
	address := h.narrowClass.expand(h.classPointer.in(object) >> h.classShift)
	c, seen := h.known[address]
	if !seen {
		c = h.classAt(h.vm.reader(), address)
		h.known[address] = c
	}
	return c
}

// is reports whether a copied object is of just the given class.
func (h *movingHeap) is(object []byte, c *class) bool {
	found := h.classIn(object)
	return found != nil && found.address == c.address
}
