// Package malloc reads the arenas of glibc's allocator from outside: how much of them is in use, and how much is free.
package malloc

import (
	"debug/elf"
	"encoding/binary"
	"path"
	"slices"
	"strings"

	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
)

// An arena's record has no symbol in a stripped library, and what comes before its bins differs between versions.
// So these offsets count from the last bin, which is never used: like every empty bin, it holds twice its own
// address less two words.
const (
	binCount   = 127
	binBytes   = 16
	topOffset  = -binCount * binBytes
	nextOffset = 32
	sizeOffset = 56 // then comes the most that it has been
	tailBytes  = 72

	// recordBytes is the most from the start of a record to its end.
	recordBytes = 2304

	maxDataBytes = 1 << 20
	maxArenas    = 4096
	maxBytes     = 1 << 46
	// maxChunks bounds one Read, at a system call for each chunk.
	maxChunks = 20_000
)

// Reader is not safe for concurrent use.
type Reader struct {
	memory  proc.Memory
	data    proc.Range // of the library
	mainBin uint64     // the main arena's last bin, or 0 if there is none
}

// NewReader looks for the main arena. Another C library, or an allocator that replaces glibc's, leaves none.
func NewReader(process *proc.Process) *Reader {
	r := &Reader{memory: process}
	mappings, _ := process.NamedMappings()
	i := slices.IndexFunc(mappings, func(m proc.Mapping) bool {
		name := path.Base(m.Path)
		return m.Offset == 0 && (name == "libc.so.6" || strings.HasPrefix(name, "libc-2."))
	})
	if i < 0 {
		return r
	}
	image, err := proc.ReadImage(process, mappings[i].Start)
	if err != nil {
		return r
	}
	for _, segment := range image.Segments {
		if elf.ProgType(segment.Type) == elf.PT_LOAD && elf.ProgFlag(segment.Flags)&elf.PF_W != 0 {
			r.data = proc.Range{Start: (image.Bias + segment.Vaddr) &^ 7, Size: min(segment.Filesz, maxDataBytes)}
			r.mainBin = r.lastBinIn(r.data)
		}
	}
	return r
}

func word(data []byte, at int) uint64 { return binary.LittleEndian.Uint64(data[at:]) }

// lastBinIn returns the address of the last bin of the arena whose record lies in a range, or 0.
func (r *Reader) lastBinIn(within proc.Range) uint64 {
	data := make([]byte, within.Size)
	if r.memory.Read(within.Start, data) != nil {
		return 0
	}
	for at := (len(data) - tailBytes) &^ 7; at >= -topOffset; at -= 8 {
		address, size := within.Start+uint64(at), word(data, at+sizeOffset)
		empty := address - binBytes
		binIsEmpty := word(data, at) == empty && word(data, at+8) == empty
		plausibleSize := size > 0 && size <= word(data, at+sizeOffset+8) && size < maxBytes
		if binIsEmpty && plausibleSize && word(data, at+binBytes) != address {
			return address
		}
	}
	return 0
}

// Read follows the arenas while the program goes on changing them, so its result is close and not exact.
// It is zero if there are none.
func (r *Reader) Read() (total profile.MallocArenas) {
	chunks := maxChunks
	seen := map[uint64]bool{0: true}
	for bin := r.mainBin; !seen[bin] && total.Count < maxArenas; {
		seen[bin] = true
		record := make([]byte, -topOffset+tailBytes)
		if r.memory.Read(bin-uint64(-topOffset), record) != nil {
			break
		}
		size := min(word(record, -topOffset+sizeOffset), maxBytes)
		free := min(r.freeIn(bin, record, &chunks), size)
		total.Count, total.InUse, total.Free = total.Count+1, total.InUse+int64(size-free), total.Free+int64(free)
		next := word(record, -topOffset+nextOffset)
		if next-r.data.Start < r.data.Size {
			break
		}
		bin = r.lastBinIn(proc.Range{Start: next, Size: recordBytes})
	}
	total.Partial = chunks <= 0
	return total
}

// freeIn sums the top chunk and those in the bins, the largest first. The threads' own caches and the fast bins
// hold only small chunks, and count as in use.
func (r *Reader) freeIn(lastBin uint64, record []byte, chunks *int) uint64 {
	free, _, _ := r.chunk(word(record, 0))
	for i := binCount - 1; i >= 0; i-- {
		head := lastBin - uint64(binCount-i)*binBytes
		for before, at := head, word(record, (i+1)*binBytes); at != head && *chunks > 0; *chunks-- {
			size, forward, back := r.chunk(at)
			if back != before { // the list has changed meanwhile
				break
			}
			free, before, at = free+size, at, forward
		}
	}
	return free
}

func (r *Reader) chunk(address uint64) (size, forward, back uint64) {
	const flags = 7
	var head [32]byte
	if r.memory.Read(address, head[:]) != nil {
		return 0, 0, 0
	}
	return min(word(head[:], 8)&^flags, maxBytes), word(head[:], 16), word(head[:], 24)
}
