package hprof

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"jtop/internal/format/foreign"
	"jtop/internal/text"
)

const magic = "JAVA PROFILE 1.0."

// The tags of a file's records.
const (
	tagString      = 0x01
	tagLoadClass   = 0x02
	tagFrame       = 0x04
	tagTrace       = 0x05
	tagHeap        = 0x0c
	tagLastOfAgent = 0x0e // the old hprof agent wrote the tags up to this one
	tagSegment     = 0x1c
	tagEnd         = 0x2c
)

var errNotDump = errors.New("not a heap dump: one begins with \"JAVA PROFILE\", and `jtop heap -p PID --dump FILE` writes one")

// IsDump reports whether a file begins as a heap dump does, gzipped or not.
func IsDump(path string) bool {
	// Reading a pipe would take its first bytes from the reader that comes next.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var plain io.Reader = io.NewSectionReader(file, 0, int64(len(magic)))
	if zipped, err := gzip.NewReader(file); err == nil {
		plain = zipped
	}
	start, _ := io.ReadAll(io.LimitReader(plain, int64(len(magic))))
	return string(start) == magic
}

// span is a part of the file.
type span struct{ start, end int }

// contents is what a file has besides its heap, and where the heap is.
type contents struct {
	segments   []span
	strings    map[uint64]span
	classNames map[uint64]uint64 // a class's id to that of its name
}

func (d *Dump) mapDump(file *os.File) ([]byte, error) {
	switch info, err := file.Stat(); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("not a file: a heap dump is read more than once, so save it first")
	case info.Size() == 0:
		return nil, errors.New("the file is empty: the JVM may have been killed as it began the dump")
	default:
		return d.scratch.mapFile(file, int(info.Size()), unix.PROT_READ)
	}
}

func (d *Dump) readFile(j *job, file *os.File) (*contents, error) {
	whole, err := d.mapDump(file)
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(whole, gzipMagic) {
		return d.readRecords(func(int) []byte { return whole })
	}
	u, err := newUnpacker(j, &d.scratch, whole)
	if err != nil {
		return nil, err
	}
	defer u.file.Close()
	found, err := d.readRecords(u.upTo)
	u.upTo(len(d.data) + 1)
	if u.err != nil { // reaches the last checksum
		return nil, u.err
	}
	if u.damage != nil && !errors.Is(u.damage, gzip.ErrHeader) { // which is mere padding after the end
		d.incomplete("The gzip file is damaged (%v).", u.damage)
	}
	release(&d.scratch, whole)
	return found, err
}

// readRecords walks the file's records, and skips over the heap. upTo gives the file as far as a length, if it can.
func (d *Dump) readRecords(upTo func(length int) []byte) (*contents, error) {
	const fileHeader, recordHeader = len(magic) + 2 + 4 + 8, 1 + 4 + 4
	d.data = upTo(fileHeader)
	if !bytes.HasPrefix(d.data, []byte(magic)) || len(d.data) < fileHeader {
		return nil, cmp.Or(foreign.Explain(upTo(foreign.HeadBytes)), errNotDump)
	}
	d.idBytes = int(d.u32(fileHeader - 12))
	if d.idBytes != 4 && d.idBytes != 8 {
		return nil, fmt.Errorf("the dump is damaged: it claims addresses of %d bytes", d.idBytes)
	}
	d.Time = time.UnixMilli(int64(binary.BigEndian.Uint64(d.data[fileHeader-8:]) % (1 << 47)))
	found := &contents{strings: map[uint64]span{}, classNames: map[uint64]uint64{}}
	d.stacks = newStacks()
	at, tag := fileHeader, byte(0)
	for tag != tagEnd && tag != tagHeap {
		d.data = upTo(at + recordHeader + 1)
		if len(d.data) < at+recordHeader {
			d.incomplete("The dump is truncated: it ends after %s.", text.Bytes(int64(len(d.data))))
			break
		}
		tag = d.data[at]
		isHeap := tag == tagHeap || tag == tagSegment
		if tag == 0 || tag > tagLastOfAgent && !isHeap && tag != tagEnd {
			d.incomplete("The dump is damaged after %s.", text.Bytes(int64(at)))
			break
		}
		body := span{at + recordHeader, at + recordHeader + int(d.u32(at+5))}
		// JDK 8 and 11 fill in a segment's length at its end, which a JVM that was killed has not reached.
		if isHeap && body.start == body.end && body.start < len(d.data) && isObjectTag(d.data[body.start]) {
			body.end += 1 << 32
		}
		d.data = upTo(body.end)
		if len(d.data) < body.end {
			d.incomplete("The dump is truncated: it ends after %s.", text.Bytes(int64(len(d.data))))
			body.end = len(d.data)
		}
		at = body.end
		if isHeap {
			found.segments = append(found.segments, body)
		} else {
			d.noteRecord(found, tag, body)
		}
	}
	d.data = upTo(at + len(magic))
	if rest := d.data[min(at, len(d.data)):]; !d.Truncated && len(rest) > 0 && (bytes.HasPrefix(rest, []byte(magic)) || rest[0] == tagHeap || rest[0] == tagSegment) {
		d.Notes = append(d.Notes, fmt.Sprintf("The file holds more than one dump. This is the first, which ends after %d bytes.", at))
	}
	return found, nil
}

func (d *Dump) noteRecord(found *contents, tag byte, body span) {
	at, length, id := body.start, body.end-body.start, d.idBytes
	switch {
	case tag == tagString && length >= id:
		found.strings[d.id(at)] = span{at + id, body.end}
	case tag == tagLoadClass && length >= 8+2*id:
		found.classNames[d.id(at+4)] = d.id(at + 8 + id)
		d.stacks.classNames[d.u32(at)] = d.id(at + 8 + id)
	case tag == tagFrame && length >= 8+4*id:
		d.stacks.frames[d.id(at)] = at
	case tag == tagTrace && length >= 12:
		d.stacks.traces[d.u32(at+4)] = span{at + 12, body.end}
	}
}

func (d *Dump) u16(at int) int    { return int(binary.BigEndian.Uint16(d.data[at:])) }
func (d *Dump) u32(at int) uint32 { return binary.BigEndian.Uint32(d.data[at:]) }

func (d *Dump) id(at int) uint64 {
	if d.idBytes == 8 {
		return binary.BigEndian.Uint64(d.data[at:])
	}
	return uint64(d.u32(at))
}
