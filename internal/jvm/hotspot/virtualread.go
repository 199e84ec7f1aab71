package hotspot

import (
	"bytes"
	"slices"

	"jtop/internal/secret"
)

// A batch of threads is read level by level, with one fetch for each: the threads, their continuations and names,
// the headers of their chunks. That only finds where things are. The last fetch then copies the way from each thread
// to its frames and back again, within microseconds, and all must still fit together. If jtop is preempted halfway
// and the thread runs meanwhile, one half still vouches for the frames.

const (
	// shortName is how much of a name is fetched before its length is known.
	shortName = 64
	// framesPerFetch bounds the bytes of the last fetch.
	framesPerFetch = 1 << 20
)

// link is a reference and where it led. If it still leads there later, the object has not moved meanwhile.
type link struct{ reference, address uint64 }

// reading is what is known so far of one entry of a set.
type reading struct {
	VirtualThread
	hash                                    uint32
	outcome                                 outcome
	state                                   uint64
	hasScope                                bool
	thread, continuation, name, text, block link
	latin1                                  bool
	waiter                                  uint64
	chunks                                  []chunkPlace
	nextChunk, frozenBytes                  uint64
	copy                                    int // its first in the current fetch
}

type chunkPlace struct{ address, bytes uint64 }

type outcome uint8

const (
	pending outcome = iota
	failed
	skipped // no virtual thread, or none that lives, or visited before
	visited
)

func (t *reading) require(plausible bool) bool {
	if !plausible {
		t.outcome = failed
	}
	return t.outcome == pending
}

func (h *movingHeap) linkOf(reference uint64) link { return link{reference, h.follow(reference)} }

// level fetches for each pending thread, and then lets it take its copies.
func (v *VirtualReader) level(batch []reading, want func(*reading), fetch func() copies, take func(*reading, copies)) {
	for i := range batch {
		if t := &batch[i]; t.outcome == pending {
			t.copy = len(v.spans)
			want(t)
		}
	}
	fetched := fetch()
	for i := range batch {
		if t := &batch[i]; t.outcome == pending {
			take(t, fetched[t.copy:])
		}
	}
}

// readBatch visits the threads of some entries, but for those in done, to which it adds them. It returns the
// number of those that it could not read.
func (v *VirtualReader) readBatch(set *VirtualSet, entries []hashEntry, done map[int64]bool, undisturbed func() bool, visit func(*reading) bool) (failures int) {
	batch := make([]reading, len(entries))
	for i, entry := range entries {
		batch[i] = reading{hash: entry.hash, thread: v.linkOf(entry.key)}
		batch[i].Set = set
	}
	v.level(batch, v.wantThread, v.fetch, func(t *reading, c copies) { v.takeThread(t, c.at(0), done) })
	v.level(batch, v.wantParts, v.fetch, v.takeParts)
	v.level(batch, v.wantNameAndTail, v.fetch, v.takeNameAndTail)
	for slices.ContainsFunc(batch, func(t reading) bool { return t.outcome == pending && t.nextChunk != 0 }) {
		v.level(batch, v.wantChunk, v.fetch, v.takeChunk)
	}
	for rest := batch; len(rest) > 0; {
		count, size := 0, uint64(0)
		for ; count < len(rest) && size < framesPerFetch; count++ {
			size += rest[count].frozenBytes
		}
		v.level(rest[:count], v.wantAll, v.fetchInOrder, v.takeAll)
		calm := undisturbed()
		for i := range rest[:count] {
			if t := &rest[i]; t.outcome == pending && t.require(calm && visit(t)) {
				t.outcome, done[t.ID] = visited, true
			} else if t.outcome == failed {
				failures++
			}
			rest[i].Chunks = nil
		}
		rest = rest[count:]
	}
	return failures
}

func (v *VirtualReader) wantThread(t *reading) {
	v.want(t.thread.address, v.layout.thread.instanceBytes())
}

func (v *VirtualReader) takeThread(t *reading, thread []byte, done map[int64]bool) {
	l := &v.layout
	if !v.is(thread, l.thread) {
		// An executor can hold platform threads, which are smaller, so that the copy may have failed.
		if t.require(v.classOf(v.vm.reader(), t.thread.address).isPlatformThread()) {
			t.outcome = skipped
		}
		return
	}
	t.ID, t.state = int64(l.id.in(thread)), l.state.in(thread)&^l.suspended
	if !t.require(spread(uint32(t.ID)) == t.hash) {
		return
	}
	if t.state == l.unstarted || t.state == l.terminated || done[t.ID] {
		t.outcome = skipped
		return
	}
	t.name, t.hasScope = v.linkOf(l.name.in(thread)), v.follow(l.scope.in(thread)) != 0
	t.Status = l.statuses[t.state]
	if t.Status == 0 {
		t.Mounted, t.Status = true, statusRunnable
		return
	}
	t.continuation = v.linkOf(l.continuation.in(thread))
	if t.Status&statusParked != 0 {
		t.block = v.linkOf(l.blocker.in(thread))
	} else if t.Status != statusRunnable {
		t.waiter = l.waiter.in(thread)
	}
}

func (c *class) isPlatformThread() bool {
	return c.extends("java/lang/Thread") && !c.extends("java/lang/VirtualThread")
}

func (v *VirtualReader) wantParts(t *reading) {
	v.want(t.name.address, v.layout.text.instanceBytes())
	if !t.Mounted {
		v.want(t.continuation.address, v.layout.chunk.continuationBytes)
	}
	if t.block.address != 0 {
		v.want(t.block.address, v.classPointer.offset+v.classPointer.size)
	} else if t.waiter != 0 {
		v.want(t.waiter, waiterBytes)
	}
}

func (v *VirtualReader) takeParts(t *reading, c copies) {
	if !t.require(v.is(c.at(0), v.layout.text)) {
		return
	}
	t.text, t.latin1 = v.linkOf(v.stringValue.in(c.at(0))), v.stringCoder.in(c.at(0)) == 0
	if t.Mounted || !t.require(v.classIn(c.at(1)).extends("jdk/internal/vm/Continuation")) {
		return
	}
	t.nextChunk = v.follow(v.layout.chunk.tail.in(c.at(1)))
	if t.block.address != 0 {
		t.Wait = blockerWait(v.classIn(c.at(2)), t.block.address)
		t.require(t.Wait.Class != "")
	} else if t.waiter != 0 {
		t.Wait = v.monitorWaitOf(t, c.at(2))
		t.require(t.Wait.Class != "")
	}
}

func (v *VirtualReader) wantNameAndTail(t *reading) {
	v.wantChunk(t)
	v.want(t.text.address, v.arrayLength.offset+8+shortName)
}

func (v *VirtualReader) takeNameAndTail(t *reading, c copies) {
	array := c.at(0)
	if t.nextChunk != 0 {
		array = c.at(1)
	}
	v.takeChunk(t, c)
	length := v.arrayLength.in(array)
	if class := v.classIn(array); class.extends("[B") && t.latin1 && class.headerBytes()+length <= uint64(len(array)) {
		if text := array[class.headerBytes():][:length]; !slices.ContainsFunc(text, func(b byte) bool { return b >= 0x80 }) {
			t.Name = secret.Name(string(text))
			return
		}
	}
	r := &reader{memory: &v.cache}
	t.Name = secret.Name(v.string(r, t.name.address))
	t.require(r.err == nil)
}

func (v *VirtualReader) wantChunk(t *reading) {
	if t.nextChunk != 0 {
		v.want(t.nextChunk, v.layout.chunk.headerBytes())
	}
}

func (v *VirtualReader) takeChunk(t *reading, c copies) {
	if l := &v.layout.chunk; t.nextChunk != 0 {
		header := c.at(0)
		t.chunks = append(t.chunks, chunkPlace{t.nextChunk, l.bytes(header)})
		t.nextChunk, t.frozenBytes = v.follow(l.parent.in(header)), t.frozenBytes+l.bytes(header)
		t.require(v.is(header, l.class) && len(t.chunks) <= maxChunks && t.frozenBytes <= maxFrozenBytes)
	}
}

func (v *VirtualReader) wantAll(t *reading) {
	v.wantThread(t)
	if t.Mounted {
		return
	}
	l := &v.layout.chunk
	v.want(t.continuation.address, l.continuationBytes)
	for _, chunk := range t.chunks {
		v.want(chunk.address, chunk.bytes)
	}
	if len(t.chunks) > 0 {
		v.want(t.chunks[0].address, l.headerBytes())
	}
	v.want(t.continuation.address, l.continuationBytes)
	v.wantThread(t)
}

func (v *VirtualReader) takeAll(t *reading, c copies) {
	l := &v.layout
	for _, unmoved := range []link{t.thread, t.continuation, t.name, t.text, t.block} {
		t.require(v.follow(unmoved.reference) == unmoved.address)
	}
	if !t.require(v.isStill(t, c.at(0))) || t.Mounted {
		return
	}
	next := l.chunk.tail.in(c.at(1))
	for i, place := range t.chunks {
		copied := c.at(2 + i)
		var ok bool
		t.Chunks, ok = l.chunk.appendFrames(t.Chunks, place.address, copied)
		if !t.require(ok && v.is(copied, l.chunk.class) && v.follow(next) == place.address &&
			v.follow(l.chunk.owner.in(copied)) == t.continuation.address) {
			return
		}
		next = l.chunk.parent.in(copied)
	}
	last := 2 + len(t.chunks)
	if len(t.chunks) > 0 {
		t.require(bytes.Equal(c.at(last), c.at(2)[:l.chunk.headerBytes()]))
		t.Holds, t.Imprint, last = v.lockStack(&l.chunk, c.at(2)), l.chunk.imprint(t.chunks[0].address, c.at(2)), last+1
	}
	sameTail := v.classIn(c.at(1)) != nil && l.chunk.tail.in(c.at(1)) == l.chunk.tail.in(c.at(last))
	t.require(sameTail && v.follow(next) == 0 && v.isStill(t, c.at(last+1)) && (len(t.Chunks) > 0 || t.Status == statusRunnable))
}

// isStill reports whether a later copy of a thread shows it as the first did.
func (v *VirtualReader) isStill(t *reading, thread []byte) bool {
	l := &v.layout
	if !v.is(thread, l.thread) || int64(l.id.in(thread)) != t.ID || v.follow(l.name.in(thread)) != t.name.address {
		return false
	}
	if t.Mounted {
		return true
	}
	sameState := l.state.in(thread)&^l.suspended == t.state && v.follow(l.continuation.in(thread)) == t.continuation.address
	sameBlocker := t.Status&statusParked == 0 || v.follow(l.blocker.in(thread)) == t.block.address
	return sameState && sameBlocker && (t.waiter == 0 || l.waiter.in(thread) == t.waiter)
}
