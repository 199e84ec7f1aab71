package jvmattach

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// The agent's protocol, which agent/agent.h describes.
type (
	op   uint32 // a command
	kind uint32 // a reply or an event
)

const (
	opHeartbeat op = iota
	opHello
	opWatchCode
	opWatchClasses
	opRetransform
	opStartAllocations
	opStopAllocations
	opSweepLive
	opReportMethods
)

const (
	kindReply kind = iota
	kindFailure
	kindDropped
	kindCodeLoad
	kindCodeUnload
	kindStub
	kindClassLoad
	kindMethod
	kindAllocation
)

const (
	headerBytes     = 8
	maxMessageBytes = 16 << 20
	// maxNameBytes is where a name is cut, so that what jtop keeps of a record is small.
	maxNameBytes = 2048
)

var errMalformed = errors.New("the agent sent a malformed message")

// encoder builds the payload of a command.
type encoder []byte

func (e encoder) u32(number uint32) encoder  { return binary.LittleEndian.AppendUint32(e, number) }
func (e encoder) string(text string) encoder { return append(e.u32(uint32(len(text))), text...) }

func (e encoder) bool(on bool) encoder {
	if on {
		return e.u32(1)
	}
	return e.u32(0)
}

// message puts the header before a payload.
func message[K op | kind](what K, payload []byte) []byte {
	return append(encoder{}.u32(uint32(len(payload))).u32(uint32(what)), payload...)
}

// readMessage reuses the buffer for the payload.
func readMessage(from io.Reader, buffer []byte) (kind, []byte, error) {
	header := slices.Grow(buffer[:0], headerBytes)[:headerBytes]
	if _, err := io.ReadFull(from, header); err != nil {
		return 0, nil, err
	}
	length, what := binary.LittleEndian.Uint32(header), kind(binary.LittleEndian.Uint32(header[4:]))
	if length > maxMessageBytes {
		return 0, nil, fmt.Errorf("%w of %d bytes", errMalformed, length)
	}
	payload := slices.Grow(header[:0], int(length))[:length]
	_, err := io.ReadFull(from, payload)
	return what, payload, err
}

// decoder takes a payload apart. After its first failure every read gives zero.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) take(size int) []byte {
	if size > len(d.rest) {
		d.rest, d.err = nil, errMalformed
		return nil
	}
	taken := d.rest[:size]
	d.rest = d.rest[size:]
	return taken
}

func (d *decoder) number(size int) uint64 {
	var word [8]byte
	copy(word[:], d.take(size))
	return binary.LittleEndian.Uint64(word[:])
}

func (d *decoder) more() bool  { return len(d.rest) > 0 }
func (d *decoder) u32() uint32 { return uint32(d.number(4)) }
func (d *decoder) u64() uint64 { return d.number(8) }

// bytes points into the payload, which an event's handler must not keep.
func (d *decoder) bytes() []byte { return d.take(int(d.u32())) }

// string reads a name.
func (d *decoder) string() string {
	text := d.bytes()
	return string(text[:min(len(text), maxNameBytes)])
}

// count reads the length of a list, and fails unless that many items of at least itemBytes can follow.
func (d *decoder) count(itemBytes int) int {
	count := int(d.u32())
	if count > len(d.rest)/itemBytes {
		d.rest, d.err = nil, errMalformed
		return 0
	}
	return count
}
