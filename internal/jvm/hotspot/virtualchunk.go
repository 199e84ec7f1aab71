package hotspot

import "hash/maphash"

// Limits on a virtual thread's frames in the heap.
const (
	maxChunks      = 256
	maxFrozenBytes = 4 << 20
	lockStackSlots = 8
)

// chunkLayout locates the fields of a Continuation and of its StackChunks.
type chunkLayout struct {
	class             *class
	continuationBytes uint64
	tail              field // of the Continuation
	parent, owner     field
	size, sp, bottom  field // in words
	argumentWords     field // stands for bottom before JDK 23
	flags, locks      field
}

func (o *objects) chunkLayout(need *needs) chunkLayout {
	r := o.vm.reader()
	continuation, chunk := o.alsoWellKnown("jdk/internal/vm/Continuation"), o.alsoWellKnown("jdk/internal/vm/StackChunk")
	need.check(continuation != nil && chunk != nil, "jdk.internal.vm.StackChunk")
	if continuation == nil || chunk == nil {
		return chunkLayout{}
	}
	of := func(name string) field { return o.fieldOf(r, chunk, name) }
	l := chunkLayout{
		class: chunk, continuationBytes: continuation.instanceBytes(), tail: o.fieldOf(r, continuation, "tail"),
		parent: of("parent"), owner: of("cont"), size: of("size"), sp: of("sp"), bottom: of("bottom"),
		argumentWords: of("argsize"), flags: of("flags"), locks: of("lockStackSize"),
	}
	hasLinks := l.tail.found && l.parent.found && l.owner.found
	hasBounds := l.size.found && l.sp.found && (l.bottom.found || l.argumentWords.found)
	need.check(hasLinks && hasBounds, "the fields of jdk.internal.vm.StackChunk")
	return l
}

func (l *chunkLayout) headerBytes() uint64 { return l.class.instanceBytes() }

// bytes is the length of a chunk's header and stack, or more than maxFrozenBytes.
func (l *chunkLayout) bytes(header []byte) uint64 {
	return l.headerBytes() + 8*min(l.size.in(header), maxFrozenBytes)
}

// appendFrames adds the part of a copied chunk that is in use, if any is.
func (l *chunkLayout) appendFrames(chunks []Chunk, address uint64, copied []byte) (_ []Chunk, ok bool) {
	size, sp, end := l.size.in(copied), l.sp.in(copied), l.bottom.in(copied)
	if !l.bottom.found {
		end = size - l.argumentWords.in(copied)
	}
	switch {
	case l.bytes(copied) != uint64(len(copied)) || end > size || sp > size:
		return chunks, false
	case sp >= end:
		return chunks, true
	case sp < 2:
		return chunks, false
	}
	from := l.headerBytes() + 8*(sp-2)
	return append(chunks, Chunk{Start: address + from, Data: copied[from : l.headerBytes()+8*end]}), true
}

var imprintSeed = maphash.MakeSeed()

// imprint relies on each wait leaving some new object or count among the frames, and on the JVM never again using
// a chunk that the collector has seen.
func (l *chunkLayout) imprint(address uint64, copied []byte) uint64 {
	const seenByCollector = 0x8
	if l.flags.in(copied)&seenByCollector != 0 {
		return 0
	}
	return maphash.Bytes(imprintSeed, copied[l.headerBytes():]) ^ address | 1
}

// lockStack lists the objects that an unmounted thread has locked without a record of the JVM's.
func (o *objects) lockStack(l *chunkLayout, copied []byte) (held []uint64) {
	const hasBitmap = 0x10 // the collector has been through the chunk, and compressed its references
	for i := range min(l.locks.in(copied), lockStackSlots) {
		pointer := field{offset: l.headerBytes() + 8*i, size: 8}.in(copied)
		if l.flags.in(copied)&hasBitmap != 0 && o.referenceBytes == 4 {
			pointer = o.narrowReference.expand(uint64(uint32(pointer)))
		}
		held = append(held, pointer)
	}
	return held
}

// FrozenReader reads the frames that mounted virtual threads still have in the heap. It is not safe for concurrent use.
type FrozenReader struct {
	objects *objects
	layout  chunkLayout
	carrier field // of JavaThread
}

// NewFrozenReader fails on a JVM that is too old for virtual threads.
func (vm *VM) NewFrozenReader() (*FrozenReader, error) {
	o, err := vm.newObjects()
	if err != nil {
		return nil, err
	}
	need := vm.needs()
	f := &FrozenReader{objects: o, layout: o.chunkLayout(need), carrier: need.field("JavaThread::_threadObj")}
	return f, need.err()
}

// Read returns the chunks of the virtual thread that a JavaThread carries. They hold only while that does not run,
// which the caller must check.
func (f *FrozenReader) Read(javaThread uint64) (chunks []Chunk) {
	o, l, r := f.objects, &f.layout, f.objects.vm.reader()
	continuation := o.member(r, o.root(r, r.get(javaThread, f.carrier), true), "cont")
	if continuation == 0 {
		return nil
	}
	left := uint64(maxFrozenBytes)
	for chunk, count := o.reference(r, continuation, l.tail), 0; chunk != 0 && r.require(count < maxChunks); count++ {
		copied := r.bytes(chunk, l.bytes(r.bytes(chunk, l.headerBytes(), left)), left)
		left -= uint64(len(copied))
		var ok bool
		chunks, ok = l.appendFrames(chunks, chunk, copied)
		r.require(ok && o.decode(r, l.owner.in(copied)) == continuation)
		chunk = o.decode(r, l.parent.in(copied))
	}
	if r.err != nil {
		return nil
	}
	return chunks
}

// Hides reports whether Java's own stack traces leave a method out, as they do the JDK's plumbing and lambdas' classes.
// It knows only the JDKs that have virtual threads.
func (c *Code) Hides(method uint64) bool {
	const hidden = 1 << 12 // of ConstMethodFlags
	r := c.reader()
	return c.vm.Version.Major >= 21 && r.get(r.get(method, c.method.constMethod), c.method.flags)&hidden != 0
}
