package sampler

import (
	"fmt"
	"os"
	"sync/atomic"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// bpfRing reads a BPF ring buffer in place. The library's reader would copy each record, stack and all.
type bpfRing struct {
	consumer []byte // one page, which begins with how far jtop has read
	producer []byte // one page, which begins with how far the kernel has written, and then data
	data     []byte
	joined   []byte // the last record that wrapped around
}

func mapBPFRing(ring *ebpf.Map) (r bpfRing, err error) {
	page, size := os.Getpagesize(), int(ring.MaxEntries())
	r.consumer, err = unix.Mmap(ring.FD(), 0, page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err == nil {
		r.producer, err = unix.Mmap(ring.FD(), int64(page), page+size, unix.PROT_READ, unix.MAP_SHARED)
	}
	if err != nil {
		return r, fmt.Errorf("map the sampler's ring: %w", err)
	}
	r.data = r.producer[page:]
	return r, nil
}

func position(page []byte) *atomic.Uint64 { return (*atomic.Uint64)(unsafe.Pointer(&page[0])) }

func (r *bpfRing) size() int { return len(r.data) }

func (r *bpfRing) waiting() int {
	return int(position(r.producer).Load() - position(r.consumer).Load())
}

// read visits the records in the next bytes of the ring. It stops at one that the kernel is still writing.
func (r *bpfRing) read(bytes int, visit func(record []byte)) {
	consumed := position(r.consumer)
	at := consumed.Load()
	for end := at + uint64(min(bytes, r.waiting())); at < end; consumed.Store(at) {
		record := r.data[at&uint64(r.size()-1):]
		header := atomic.LoadUint32((*uint32)(unsafe.Pointer(&record[0])))
		if header&unix.BPF_RINGBUF_BUSY_BIT != 0 {
			return
		}
		length := header &^ unix.BPF_RINGBUF_DISCARD_BIT
		if length == header {
			visit(r.whole(record[unix.BPF_RINGBUF_HDR_SZ:], int(length)))
		}
		at += uint64(unix.BPF_RINGBUF_HDR_SZ+length+7) &^ 7
	}
}

// whole returns the record that begins with rest, which reaches to the ring's end.
func (r *bpfRing) whole(rest []byte, length int) []byte {
	if length <= len(rest) {
		return rest[:length]
	}
	r.joined = append(append(r.joined[:0], rest...), r.data[:length-len(rest)]...)
	return r.joined
}

func (r *bpfRing) close() {
	_, _ = unix.Munmap(r.consumer), unix.Munmap(r.producer) // each fails only if it was never mapped
	*r = bpfRing{}
}
