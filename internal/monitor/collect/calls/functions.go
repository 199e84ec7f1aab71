package calls

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"jtop/bpf/calls"
	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
	"jtop/sampler"
	"jtop/symbols"
)

// function is one whose calls make an event.
type function struct {
	library *regexp.Regexp // the names of the files that may export it
	name    string
	role    calls.ProgramRole
}

// exported is false for a C++ function of the JVM.
func (fn function) exported() bool { return !strings.HasPrefix(fn.name, "_ZN") }

var (
	jvm  = regexp.MustCompile(`^libjvm\.so`)
	libc = regexp.MustCompile(`^(libc[.-]|ld-musl)`)
	// An allocator that is preloaded takes the place of the C library's.
	allocator = regexp.MustCompile(`^(libc[.-]|ld-musl|lib(je|tc|mi)malloc)`)
)

// functions say where each event's breakpoints go. The first must exist. Descriptors need none: system calls give them.
var functions = map[profile.Event][]function{
	profile.ThreadStart: {{jvm, "JVM_StartThread", calls.ProgramRoleROLE_COUNT}},
	profile.Exception:   {{jvm, "JVM_FillInStackTrace", calls.ProgramRoleROLE_THROW}},
	profile.NativeAlloc: {
		{allocator, "malloc", calls.ProgramRoleROLE_MALLOC},
		{allocator, "calloc", calls.ProgramRoleROLE_CALLOC},
		{allocator, "realloc", calls.ProgramRoleROLE_SIZE_SECOND},
		{allocator, "aligned_alloc", calls.ProgramRoleROLE_SIZE_SECOND},
		{allocator, "memalign", calls.ProgramRoleROLE_SIZE_SECOND},
		{allocator, "posix_memalign", calls.ProgramRoleROLE_POSIX_MEMALIGN},
		{libc, "mmap", calls.ProgramRoleROLE_MMAP},
		{allocator, "free", calls.ProgramRoleROLE_FREE},
		{allocator, "realloc", calls.ProgramRoleROLE_FREE},
		{libc, "munmap", calls.ProgramRoleROLE_FREE},
	},
	profile.ClassDefine: {
		{jvm, "JVM_DefineClassWithSource", calls.ProgramRoleROLE_COUNT},
		{jvm, "JVM_DefineClass", calls.ProgramRoleROLE_COUNT},
		{jvm, "JVM_LookupDefineClass", calls.ProgramRoleROLE_COUNT},
	},
	// The JVM calls these whether or not Flight Recorder is on.
	profile.TLAB: {
		{jvm, "_ZN11AllocTracer27send_allocation_in_new_tlabEP5KlassPP12HeapWordImplmmP10JavaThread", calls.ProgramRoleROLE_SIZE_THIRD},
		{jvm, "_ZN11AllocTracer28send_allocation_outside_tlabEP5KlassPP12HeapWordImplmP10JavaThread", calls.ProgramRoleROLE_SIZE_THIRD},
	},
}

// library is a file that the target has loaded.
type library struct {
	file    *os.File
	image   *proc.Image
	exports map[string]uint64 // addresses in the file
}

// finder turns functions into breakpoints. Its files stay open for as long as those are needed.
type finder struct {
	process   *proc.Process
	libraries map[uint64]*library // by address
}

func (f *finder) close() {
	for _, loaded := range f.libraries {
		loaded.file.Close()
	}
}

func (f *finder) find(wanted []function) (places []sampler.Breakpoint, err error) {
	mappings, err := f.process.NamedMappings()
	if err != nil {
		return nil, err
	}
	// The C library goes last, as what else exports a function was preloaded to replace it.
	slices.SortStableFunc(mappings, func(a, b proc.Mapping) int { return rank(a) - rank(b) })
	for i, fn := range wanted {
		at, found, err := f.locate(mappings, fn, wanted)
		if err == nil && !found && i == 0 {
			err = fmt.Errorf("no library of the JVM exports %s", fn.name)
			if !fn.exported() {
				err = errors.New("this needs JDK 17 or later, with the symbols of libjvm.so: use the event alloc")
			}
		}
		if err != nil {
			return nil, err
		}
		if !found || slices.Contains(places, at) { // two names for one function
			continue
		}
		if fn.role >= calls.ProgramRoleROLE_MALLOC && fn.role < calls.ProgramRoleROLE_RETURN {
			onReturn := at
			onReturn.Role = calls.ProgramRoleROLE_RETURN
			places = append(places, onReturn)
		}
		places = append(places, at)
	}
	return places, nil
}

func rank(mapping proc.Mapping) int {
	if libc.MatchString(path.Base(mapping.Path)) {
		return 1
	}
	return 0
}

func (f *finder) locate(mappings []proc.Mapping, fn function, wanted []function) (at sampler.Breakpoint, found bool, err error) {
	for _, mapping := range mappings {
		if mapping.Offset != 0 || !fn.library.MatchString(path.Base(mapping.Path)) {
			continue
		}
		loaded, err := f.open(mapping, wanted)
		if err != nil {
			return at, false, fmt.Errorf("read %s: %w", path.Base(mapping.Path), err)
		}
		if offset, exported := loaded.offsetOf(fn.name); exported {
			var code [16]byte
			_, _ = loaded.file.ReadAt(code[:], int64(offset)) // zeros match nothing
			skip, slow := cheapEntry(code[:], fn.role == calls.ProgramRoleROLE_FREE)
			return sampler.Breakpoint{File: loaded.file, Offset: offset + skip, Role: fn.role, Stepped: slow}, true, nil
		}
	}
	return at, false, nil
}

func (f *finder) open(mapping proc.Mapping, wanted []function) (*library, error) {
	if known := f.libraries[mapping.Start]; known != nil {
		return known, nil
	}
	image, err := proc.ReadImage(f.process, mapping.Start)
	if err != nil {
		return nil, err
	}
	exports, err := image.Exports()
	if err != nil {
		return nil, err
	}
	loaded := &library{image: image, exports: map[string]uint64{}}
	for name, symbol := range exports {
		if elf.ST_TYPE(symbol.Info) == elf.STT_FUNC && slices.ContainsFunc(wanted, func(fn function) bool { return fn.name == string(name) }) {
			loaded.exports[string(name)] = symbol.Value
		}
	}
	f.findUnexported(loaded, mapping, wanted)
	loaded.file, err = f.process.OpenMapped(mapping)
	if err != nil {
		return nil, err
	}
	f.libraries[mapping.Start] = loaded
	return loaded, nil
}

// findUnexported adds the functions that only a library's full table of symbols has.
func (f *finder) findUnexported(loaded *library, mapping proc.Mapping, wanted []function) {
	if wanted[0].exported() {
		return
	}
	libraries := symbols.NewLibraries(f.process)
	defer libraries.Close()
	addressOf := libraries.Variables(mapping.Start)
	for _, fn := range wanted {
		if address := addressOf(fn.name); address != 0 {
			loaded.exports[fn.name] = address - loaded.image.Bias
		}
	}
}

func (l *library) offsetOf(name string) (offset uint64, found bool) {
	address, exported := l.exports[name]
	for _, segment := range l.image.Segments {
		if exported && elf.ProgType(segment.Type) == elf.PT_LOAD && address-segment.Vaddr < segment.Filesz {
			return address - segment.Vaddr + segment.Off, true
		}
	}
	return 0, false
}

// cheapEntry finds an instruction at a function's start that the kernel emulates: on x86-64, a push or a branch.
// Any other it has to single-step, which takes ten times as long in a virtual machine. A landing pad changes nothing
// and can be passed, as can the `test rdi, rdi` with which free begins.
func cheapEntry(code []byte, frees bool) (skip uint64, slow bool) {
	if runtime.GOARCH != "amd64" {
		return 0, true
	}
	rest := bytes.TrimPrefix(code, []byte("\xf3\x0f\x1e\xfa"))
	if frees {
		rest = bytes.TrimPrefix(rest, []byte("\x48\x85\xff"))
	}
	push, branch := bytes.TrimPrefix(rest, []byte{0x41})[0]&^7 == 0x50, rest[0]&^15 == 0x70 || rest[0] == 0x0f && rest[1]&^15 == 0x80
	if push || branch {
		return uint64(len(code) - len(rest)), false
	}
	return 0, true
}
