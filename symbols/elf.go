package symbols

import (
	"bufio"
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/ianlancetaylor/demangle"

	"jtop/internal/proc"
)

// Limits on symbol tables. libjvm has about 60,000 functions.
const (
	maxFunctions   = 1 << 20 // in all libraries together
	maxSymbols     = 4 << 20
	maxExportBytes = 4 << 20
	// maxDemangledShift gives the length, as a power of two, at which a C++ name is cut.
	maxDemangledShift = 9
)

// functions is a library's symbol table. Names stay in the file until they are needed.
type functions struct {
	list  []function // by address
	names io.ReaderAt
	table *symtab // nil for a stripped library
}

type function struct {
	address    uint64
	size, name uint32
}

// symtab is the full symbol table of a file. debug/elf would hold all of it, names too, in memory, and is not
// meant for files from somebody else.
type symtab struct {
	file           *os.File
	symbols, names elf.Section64
}

func (l *Library) loadFunctions() *functions {
	if l.functions != nil {
		return l.functions
	}
	f := &functions{}
	if table, err := l.openSymtab(); err == nil {
		f.table, f.names = table, table.section(table.names)
		for symbol := range table.all() {
			f.add(symbol, symbol.Name, l.owner.budget)
		}
	} else if exports, err := l.Image().Exports(); err == nil {
		var names []byte
		for name, symbol := range exports {
			if len(names) < maxExportBytes && f.add(symbol, uint32(len(names)), l.owner.budget) {
				names = append(append(names, name...), 0)
			}
		}
		f.names = bytes.NewReader(names)
	}
	slices.SortStableFunc(f.list, func(a, b function) int { return cmp.Compare(a.address, b.address) })
	l.owner.budget -= len(f.list)
	l.functions = f
	return f
}

func (f *functions) add(symbol elf.Sym64, name uint32, limit int) bool {
	wanted := elf.ST_TYPE(symbol.Info) == elf.STT_FUNC && symbol.Size > 0 && len(f.list) < limit
	if wanted {
		f.list = append(f.list, function{address: symbol.Value, size: uint32(symbol.Size), name: name})
	}
	return wanted
}

func (f *functions) close() {
	if f.table != nil {
		f.table.file.Close()
	}
}

// name returns the demangled name of the function at an address of the file, or "".
func (f *functions) name(address uint64) string {
	found, ok := lastAtOrBefore(f.list, address, func(f function) uint64 { return f.address })
	if !ok || address-found.address >= uint64(found.size) {
		return ""
	}
	var text [proc.MaxSymbolName]byte
	n, _ := f.names.ReadAt(text[:], int64(found.name))
	name, _, _ := bytes.Cut(text[:n], []byte{0})
	// The parts that GCC splits off (.cold, .part.0) count as their function.
	name, _, _ = bytes.Cut(name, []byte{'.'})
	return demangle.Filter(string(name), demangle.NoParams, demangle.MaxLength(maxDemangledShift))
}

func (l *Library) openSymtab() (*symtab, error) {
	file, err := l.owner.process.OpenMapped(l.first)
	if err != nil {
		return nil, err
	}
	table := &symtab{file: file}
	if table.symbols, table.names, err = findSymtab(file); err != nil {
		file.Close()
		return nil, err
	}
	return table, nil
}

func findSymtab(file io.ReaderAt) (symbols, names elf.Section64, err error) {
	read := func(offset uint64, into any) error {
		return binary.Read(io.NewSectionReader(file, int64(offset), int64(binary.Size(into))), binary.LittleEndian, into)
	}
	var header elf.Header64
	if err := read(0, &header); err != nil {
		return symbols, names, err
	}
	sections := make([]elf.Section64, header.Shnum)
	if err := read(header.Shoff, sections); err != nil {
		return symbols, names, err
	}
	for _, section := range sections {
		if elf.SectionType(section.Type) == elf.SHT_SYMTAB && int(section.Link) < len(sections) {
			return section, sections[section.Link], nil
		}
	}
	return symbols, names, errors.New("stripped")
}

func (t *symtab) section(section elf.Section64) *io.SectionReader {
	return io.NewSectionReader(t.file, int64(section.Off), int64(section.Size))
}

func (t *symtab) all() iter.Seq[elf.Sym64] {
	return func(yield func(elf.Sym64) bool) {
		entries := bufio.NewReaderSize(t.section(t.symbols), 64<<10)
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

func (l *Library) variable(mangled string) uint64 {
	table := l.loadFunctions().table
	if table == nil {
		return 0
	}
	offset, ok := indexIn(table.section(table.names), []byte(mangled+"\x00"))
	if !ok {
		return 0
	}
	for symbol := range table.all() {
		if int64(symbol.Name) == offset {
			return l.Image().Bias + symbol.Value
		}
	}
	return 0
}

func indexIn(text *io.SectionReader, wanted []byte) (int64, bool) {
	const step, maxText = 256 << 10, 64 << 20
	window := make([]byte, step+len(wanted))
	for offset := int64(0); offset < min(text.Size(), maxText); offset += step {
		n, _ := text.ReadAt(window, offset)
		if i := bytes.Index(window[:n], wanted); i >= 0 {
			return offset + int64(i), true
		}
	}
	return 0, false
}
