package hprof

import (
	"fmt"

	"jtop/internal/text"
)

// layout is how a JVM lays out its objects. A dump does not say: it writes no headers, and every reference in full.
type layout struct {
	header, arrayHeader, reference, alignment int64
	// padded means that a class's fields do not fill the gap after its superclass's, as before JDK 15.
	padded bool
}

// possibleLayouts has the commonest first.
func (d *Dump) possibleLayouts() (all []layout) {
	headers, references := [][2]int64{{12, 16}, {8, 12}, {16, 24}, {16, 20}}, []int64{4, 8}
	if d.idBytes == 4 {
		headers, references = [][2]int64{{8, 12}}, []int64{4}
	}
	for alignment := int64(8); alignment <= max(8, int64(1)<<d.addresses.alignShift); alignment *= 2 {
		for _, header := range headers {
			for _, reference := range references {
				all = append(all, layout{header[0], header[1], reference, alignment, false}, layout{header[0], header[1], reference, alignment, true})
			}
		}
	}
	return all
}

func roundUp(n, unit int64) int64 { return (n + unit - 1) &^ (unit - 1) }

func (l layout) bytesOf(t valueType) int64 {
	if t == typeReference {
		return l.reference
	}
	return int64(primitiveBytes[t])
}

func (l layout) fieldBytes(fields []field) (bytes int64) {
	for _, f := range fields {
		bytes += l.bytesOf(f.kind)
	}
	return bytes
}

// measure returns the bytes that every object of a class takes, and those for each unit of its length.
func (l layout) measure(c *class) (base, element int64) {
	if c.elementType != 0 {
		element = l.bytesOf(c.elementType)
		return roundUp(l.arrayHeader, element), element
	}
	if c.stackWords >= 0 {
		element = 8
	}
	base = l.header + l.fieldBytes(c.fields)
	for super := c.super; super != nil; super = super.super {
		if bytes := l.fieldBytes(super.fields); l.padded {
			base += roundUp(bytes, l.reference)
		} else {
			base += bytes
		}
	}
	return base, element
}

// findSizes takes the layout under which most objects end just where the next one begins.
func (d *Dump) findSizes() {
	type neighbour struct {
		shape
		distance int64
	}
	const windows, window = 64, 256
	sample, count := map[neighbour]int{}, len(d.shapes)-1
	for start := 1; start < count; start += max(window, count/windows) {
		for o := Object(start); int(o) < min(start+window, count); o++ {
			sample[neighbour{d.shapes[o], int64(d.address(o+1) - d.address(o))}]++
		}
	}
	layouts := d.possibleLayouts()
	best, most := layouts[0], min(count, windows*window)/4 // fewer matches than that are chance
	for _, l := range layouts {
		matches := 0
		for n, times := range sample {
			if base, element := l.measure(d.all[n.class]); roundUp(base+element*int64(n.length), l.alignment) == n.distance {
				matches += times
			}
		}
		if matches > most {
			best, most = l, matches
		}
	}
	d.alignment = best.alignment
	for _, c := range d.all {
		c.base, c.element = best.measure(c)
	}
	// A dump leaves out the fields of a Class itself, so one counts as its static fields.
	d.classClass.base, d.classClass.element = 0, 1
	for o, c := range d.mirrors {
		d.shapes[o].length = uint32(best.fieldBytes(c.statics))
	}
	d.sizeCutArrays()
}

// leastCutLength is that of the shortest array that a JVM cuts, to fit it into a record of 4 GiB.
const leastCutLength = 1<<29 - 16

// sizeCutArrays takes the distance to the next object for the size of such an array, since its length is lost.
func (d *Dump) sizeCutArrays() {
	const recordBytes, slack = 1 << 32, 64
	d.cutArrays = map[Object]int64{}
	for o := Object(1); int(o) < len(d.shapes); o++ {
		if d.shapes[o].length < leastCutLength {
			continue
		}
		c, written := d.classOf(o), d.Size(o)
		if int64(d.shapes[o].length)*int64(d.bytesOf(c.elementType)) < recordBytes-slack {
			continue
		}
		size, bound := written, "at least"
		if int(o)+1 < len(d.shapes) {
			if distance := int64(d.address(o+1) - d.address(o)); distance > written && distance <= c.base+c.element<<31 {
				size, bound = distance, "at most"
			}
		}
		d.cutArrays[o] = size
		if len(d.cutArrays) <= 3 {
			d.Notes = append(d.Notes, fmt.Sprintf("The JVM cut a %s that was too long for a dump. It counts as %s, which it has %s.", c.name, text.Bytes(size), bound))
		}
	}
}

// Size returns the bytes that an object itself takes in the heap.
func (d *Dump) Size(o Object) int64 {
	if o == Root {
		return 0
	}
	s := d.shapes[o]
	if s.length >= leastCutLength && d.cutArrays[o] > 0 {
		return d.cutArrays[o]
	}
	c := d.all[s.class]
	return roundUp(c.base+c.element*int64(s.length), d.alignment)
}
