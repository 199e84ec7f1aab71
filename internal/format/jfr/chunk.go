package jfr

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"time"
)

// Magic begins every chunk, and so the file.
const Magic = "FLR\x00"

const (
	metadataEvent   = 0
	checkpointEvent = 1

	// These hold for one chunk, whose constants have to be in memory together.
	maxConstantBytes   = 512 << 20
	maxConstants       = 8_000_000
	checkpointOverhead = 32 // in bytes, for keeping one
	maxEventTypes      = 1 << 16
	// Events past this size are passed over. Only a dump of very many threads comes near it.
	maxEventBytes = 64 << 20
)

// header begins a chunk.
type header struct {
	Magic                      [4]byte
	Major, Minor               uint16
	Size                       int64
	Checkpoint, Metadata       int64 // offsets of the last ones
	Start, Duration            int64 // in nanoseconds
	StartTicks, TicksPerSecond int64
	Unfinished                 uint8
	_                          [2]byte
	Flags                      uint8
}

const headerSize = 68

var errNoChunk = errors.New("what should be a chunk's header is none")

// stream goes through a file's records in order.
type stream struct {
	*bufio.Reader
	left int64 // of the file
}

func newStream(file io.Reader, size int64) *stream {
	return &stream{Reader: bufio.NewReaderSize(file, int(min(size, 256<<10))), left: size}
}

func (s *stream) skip(size int64) error {
	s.left -= size
	_, err := s.Discard(int(size))
	return err
}

// next returns the type of the next record and the size of its fields, or false if none fits in so many bytes.
func (s *stream) next(room int64) (id, size int64, ok bool) {
	head, _ := s.Peek(int(min(room, 18)))
	var d decoder
	size, rest := d.varint(head)
	id, rest = d.varint(rest)
	used := int64(len(head) - len(rest))
	if d.err != nil || size < used || size > room {
		return 0, 0, false
	}
	return id, size - used, s.skip(used) == nil
}

// own returns the next bytes for the caller to keep.
func (s *stream) own(size int64) ([]byte, error) {
	data := make([]byte, size)
	s.left -= size
	_, err := io.ReadFull(s, data)
	return data, err
}

// borrow returns the next bytes, which last until the next call.
func (s *stream) borrow(size int64) ([]byte, error) {
	if size > int64(s.Size()) {
		return s.own(size)
	}
	data, err := s.Peek(int(size))
	if err != nil {
		return nil, err
	}
	return data, s.skip(size)
}

// chunk is a part of a file that stands on its own, without its events.
type chunk struct {
	header
	decoder
	classes   map[int64]*class
	length    int64 // of the records that are whole
	explained int64 // the length up to the last constants, which the events after them may lack
	cut       bool  // it has fewer than its header says
}

// readChunk reads the next chunk's types and constants, which may come after the events that use them. It goes
// by the records and not by the header's offsets, which point past the end of a file that is cut off.
func (s *stream) readChunk() (*chunk, error) {
	c := &chunk{}
	if err := binary.Read(s, binary.BigEndian, &c.header); err != nil || string(c.Magic[:]) != Magic {
		return nil, errNoChunk
	}
	if c.Major < 1 || c.Major > 2 {
		return nil, fmt.Errorf("%w: it has version %d.%d", ErrVersion, c.Major, c.Minor)
	}
	if c.Start <= 0 || c.TicksPerSecond <= 0 {
		return nil, errors.New("a chunk has no time")
	}
	s.left -= headerSize
	room := s.left
	c.cut = c.Size < headerSize || c.Size-headerSize > room
	if !c.cut {
		room = c.Size - headerSize
	}
	description, checkpoints, counts, err := s.survey(c, room)
	if err != nil {
		return nil, err
	}
	c.cut = c.cut || c.length < room
	if c.cut {
		c.length = c.explained
	}
	if description == nil || c.cut && c.length == 0 {
		return nil, errors.New("it ends before its stacks and types were written")
	}
	c.effort = effortPerByte * (c.length + 1<<10)
	c.classes = c.readMetadata(description)
	for id, class := range c.classes {
		class.events = counts[id]
	}
	return c, c.readConstants(checkpoints)
}

func (s *stream) survey(c *chunk, room int64) (description []byte, checkpoints [][]byte, counts map[int64]int, err error) {
	counts = map[int64]int{}
	for begin, constants := s.left, int64(0); err == nil; c.length = begin - s.left {
		id, size, ok := s.next(room - c.length)
		switch {
		case !ok:
			return description, checkpoints, counts, nil
		case id == metadataEvent && size <= maxEventBytes:
			description, err = s.own(size)
		case id == checkpointEvent:
			constants += size + checkpointOverhead
			if constants > maxConstantBytes {
				return nil, nil, nil, overLimit(maxConstantBytes>>20, "MiB of constants in a chunk")
			}
			var checkpoint []byte
			checkpoint, err = s.own(size)
			checkpoints, c.explained = append(checkpoints, checkpoint), begin-s.left
		default:
			counts[id]++
			if len(counts) > maxEventTypes {
				return nil, nil, nil, errMalformed
			}
			err = s.skip(size)
		}
	}
	return nil, nil, nil, err
}

// readConstants notes where each constant is. Most are never decoded.
func (c *chunk) readConstants(checkpoints [][]byte) error {
	total := 0
	for _, data := range checkpoints {
		for range 3 { // time, duration and the way to the checkpoint before
			_, data = c.varint(data)
		}
		var pools, count int
		for pools, data = c.count(c.drop(data, 1)); pools > 0 && c.err == nil; pools-- {
			var id, key int64
			id, data = c.varint(data)
			class := c.classes[id]
			if class == nil {
				break // a type that was added after the last description of an unfinished chunk
			}
			count, data = c.count(data)
			total += count
			if total > maxConstants {
				return overLimit(maxConstants, "constants in a chunk")
			}
			if class.pool == nil {
				class.pool = make(map[int64][]byte, count)
			}
			for ; count > 0 && c.err == nil; count-- {
				key, data = c.varint(data)
				class.pool[key], data = data, c.skip(class, data, 0)
			}
		}
	}
	return c.err
}

// readEvents goes through a chunk that another stream has read, and hands over the events that have a reader.
func (s *stream) readEvents(c *chunk, r *reader) error {
	err := s.skip(headerSize)
	for end := s.left - c.length; s.left > end && err == nil && c.err == nil; {
		id, size, ok := s.next(s.left - end)
		if !ok {
			return errors.New("it changed while it was read")
		}
		class := c.classes[id]
		if id <= checkpointEvent || class == nil || class.read == nil || size > maxEventBytes {
			err = s.skip(size)
			continue
		}
		var data []byte
		data, err = s.borrow(size)
		if err == nil {
			class.read(r, value{decoder: &c.decoder, class: class, data: data})
		}
	}
	return errors.Join(err, c.err)
}

// named returns the class with a name, or one without events or constants.
func (c *chunk) named(name string) *class {
	for _, class := range c.classes {
		if class.name == name {
			return class
		}
	}
	return &class{}
}

// span turns ticks into a duration of at most a year, either way.
func (c *chunk) span(ticks int64) time.Duration {
	const year = float64(365 * 24 * time.Hour)
	return time.Duration(math.Round(min(max(float64(ticks)*(1e9/float64(c.TicksPerSecond)), -year), year)))
}
