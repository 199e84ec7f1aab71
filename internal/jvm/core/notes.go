package core

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"
	"syscall"

	"jtop/internal/jvm/proc"
)

// The kinds of note that debug/elf has no name for.
const (
	auxiliaryNote elf.NType = 6
	fileNote      elf.NType = 0x46494c45
)

// Thread is an OS thread as the core caught it.
type Thread struct {
	TID       int
	Registers [33]uint64 // in the kernel's order for the machine; x86-64 fills only 27
}

// fatalSignals end a process with a core. Any other is the one by which a debugger stopped it.
var fatalSignals = []syscall.Signal{
	syscall.SIGABRT, syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGILL, syscall.SIGFPE, syscall.SIGQUIT, syscall.SIGSYS, syscall.SIGXCPU, syscall.SIGXFSZ,
}

// systemCalls has the instruction that enters the kernel, for each machine that jtop reads.
var systemCalls = map[elf.Machine]string{elf.EM_X86_64: "\x0f\x05", elf.EM_AARCH64: "\x01\x00\x00\xd4"}

// InKernel reports whether a thread at a pc was in a system call. The kernel moves the pc back for one that it would restart.
func (f *File) InKernel(pc uint64) bool {
	call := systemCalls[f.Machine]
	code := make([]byte, 2*len(call))
	return f.Read(pc-uint64(len(call)), code) == nil && (string(code[:len(call)]) == call || string(code[len(call):]) == call)
}

// notes are what is needed of them only while the file is being opened.
type notes struct {
	vdso uint64
	seen map[int]bool // the threads' ids
}

func (n *notes) read(f *File, data []byte) {
	const headerBytes = 12
	for len(data) >= headerBytes {
		field := func(i int) uint64 { return uint64(binary.LittleEndian.Uint32(data[4*i:])) }
		start := headerBytes + (field(0)+3)&^3
		end := start + field(1)
		if end > uint64(len(data)) {
			return
		}
		if bytes.HasPrefix(data[headerBytes:start], []byte("CORE\x00")) {
			n.readOne(f, elf.NType(field(2)), data[start:end])
		}
		data = data[min((end+3)&^3, uint64(len(data))):]
	}
}

func (n *notes) readOne(f *File, kind elf.NType, note []byte) {
	// Offsets in struct elf_prstatus and struct elf_prpsinfo.
	const signalAt, tidAt, registersAt, pidAt, commandAt, commandEnd = 12, 32, 112, 24, 40, 56
	switch {
	case kind == elf.NT_PRSTATUS && len(note) >= registersAt && len(f.Threads) < maxThreads:
		thread := Thread{TID: int(int32(binary.LittleEndian.Uint32(note[tidAt:])))}
		if thread.TID <= 0 || n.seen[thread.TID] {
			return
		}
		n.seen[thread.TID] = true
		for i := range thread.Registers {
			thread.Registers[i] = word(note[registersAt:], i)
		}
		signal := syscall.Signal(binary.LittleEndian.Uint16(note[signalAt:]))
		if len(f.Threads) == 0 && slices.Contains(fatalSignals, signal) {
			f.Signal = signal
		}
		f.Threads = append(f.Threads, thread)
	case kind == elf.NT_PRPSINFO && len(note) >= commandEnd:
		f.PID = int(int32(binary.LittleEndian.Uint32(note[pidAt:])))
		f.Command, _, _ = strings.Cut(string(note[commandAt:commandEnd]), "\x00")
	case kind == auxiliaryNote:
		const vdsoEntry = 33
		for entry := range slices.Chunk(note, 16) {
			if word(entry, 0) == vdsoEntry {
				n.vdso = word(entry, 1)
			}
		}
	case kind == fileNote && f.mappings == nil:
		f.mappings = readMappings(note)
	}
}

// readMappings reads a count and the unit of offsets, then three words for each mapping, and then their paths.
func readMappings(note []byte) (mappings []proc.Mapping) {
	count, unit := word(note, 0), word(note, 1)
	if count > maxSegments || 16+24*count > uint64(len(note)) {
		return nil
	}
	paths := string(note[16+24*count:])
	for i := range int(count) {
		mapping := proc.Mapping{Start: word(note, 2+3*i), End: word(note, 3+3*i), Offset: word(note, 4+3*i) * unit}
		mapping.Path, paths, _ = strings.Cut(paths, "\x00")
		mapping.Path = strings.TrimSuffix(mapping.Path, " (deleted)")
		if mapping.Start < mapping.End && len(mapping.Path) <= syscall.PathMax {
			mappings = append(mappings, mapping)
		}
	}
	return mappings
}

// word gives 0 beyond the data.
func word(data []byte, index int) uint64 {
	if 8*index+8 > len(data) {
		return 0
	}
	return binary.LittleEndian.Uint64(data[8*index:])
}
