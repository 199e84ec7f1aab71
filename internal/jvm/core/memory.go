package core

import (
	"debug/elf"
	"io"
	"sort"

	"jtop/internal/jvm/proc"
)

// dumped is the memory that the file itself has.
type dumped struct {
	file     io.ReaderAt
	segments []elf.Prog64 // by address
}

// firstAbove returns the index of the first segment that begins above an address.
func (d dumped) firstAbove(address uint64) int {
	return sort.Search(len(d.segments), func(i int) bool { return d.segments[i].Vaddr > address })
}

func (d dumped) segmentAt(address uint64) (segment elf.Prog64, found bool) {
	if i := d.firstAbove(address); i > 0 {
		segment = d.segments[i-1]
	}
	return segment, address-segment.Vaddr < segment.Filesz
}

// readSome reads as far as the address's segment goes.
func (d dumped) readSome(address uint64, into []byte) int {
	segment, found := d.segmentAt(address)
	if !found {
		return 0
	}
	offset := address - segment.Vaddr
	n, _ := d.file.ReadAt(into[:min(uint64(len(into)), segment.Filesz-offset)], int64(segment.Off+offset))
	return n
}

// Has reports whether an address was meant to be in the file itself.
func (f *File) Has(address uint64) bool {
	_, found := f.dumped.segmentAt(address)
	return found
}

// readSome takes from a library only what the core has left out. What it has lost by being cut off may have been written to.
func (f *File) readSome(address uint64, into []byte) int {
	if f.Has(address) {
		return f.dumped.readSome(address, into)
	}
	i := sort.Search(len(f.mappings), func(i int) bool { return f.mappings[i].Start > address }) - 1
	if i < 0 || address >= f.mappings[i].End {
		return 0
	}
	mapping := f.mappings[i]
	if next := f.dumped.firstAbove(address); next < len(f.dumped.segments) {
		mapping.End = min(mapping.End, f.dumped.segments[next].Vaddr)
	}
	file := f.onDisk(mapping.Path)
	if file == nil {
		return 0
	}
	n, _ := file.ReadAt(into[:min(uint64(len(into)), mapping.End-address)], int64(mapping.Offset+address-mapping.Start))
	return n
}

// pieces makes a proc.Memory of a function that reads some bytes, or none if it cannot.
type pieces func(address uint64, into []byte) int

func (read pieces) prefix(address uint64, into []byte) (done int) {
	for done < len(into) {
		n := read(address+uint64(done), into[done:])
		if n == 0 {
			break
		}
		done += n
	}
	return done
}

func (read pieces) Read(address uint64, into []byte) error {
	if read.prefix(address, into) < len(into) {
		return proc.ErrUnreadable
	}
	return nil
}

func (read pieces) ReadMany(spans []proc.Span) {
	for i, span := range spans {
		spans[i].OK = read.Read(span.Address, span.Into) == nil
	}
}

// Read implements proc.Memory.
func (f *File) Read(address uint64, into []byte) error { return pieces(f.readSome).Read(address, into) }

// ReadMany implements proc.Memory.
func (f *File) ReadMany(spans []proc.Span) { pieces(f.readSome).ReadMany(spans) }

// ReadPrefix reads up to the first byte that cannot be read, and returns the number of bytes.
func (f *File) ReadPrefix(address uint64, into []byte) int {
	return pieces(f.readSome).prefix(address, into)
}
