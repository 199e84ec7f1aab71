package core

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// The sample's library has a page of headers, a page of code that the core leaves out, and a page that was written to.
const libraryAt, codeAt, dataAt, buildIDAt = 0x10000, 0x11000, 0x12000, 0x200

func encode(values ...any) (data []byte) {
	for _, value := range values {
		data, _ = binary.Append(data, binary.LittleEndian, value)
	}
	return data
}

func padded(data []byte, unit int) []byte {
	return append(data, make([]byte, (unit-len(data)%unit)%unit)...)
}

func elfFile(kind elf.Type, segments ...elf.Prog64) []byte {
	header := elf.Header64{Type: uint16(kind), Machine: uint16(elf.EM_X86_64), Phoff: 64, Phnum: uint16(len(segments))}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01")
	return encode(header, segments)
}

func note(kind elf.NType, content ...any) []byte {
	data := encode(content...)
	return padded(encode([]uint32{5, uint32(len(data)), uint32(kind)}, []byte("CORE\x00\x00\x00\x00"), data), 4)
}

func threadNote(tid uint32, signal syscall.Signal) []byte {
	return note(elf.NT_PRSTATUS, [12]byte{}, uint16(signal), [18]byte{}, tid, [76]byte{}, [27]uint64{16: codeAt})
}

func page(fill string) []byte { return bytes.Repeat([]byte(fill), pageBytes/len(fill)) }

func sampleLibrary() []byte {
	const code = uint32(elf.PF_R | elf.PF_X)
	head := elfFile(elf.ET_DYN, elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: code, Memsz: 2 * pageBytes},
		elf.Prog64{Type: uint32(elf.PT_NOTE), Off: 2*pageBytes + buildIDAt, Vaddr: 2*pageBytes + buildIDAt, Filesz: 16})
	return slices.Concat(padded(head, pageBytes), page("code"), page("data"))
}

func sampleCore(library string, signal syscall.Signal) []byte {
	notes := slices.Concat(threadNote(8, signal), threadNote(7, signal), threadNote(7, 0), threadNote(0, 0),
		note(elf.NT_PRPSINFO, [24]byte{}, uint32(7), [12]byte{}, padded([]byte("java"), 16)),
		note(fileNote, []uint64{1, pageBytes, libraryAt, dataAt + pageBytes, 0}, []byte(library+" (deleted)\x00")))
	head := elfFile(elf.ET_CORE, elf.Prog64{Type: uint32(elf.PT_NOTE), Off: 64 + 3*56, Filesz: uint64(len(notes))},
		elf.Prog64{Type: uint32(elf.PT_LOAD), Off: pageBytes, Vaddr: libraryAt, Filesz: pageBytes},
		elf.Prog64{Type: uint32(elf.PT_LOAD), Off: 2 * pageBytes, Vaddr: dataAt, Filesz: pageBytes})
	written := page("data")
	copy(written, "DATA")
	return slices.Concat(padded(append(head, notes...), pageBytes), sampleLibrary()[:pageBytes], written)
}

func read(t *testing.T, core []byte, folder string) *File {
	t.Helper()
	f, err := Read(bytes.NewReader(core), int64(len(core)), folder)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Close)
	return f
}

func writeLibrary(t testing.TB, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "libjvm.so")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// across reads from the end of the code into the data.
func across(f *File) string {
	into := make([]byte, 8)
	return string(into[:f.ReadPrefix(dataAt-4, into)])
}

func TestNotesGiveEachThreadOnce(t *testing.T) {
	for signal, want := range map[syscall.Signal]syscall.Signal{syscall.SIGABRT: syscall.SIGABRT, syscall.SIGSTOP: 0, syscall.SIGTRAP: 0} {
		f := read(t, sampleCore("/lib/libjvm.so", signal), "")
		if f.PID != 7 || f.Command != "java" || f.Signal != want || len(f.Threads) != 2 || f.Threads[0].TID != 8 || f.Threads[1].Registers[16] != codeAt {
			t.Errorf("after %v: %d %q %v %v", signal, f.PID, f.Command, f.Signal, f.Threads)
		}
	}
}

func TestOnlyTheLibraryThatWasLoadedFillsTheGaps(t *testing.T) {
	changed := func(at int) string {
		content := sampleLibrary()
		content[at]++
		return writeLibrary(t, content)
	}
	right, absent, pipe := writeLibrary(t, sampleLibrary()), filepath.Join(t.TempDir(), "libjvm.so"), filepath.Join(t.TempDir(), "libjvm.so")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ library, beside, want, refusal string }{
		"in its place":      {right, absent, "codeDATA", "[]"},
		"beside the core":   {changed(pageBytes - 1), right, "codeDATA", "[]"},
		"missing":           {absent, absent, "", "is missing here"},
		"a pipe":            {pipe, absent, "", "is missing here"},
		"of another layout": {changed(pageBytes - 1), absent, "", "is another build"},
		"of another id":     {absent, changed(2*pageBytes + buildIDAt), "", "is another build"},
	} {
		f := read(t, sampleCore(c.library, 0), filepath.Dir(c.beside))
		if got := across(f); got != c.want || !strings.Contains(fmt.Sprint(f.Refused()), c.refusal) {
			t.Errorf("a library that is %s gave %q and %v", name, got, f.Refused())
		}
	}
}

func TestWhatIsCutOffIsNotTakenFromALibrary(t *testing.T) {
	core := sampleCore(writeLibrary(t, sampleLibrary()), 0)
	if f := read(t, core[:len(core)-pageBytes+2], ""); across(f) != "codeDA" || f.Lacks != pageBytes-2 {
		t.Errorf("read %q, and %d bytes lack", across(f), f.Lacks)
	}
	for _, size := range []int{20, 100, 700} {
		if _, err := Read(bytes.NewReader(core[:size]), int64(size), ""); err == nil || !strings.Contains(err.Error(), "cut off") {
			t.Errorf("%d bytes gave %v", size, err)
		}
	}
}

func readEverything(core []byte) {
	f, err := Read(bytes.NewReader(core), int64(len(core)), "/nowhere")
	if err != nil {
		return
	}
	defer f.Close()
	into := make([]byte, 3*pageBytes)
	for _, mapping := range f.mappings {
		f.ReadPrefix(mapping.Start, into)
		f.ReadPrefix(mapping.End-1, into)
	}
	for _, segment := range f.dumped.segments {
		f.ReadPrefix(segment.Vaddr+segment.Filesz-1, into)
	}
	for _, thread := range f.Threads {
		f.InKernel(thread.Registers[16])
	}
	f.Refused()
}

func TestDamagedCoresAreSurvived(t *testing.T) {
	whole, random := sampleCore(writeLibrary(t, sampleLibrary()), 0), rand.New(rand.NewPCG(1, 2))
	extremes := []uint64{0, 1, 0xffff, 1<<31 - 1, 1<<32 - 1, 1 << 62, 1<<63 - 1, 1 << 63, 1<<64 - pageBytes, 1<<64 - 1}
	for range 10_000 {
		core := slices.Clone(whole)
		for range 1 + random.IntN(4) {
			// The core's tables, or the library's.
			at := []int{random.IntN(240), random.IntN(1900), pageBytes + random.IntN(180)}[random.IntN(3)] &^ 3
			copy(core[at:], encode(extremes[random.IntN(len(extremes))])[:4<<random.IntN(2)])
		}
		if random.IntN(4) == 0 {
			core = core[:random.IntN(len(core))]
		}
		readEverything(core)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sampleCore("/nowhere/libjvm.so", syscall.SIGABRT))
	f.Fuzz(func(_ *testing.T, core []byte) { readEverything(core) })
}
