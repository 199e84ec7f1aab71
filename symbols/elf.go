package symbols

import (
	"bytes"
	"cmp"
	"debug/elf"
	"io"
	"slices"

	"github.com/ianlancetaylor/demangle"

	"jtop/internal/jvm/proc"
)

// Limits on symbol tables. libjvm has about 60,000 functions.
const (
	maxFunctions   = 1 << 20 // in all libraries together
	maxExportBytes = 4 << 20
	maxNameless    = 1 << 16
	// maxDemangledShift gives the length, as a power of two, at which a C++ name is cut.
	maxDemangledShift = 9
)

// functions is a symbol table. Names stay in the file until they are needed.
type functions struct {
	list  []function // by address
	names io.ReaderAt
	file  *elfFile // nil unless the table is a full one
}

type function struct {
	address    uint64
	size, name uint32
}

// name returns the name of the function at an address of the file, or "". start is where that function begins.
//
// A stripped library's exports and picks come before its debug file, so that those functions have one name on
// every machine.
func (l *Library) name(address, start uint64) string {
	own := l.loadFunctions()
	if name := own.name(address); name != "" || own.file != nil {
		return name
	}
	if name := l.pickedName(start); name != "" {
		return name
	}
	if l.nameless[start] {
		return ""
	}
	name := l.loadDebug(true).name(address)
	// A name that arrives later would make two rows of one function.
	if name == "" && l.download != nil && len(l.nameless) < maxNameless {
		l.nameless[start] = true
	}
	return name
}

func (l *Library) loadFunctions() *functions {
	if l.functions != nil {
		return l.functions
	}
	file := l.openOwn()
	if file != nil && file.symtab() >= 0 {
		l.functions = l.owner.tableOf(file)
		return l.functions
	}
	file.close()
	f, names := &functions{}, []byte{}
	if exports, err := l.Image().Exports(); err == nil {
		for name, symbol := range exports {
			if len(names) < maxExportBytes && l.owner.add(f, symbol, uint32(len(names))) {
				names = append(append(names, name...), 0)
			}
		}
	}
	f.names, l.functions = bytes.NewReader(names), f
	return f.sorted()
}

func (l *Library) openOwn() *elfFile {
	file, err := l.owner.process.OpenMapped(l.first)
	if err != nil {
		return nil
	}
	return readELF(file)
}

// tableOf takes over a file that has a full symbol table.
func (l *Libraries) tableOf(file *elfFile) *functions {
	f := &functions{file: file, names: file.symbolNames()}
	for symbol := range file.symbols() {
		l.add(f, symbol, symbol.Name)
	}
	return f.sorted()
}

func (l *Libraries) add(to *functions, symbol elf.Sym64, name uint32) bool {
	wanted := elf.ST_TYPE(symbol.Info) == elf.STT_FUNC && symbol.Size > 0 && l.budget > 0
	if wanted {
		to.list, l.budget = append(to.list, function{address: symbol.Value, size: uint32(symbol.Size), name: name}), l.budget-1
	}
	return wanted
}

func (l *Libraries) free(f *functions) {
	if f != nil {
		l.budget += len(f.list)
		f.file.close()
	}
}

func (f *functions) sorted() *functions {
	slices.SortStableFunc(f.list, func(a, b function) int { return cmp.Compare(a.address, b.address) })
	return f
}

// name returns the demangled name of the function at an address of the file, or "".
func (f *functions) name(address uint64) string {
	found, ok := lastAtOrBefore(f.list, address, func(f function) uint64 { return f.address })
	if !ok || address-found.address >= uint64(found.size) {
		return ""
	}
	var text [proc.MaxSymbolName]byte
	n, _ := f.names.ReadAt(text[:], int64(found.name))
	return readable(text[:n])
}

func readable(symbol []byte) string {
	// The parts that GCC splits off (.cold, .part.0) count as their function, as do its versions (@GLIBC_2.2.5).
	if end := bytes.IndexAny(symbol, "\x00.@"); end >= 0 {
		symbol = symbol[:end]
	}
	return demangle.Filter(string(symbol), demangle.NoParams, demangle.MaxLength(maxDemangledShift))
}

func (l *Library) variable(mangled string) uint64 {
	file := l.loadFunctions().file
	if file == nil {
		file = l.loadDebug(false).file
	}
	if file == nil {
		return 0
	}
	offset, ok := indexIn(file.symbolNames(), []byte(mangled+"\x00"))
	if !ok {
		return 0
	}
	for symbol := range file.symbols() {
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
