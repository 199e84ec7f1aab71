package hprof

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

var gzipMagic = []byte{0x1f, 0x8b, 8}

// unpacker inflates a gzipped dump into a scratch file, only as far as it is asked to. So a file that stops
// making sense is not unpacked to its end.
type unpacker struct {
	job     *job
	packed  []byte // what is still to do
	file    *os.File
	mapping []byte
	written int

	// The JVM writes small gzip members, which can be inflated side by side. Any other file is one stream.
	members []member
	stream  io.Reader
	source  *bytes.Reader

	ended  bool
	damage error // why it ended early
	err    error // a failure that is not the file's fault
}

type member struct {
	packed []byte
	plain  bytes.Buffer
	zipped gzip.Reader
	whole  bool
}

const maxMemberBytes = 4 << 20

func newUnpacker(j *job, s *scratch, packed []byte) (*unpacker, error) {
	const bestRatio = 1032 // of deflate
	file, err := scratchFile()
	if err != nil {
		return nil, err
	}
	u := &unpacker{job: j, packed: packed, file: file}
	var disk unix.Statfs_t
	if err = unix.Fstatfs(int(file.Fd()), &disk); err == nil {
		// A tenth of the free room is left to the other users of the disk.
		u.mapping, err = s.mapFile(file, 1+min(len(packed)*bestRatio, int(disk.Bavail)*int(disk.Bsize)/10*9), unix.PROT_READ)
	}
	if err != nil {
		file.Close()
		return nil, ScratchError(err)
	}
	if first, err := gzip.NewReader(bytes.NewReader(packed)); err == nil && strings.HasPrefix(first.Comment, "HPROF BLOCKSIZE=") {
		u.members = make([]member, 4*runtime.GOMAXPROCS(0))
	}
	j.begin("unpacking", len(packed))
	return u, nil
}

// upTo returns the plain bytes so far. They are fewer than length only if there are no more.
func (u *unpacker) upTo(length int) []byte {
	for u.written < length && !u.ended && u.err == nil {
		if u.members != nil {
			u.inflateMembers()
		} else {
			u.inflateStream()
		}
	}
	return u.mapping[:u.written:u.written]
}

func (u *unpacker) Write(plain []byte) (int, error) {
	if u.written+len(plain) > len(u.mapping) {
		u.err = ScratchError(unix.ENOSPC)
	} else if _, err := u.file.Write(plain); err != nil {
		u.err = ScratchError(err)
	} else {
		u.written += len(plain)
	}
	return len(plain), u.err
}

func (u *unpacker) consume(packedBytes int) {
	u.packed = u.packed[packedBytes:]
	u.err = errors.Join(u.err, u.job.advance(packedBytes))
}

// inflateMembers cuts the file where a member seems to begin. The checksums tell whether that was right; from a
// member that fails on, the file is read as a stream.
func (u *unpacker) inflateMembers() {
	header := []byte{0x1f, 0x8b, 8, 0, 0, 0, 0, 0} // no flags and no time
	rest := u.packed
	var running sync.WaitGroup
	for i := range u.members {
		m, window := &u.members[i], rest[:min(len(rest), maxMemberBytes)]
		if next := bytes.Index(window[min(1, len(window)):], header); next >= 0 {
			window = window[:1+next]
		}
		m.packed, m.whole, rest = window, false, rest[len(window):]
		running.Go(func() { m.whole = survive(m.inflate) == nil })
	}
	running.Wait()
	for i := 0; i < len(u.members) && !u.ended && u.err == nil; i++ {
		m := &u.members[i]
		if !m.whole {
			u.members = nil
			return
		}
		_, _ = u.Write(m.plain.Bytes()) // keeps its error
		u.consume(len(m.packed))
		u.ended = len(u.packed) == 0
	}
}

func (m *member) inflate() error {
	m.plain.Reset()
	if err := m.zipped.Reset(bytes.NewReader(m.packed)); err != nil {
		return err
	}
	n, err := m.plain.ReadFrom(io.LimitReader(&m.zipped, maxMemberBytes))
	if n == maxMemberBytes {
		return bytes.ErrTooLarge
	}
	return err
}

func (u *unpacker) inflateStream() {
	var err error
	if u.stream == nil {
		u.source = bytes.NewReader(u.packed)
		u.stream, err = gzip.NewReader(u.source)
	}
	if err == nil {
		_, err = io.CopyN(u, u.stream, maxMemberBytes)
	}
	u.consume(len(u.packed) - u.source.Len())
	u.ended = err != nil
	if !errors.Is(err, io.EOF) {
		u.damage = err
	}
}
