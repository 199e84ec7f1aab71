package symbols

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path"
	"slices"
	"sort"

	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
)

// maxLibraries bounds the objects known at once. Those past it count as unknown code.
const maxLibraries = 4096

// largestPageBytes is the size for which linkers lay out arm64 objects.
const largestPageBytes = 64 << 10

// Process is what Libraries needs of a target.
type Process interface {
	proc.Memory
	NamedMappings() ([]proc.Mapping, error)
	OpenMapped(proc.Mapping) (*os.File, error)
}

// Libraries knows which ELF object lies at an address. It is not safe for concurrent use.
type Libraries struct {
	process    Process
	code       []codeRange // by address
	budget     int         // functions that may yet be loaded
	debuginfod *debuginfod
}

type codeRange struct {
	start, end uint64
	library    *Library
}

// Library is one loaded ELF object.
type Library struct {
	owner     *Libraries
	first     proc.Mapping
	image     *proc.Image // nil until needed
	functions *functions

	// These are for a stripped library, and nil until needed.
	picks    map[uint64]string // by address in the file
	debug    *functions
	download *download
	nameless map[uint64]bool // the functions that were met before the download ended
}

// NewLibraries reads the target's mappings.
func NewLibraries(process Process) *Libraries {
	l := &Libraries{process: process, budget: maxFunctions, debuginfod: newDebuginfod()}
	l.Refresh()
	return l
}

// Refresh reads the mappings again. Libraries that have not changed keep their identity. What is known stays
// if the target is gone.
func (l *Libraries) Refresh() {
	mappings, err := l.process.NamedMappings()
	if err != nil || len(mappings) == 0 {
		return
	}
	known := map[proc.Mapping]*Library{}
	for _, code := range l.code {
		known[code.library.first] = code.library
	}
	kept := map[proc.Mapping]*Library{}
	l.code = nil
	var first proc.Mapping
	for _, mapping := range mappings {
		// An object maps its first page once for each segment in it, up to two of the largest pages further on.
		again := mapping.Executable && mapping.Start-first.Start <= 2*largestPageBytes || mapping.Start == first.End
		if mapping.Offset == 0 && (mapping.Path != first.Path || !again) {
			first = mapping
		}
		if !mapping.Executable || mapping.Path != first.Path || len(l.code) >= maxLibraries {
			continue
		}
		if known[first] == nil {
			known[first] = &Library{owner: l, first: first}
		}
		kept[first] = known[first]
		l.code = append(l.code, codeRange{mapping.Start, mapping.End, known[first]})
	}
	for first, library := range known {
		if kept[first] == nil {
			library.release()
		}
	}
}

// Close releases the libraries' files.
func (l *Libraries) Close() {
	l.debuginfod.close()
	for _, code := range l.code {
		code.library.release()
	}
}

// At returns the library whose code holds pc, or nil.
func (l *Libraries) At(pc uint64) *Library {
	if code, ok := lastAtOrBefore(l.code, pc, func(c codeRange) uint64 { return c.start }); ok && pc < code.end {
		return code.library
	}
	return nil
}

// Variables returns a function that finds the variables, exported or not, of the library whose header is mapped
// at base. It gives 0 if the library is stripped, and has no debug file.
func (l *Libraries) Variables(base uint64) func(mangled string) uint64 {
	found := map[string]uint64{}
	return func(mangled string) uint64 {
		i := slices.IndexFunc(l.code, func(c codeRange) bool { return c.library.first.Start == base })
		if _, known := found[mangled]; !known && i >= 0 {
			found[mangled] = l.code[i].library.variable(mangled)
		}
		return found[mangled]
	}
}

func lastAtOrBefore[T any](sorted []T, address uint64, start func(T) uint64) (item T, ok bool) {
	i := sort.Search(len(sorted), func(i int) bool { return start(sorted[i]) > address })
	if i == 0 {
		return item, false
	}
	return sorted[i-1], true
}

// Image returns the library's segments. It has none if its header cannot be read.
func (l *Library) Image() *proc.Image {
	if l.image == nil {
		var err error
		l.image, err = proc.ReadImage(l.owner.process, l.first.Start)
		if err != nil {
			l.image = &proc.Image{Bias: l.first.Start}
		}
	}
	return l.image
}

// Witness returns a word that tells this library from another loaded in its place: a part of its first
// note, which is the build id, or else the offset of its section headers.
func (l *Library) Witness() proc.Witness {
	const sectionHeadersField = 40
	witness := proc.Witness{Address: l.first.Start + sectionHeadersField, Size: 8}
	for _, segment := range l.Image().Segments {
		// Notes aligned to 8 bytes are properties, which libraries share.
		if elf.ProgType(segment.Type) == elf.PT_NOTE && segment.Align == 4 && segment.Filesz >= 32 {
			witness.Address = l.image.Bias + segment.Vaddr + 24
			break
		}
	}
	var word [8]byte
	if l.owner.process.Read(witness.Address, word[:]) == nil {
		witness.Value = binary.LittleEndian.Uint64(word[:])
	}
	return witness
}

// Method names the function at pc. Without a symbol it is named by the library and the offset of start, which
// is where the function begins if that is known, so that its samples still add up.
func (l *Library) Method(pc, start uint64) profile.Method {
	file, bias := path.Base(l.first.Path), l.Image().Bias
	name := l.name(pc-bias, start-bias)
	if name == "" {
		name = fmt.Sprintf("%s+0x%x", file, start-bias)
	}
	return profile.Method{Name: name, File: file, Origin: profile.Native}
}

func (l *Library) release() {
	l.owner.free(l.functions)
	l.owner.free(l.debug)
	l.functions, l.debug = nil, nil
}
