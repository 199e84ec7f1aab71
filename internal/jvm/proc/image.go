package proc

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"runtime"
)

// Limits on what a loaded ELF object may claim.
const (
	maxSegments      = 128
	maxDynamicBytes  = 64 << 10
	maxExports       = 1 << 20
	maxExportedNames = 64 << 20
)

// Image is an ELF object as it lies in the target's memory. Reading it there needs no file, so it works
// for a deleted library, in another mount namespace, and for the vDSO.
type Image struct {
	Machine  elf.Machine
	Bias     uint64 // added to the file's addresses
	Segments []elf.Prog64
	memory   Memory
}

// ReadImage reads the ELF object whose header is mapped at base.
func ReadImage(memory Memory, base uint64) (*Image, error) {
	var header elf.Header64
	if err := readFixed(memory, base, &header); err != nil {
		return nil, fmt.Errorf("read ELF header: %w", err)
	}
	if string(header.Ident[:4]) != elf.ELFMAG || header.Phnum > maxSegments {
		return nil, errors.New("not an ELF object")
	}
	image := &Image{Machine: elf.Machine(header.Machine), Segments: make([]elf.Prog64, header.Phnum), memory: memory}
	if err := readFixed(memory, base+header.Phoff, image.Segments); err != nil {
		return nil, fmt.Errorf("read ELF segments: %w", err)
	}
	first, ok := image.Segment(elf.PT_LOAD)
	if !ok {
		return nil, errors.New("ELF object loads nothing")
	}
	image.Bias = base - (first.Vaddr - first.Off)
	return image, nil
}

// HostMachine is the processor that jtop runs on, or EM_NONE if it cannot profile there.
var HostMachine = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[runtime.GOARCH]

// CheckMachine refuses the ELF object at base if it is for another processor, as a sample then holds the registers
// of an emulator.
func CheckMachine(memory Memory, base uint64) error {
	var header elf.Header64
	if err := readFixed(memory, base, &header); err != nil {
		return fmt.Errorf("read ELF header: %w", err)
	}
	if machine := elf.Machine(header.Machine); string(header.Ident[:4]) == elf.ELFMAG && machine != HostMachine {
		return fmt.Errorf("its code is for %v, and this machine is %s: use a 64-bit JVM that needs no emulation", machine, runtime.GOARCH)
	}
	return nil
}

// Segment returns the first segment of a type.
func (m *Image) Segment(kind elf.ProgType) (elf.Prog64, bool) {
	for _, segment := range m.Segments {
		if elf.ProgType(segment.Type) == kind {
			return segment, true
		}
	}
	return elf.Prog64{}, false
}

// Exports yields the defined symbols of the dynamic symbol table, with their names.
func (m *Image) Exports() (iter.Seq2[[]byte, elf.Sym64], error) {
	tags, err := m.dynamicTags()
	if err != nil {
		return nil, err
	}
	count, err := m.exportCount(tags)
	if err != nil {
		return nil, err
	}
	if count > maxExports || tags[elf.DT_STRSZ] > maxExportedNames {
		return nil, errors.New("dynamic symbol table is too large")
	}
	symbols, names := make([]elf.Sym64, count), make([]byte, tags[elf.DT_STRSZ])
	err = errors.Join(readFixed(m.memory, m.address(tags[elf.DT_SYMTAB]), symbols),
		m.memory.Read(m.address(tags[elf.DT_STRTAB]), names))
	if err != nil {
		return nil, fmt.Errorf("read dynamic symbols: %w", err)
	}
	return func(yield func([]byte, elf.Sym64) bool) {
		for _, symbol := range symbols {
			if symbol.Shndx == uint16(elf.SHN_UNDEF) || int(symbol.Name) >= len(names) {
				continue
			}
			name, _, _ := bytes.Cut(names[symbol.Name:min(len(names), int(symbol.Name)+MaxSymbolName)], []byte{0})
			if !yield(name, symbol) {
				return
			}
		}
	}, nil
}

// MaxSymbolName is the length at which an ELF symbol's name is cut.
const MaxSymbolName = 2048

func (m *Image) dynamicTags() (map[elf.DynTag]uint64, error) {
	dynamic, ok := m.Segment(elf.PT_DYNAMIC)
	if !ok {
		return nil, errors.New("no dynamic section")
	}
	entries := make([]elf.Dyn64, min(dynamic.Memsz, maxDynamicBytes)/16)
	if err := readFixed(m.memory, m.Bias+dynamic.Vaddr, entries); err != nil {
		return nil, fmt.Errorf("read dynamic section: %w", err)
	}
	tags := map[elf.DynTag]uint64{}
	for _, entry := range entries {
		tags[elf.DynTag(entry.Tag)] = entry.Val
	}
	return tags, nil
}

// address resolves a pointer of the dynamic section: glibc relocates these, musl and the vDSO do not.
func (m *Image) address(pointer uint64) uint64 {
	if pointer < m.Bias {
		return pointer + m.Bias
	}
	return pointer
}

// exportCount takes the number of symbols from a hash table, as nothing else in memory states it.
func (m *Image) exportCount(tags map[elf.DynTag]uint64) (uint32, error) {
	if table, ok := tags[elf.DT_HASH]; ok {
		var count uint32
		err := readFixed(m.memory, m.address(table)+4, &count)
		return count, err
	}
	table := m.address(tags[elf.DT_GNU_HASH])
	var header struct{ Buckets, First, BloomWords, _ uint32 }
	if err := readFixed(m.memory, table, &header); err != nil {
		return 0, fmt.Errorf("read symbol hash table: %w", err)
	}
	buckets := make([]uint32, min(header.Buckets, maxExports))
	bucketsAt := table + 16 + 8*uint64(header.BloomWords)
	if err := readFixed(m.memory, bucketsAt, buckets); err != nil {
		return 0, fmt.Errorf("read symbol hash table: %w", err)
	}
	last := header.First
	for _, index := range buckets {
		last = max(last, index)
	}
	for hash := uint32(0); hash&1 == 0 && last <= maxExports; last++ {
		if err := readFixed(m.memory, bucketsAt+4*uint64(header.Buckets+last-header.First), &hash); err != nil {
			return 0, fmt.Errorf("read symbol hash chain: %w", err)
		}
	}
	return last, nil
}

func readFixed(memory Memory, address uint64, into any) error {
	raw := make([]byte, binary.Size(into))
	if err := memory.Read(address, raw); err != nil {
		return err
	}
	_, err := binary.Decode(raw, binary.LittleEndian, into)
	return err
}
