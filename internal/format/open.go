package format

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"jtop/internal/format/collapsed"
	"jtop/internal/format/foreign"
	"jtop/internal/format/hprof"
	"jtop/internal/format/jfr"
	"jtop/internal/format/limits"
	"jtop/internal/format/pprof"
	"jtop/internal/format/snapshot"
	"jtop/internal/profile"
)

// Open reads a file in any format that jtop knows, which it tells from the content.
func Open(path string) (*profile.Recording, error) {
	if hprof.IsDump(path) {
		return nil, fmt.Errorf("cannot read %s as a profile: this is a heap dump, which `jtop heap FILE` analyses", path)
	}
	recording, err := readFile(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	snapshot.DropCounters(&recording.Tables)
	if recording.Target.Name == "" {
		recording.Target.Name = filepath.Base(path)
	}
	return recording, nil
}

func readFile(path string) (*profile.Recording, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Mode().IsRegular() {
		return read(file, info.Size())
	}
	data, err := io.ReadAll(io.LimitReader(file, limits.MaxInMemory+1))
	if err == nil && len(data) > limits.MaxInMemory {
		err = limits.TooLarge(limits.MaxInMemory)
	}
	if err != nil {
		return nil, err
	}
	return read(bytes.NewReader(data), int64(len(data)))
}

// content is what a file holds, once unpacked.
type content struct {
	open func() (io.Reader, error) // from its start
	head []byte
	size int64
}

const headSize = 512

func read(file io.ReaderAt, size int64) (*profile.Recording, error) {
	open := func() (io.Reader, error) { return io.NewSectionReader(file, 0, size), nil }
	c := content{open, make([]byte, min(size, headSize)), size}
	if n, err := file.ReadAt(c.head, 0); n < len(c.head) {
		return nil, err
	}
	switch {
	case size > limits.MaxBytes && !c.begins(jfr.Magic):
		return nil, limits.TooLarge(limits.MaxBytes)
	case c.begins(zipMagic):
		return snapshot.Read(file, size)
	case c.begins(gzipMagic):
		var err error
		c, err = gunzip(file, size)
		if err != nil {
			return nil, err
		}
	}
	recording, err := c.read()
	if err == nil {
		recording.FoldInlinedMarkers()
	}
	return recording, err
}

const (
	zipMagic  = "PK\x03\x04"
	gzipMagic = "\x1f\x8b"
)

func (c *content) begins(magic string) bool { return bytes.HasPrefix(c.head, []byte(magic)) }

func (c *content) read() (*profile.Recording, error) {
	file, err := c.open()
	if err != nil {
		return nil, err
	}
	isUTF16 := c.begins("\xff\xfe") || c.begins("\xfe\xff")
	otherFormat := foreign.Explain(c.head)
	switch {
	case c.size == 0:
		return nil, errors.New("it is empty: copy or record it again")
	case c.begins(jfr.Magic):
		return readJFR(c.open, c.size)
	case c.begins(gzipMagic):
		return nil, errors.New("it is packed twice: run gunzip on it first")
	case otherFormat != nil:
		return nil, otherFormat
	case isUTF16 || !slices.ContainsFunc(c.head, func(b byte) bool { return b < '\t' }):
		return readText(file)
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

func readText(file io.Reader) (*profile.Recording, error) {
	text := bufio.NewReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	head, _ := text.Peek(headSize)
	if header := pprof.LegacyTextHeader.FindSubmatchIndex(head); header != nil {
		_, _ = text.Discard(header[2])
		return pprof.ReadLegacy(text)
	}
	return collapsed.Read(text)
}

// gunzip unpacks once and keeps only the head, so a file that is too large or cut off is refused before any of it
// is parsed. Of a JFR file that is cut off, the part that is there can be read.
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
	if err != nil && (!errors.Is(err, io.ErrUnexpectedEOF) || !c.begins(jfr.Magic)) {
		return c, limits.Damaged(err)
	}
	c.size = int64(len(c.head)) + rest
	if c.size > limits.MaxBytes {
		return c, limits.TooLarge(limits.MaxBytes)
	}
	return c, nil
}
