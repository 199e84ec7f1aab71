package hotspot

import (
	"encoding/binary"

	"jtop/internal/jvm/proc"
)

// A line never crosses a page, so jtop touches no page but those of the objects that it wants.
const (
	lineBytes = 512
	lineCount = 1 << 14
)

// lineCache holds pieces of the heap. Objects that refer to each other mostly lie together, since they were made or
// copied together, and the kernel's cost is by the piece.
type lineCache struct {
	proc.Memory
	starts [lineCount]uint64 // plus one, so that zero is an empty line
	lines  [lineCount][lineBytes]byte
	spans  []proc.Span
}

func (c *lineCache) forget() { clear(c.starts[:]) }

func slotOf(start uint64) uint64 { return start / lineBytes % lineCount }

// prefetch reads the lines of some addresses with few system calls.
func (c *lineCache) prefetch(addresses []uint64) {
	const header = 32
	c.spans = c.spans[:0]
	for _, address := range addresses {
		for _, start := range [...]uint64{address &^ (lineBytes - 1), (address + header) &^ (lineBytes - 1)} {
			if slot := slotOf(start); c.starts[slot] != start+1 && address != 0 {
				c.starts[slot], c.spans = start+1, append(c.spans, proc.Span{Address: start, Into: c.lines[slot][:]})
			}
		}
	}
	if len(c.spans) > 0 {
		c.ReadMany(c.spans)
	}
	// Of two that share a slot, the later has overwritten the earlier.
	for _, span := range c.spans {
		if !span.OK {
			c.starts[slotOf(span.Address)] = 0
		}
	}
}

// rest returns the bytes from an address to the end of its line, or nil.
func (c *lineCache) rest(address uint64) []byte {
	start := address &^ (lineBytes - 1)
	slot := slotOf(start)
	if c.starts[slot] != start+1 {
		c.starts[slot] = 0
		if c.Memory.Read(start, c.lines[slot][:]) != nil {
			return nil
		}
		c.starts[slot] = start + 1
	}
	return c.lines[slot][address-start:]
}

// word reads 4 or 8 bytes at an address that is aligned for them, and gives 0 where that fails.
func (c *lineCache) word(address, size uint64) uint64 {
	switch data := c.rest(address); {
	case uint64(len(data)) < size:
		return 0
	case size == 4:
		return uint64(binary.LittleEndian.Uint32(data))
	default:
		return binary.LittleEndian.Uint64(data)
	}
}

// Read implements proc.Memory.
func (c *lineCache) Read(address uint64, into []byte) error {
	for len(into) > 0 {
		n := copy(into, c.rest(address))
		if n == 0 {
			return proc.ErrUnreadable
		}
		into, address = into[n:], address+uint64(n)
	}
	return nil
}
