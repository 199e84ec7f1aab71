// Package core reads an ELF core file, of the kernel or of gcore, as the memory of a process that stands still.
// The file is not trusted.
package core

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"syscall"

	"jtop/internal/jvm/proc"
)

// Limits on what a core may claim. The kernel allows 65,530 mappings by default, and ZGC asks for more.
const (
	maxSegments  = 1 << 20
	maxNoteBytes = 256 << 20 // a thread takes up to 12 KiB, mostly for its vector registers
	maxThreads   = 200_000
)

// File is an open core file. Its methods are safe for concurrent use.
type File struct {
	Machine elf.Machine
	PID     int
	Command string         // the kernel's short name; the arguments can hold secrets
	Signal  syscall.Signal // that ended the process, or 0
	Threads []Thread       // the one that took the signal first
	// Lacks is the number of bytes by which the file is cut off.
	Lacks uint64

	dumped    dumped
	mappings  []proc.Mapping // by address
	libraries libraries
}

// Read reads the tables of a core file, which must stay open until Close. A library that is not at its own path may be
// in the folder.
func Read(file io.ReaderAt, size int64, folder string) (*File, error) {
	header, segments, err := readSegments(file, size)
	if err != nil {
		return nil, err
	}
	f := &File{Machine: elf.Machine(header.Machine), dumped: dumped{file: file}}
	notes := notes{seen: map[int]bool{}}
	room := uint64(maxNoteBytes)
	for _, segment := range segments {
		if segment.Off > 1<<62 || segment.Filesz > 1<<62 || segment.Vaddr+segment.Filesz < segment.Vaddr {
			return nil, errors.New("it is damaged: a segment is out of range")
		}
		f.Lacks = max(f.Lacks, max(segment.Off+segment.Filesz, uint64(size))-uint64(size))
		switch kind := elf.ProgType(segment.Type); {
		case kind == elf.PT_LOAD && segment.Filesz > 0:
			f.dumped.segments = append(f.dumped.segments, segment)
		case kind == elf.PT_NOTE:
			data := make([]byte, min(segment.Filesz, room, uint64(size)))
			n, _ := file.ReadAt(data, int64(segment.Off)) // what is missing counts in Lacks
			room -= uint64(len(data))
			notes.read(f, data[:n])
		}
	}
	switch {
	case len(f.Threads) > 0 && len(f.mappings) > 0:
	case f.Lacks > 0:
		return nil, errCutOff
	default:
		return nil, errors.New("it is damaged: it lists no threads or no libraries")
	}
	slices.SortFunc(f.dumped.segments, func(a, b elf.Prog64) int { return cmp.Compare(a.Vaddr, b.Vaddr) })
	if vdso, found := f.dumped.segmentAt(notes.vdso); found {
		f.mappings = append(f.mappings, proc.Mapping{Start: notes.vdso, End: vdso.Vaddr + vdso.Filesz, Path: "[vdso]"})
	}
	slices.SortFunc(f.mappings, func(a, b proc.Mapping) int { return cmp.Compare(a.Start, b.Start) })
	f.findLibraries(folder)
	return f, nil
}

// CureForCutOff says how to get a whole core.
const CureForCutOff = "copy it again, or raise `ulimit -c` and make room on the disk for the next one"

var errCutOff = errors.New("it is cut off before its list of threads and libraries: " + CureForCutOff)

func readSegments(file io.ReaderAt, size int64) (header elf.Header64, segments []elf.Prog64, err error) {
	const countIsInSection, segmentBytes = 0xffff, 56
	read := func(offset uint64, into any) bool {
		return offset < uint64(size) && binary.Read(io.NewSectionReader(file, int64(offset), size), binary.LittleEndian, into) == nil
	}
	if !read(0, &header) {
		return header, nil, errCutOff
	}
	if machine := elf.Machine(header.Machine); elf.Class(header.Ident[elf.EI_CLASS]) != elf.ELFCLASS64 || systemCalls[machine] == "" {
		return header, nil, fmt.Errorf("it is of a process for %v, and jtop reads only 64-bit x86 and arm: use that JDK's jhsdb", machine)
	}
	count := uint32(header.Phnum)
	if first := new(elf.Section64); count == countIsInSection && read(header.Shoff, first) {
		count = first.Info
	}
	if count > maxSegments {
		return header, nil, errors.New("it is damaged: it claims too many segments")
	}
	if int64(count)*segmentBytes > size {
		return header, nil, errCutOff
	}
	segments = make([]elf.Prog64, count)
	if !read(header.Phoff, segments) {
		return header, nil, errCutOff
	}
	return header, segments, nil
}
