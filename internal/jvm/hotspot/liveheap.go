package hotspot

import (
	"time"

	"jtop/internal/analysis/holders"
	"jtop/internal/jvm/proc"
)

// LiveHeap is a JVM's heap for one walk. It is not safe for concurrent use.
type LiveHeap struct {
	*FieldReader
	// Frames yields what the threads' frames may refer to, each with the name of its method. It may be nil.
	Frames func(yield func(place string, pointers []Pointer))

	owns     func(class string) bool
	lines    *lineCache
	metadata *pageCache
	types    map[uint64]*holders.Type // by the address of the Klass; nil for what is none
	recent   [4096]struct {
		class uint64
		*holders.Type
	}
	fields  map[fieldKey]*holders.Field
	places  map[string]*holders.Field
	classes []uint64

	reserved          proc.Range
	oneAddress        func(uint64) uint64
	epoch             uint32
	seen              collections
	refreshed, opened time.Time
	waited            time.Duration
}

// NewLiveHeap takes a test for the application's classes.
func (vm *VM) NewLiveHeap(owns func(class string) bool) (*LiveHeap, error) {
	fields, err := vm.NewFieldReader()
	if err != nil {
		return nil, err
	}
	h := &LiveHeap{
		FieldReader: fields, owns: owns, lines: &lineCache{Memory: vm.memory}, metadata: newPageCache(vm.memory),
		types: map[uint64]*holders.Type{}, fields: map[fieldKey]*holders.Field{}, seen: fields.heap.collections(), opened: time.Now(),
		places: map[string]*holders.Field{}, reserved: vm.heapRange(), oneAddress: vm.oneAddress(),
	}
	return h, h.listClasses()
}

func (h *LiveHeap) isConcurrent() bool {
	return h.heap.collector == ZGC || h.heap.collector == Shenandoah
}

// Epoch implements holders.Heap. A JVM can spend nearly all its time in pauses, or hang in one, so the waiting has a limit.
func (h *LiveHeap) Epoch() uint32 {
	const patience, stale = time.Second, 20 * time.Millisecond
	now := h.heap.collections()
	for began := time.Now(); now.paused && h.waited < patience+time.Since(h.opened)/2 && time.Since(began) < patience; now = h.heap.collections() {
		time.Sleep(time.Millisecond)
		h.waited += time.Millisecond
	}
	// These collectors move objects at any time of a cycle, and tell only of its beginning.
	if now != h.seen || h.isConcurrent() && now.begun > 0 && time.Since(h.refreshed) > stale {
		h.epoch, h.seen, h.refreshed = h.epoch+1, now, time.Now()
		h.lines.forget()
	}
	return h.epoch
}

// InPause implements holders.Heap.
func (h *LiveHeap) InPause() bool { return h.seen.paused }

// Prefetch implements holders.Heap.
func (h *LiveHeap) Prefetch(addresses []uint64) { h.lines.prefetch(addresses) }

func (h *LiveHeap) typeAt(object uint64) *holders.Type {
	o := h.heap.objects
	if object%8 != 0 || object < pageSize {
		return nil
	}
	word := h.lines.word(object+o.classPointer.offset, o.classPointer.size)
	if word == 0 {
		return nil
	}
	address := o.narrowClass.expand(word >> o.classShift)
	recent := &h.recent[address/64%uint64(len(h.recent))]
	if recent.class != address {
		recent.class, recent.Type = address, h.typeOf(address)
	}
	return recent.Type
}

// Read implements holders.Heap.
func (h *LiveHeap) Read(address uint64) holders.Object {
	o := h.heap.objects
	// A full collection sets the same bits to mark an object, and leaves no address there.
	if mark := h.lines.word(address, 8); mark&markLockBits == markForwarded && o.collector != ZGC {
		copied := h.typeAt(mark &^ markLockBits)
		if copied != nil && (o.classShift > 0 || copied == h.typeAt(address)) {
			address = mark &^ markLockBits
		}
	}
	found := holders.Object{Address: address, Type: h.typeAt(address)}
	if found.Type == nil {
		return found
	}
	s := found.Type.Layout.(*shape)
	if s.layout > 0 {
		found.Bytes = int64(s.instanceBytes())
		if s.frameWords.found {
			found.Bytes += 8 * int64(h.lines.word(address+s.frameWords.offset, 4))
		}
		return found
	}
	length := h.lines.word(address+o.arrayLength.offset, 4)
	found.Bytes = int64(s.headerBytes()+length<<(s.layout&0xff%8)+7) &^ 7
	if found.Type.Container {
		found.Length = int(length)
	}
	return found
}

// Reread implements holders.Heap.
func (h *LiveHeap) Reread(slot uint64) uint64 {
	o := h.heap.objects
	value := h.lines.word(slot, o.referenceBytes)
	switch {
	case value == 0:
		return 0
	case o.collector == ZGC:
		r := reader{memory: h.lines}
		return h.oneAddress(o.resolve(&r, value))
	}
	return o.narrowReference.expand(value)
}

// Edges implements holders.Heap.
func (h *LiveHeap) Edges(edges []holders.Edge, o *holders.Object, from, to int) []holders.Edge {
	s := o.Type.Layout.(*shape)
	add := func(slot uint64, field *holders.Field) {
		if target := h.Reread(slot); target != 0 {
			edges = append(edges, holders.Edge{Target: target, Slot: slot, Field: field})
		}
	}
	for _, r := range s.references {
		add(o.Address+r.offset, r.field)
	}
	for i := from; i < to; i++ {
		add(o.Address+s.headerBytes()+uint64(i)*h.heap.referenceBytes, nil)
	}
	if s.frameWords.found {
		edges = h.appendFrozen(edges, o, s)
	}
	return edges
}

// ObjectAt returns what an edge leads to now. Call it within an attempt.
func (h *LiveHeap) ObjectAt(edge holders.Edge) Object {
	h.lines.forget()
	if edge.Slot != 0 {
		edge.Target = h.Reread(edge.Slot)
	}
	return h.heap.objectAt(&reader{memory: &h.heap.cache}, h.Read(edge.Target).Address)
}
