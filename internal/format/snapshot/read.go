package snapshot

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"jtop/internal/format/limits"
	"jtop/internal/profile"
)

// Read opens a snapshot of this or any earlier version.
func Read(file io.ReaderAt, size int64) (*profile.Recording, error) {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return nil, limits.Damaged(errors.New("its table of contents is missing"))
	}
	s := &snapshotReader{entries: map[string]*zip.File{}}
	var unpacked uint64
	for _, entry := range archive.File {
		s.entries[entry.Name] = entry
		unpacked += min(entry.UncompressedSize64, limits.MaxBytes+1) // the zip reader holds each entry to its word
	}
	if s.entries[manifestEntry] == nil {
		return nil, errors.New("it is a zip archive but no jtop snapshot: unpack it with `unzip FILE`; " + limits.ReadableFormats)
	}
	if unpacked > limits.MaxBytes {
		return nil, limits.TooLarge(limits.MaxBytes)
	}
	contents, err := s.readManifest()
	if err != nil {
		return nil, err
	}
	values := s.countValues(reportsEntry) + s.countValues(momentsEntry)
	if err := limits.Check(values, limits.MaxReportValues, "values in its reports"); err != nil {
		return nil, err
	}
	recording := s.readRecording(contents)
	if s.err == nil {
		s.err = recording.Validate()
	}
	if s.err != nil {
		return nil, limits.Damaged(s.err)
	}
	return recording, nil
}

// snapshotReader keeps the first error, and reads nothing after it.
type snapshotReader struct {
	entries map[string]*zip.File
	err     error
}

func (s *snapshotReader) readManifest() (manifest, error) {
	// A later version may have changed every other field.
	type versioned struct{ Version int }
	if first := readJSONLines[versioned](s, manifestEntry, 1); s.err == nil && first[0].Version > Version {
		return manifest{}, fmt.Errorf("it has format version %d, and this jtop reads up to version %d: upgrade jtop",
			first[0].Version, Version)
	}
	manifests := readJSONLines[manifest](s, manifestEntry, 1)
	if s.err != nil {
		return manifest{}, limits.Damaged(s.err)
	}
	m := manifests[0]
	if m.Format != "jtop" || m.Version < 1 {
		return m, limits.Damaged(errors.New("its manifest names no version of jtop's format"))
	}
	return m, m.checkLimits()
}

// countValues estimates the values in a JSON entry, each of which may be decoded into a large struct.
func (s *snapshotReader) countValues(name string) int {
	var commas commaCounter
	s.read(name, 0, func(data io.Reader) error {
		_, err := io.Copy(&commas, data)
		return err
	})
	return int(commas)
}

type commaCounter int

func (c *commaCounter) Write(data []byte) (int, error) {
	*c += commaCounter(bytes.Count(data, []byte(",")))
	return len(data), nil
}

func (s *snapshotReader) readRecording(m manifest) *profile.Recording {
	r := &profile.Recording{Start: m.Start, Sampled: m.Sampled}
	if reports := readJSONLines[profile.Reports](s, reportsEntry, 1); s.err == nil {
		r.Reports = reports[0]
	}
	r.Methods = readJSONLines[profile.Method](s, methodsEntry, m.Methods)
	r.Threads = readJSONLines[profile.Thread](s, threadsEntry, m.Threads)
	r.Frames = readRecords(s, framesEntry, m.Frames, readFrame)
	r.Nodes = readRecords(s, nodesEntry, m.Nodes, readNode)
	r.ThreadHistory = profile.ThreadHistory{
		Facts:    readJSONLines[profile.ThreadFacts](s, factsEntry, m.Facts),
		Readings: readRecords(s, readingsEntry, m.Readings, func(in *varints, _ int) int32 { return next[int32](in) }),
		Spans:    readRecords(s, spansEntry, m.Spans, readSpan),
	}
	rows := readRecords(s, rowsEntry, m.Rows, readRow)
	for _, header := range readJSONLines[momentHeader](s, momentsEntry, m.Moments) {
		if header.Rows > uint(len(rows)) {
			s.err = errors.New("its moments have more rows than it holds")
			return r
		}
		r.Moments = append(r.Moments, profile.Moment{
			Second: header.Second, Seconds: header.Seconds, Rows: rows[:header.Rows:header.Rows], Vitals: header.Vitals,
		})
		rows = rows[header.Rows:]
	}
	if s.err == nil && len(rows) > 0 {
		s.err = errors.New("it holds rows of no moment")
	}
	return r
}

// read hands an entry to parse, which must reach its end: only there is the checksum tested.
func (s *snapshotReader) read(name string, count uint, parse func(io.Reader) error) {
	if s.err != nil {
		return
	}
	entry := s.entries[name]
	if entry == nil || entry.UncompressedSize64 < uint64(count) {
		s.err = fmt.Errorf("%s is missing or too short", name)
		return
	}
	data, err := entry.Open()
	if err == nil {
		err = parse(data)
		data.Close()
	}
	if err != nil {
		s.err = fmt.Errorf("%s: %w", name, err)
	}
}

func expectEnd(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err == nil {
		return errors.New("more records than the manifest says")
	}
	return err
}

func readJSONLines[T any](s *snapshotReader, name string, count uint) (values []T) {
	s.read(name, count, func(data io.Reader) error {
		decoder := json.NewDecoder(data)
		values = make([]T, count)
		for i := range values {
			if err := decoder.Decode(&values[i]); err != nil {
				return err
			}
		}
		_, err := decoder.Token()
		return expectEnd(err)
	})
	return values
}

func readRecords[T any](s *snapshotReader, name string, count uint, read func(in *varints, index int) T) (records []T) {
	s.read(name, count, func(data io.Reader) error {
		in := &varints{data: bufio.NewReaderSize(data, 64<<10)}
		records = make([]T, count)
		for i := range records {
			records[i] = read(in, i)
			if in.err != nil {
				return in.err
			}
		}
		_, err := in.data.ReadByte()
		return expectEnd(err)
	})
	return records
}

// varints reads numbers and keeps the first error.
type varints struct {
	data *bufio.Reader
	err  error
}

func next[T ~uint8 | ~int16 | ~uint32 | ~int32 | ~int64](in *varints) T {
	number, err := binary.ReadVarint(in.data)
	if err == nil && int64(T(number)) != number {
		err = fmt.Errorf("the number %d is out of range", number)
	}
	if err != nil && in.err == nil {
		in.err = err
	}
	return T(number)
}

func readFrame(in *varints, _ int) profile.Frame {
	return profile.Frame{
		Method: next[profile.MethodID](in), Line: next[int32](in), BCI: next[int32](in),
		Tier: next[profile.Tier](in), Approximate: next[uint8](in) != 0,
	}
}

func readNode(in *varints, id int) profile.Node {
	return profile.Node{Parent: profile.StackID(id) - next[profile.StackID](in), Frame: next[profile.FrameID](in)}
}

func readRow(in *varints, _ int) profile.Row {
	key := profile.Key{
		Stack: next[profile.StackID](in), Thread: next[profile.ThreadID](in),
		Event: next[profile.Event](in), State: next[profile.State](in),
	}
	return profile.Row{Key: key, Count: next[uint32](in), Weight: next[int64](in)}
}

func readSpan(in *varints, _ int) profile.ThreadSpan {
	return profile.ThreadSpan{
		From: next[int32](in), Until: next[int32](in), Thread: next[profile.ThreadID](in), Stack: next[profile.StackID](in),
		Facts: next[uint32](in), Owner: next[int32](in), Lock: next[int64](in), JavaID: next[int64](in),
		User: next[int16](in), System: next[int16](in), RunQueue: next[int16](in), AllocatedKiB: next[uint32](in),
	}
}
