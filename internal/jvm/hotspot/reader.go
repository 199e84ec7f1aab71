package hotspot

import (
	"bytes"
	"encoding/binary"
	"errors"

	"jtop/internal/jvm/proc"
)

const pageSize = 4096

var (
	errNoField     = errors.New("read of a field that this JVM lacks")
	errImplausible = errors.New("implausible value in the JVM's memory")
)

// reader follows pointers through the target. After its first failure every read gives zero, so a chain
// of reads needs one check of err at its end. It is not safe for concurrent use.
type reader struct {
	memory  proc.Memory
	err     error
	scratch [8]byte
}

func (vm *VM) reader() *reader { return &reader{memory: vm.memory} }

// require fails the reader if a value that it gave makes no sense.
func (r *reader) require(plausible bool) bool {
	if !plausible && r.err == nil {
		r.err = errImplausible
	}
	return r.err == nil
}

func (r *reader) fill(address uint64, into []byte) {
	if r.err == nil {
		r.err = r.memory.Read(address, into)
	}
	if r.err != nil {
		clear(into)
	}
}

// bytes reads length bytes, and fails if that is more than limit.
func (r *reader) bytes(address, length, limit uint64) []byte {
	if !r.require(length <= limit) {
		return nil
	}
	data := make([]byte, length)
	r.fill(address, data)
	return data
}

func (r *reader) unsigned(address, size uint64) uint64 {
	r.scratch = [8]byte{}
	r.fill(address, r.scratch[:min(size, 8)])
	return binary.LittleEndian.Uint64(r.scratch[:])
}

func (r *reader) u8(address uint64) uint8   { return uint8(r.unsigned(address, 1)) }
func (r *reader) u32(address uint64) uint32 { return uint32(r.unsigned(address, 4)) }
func (r *reader) u64(address uint64) uint64 { return r.unsigned(address, 8) }

// get reads a field of the object at base, at the field's own width. A signed field is sign-extended.
func (r *reader) get(base uint64, f field) uint64 {
	if !f.found && r.err == nil {
		r.err = errNoField
	}
	return f.extend(r.unsigned(base+f.offset, f.size))
}

func (r *reader) static(f field) uint64 { return r.get(0, f) }

// cString reads at most limit bytes of a C string. A null pointer gives the empty string.
func (r *reader) cString(address uint64, limit int) string {
	var text []byte
	for address != 0 && len(text) < limit && r.err == nil {
		// The page after the string's end may not be mapped.
		part := r.bytes(address, min(pageSize-address%pageSize, uint64(limit-len(text))), pageSize)
		before, _, ended := bytes.Cut(part, []byte{0})
		text = append(text, before...)
		if ended {
			break
		}
		address += uint64(len(part))
	}
	return string(text)
}

func (f field) extend(value uint64) uint64 {
	if !f.signed || f.size >= 8 {
		return value
	}
	unused := 64 - 8*f.size
	return uint64(int64(value<<unused) >> unused)
}

// in takes the field from a copy of its object. It gives zero if the copy is too short.
func (f field) in(object []byte) uint64 {
	size := min(f.size, 8)
	if f.offset > uint64(len(object)) || size > uint64(len(object))-f.offset {
		return 0
	}
	var word [8]byte
	copy(word[:], object[f.offset:f.offset+size])
	return f.extend(binary.LittleEndian.Uint64(word[:]))
}

// inner returns the field that lies inside the struct that f embeds.
func (f field) inner(member field) field {
	member.offset += f.offset
	member.found = member.found && f.found
	return member
}

// pageCache serves many small reads of data that does not change meanwhile with one system call a page.
type pageCache struct {
	proc.Memory
	pages map[uint64]*[pageSize]byte
	room  []*[pageSize]byte // the first len(pages) are in use
}

const maxCachedPages = 1024

func newPageCache(memory proc.Memory) *pageCache {
	return &pageCache{Memory: memory, pages: map[uint64]*[pageSize]byte{}}
}

func (c *pageCache) Read(address uint64, into []byte) error {
	for len(into) > 0 {
		start := address &^ (pageSize - 1)
		page := c.pages[start]
		if page == nil {
			if len(c.pages) >= maxCachedPages {
				clear(c.pages)
			}
			if len(c.room) == len(c.pages) {
				c.room = append(c.room, new([pageSize]byte))
			}
			page = c.room[len(c.pages)]
			if err := c.Memory.Read(start, page[:]); err != nil {
				return err
			}
			c.pages[start] = page
		}
		n := copy(into, page[address-start:])
		into, address = into[n:], address+uint64(n)
	}
	return nil
}
