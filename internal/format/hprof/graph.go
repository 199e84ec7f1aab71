package hprof

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"jtop/internal/text"
)

// graph is the objects, and the references between them that hold.
type graph struct {
	offsets []uint64 // of each object's record
	shapes  []shape
	first   []uint32 // each object's first edge; 0 if it has none
	edges   []Object // each object's are followed by Root

	cutArrays map[Object]int64 // the true sizes of those that are too large for a record
	alignment int64            // of objects in the heap
}

// shape is all that an object's size depends on.
type shape struct{ class, length uint32 }

var errTooLarge = errors.New("the dump has more than 4 billion objects and references, which is jtop's limit")

// buildGraph goes through the heap three times: for its records, for the objects' addresses, and for the references.
func (d *Dump) buildGraph(j *job, found *contents) error {
	pages := newPageSet(len(d.data))
	all, err := d.surveyHeap(j, found.segments, pages)
	if err != nil {
		return err
	}
	if err := cmp.Or(d.readClasses(found, all.classes), d.addresses.prepare(&d.scratch, pages, all.idBits)); err != nil {
		return err
	}
	d.readRoots(found, all.roots)
	j.begin("numbering objects", len(all.pieces))
	rooms, classValues := make([]int, len(all.pieces)), make([][]uint64, len(all.pieces))
	if err := j.each(len(rooms), func(i int) error { rooms[i], classValues[i] = d.markPiece(all.pieces[i]); return j.advance(1) }); err != nil {
		return err
	}
	for _, id := range slices.Concat(classValues...) {
		d.addRoot(id, tagUnknownRoot)
	}
	count := 1 + d.addresses.count()

	// Edges lie in the order of the file. After them come those of classes, and last those of Root.
	starts, end := make([]int, len(rooms)), 1
	for i, room := range rooms {
		starts[i], end = end, end+room
	}
	total := end + d.roomForTheRest(count)
	if total >= math.MaxUint32 {
		return errTooLarge
	}
	s := &d.scratch
	if err := cmp.Or(allocate(s, &d.offsets, count), allocate(s, &d.shapes, count), allocate(s, &d.first, count), allocate(s, &d.edges, total)); err != nil {
		return err
	}
	end = d.fillClasses(end)
	j.begin("following references", len(starts))
	if err := j.each(len(starts), func(i int) error { d.fillPiece(all.pieces[i], starts[i]); return j.advance(1) }); err != nil {
		return err
	}
	d.fillRoots(end)
	return nil
}

func (d *Dump) surveyHeap(j *job, segments []span, pages *pageSet) (all survey, err error) {
	j.begin("reading", len(d.data))
	surveys := make([]survey, len(segments))
	err = j.each(len(segments), func(i int) (err error) {
		surveys[i], err = d.surveySegment(j, segments[i], pages)
		return err
	})
	for _, s := range surveys {
		all.pieces, all.classes, all.roots = append(all.pieces, s.pieces...), append(all.classes, s.classes...), append(all.roots, s.roots...)
		all.idBits, all.objects = all.idBits|s.idBits, all.objects+s.objects
		if s.damagedAt != 0 {
			d.incomplete("The dump is damaged after %s.", text.Bytes(int64(s.damagedAt)))
		}
	}
	switch {
	case err != nil:
		return all, err
	case all.objects >= math.MaxUint32-1:
		return all, errTooLarge
	case all.objects == 0 && d.Truncated:
		return all, errors.New("the dump is truncated or damaged before its first object: take it, or copy it, again")
	case all.objects == 0:
		return all, errors.New("the dump has no objects")
	}
	return all, nil
}

// eachReference passes on the ids, other than null, that the instance or array in [at, end) holds.
func (d *Dump) eachReference(c *class, at, end int, each func(id uint64)) {
	if !c.isRoot { // an edge to a root changes nothing
		each(c.id)
	}
	values := d.valuesAt(at)
	switch d.data[at] {
	case tagInstance:
		if c.isThread {
			for _, l := range d.locals[d.id(at+1)] {
				each(l.id)
			}
		}
		if id := d.awaitingFinalizer(c, values, end); id != 0 {
			each(id)
		}
		for _, offset := range c.references {
			if slot := values + int(offset); slot+d.idBytes > end {
				return
			} else if id := d.id(slot); id != 0 {
				each(id)
			}
		}
	case tagObjectArray:
		for slot := values; slot < end; slot += d.idBytes {
			if id := d.id(slot); id != 0 {
				each(id)
			}
		}
	}
}

// awaitingFinalizer returns what a queued Finalizer refers to. No collection frees that until finalize has run.
func (d *Dump) awaitingFinalizer(c *class, values, end int) uint64 {
	if !c.isFinalizer || values+max(c.queueLink, c.referent)+d.idBytes > end || d.id(values+c.queueLink) == 0 {
		return 0
	}
	return d.id(values + c.referent)
}

// classAt returns the class of the instance or array at an offset.
func (d *Dump) classAt(at int) *class {
	switch d.data[at] {
	case tagInstance:
		return d.classByID(d.id(at + 5 + d.idBytes))
	case tagObjectArray:
		return d.classByID(d.id(at + 9 + d.idBytes))
	}
	return d.primitiveArrays[d.data[at+9+d.idBytes]]
}

// markPiece enters a piece's objects in the index, and returns the most edges that they can need. It also
// returns the maps of ClassValue, each of which a class holds in a field that dumps leave out.
func (d *Dump) markPiece(piece span) (room int, classValues []uint64) {
	var end int
	for at := piece.start; at < piece.end; at = end {
		end = d.recordEnd(at, piece.end)
		tag := d.data[at]
		if !isObjectTag(tag) || d.id(at+1) == 0 {
			continue
		}
		d.addresses.mark(d.id(at + 1))
		if tag == tagInstance || tag == tagObjectArray {
			before, c := room, d.classAt(at)
			if c.name == classValueMap {
				classValues = append(classValues, d.id(at+1))
			}
			d.eachReference(c, at, end, func(uint64) { room++ })
			if room > before {
				room++ // for the end
			}
		}
	}
	return room, classValues
}

func (d *Dump) roomForTheRest(count int) int {
	room := len(d.rootIDs) + 1
	if d.Truncated {
		room += count // any object may turn out to be a root
	}
	for _, c := range d.all {
		room += len(c.statics) + 5
	}
	return room
}

// edgeWriter writes one object's edges after another.
type edgeWriter struct {
	*Dump
	start, next int
}

func (w *edgeWriter) add(id uint64) {
	if target := w.addresses.find(id); target != Root {
		w.edges[w.next] = target
		w.next++
	}
}

func (w *edgeWriter) finish(o Object) {
	if w.next > w.start {
		w.first[o] = uint32(w.start)
		w.next++
		w.start = w.next
	}
}

func (d *Dump) fillClasses(start int) (end int) {
	w := edgeWriter{d, start, start}
	d.mirrors = map[Object]*class{}
	for _, c := range d.all {
		if c.at != 0 {
			o := d.addresses.find(c.id)
			d.mirrors[o], d.offsets[o], d.shapes[o].class = c, uint64(c.at), d.classClass.number
			d.classReferences(c, func(_ string, id uint64) { w.add(id) })
			w.finish(o)
		}
	}
	return w.next
}

func (d *Dump) fillPiece(piece span, start int) {
	w := edgeWriter{d, start, start}
	var end int
	for at := piece.start; at < piece.end; at = end {
		end = d.recordEnd(at, piece.end)
		tag := d.data[at]
		if !isObjectTag(tag) || tag == tagClass {
			continue
		}
		// Of two records with one address, only one counts.
		o := d.addresses.find(d.id(at + 1))
		if o == Root || !atomic.CompareAndSwapUint64(&d.offsets[o], 0, uint64(at)) {
			continue
		}
		c := d.classAt(at)
		s := shape{class: c.number}
		if tag != tagInstance {
			s.length = d.u32(at + 5 + d.idBytes)
		} else if slot := d.valuesAt(at) + c.stackWords; c.stackWords >= 0 && slot+4 <= end {
			s.length = d.u32(slot)
		}
		d.shapes[o] = s
		if tag == tagPrimitiveArray {
			continue
		}
		d.eachReference(c, at, end, w.add)
		w.finish(o)
	}
}

func (d *Dump) fillRoots(start int) {
	w := edgeWriter{d, start, start}
	d.first[Root] = uint32(w.start)
	for _, id := range d.rootIDs {
		w.add(id)
	}
}

// edgesOf returns what an object holds.
func (d *Dump) edgesOf(o Object) []Object {
	start := d.first[o]
	end := start
	for d.edges[end] != Root {
		end++
	}
	return d.edges[start:end]
}

func (d *Dump) address(o Object) uint64 { return d.id(int(d.offsets[o]) + 1) }
