// Package snapshot reads and writes jtop's own format, which holds a whole recording.
package snapshot

import (
	"archive/zip"
	"bufio"
	"cmp"
	"compress/flate"
	"encoding/binary"
	"encoding/json"
	"io"
	"time"

	"jtop/internal/format/limits"
	"jtop/internal/profile"
	"jtop/internal/profile/export"
)

// Version rises when an older jtop would misread a new file. A new JSON field or a new entry
// does not need that. docs/snapshot-format.md describes the layout, and testdata holds a file of each version.
const Version = 1

// The entries of a snapshot's zip archive.
const (
	manifestEntry = "manifest.json"
	reportsEntry  = "reports.json"
	methodsEntry  = "methods.jsonl"
	threadsEntry  = "threads.jsonl"
	momentsEntry  = "moments.jsonl"
	framesEntry   = "frames.bin"
	nodesEntry    = "nodes.bin"
	rowsEntry     = "rows.bin"
	factsEntry    = "facts.jsonl"
	readingsEntry = "readings.bin"
	spansEntry    = "stays.bin"
)

type manifest struct {
	Format   string         `json:"format"`
	Version  int            `json:"version"`
	Start    time.Time      `json:"start"`
	Sampled  profile.Period `json:"sampled,omitzero"`
	Methods  uint           `json:"methods"`
	Threads  uint           `json:"threads"`
	Moments  uint           `json:"moments"`
	Frames   uint           `json:"frames"`
	Nodes    uint           `json:"nodes"`
	Rows     uint           `json:"rows"`
	Facts    uint           `json:"facts"`
	Readings uint           `json:"readings"`
	Spans    uint           `json:"stays"`
}

type momentHeader struct {
	Second  int            `json:"second"`
	Seconds int            `json:"seconds"`
	Rows    uint           `json:"rows"`
	Vitals  profile.Vitals `json:"vitals"`
}

// Write writes the whole recording, whatever the options.
func Write(out *bufio.Writer, r *profile.Recording, _ export.Options) error {
	history := &r.ThreadHistory
	contents := manifest{
		Format: "jtop", Version: Version, Start: r.Start, Sampled: r.Sampled,
		Methods: uint(len(r.Methods)), Threads: uint(len(r.Threads)), Moments: uint(len(r.Moments)),
		Frames: uint(len(r.Frames)), Nodes: uint(len(r.Nodes)),
		Facts: uint(len(history.Facts)), Readings: uint(len(history.Readings)), Spans: uint(len(history.Spans) + len(history.Open)),
	}
	headers := make([]momentHeader, len(r.Moments))
	for i, moment := range r.Moments {
		headers[i] = momentHeader{moment.Second, moment.Seconds, uint(len(moment.Rows)), moment.Vitals}
		contents.Rows += headers[i].Rows
	}
	if err := contents.checkLimits(); err != nil {
		return err
	}

	archive := snapshotWriter{zip: zip.NewWriter(out), modified: r.Start, unpacked: limits.Writer{Limit: limits.MaxBytes}}
	archive.zip.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		return flate.NewWriter(w, flate.BestSpeed)
	})
	archive.add(manifestEntry, jsonLines([]manifest{contents}))
	archive.add(reportsEntry, jsonLines([]profile.Reports{withinLimits(r.Reports)}))
	archive.add(methodsEntry, jsonLines(r.Methods))
	archive.add(threadsEntry, jsonLines(r.Threads))
	archive.add(momentsEntry, jsonLines(headers))
	archive.add(framesEntry, func(w *bufio.Writer) error { return writeFrames(w, r.Frames) })
	archive.add(nodesEntry, func(w *bufio.Writer) error { return writeNodes(w, r.Nodes) })
	archive.add(rowsEntry, func(w *bufio.Writer) error { return writeRows(w, r.Moments) })
	archive.add(factsEntry, jsonLines(history.Facts))
	archive.add(readingsEntry, func(w *bufio.Writer) error { return writeReadings(w, history.Readings) })
	archive.add(spansEntry, func(w *bufio.Writer) error { return writeSpans(w, history) })
	if err := cmp.Or(archive.err, limits.Check(int(archive.values), limits.MaxReportValues, "values in its reports")); err != nil {
		return err
	}
	return archive.zip.Close()
}

// snapshotWriter keeps the first error.
type snapshotWriter struct {
	zip      *zip.Writer
	modified time.Time
	unpacked limits.Writer
	values   commaCounter
	err      error
}

func (s *snapshotWriter) add(name string, write func(*bufio.Writer) error) {
	if s.err != nil {
		return
	}
	var entry io.Writer
	entry, s.err = s.zip.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: s.modified})
	if s.err != nil {
		return
	}
	s.unpacked.To = entry
	if name == reportsEntry || name == momentsEntry {
		s.unpacked.To = io.MultiWriter(entry, &s.values)
	}
	w := bufio.NewWriterSize(&s.unpacked, 64<<10)
	s.err = write(w)
	if s.err == nil {
		s.err = w.Flush()
	}
}

func jsonLines[T any](values []T) func(*bufio.Writer) error {
	return func(w *bufio.Writer) error {
		encoder := json.NewEncoder(w)
		for i := range values {
			if err := encoder.Encode(&values[i]); err != nil {
				return err
			}
		}
		return nil
	}
}

func writeVarints(w *bufio.Writer, numbers ...int64) {
	encoded := w.AvailableBuffer()
	for _, number := range numbers {
		encoded = binary.AppendVarint(encoded, number)
	}
	_, _ = w.Write(encoded)
}

func writeFrames(w *bufio.Writer, frames []profile.Frame) error {
	for _, frame := range frames {
		var approximate int64
		if frame.Approximate {
			approximate = 1
		}
		writeVarints(w, int64(frame.Method), int64(frame.Line), int64(frame.BCI), int64(frame.Tier), approximate)
	}
	return w.Flush()
}

// writeNodes stores how far back the parent is, which is mostly 1 and so packs well.
func writeNodes(w *bufio.Writer, nodes []profile.Node) error {
	for id, node := range nodes {
		writeVarints(w, int64(id)-int64(node.Parent), int64(node.Frame))
	}
	return w.Flush()
}

func writeRows(w *bufio.Writer, moments []profile.Moment) error {
	for _, moment := range moments {
		for _, row := range moment.Rows {
			writeVarints(w, int64(row.Stack), int64(row.Thread), int64(row.Event), int64(row.State), int64(row.Count), row.Weight)
		}
	}
	return w.Flush()
}

func writeReadings(w *bufio.Writer, readings []int32) error {
	for _, second := range readings {
		writeVarints(w, int64(second))
	}
	return w.Flush()
}

func writeSpans(w *bufio.Writer, history *profile.ThreadHistory) error {
	for span := range history.AllSpans {
		writeVarints(w, int64(span.From), int64(span.Until), int64(span.Thread), int64(span.Stack), int64(span.Facts),
			int64(span.Owner), span.Lock, span.JavaID,
			int64(span.User), int64(span.System), int64(span.RunQueue), int64(span.AllocatedKiB))
	}
	return w.Flush()
}
