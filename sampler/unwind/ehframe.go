package unwind

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"sort"
	"strings"

	"jtop/internal/jvm/proc"
)

// Limits on what .eh_frame may claim.
const (
	maxFrameEntries    = 1 << 24
	maxFrameEntryBytes = 256 << 10
)

var errNoUnwindInfo = errors.New("no unwind info")

// The pointer encodings of the exception-handling ABI.
const (
	encodingFormat     = 0x0f
	encodingRelation   = 0x70
	encodingUnsigned4  = 0x03
	encodingSigned4    = 0x0b
	encodingPCRelative = 0x10
	encodingTable      = 0x30 | encodingSigned4
)

// cursor reads DWARF data. Past the end it gives zeros and sets failed.
type cursor struct {
	data    []byte
	address uint64 // of data[0] in the target
	failed  bool
}

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.data)) {
		c.data, c.failed = nil, true
		return nil
	}
	taken := c.data[:n]
	c.data, c.address = c.data[n:], c.address+n
	return taken
}

func (c *cursor) unsigned(size uint64) uint64 {
	var word [8]byte
	copy(word[:], c.take(size))
	return binary.LittleEndian.Uint64(word[:])
}

func (c *cursor) byte() byte { return byte(c.unsigned(1)) }

func (c *cursor) leb() (value uint64, bits int) {
	for more := true; more && bits < 64; bits += 7 {
		b := c.byte()
		value |= uint64(b&0x7f) << bits
		more = b&0x80 != 0
	}
	return value, min(bits, 64)
}

func (c *cursor) uleb() uint64 {
	value, _ := c.leb()
	return value
}

func (c *cursor) sleb() int64 {
	value, bits := c.leb()
	return int64(value<<(64-bits)) >> (64 - bits)
}

func (c *cursor) pointer(encoding byte) (value uint64) {
	if encoding&encodingRelation == encodingPCRelative {
		value = c.address
	}
	switch encoding & encodingFormat {
	case encodingUnsigned4:
		return value + c.unsigned(4)
	case encodingSigned4:
		return value + uint64(int32(c.unsigned(4)))
	case 0x00, 0x04, 0x0c:
		return value + c.unsigned(8)
	}
	c.failed = true
	return 0
}

// frameEntry is an FDE with its CIE: the unwind program of one function.
type frameEntry struct {
	start, end            uint64
	codeScale             uint64
	dataScale             int64
	returnColumn          uint64
	initial, instructions cursor
}

// findFrameEntry looks pc up in the sorted table of .eh_frame_hdr, in the target's memory.
func findFrameEntry(memory proc.Memory, image *proc.Image, pc uint64) (*frameEntry, error) {
	segment, ok := image.Segment(elf.PT_GNU_EH_FRAME)
	base := image.Bias + segment.Vaddr
	var header [12]byte
	if !ok || memory.Read(base, header[:]) != nil || header[2] != encodingUnsigned4 || header[3] != encodingTable {
		return nil, errNoUnwindInfo
	}
	var word [4]byte
	column := func(row, column int) uint64 {
		if memory.Read(base+uint64(len(header)+8*row+4*column), word[:]) != nil {
			return 0
		}
		return base + uint64(int32(binary.LittleEndian.Uint32(word[:])))
	}
	rows := int(min(binary.LittleEndian.Uint32(header[8:]), maxFrameEntries))
	row := sort.Search(rows, func(row int) bool { return column(row, 0) > pc }) - 1
	if row < 0 {
		return nil, errNoUnwindInfo
	}
	entry, ok := readFrameEntry(memory, column(row, 1))
	if !ok || pc < entry.start || pc >= entry.end {
		return nil, errNoUnwindInfo
	}
	return entry, nil
}

func readRecord(memory proc.Memory, address uint64) cursor {
	var word [4]byte
	err := memory.Read(address, word[:])
	length := binary.LittleEndian.Uint32(word[:])
	if err != nil || length > maxFrameEntryBytes {
		return cursor{failed: true}
	}
	record := cursor{data: make([]byte, length), address: address + 4}
	record.failed = memory.Read(record.address, record.data) != nil
	return record
}

func readFrameEntry(memory proc.Memory, address uint64) (*frameEntry, bool) {
	fde := readRecord(memory, address)
	cie := readRecord(memory, address+4-fde.unsigned(4))
	cie.take(5) // its id and version
	augmentation, _, _ := strings.Cut(string(cie.data[:min(len(cie.data), 16)]), "\x00")
	cie.take(uint64(len(augmentation)) + 1)
	entry := &frameEntry{codeScale: cie.uleb(), dataScale: cie.sleb()}
	entry.returnColumn = uint64(cie.byte())

	var encoding byte
	augmented := strings.HasPrefix(augmentation, "z")
	if augmented {
		encoding = addressEncoding(augmentation, cursor{data: cie.take(cie.uleb())})
	}
	entry.start = fde.pointer(encoding)
	entry.end = entry.start + fde.pointer(encoding&encodingFormat)
	if augmented {
		fde.take(fde.uleb())
	}
	entry.initial, entry.instructions = cie, fde
	return entry, !cie.failed && !fde.failed
}

func addressEncoding(augmentation string, data cursor) byte {
	for _, letter := range augmentation {
		switch letter {
		case 'L':
			data.byte()
		case 'P':
			data.pointer(data.byte())
		case 'R':
			return data.byte()
		}
	}
	return 0
}
