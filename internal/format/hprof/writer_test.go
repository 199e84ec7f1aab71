package hprof

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"
)

// writer makes small dumps. Every class has only reference fields.
type writer struct {
	idBytes  int
	records  []byte
	segments [][]byte
	names    uint64
}

func newWriter(idBytes int) *writer {
	w := &writer{idBytes: idBytes, segments: [][]byte{nil}}
	w.records = w.encode([]byte("JAVA PROFILE 1.0.2\x00"), uint32(idBytes), uint32(0), uint32(0))
	return w
}

// encode takes a uint64 for an id.
func (w *writer) encode(to []byte, values ...any) []byte {
	for _, value := range values {
		if id, isID := value.(uint64); isID && w.idBytes == 4 {
			value = uint32(id)
		}
		to, _ = binary.Append(to, binary.BigEndian, value)
	}
	return to
}

func (w *writer) record(to []byte, tag byte, body []byte) []byte {
	return w.encode(to, tag, uint32(0), uint32(len(body)), body)
}

func (w *writer) name(text string) uint64 {
	w.names++
	w.records = w.record(w.records, tagString, w.encode(nil, w.names, []byte(text)))
	return w.names
}

func (w *writer) add(values ...any) {
	last := &w.segments[len(w.segments)-1]
	*last = w.encode(*last, values...)
}

func (w *writer) newSegment() { w.segments = append(w.segments, nil) }

type static struct {
	name  string
	value uint64
}

// class adds a class that is a root.
func (w *writer) class(id uint64, name string, super uint64, statics []static, fields ...string) {
	nameID := w.name(name)
	w.records = w.record(w.records, tagLoadClass, w.encode(nil, uint32(id), id, uint32(0), nameID))
	w.add(byte(tagClass), id, uint32(0), super, make([]byte, 5*w.idBytes), uint32(0), uint16(0), uint16(len(statics)))
	for _, s := range statics {
		w.add(w.name(s.name), typeReference, s.value)
	}
	w.add(uint16(len(fields)))
	for _, f := range fields {
		w.add(w.name(f), typeReference)
	}
	w.add(byte(tagSystemClass), id)
}

func (w *writer) instance(id, class uint64, fields ...uint64) {
	w.add(byte(tagInstance), id, uint32(0), class, uint32(len(fields)*w.idBytes))
	w.ids(fields)
}

func (w *writer) array(id, class uint64, elements ...uint64) {
	w.add(byte(tagObjectArray), id, uint32(0), uint32(len(elements)), class)
	w.ids(elements)
}

func (w *writer) ids(ids []uint64) {
	for _, id := range ids {
		w.add(id)
	}
}

func (w *writer) byteArray(id uint64, data []byte) {
	w.add(byte(tagPrimitiveArray), id, uint32(0), uint32(len(data)), byte(8), data)
}

func (w *writer) bytes() []byte {
	file := append([]byte(nil), w.records...)
	for _, segment := range w.segments {
		file = w.record(file, tagSegment, segment)
	}
	return w.record(file, tagEnd, nil)
}

// opener analyses dumps that are given as bytes.
func opener(t testing.TB) func(data []byte) (*Dump, error) {
	path := filepath.Join(t.TempDir(), "test.hprof")
	return func(data []byte) (*Dump, error) {
		defer os.Remove(path)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			return nil, err
		}
		return Open(t.Context(), path, func(string) {})
	}
}

func mustOpen(t *testing.T, data []byte) *Dump {
	t.Helper()
	d, err := opener(t)(data)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Close)
	return d
}
