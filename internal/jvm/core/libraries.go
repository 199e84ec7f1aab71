package core

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync"

	"jtop/internal/jvm/proc"
)

const maxLibraries, pageBytes = 1024, 4096

// libraries are the files from which a core leaves out the pages that were never written.
type libraries struct {
	folder string                 // the core's own
	loaded map[string]loadedImage // by path

	mu      sync.Mutex
	opened  map[string]*os.File // nil for one that was refused
	refused map[string]error
}

type loadedImage struct {
	*proc.Image
	start uint64
}

// findLibraries also notes which mappings are code, since gcore says nothing of those that it leaves out.
func (f *File) findLibraries(folder string) {
	loaded := map[string]loadedImage{}
	f.libraries = libraries{folder: folder, loaded: loaded, opened: map[string]*os.File{}, refused: map[string]error{}}
	for i := range f.mappings {
		mapping := &f.mappings[i]
		if mapping.Offset == 0 && loaded[mapping.Path].Image == nil && len(loaded) < maxLibraries {
			if image, err := proc.ReadImage(pieces(f.dumped.readSome), mapping.Start); err == nil {
				loaded[mapping.Path] = loadedImage{image, mapping.Start}
			}
		}
		image := loaded[mapping.Path].Image
		mapping.Executable = image != nil && slices.ContainsFunc(image.Segments, func(s elf.Prog64) bool {
			start := image.Bias + s.Vaddr
			return elf.ProgType(s.Type) == elf.PT_LOAD && elf.ProgFlag(s.Flags)&elf.PF_X != 0 && start < mapping.End && mapping.Start < start+s.Memsz
		})
	}
}

// onDisk returns nil for a file that is no library, or not the one that the process had.
func (f *File) onDisk(name string) *os.File {
	l := &f.libraries
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, tried := l.opened[name]; !tried && l.loaded[name].Image != nil {
		l.opened[name], _ = f.open(name) // Refused has the reason
	}
	return l.opened[name]
}

// open needs the libraries' lock.
func (f *File) open(name string) (*os.File, error) {
	image := f.libraries.loaded[name]
	if image.Image == nil || !path.IsAbs(name) {
		return nil, fs.ErrNotExist
	}
	reason := "is missing here"
	for _, place := range []string{name, path.Join(f.libraries.folder, path.Base(name))} {
		file, err := proc.OpenRegular(place)
		if err != nil {
			continue
		}
		if f.hadLoaded(image, file) {
			return file, nil
		}
		file.Close()
		reason = "is another build here"
	}
	f.libraries.refused[name] = fmt.Errorf("%q %s", name, reason)
	return nil, f.libraries.refused[name]
}

// hadLoaded compares the first page, which has the size of every part, and the notes with the build id. Many JDKs have no such id.
func (f *File) hadLoaded(image loadedImage, file *os.File) bool {
	// A file in /proc has no size, and a read of it may never end.
	if info, err := file.Stat(); err != nil || info.Size() < pageBytes {
		return false
	}
	compare := func(address, offset, size uint64) (known, equal bool) {
		had, has := make([]byte, size), make([]byte, size)
		known = pieces(f.dumped.readSome).Read(address, had) == nil
		_, err := file.ReadAt(has, int64(offset))
		return known, known && err == nil && bytes.Equal(had, has)
	}
	_, equal := compare(image.start, 0, pageBytes)
	return equal && !slices.ContainsFunc(image.Segments, func(s elf.Prog64) bool {
		if elf.ProgType(s.Type) != elf.PT_NOTE {
			return false
		}
		known, equal := compare(image.Bias+s.Vaddr, s.Off, min(s.Filesz, proc.MaxNoteBytes))
		return known && !equal
	})
}

// Refused says of each library that was needed so far, and could not be used, why that is.
func (f *File) Refused() (reasons []error) {
	f.libraries.mu.Lock()
	defer f.libraries.mu.Unlock()
	for _, mapping := range f.mappings {
		if err := f.libraries.refused[mapping.Path]; err != nil && mapping.Start == f.libraries.loaded[mapping.Path].start {
			reasons = append(reasons, err)
		}
	}
	return reasons
}

// NamedMappings lists the mappings of files and of the vDSO, by address.
func (f *File) NamedMappings() ([]proc.Mapping, error) { return f.mappings, nil }

// OpenMapped opens a library, if it is the one that the process had.
func (f *File) OpenMapped(mapping proc.Mapping) (*os.File, error) {
	f.libraries.mu.Lock()
	defer f.libraries.mu.Unlock()
	return f.open(mapping.Path)
}

// Close releases the libraries.
func (f *File) Close() {
	f.libraries.mu.Lock()
	defer f.libraries.mu.Unlock()
	for _, file := range f.libraries.opened {
		file.Close()
	}
}
