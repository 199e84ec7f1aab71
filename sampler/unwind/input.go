// Package unwind turns the registers and stack bytes of a sample into named frames: kernel, native,
// interpreted, compiled, inlined and stub. It reads the target's code and metadata, and never its stack.
package unwind

import (
	"encoding/binary"
	"runtime"
	"time"

	"jtop/internal/jvm/hotspot"
)

// Input is one thread at one instant.
type Input struct {
	Time      time.Duration // on the monotonic clock
	Registers Registers     // of user mode; all zero for a thread known only by its anchor
	Kernel    []uint64      // innermost first
	Stack     Bytes
	Cut       bool // the stack goes on beyond the copy
	// Bare is true for a sample of a plain perf event. It has nothing below sp, none of the JVM's state that follows
	// here, and for ClassUnloads a count from a little earlier.
	Bare bool

	Anchor       hotspot.Anchor
	Deoptimizing bool
	// ContinuationEntry is the sp of the frame that entered the mounted virtual thread, or 0.
	ContinuationEntry uint64
	// Frozen are the stack chunks with the mounted virtual thread's older frames, innermost first.
	Frozen []Bytes
	// Unmounted marks a virtual thread without a carrier, which has nothing but Frozen.
	Unmounted bool

	// WantsPointers has the walk collect what the frames refer to.
	WantsPointers bool

	// The JVM's counters at that instant, or 0 where they cannot be read.
	Compilations uint32
	ClassUnloads uint64
}

// Bytes is a copy of the target's memory. It can hold secrets, and must never reach a file or a log.
type Bytes struct {
	Start uint64
	Data  []byte
}

func (b *Bytes) end() uint64 { return b.Start + uint64(len(b.Data)) }

// prefetch has the processor load the bytes all at once. A walk would wait for them frame by frame.
func (b *Bytes) prefetch() {
	const cacheLine, cacheable = 64, 128 << 10
	var sum byte
	for i, data := 0, b.Data[:min(len(b.Data), cacheable)]; i < len(data); i += cacheLine {
		sum += data[i]
	}
	runtime.KeepAlive(sum)
}

func (b *Bytes) slice(address, length uint64) ([]byte, bool) {
	offset := address - b.Start
	if size := uint64(len(b.Data)); offset > size || length > size-offset {
		return nil, false
	}
	return b.Data[offset : offset+length], true
}

// word gives 0 outside the copy, which is no valid address either.
func (b *Bytes) word(address uint64) uint64 {
	if offset := address - b.Start; offset < uint64(len(b.Data)) && uint64(len(b.Data))-offset >= 8 {
		return binary.LittleEndian.Uint64(b.Data[offset:])
	}
	return 0
}

func (b *Bytes) at(base uint64, offset int64) uint64 { return b.word(base + uint64(offset)) }
