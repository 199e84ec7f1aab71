package symbols

import (
	"bufio"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"iter"

	"jtop/internal/jvm/proc"
)

const maxSymbols = 4 << 20

// elfFile reads the sections of an ELF file. debug/elf would hold all symbols, names too, in memory, and is not
// meant for files from somebody else.
type elfFile struct {
	io.ReaderAt
	sections     []elf.Section64
	sectionNames int
}

// readELF takes over a file. One that it cannot read has no sections.
func readELF(file io.ReaderAt) *elfFile {
	read := func(offset uint64, into any) bool {
		return binary.Read(io.NewSectionReader(file, int64(offset), int64(binary.Size(into))), binary.LittleEndian, into) == nil
	}
	f, header := &elfFile{ReaderAt: file}, elf.Header64{}
	if read(0, &header) {
		if sections := make([]elf.Section64, header.Shnum); read(header.Shoff, sections) {
			f.sections, f.sectionNames = sections, int(header.Shstrndx)
		}
	}
	return f
}

func (f *elfFile) close() {
	if f == nil {
		return
	}
	if file, ok := f.ReaderAt.(io.Closer); ok {
		file.Close()
	}
}

// section returns the contents of a section, which are empty if there is none with the index.
func (f *elfFile) section(index int) *io.SectionReader {
	if index < 0 || index >= len(f.sections) || int64(f.sections[index].Off) < 0 {
		return io.NewSectionReader(f, 0, 0)
	}
	return io.NewSectionReader(f, int64(f.sections[index].Off), int64(min(f.sections[index].Size, 1<<40)))
}

func head(section io.Reader, limit int64) []byte {
	data, _ := io.ReadAll(io.LimitReader(section, limit))
	return data
}

func (f *elfFile) named(name string) *io.SectionReader {
	const maxNameBytes = 64 << 10
	names := head(f.section(f.sectionNames), maxNameBytes)
	for i, section := range f.sections {
		if int(section.Name) < len(names) && bytes.HasPrefix(names[section.Name:], []byte(name+"\x00")) {
			return f.section(i)
		}
	}
	return f.section(-1)
}

func (f *elfFile) buildID() []byte {
	return proc.BuildIDIn(head(f.named(".note.gnu.build-id"), proc.MaxNoteBytes))
}

// symtab returns the index of the full symbol table, or -1 if the file is stripped.
func (f *elfFile) symtab() int {
	for i, section := range f.sections {
		if elf.SectionType(section.Type) == elf.SHT_SYMTAB && int(section.Link) < len(f.sections) {
			return i
		}
	}
	return -1
}

func (f *elfFile) symbolNames() *io.SectionReader { return f.section(int(f.sections[f.symtab()].Link)) }

func (f *elfFile) symbols() iter.Seq[elf.Sym64] {
	return func(yield func(elf.Sym64) bool) {
		entries := bufio.NewReaderSize(f.section(f.symtab()), 64<<10)
		var raw [elf.Sym64Size]byte
		for range maxSymbols {
			if _, err := io.ReadFull(entries, raw[:]); err != nil {
				return
			}
			symbol := elf.Sym64{
				Name: binary.LittleEndian.Uint32(raw[0:]), Info: raw[4],
				Value: binary.LittleEndian.Uint64(raw[8:]), Size: binary.LittleEndian.Uint64(raw[16:]),
			}
			if !yield(symbol) {
				return
			}
		}
	}
}
