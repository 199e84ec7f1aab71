package hprof

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ScratchFolder is where the indexes go. It is not /tmp by default, since that is often kept in memory.
func ScratchFolder() string { return cmp.Or(os.Getenv("TMPDIR"), "/var/tmp") }

// scratch owns a dump's mappings. Its files have no names, so nothing stays behind however jtop ends.
type scratch struct {
	mutex    sync.Mutex
	mappings [][]byte
}

func scratchFile() (*os.File, error) {
	file, err := os.CreateTemp(ScratchFolder(), "jtop-index-")
	if err != nil {
		return nil, ScratchError(err)
	}
	return file, os.Remove(file.Name())
}

// ScratchError adds the cure to a failure in the ScratchFolder.
func ScratchError(err error) error {
	return fmt.Errorf("cannot keep an index in %s (%w): set TMPDIR to a folder on a disk with room for twice the unpacked dump",
		ScratchFolder(), err)
}

func (s *scratch) mapFile(file *os.File, bytes, protection int) ([]byte, error) {
	mapping, err := unix.Mmap(int(file.Fd()), 0, bytes, protection, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map into memory: %w", err)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.mappings = append(s.mappings, mapping)
	return mapping, nil
}

// allocate makes a table of zeros. T must hold no pointer.
func allocate[T any](s *scratch, table *[]T, length int) error {
	const worthAFile = 64 << 10
	bytes := length * int(unsafe.Sizeof(*new(T)))
	if bytes < worthAFile {
		*table = make([]T, length)
		return nil
	}
	file, err := scratchFile()
	if err != nil {
		return err
	}
	defer file.Close()
	// With the room reserved, a full disk is an error now and not a fault later.
	err = unix.Fallocate(int(file.Fd()), 0, 0, int64(bytes))
	if errors.Is(err, errors.ErrUnsupported) {
		err = file.Truncate(int64(bytes))
	}
	if err != nil {
		return ScratchError(err)
	}
	mapping, err := s.mapFile(file, bytes, unix.PROT_READ|unix.PROT_WRITE)
	if err == nil {
		*table = unsafe.Slice((*T)(unsafe.Pointer(&mapping[0])), length)
	}
	return err
}

// release frees a table before the dump is closed.
func release[T any](s *scratch, table []T) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for i, mapping := range s.mappings {
		if mapping != nil && unsafe.Pointer(&mapping[0]) == unsafe.Pointer(unsafe.SliceData(table)) {
			_ = unix.Munmap(mapping) // fails only for what is not mapped
			s.mappings[i] = nil
		}
	}
}

func (s *scratch) close() {
	for _, mapping := range s.mappings {
		release(s, mapping)
	}
}
