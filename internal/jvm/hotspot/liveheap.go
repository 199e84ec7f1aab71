package hotspot

import (
	"slices"
	"strings"
	"time"

	"jtop/internal/analysis/holders"
	"jtop/internal/jvm/proc"
	"jtop/internal/known"
	"jtop/internal/text"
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
	fields map[fieldKey]*holders.Field

	reserved          proc.Range
	oneAddress        func(uint64) uint64
	epoch             uint32
	seen              collections
	refreshed, opened time.Time
	waited            time.Duration
}

type fieldKey struct {
	class uint64
	name  string
}

// shape is a class as a walk needs it.
type shape struct {
	*class
	references []reference
	frameWords field // of a StackChunk
	firstWord  field
}

type reference struct {
	offset uint64
	field  *holders.Field
}

// NewLiveHeap takes a test for the application's classes.
func (vm *VM) NewLiveHeap(owns func(class string) bool) (*LiveHeap, error) {
	fields, err := vm.NewFieldReader()
	if err != nil {
		return nil, err
	}
	return &LiveHeap{
		FieldReader: fields, owns: owns, lines: &lineCache{Memory: vm.memory}, metadata: newPageCache(vm.memory),
		types: map[uint64]*holders.Type{}, fields: map[fieldKey]*holders.Field{}, seen: fields.heap.collections(), opened: time.Now(),
		reserved: vm.heapRange(), oneAddress: vm.oneAddress(),
	}, nil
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

// typeOf reads past the cache for a class that may be younger than that.
func (h *LiveHeap) typeOf(address uint64) *holders.Type {
	const mostTypes = 1 << 20
	t, met := h.types[address]
	if met || len(h.types) >= mostTypes {
		return t
	}
	r := &reader{memory: h.metadata}
	c := h.heap.classAt(r, address)
	if c == nil {
		r = h.heap.vm.reader()
		c = h.heap.classAt(r, address)
	}
	if c != nil && c.layout != 0 {
		t = h.describe(r, c)
	}
	h.types[address] = t
	return t
}

func isContainer(c *class) bool {
	isCollection := slices.ContainsFunc(known.CollectionBases, func(base string) bool { return c.extends(strings.ReplaceAll(base, ".", "/")) })
	return c.layout < 0 && len(c.name) > len("[B") || c.layout > 0 && (isCollection || known.IsContainer(c.dotted))
}

func (h *LiveHeap) describe(r *reader, c *class) *holders.Type {
	s := &shape{class: c}
	t := &holders.Type{Name: text.TypeName(c.name), Container: isContainer(c), Layout: s}
	t.Owner = c.layout > 0 && !t.Container && !known.InJDK(c.dotted) && !strings.Contains(c.name, "$$Lambda")
	t.Own = t.Owner && h.owns(c.dotted)
	if c.name == "jdk/internal/vm/StackChunk" {
		s.frameWords, s.firstWord = h.heap.fieldOf(r, c, "size"), h.heap.fieldOf(r, c, "sp")
	}
	h.heap.fieldOf(r, c, "") // reads the fields of all its superclasses
	for declarer := c; declarer != nil && c.layout > 0; declarer = declarer.super {
		for _, f := range declarer.declared {
			isWeak := declarer.name == "java/lang/ref/Reference" && (f.name == "referent" || f.name == "discovered")
			if _, primitive := primitiveBytes[f.typeName]; primitive || f.static || isWeak || f.offset >= c.instanceBytes() {
				continue
			}
			var field *holders.Field
			if t.Owner && !known.InJDK(declarer.dotted) || slices.Contains(known.TellingFields, f.name) && known.InJDK(declarer.dotted) {
				field = h.fieldNamed(declarer, f.name, false)
			}
			s.references = append(s.references, reference{f.offset, field})
		}
	}
	return t
}

func (h *LiveHeap) fieldNamed(owner *class, name string, static bool) *holders.Field {
	key := fieldKey{owner.address, name}
	if h.fields[key] == nil {
		h.fields[key] = &holders.Field{Owner: owner.dotted, Name: name, Static: static, Own: h.owns(owner.dotted), Class: owner.address}
	}
	return h.fields[key]
}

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

// ObjectAt returns what an edge leads to now. Call it within an attempt.
func (h *LiveHeap) ObjectAt(edge holders.Edge) Object {
	h.lines.forget()
	if edge.Slot != 0 {
		edge.Target = h.Reread(edge.Slot)
	}
	return h.heap.objectAt(&reader{memory: &h.heap.cache}, h.Read(edge.Target).Address)
}
