package format

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"jtop/internal/format/foreign"
	"jtop/internal/format/hprof"
	"jtop/internal/format/hserr"
	"jtop/internal/format/jfr"
	"jtop/internal/format/limits"
	"jtop/internal/format/pprof"
	"jtop/internal/format/snapshot"
	"jtop/internal/profile"
)

// Open reads a file in any format that jtop knows, which it tells from the content. Several files are read as one log.
func Open(paths ...string) (*profile.Recording, error) {
	var parts []content
	for _, path := range paths {
		if hprof.IsDump(path) {
			return nil, fmt.Errorf("cannot read %s as a profile: this is a heap dump, which `jtop heap FILE` analyses", path)
		}
		file, err := os.Open(path)
		if err != nil {
			return nil, cannotRead(path, err)
		}
		defer file.Close()
		part, err := contentOf(file)
		if err == nil && len(paths) > 1 {
			err = part.checkJoinable()
			if part.crashReport() != nil {
				err = errors.New("it is an hs_err file, which is read alone: name one file")
			}
		}
		if err != nil {
			return nil, cannotRead(path, err)
		}
		parts = append(parts, part)
	}
	recording, err := readAll(parts)
	if err != nil {
		return nil, cannotRead(strings.Join(paths, ", "), err)
	}
	snapshot.DropCounters(&recording.Tables)
	if recording.Target.Name == "" {
		recording.Target.Name = filepath.Base(paths[0])
	}
	return recording, nil
}

func cannotRead(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w", path, err)
}

func contentOf(file *os.File) (content, error) {
	info, err := file.Stat()
	if err != nil {
		return content{}, err
	}
	if info.Mode().IsRegular() {
		return unpack(file, info.Size())
	}
	data, err := io.ReadAll(io.LimitReader(file, limits.MaxInMemory+1))
	if err == nil && len(data) > limits.MaxInMemory {
		err = limits.TooLarge(limits.MaxInMemory)
	}
	if err != nil {
		return content{}, err
	}
	return unpack(bytes.NewReader(data), int64(len(data)))
}

// content is what a file holds, once unpacked.
type content struct {
	open func() (io.Reader, error) // from its start
	head []byte
	size int64
}

const headSize = 512

func unpack(file io.ReaderAt, size int64) (content, error) {
	open := func() (io.Reader, error) { return io.NewSectionReader(file, 0, size), nil }
	c := content{open, make([]byte, min(size, headSize)), size}
	if n, err := file.ReadAt(c.head, 0); n < len(c.head) {
		return c, err
	}
	switch {
	case size > limits.MaxBytes && !c.begins(jfr.Magic):
		return c, cmp.Or(foreign.Explain(c.head), limits.TooLarge(limits.MaxBytes))
	case c.begins(gzipMagic):
		return gunzip(file, size)
	}
	return c, nil
}

func readAll(parts []content) (*profile.Recording, error) {
	if len(parts) != 1 {
		return readText(parts)
	}
	recording, err := parts[0].read()
	if err == nil && !parts[0].begins(zipMagic) {
		recording.FoldInlinedMarkers()
	}
	return recording, err
}

const (
	zipMagic  = "PK\x03\x04"
	gzipMagic = "\x1f\x8b"
)

func (c *content) begins(magic string) bool { return bytes.HasPrefix(c.head, []byte(magic)) }

// crashReport returns the text of an hs_err file, and nil for any other.
func (c *content) crashReport() io.Reader {
	text, err := joinText([]content{*c})
	if err != nil || !c.isText() {
		return nil
	}
	if head, _ := text.Peek(hserr.HeadBytes); !hserr.Begins(head) {
		return nil
	}
	return text
}

func (c *content) read() (*profile.Recording, error) {
	file, err := c.open()
	if err != nil {
		return nil, err
	}
	seekable, isPlain := file.(io.ReaderAt)
	otherFormat, crash := foreign.Explain(c.head), c.crashReport()
	switch {
	case c.size == 0:
		return nil, errors.New("it is empty: copy or record it again")
	case c.begins(zipMagic) && isPlain:
		return snapshot.Read(seekable, c.size)
	case c.begins(jfr.Magic):
		return readJFR(c.open, c.size)
	case c.begins(gzipMagic):
		return nil, errors.New("it is packed twice: run gunzip on it first")
	case otherFormat != nil:
		return nil, otherFormat
	case crash != nil: // ahead of the other texts, as it also has threads and lines of a GC log
		return hserr.Read(crash)
	case c.isText():
		return readText([]content{*c})
	case pprof.LegacyCPUHeader.Match(c.head):
		return pprof.ReadLegacy(file)
	case c.size > limits.MaxInMemory:
		return nil, limits.TooLarge(limits.MaxInMemory)
	}
	data := make([]byte, c.size)
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, err
	}
	if c.begins(zipMagic) {
		return snapshot.Read(bytes.NewReader(data), c.size)
	}
	return pprof.Read(data)
}

// gunzip unpacks once and keeps only the head, so a file that is too large or cut off is refused before any of it
// is parsed. Of a JFR file or a log that is cut off, the part that is there can be read.
func gunzip(file io.ReaderAt, size int64) (c content, err error) {
	c.open = func() (io.Reader, error) { return gzip.NewReader(io.NewSectionReader(file, 0, size)) }
	unpacked, err := c.open()
	if err != nil {
		return c, limits.Damaged(err)
	}
	var rest int64
	c.head, err = io.ReadAll(io.LimitReader(unpacked, headSize))
	if err == nil {
		rest, err = io.Copy(io.Discard, io.LimitReader(unpacked, limits.MaxBytes))
	}
	if mayBeLog := len(c.head) == headSize && c.isText(); err != nil && (!errors.Is(err, io.ErrUnexpectedEOF) || !c.begins(jfr.Magic) && !mayBeLog) {
		return c, limits.Damaged(err)
	}
	c.size = int64(len(c.head)) + rest
	if c.size > limits.MaxBytes {
		return c, limits.TooLarge(limits.MaxBytes)
	}
	return c, nil
}
