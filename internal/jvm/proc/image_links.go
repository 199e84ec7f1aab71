package proc

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"iter"
	"slices"
)

// maxRelocations bounds those of one table that name a function. libjvm has a few hundred.
const maxRelocations = 1 << 14

// Link is a slot that the loader fills with the address of a function.
type Link struct {
	Target uint64 // in memory; of no meaning until the function's first call, if the object binds lazily
	// Resolver is the address, in the file, of the function that chose Target, if the object itself chose it.
	Resolver uint64

	image         *Image
	symbol, names uint64
}

// The kinds of relocation that hold a function, by processor. The last is of one that a resolver chooses.
var linkKinds = map[elf.Machine][3]uint32{
	elf.EM_X86_64:  {uint32(elf.R_X86_64_JMP_SLOT), uint32(elf.R_X86_64_GLOB_DAT), uint32(elf.R_X86_64_IRELATIVE)},
	elf.EM_AARCH64: {uint32(elf.R_AARCH64_JUMP_SLOT), uint32(elf.R_AARCH64_GLOB_DAT), uint32(elf.R_AARCH64_IRELATIVE)},
}

// Links yields the object's slots that can be read.
func (m *Image) Links() iter.Seq[Link] {
	return func(yield func(Link) bool) {
		const entryBytes = 24
		tags, _ := m.dynamicTags()
		kinds := linkKinds[m.Machine]
		plain := min(tags[elf.DT_RELACOUNT], tags[elf.DT_RELASZ]/entryBytes) * entryBytes // these come first, and name nothing
		tables := [][2]uint64{
			{m.address(tags[elf.DT_JMPREL]), tags[elf.DT_PLTRELSZ]}, {m.address(tags[elf.DT_RELA]) + plain, tags[elf.DT_RELASZ] - plain}, //nolint:misspell // ELF spells it so
		}
		for _, table := range tables {
			entries := make([]elf.Rela64, min(table[1]/entryBytes, maxRelocations))
			if len(entries) == 0 || readFixed(m.memory, table[0], entries) != nil {
				continue
			}
			for _, entry := range entries {
				link, kind := Link{image: m, names: m.address(tags[elf.DT_STRTAB])}, elf.R_TYPE64(entry.Info)
				if kind == kinds[2] {
					link.Resolver = uint64(entry.Addend)
				} else {
					link.symbol = m.address(tags[elf.DT_SYMTAB]) + uint64(elf.R_SYM64(entry.Info))*elf.Sym64Size
				}
				if slices.Contains(kinds[:], kind) && readFixed(m.memory, m.Bias+entry.Off, &link.Target) == nil && !yield(link) {
					return
				}
			}
		}
	}
}

// Name returns the start of the name that the object imports the function by, or "".
func (l Link) Name() string {
	var offset uint32
	var text [64]byte
	if l.symbol == 0 || readFixed(l.image.memory, l.symbol, &offset) != nil || l.image.memory.Read(l.names+uint64(offset), text[:]) != nil {
		return ""
	}
	name, _, _ := bytes.Cut(text[:], []byte{0})
	return string(name)
}

// BuildID returns what identifies the object's build, or nil.
func (m *Image) BuildID() []byte {
	for _, segment := range m.Segments {
		if elf.ProgType(segment.Type) != elf.PT_NOTE {
			continue
		}
		notes := make([]byte, min(segment.Filesz, MaxNoteBytes))
		if m.memory.Read(m.Bias+segment.Vaddr, notes) != nil {
			continue
		}
		if id := BuildIDIn(notes); id != nil {
			return id
		}
	}
	return nil
}

// MaxNoteBytes is how much of a run of ELF notes is searched.
const MaxNoteBytes = 4096

// BuildIDIn returns the build id among some ELF notes, or nil.
func BuildIDIn(notes []byte) []byte {
	const (
		headerBytes = 12
		buildID     = 3
		shortest    = 8
		longest     = 64
	)
	for len(notes) >= headerBytes {
		word := func(i int) uint64 { return uint64(binary.LittleEndian.Uint32(notes[4*i:])) }
		start := headerBytes + (word(0)+3)&^3
		end := start + word(1)
		if end > uint64(len(notes)) {
			break
		}
		if word(2) == buildID && string(notes[headerBytes:start]) == "GNU\x00" && word(1) >= shortest && word(1) <= longest {
			return notes[start:end]
		}
		notes = notes[min((end+3)&^3, uint64(len(notes))):]
	}
	return nil
}
