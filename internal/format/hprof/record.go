package hprof

// The tags of the records in a heap segment.
const (
	tagJNIGlobal      = 0x01
	tagJNILocal       = 0x02
	tagJavaLocal      = 0x03
	tagNativeStack    = 0x04
	tagSystemClass    = 0x05
	tagThreadBlock    = 0x06
	tagMonitor        = 0x07
	tagThread         = 0x08
	tagClass          = 0x20
	tagInstance       = 0x21
	tagObjectArray    = 0x22
	tagPrimitiveArray = 0x23
	tagUnknownRoot    = 0xff
)

func isObjectTag(tag byte) bool { return tag >= tagClass && tag <= tagPrimitiveArray }

// valueType is the dump's code for the type of a field or an element.
type valueType byte

const typeReference valueType = 2

var (
	primitiveBytes = [256]uint8{4: 1, 5: 2, 6: 4, 7: 8, 8: 1, 9: 2, 10: 4, 11: 8}
	descriptors    = [256]byte{typeReference: 'L', 4: 'Z', 5: 'C', 6: 'F', 7: 'D', 8: 'B', 9: 'S', 10: 'I', 11: 'J'}
)

// bytesOf returns the room that a value takes in the file, or 0 if there is no such type.
func (d *Dump) bytesOf(t valueType) int {
	if t == typeReference {
		return d.idBytes
	}
	return int(primitiveBytes[t])
}

// valuesAt returns where the fields of the instance, or the elements of the array, at an offset begin.
func (d *Dump) valuesAt(at int) int {
	if d.data[at] == tagPrimitiveArray {
		return at + 10 + d.idBytes
	}
	return at + 9 + 2*d.idBytes
}

// recordEnd returns where the record at an offset ends. That is beyond limit if the record is cut off, and 0 if
// it makes no sense.
func (d *Dump) recordEnd(at, limit int) int {
	id := d.idBytes
	switch tag := d.data[at]; tag {
	case tagInstance, tagObjectArray, tagPrimitiveArray:
		values := d.valuesAt(at)
		switch {
		case values > limit:
			return values
		case tag == tagInstance:
			return values + int(d.u32(values-4))
		case tag == tagObjectArray:
			return values + int(d.u32(at+5+id))*id
		case primitiveBytes[d.data[values-1]] == 0:
			return 0
		}
		return values + int(d.u32(at+5+id))*int(primitiveBytes[d.data[values-1]])
	case tagClass:
		return d.readClass(at, limit, nil)
	case tagUnknownRoot, tagSystemClass, tagMonitor:
		return at + 1 + id
	case tagNativeStack, tagThreadBlock:
		return at + 5 + id
	case tagJNILocal, tagJavaLocal, tagThread:
		return at + 9 + id
	case tagJNIGlobal:
		return at + 1 + 2*id
	}
	return 0
}

// readClass is recordEnd for a class. It passes each static and then each instance field to each, if that is not nil.
func (d *Dump) readClass(at, limit int, each func(name uint64, f field, static bool)) int {
	const constants, statics, fields = 0, 1, 2
	at += 9 + 7*d.idBytes
	for list, nameBytes := range [...]int{constants: 2, statics: d.idBytes, fields: d.idBytes} {
		at += 2
		if at > limit {
			return at
		}
		for range d.u16(at - 2) {
			name := at
			at += nameBytes + 1
			if at > limit {
				return at
			}
			f := field{kind: valueType(d.data[at-1]), offset: at}
			if d.bytesOf(f.kind) == 0 {
				return 0
			}
			if list != fields {
				at += d.bytesOf(f.kind)
			}
			if each != nil && list != constants {
				each(d.id(name), f, list == statics)
			}
		}
	}
	return at
}

// survey is what a first look at a segment finds.
type survey struct {
	pieces         []span // of whole records, and small enough to share out among the cores
	classes, roots []int
	idBits         uint64 // all ids, or-ed
	objects        int
	damagedAt      int
}

func (d *Dump) surveySegment(j *job, segment span, pages *pageSet) (s survey, err error) {
	const pieceBytes = 1 << 20
	at, piece := segment.start, segment.start
	for at < segment.end && err == nil {
		end := d.recordEnd(at, segment.end)
		if end == 0 || end > segment.end {
			s.damagedAt = at
			break
		}
		if tag := d.data[at]; isObjectTag(tag) {
			id := d.id(at + 1)
			if err := pages.add(id >> pageShift); err != nil {
				return s, err
			}
			s.idBits |= id
			s.objects++
			if tag == tagClass {
				s.classes = append(s.classes, at)
			}
		} else {
			s.roots = append(s.roots, at)
		}
		at = end
		if at-piece >= pieceBytes {
			s.pieces, err = append(s.pieces, span{piece, at}), j.advance(at-piece)
			piece = at
		}
	}
	s.pieces = append(s.pieces, span{piece, at})
	if err == nil {
		err = j.advance(at - piece)
	}
	return s, err
}
