package hotspot

import (
	"encoding/binary"
	"math/bits"
)

// handler is an entry of a method's exception table. A catchType of 0 takes everything.
type handler struct{ Start, End, Target, CatchType uint16 }

// handlers reads the exception table. A ConstMethod's optional tables are laid out backwards from its end.
func (c *Code) handlers(constMethod uint64) []handler {
	const (
		hasCheckedExceptions = 0x2
		hasExceptionTable    = 0x8
		hasGenericSignature  = 0x10
		hasParameters        = 0x20
		hasAnnotations       = 0x780 // a pointer for each bit
		entryBytes           = 8
		maxEntries           = 1024
	)
	r := c.reader()
	flags := r.get(constMethod, c.method.flags)
	if flags&hasExceptionTable == 0 {
		return nil
	}
	at := constMethod + 8*r.get(constMethod, c.method.words) - 8*uint64(bits.OnesCount64(flags&hasAnnotations))
	table := func(entryBytes uint64) (length uint64) {
		length = r.unsigned(at-2, 2)
		at -= 2 + length*entryBytes
		return length
	}
	if flags&hasGenericSignature != 0 {
		at -= 2
	}
	if flags&hasParameters != 0 {
		table(4)
	}
	if flags&hasCheckedExceptions != 0 {
		table(2)
	}
	entries := make([]handler, min(table(entryBytes), maxEntries))
	if _, err := binary.Decode(r.bytes(at, entryBytes*uint64(len(entries)), entryBytes*maxEntries), binary.LittleEndian, entries); err != nil {
		return nil
	}
	return entries
}
