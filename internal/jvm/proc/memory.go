package proc

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ErrUnreadable means that an address is not mapped, or not readable.
var ErrUnreadable = errors.New("unreadable address")

// Memory is a target's address space: a live process, or a recorded one in tests.
type Memory interface {
	// Read fills all of into, or fails.
	Read(address uint64, into []byte) error
	// ReadMany fills every span that it can, in as few system calls as possible, and sets each OK.
	ReadMany(spans []Span)
}

// Span is one part of a batched read.
type Span struct {
	Address uint64
	Into    []byte
	OK      bool
}

// spansPerCall keeps the vectors on the goroutine's stack, and the target's mmap lock briefly held.
const spansPerCall = 128

// Read implements Memory. It neither stops nor wakes the process.
func (p *Process) Read(address uint64, into []byte) error {
	if len(into) == 0 {
		return nil
	}
	local := [1]unix.Iovec{{Base: &into[0], Len: uint64(len(into))}}
	remote := [1]unix.RemoteIovec{{Base: uintptr(address), Len: len(into)}}
	n, errno := p.readv(local[:], remote[:])
	switch {
	case errno == unix.ESRCH:
		return ErrExited
	case errno != 0 && errno != unix.EFAULT:
		return errno
	case n != len(into):
		return ErrUnreadable
	}
	return nil
}

// ReadPrefix reads up to the first page that cannot be read, and returns the number of bytes.
func (p *Process) ReadPrefix(address uint64, into []byte) int {
	n, _ := p.readv([]unix.Iovec{{Base: unsafe.SliceData(into), Len: uint64(len(into))}},
		[]unix.RemoteIovec{{Base: uintptr(address), Len: len(into)}})
	return n
}

// ReadMany implements Memory.
func (p *Process) ReadMany(spans []Span) {
	var local [spansPerCall]unix.Iovec
	var remote [spansPerCall]unix.RemoteIovec
	for len(spans) > 0 {
		batch := spans[:min(len(spans), spansPerCall)]
		for i, span := range batch {
			local[i] = unix.Iovec{Base: unsafe.SliceData(span.Into), Len: uint64(len(span.Into))}
			remote[i] = unix.RemoteIovec{Base: uintptr(span.Address), Len: len(span.Into)}
		}
		n, _ := p.readv(local[:len(batch)], remote[:len(batch)])
		// The kernel stops at the first span that fails, so the next call starts after it.
		done := 0
		for ; done < len(batch) && n >= 0; done++ {
			n -= len(batch[done].Into)
			batch[done].OK = n >= 0
		}
		spans = spans[done:]
	}
}

func (p *Process) readv(local []unix.Iovec, remote []unix.RemoteIovec) (int, unix.Errno) {
	n, _, errno := unix.Syscall6(unix.SYS_PROCESS_VM_READV, uintptr(p.PID),
		uintptr(unsafe.Pointer(&local[0])), uintptr(len(local)),
		uintptr(unsafe.Pointer(&remote[0])), uintptr(len(remote)), 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}
