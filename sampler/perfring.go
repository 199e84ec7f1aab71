package sampler

import (
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// perfRing is the buffer to which all events of one CPU write. It belongs to an event that counts nothing, so that
// the others can be replaced while samples wait.
type perfRing struct {
	owner   perfEvent
	mapped  []byte
	control *unix.PerfEventMmapPage
	data    []byte
	head    uint64 // the end of the latest backlog
}

func openPerfRing(cpu, size int) (*perfRing, error) {
	attributes := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_DUMMY, Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Bits: unix.PerfBitDisabled | unix.PerfBitExcludeKernel | unix.PerfBitUseClockID, Clockid: unix.CLOCK_MONOTONIC,
	}
	owner, err := openEvent(&attributes, os.Getpid(), cpu)
	if err != nil {
		return nil, err
	}
	page := os.Getpagesize()
	mapped, err := unix.Mmap(int(owner), 0, page+size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		owner.close()
		return nil, errRingRefused
	}
	return &perfRing{owner: owner, mapped: mapped, control: (*unix.PerfEventMmapPage)(unsafe.Pointer(&mapped[0])), data: mapped[page:]}, nil
}

// measure fixes the end of a backlog, and returns its bytes.
func (r *perfRing) measure() int {
	r.head = atomic.LoadUint64(&r.control.Data_head)
	return int(r.head - r.control.Data_tail)
}

// perfHeader begins each record.
type perfHeader struct {
	kind        uint32
	_, allBytes uint16
}

// scan visits the backlog's records of one kind, without their headers. Only a record that wraps around is copied,
// to scratch. With release, the room of every record that has been passed goes back to the kernel.
func (r *perfRing) scan(kind uint32, release bool, scratch *[]byte, visit func(body []byte)) {
	const headerBytes = unsafe.Sizeof(perfHeader{})
	for at := r.control.Data_tail; at < r.head; {
		record := r.data[at&uint64(len(r.data)-1):]
		header := *(*perfHeader)(unsafe.Pointer(&record[0]))
		length := max(int(header.allBytes), int(headerBytes))
		if header.kind == kind {
			if length > len(record) {
				*scratch = append(append((*scratch)[:0], record...), r.data[:length-len(record)]...)
				record = *scratch
			}
			visit(record[headerBytes:length])
		}
		at += uint64(length)
		if release {
			atomic.StoreUint64(&r.control.Data_tail, at)
		}
	}
}

func (r *perfRing) close() {
	_ = unix.Munmap(r.mapped) // fails only if it was never mapped
	r.owner.close()
}
