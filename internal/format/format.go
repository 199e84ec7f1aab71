// Package format writes recordings to files and reads them back, in jtop's own format and in those
// of other tools.
package format

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"jtop/internal/format/collapsed"
	"jtop/internal/format/limits"
	"jtop/internal/format/pprof"
	"jtop/internal/format/snapshot"
	"jtop/internal/format/speedscope"
	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/profile/query"
	"jtop/internal/report"
	"jtop/internal/secret"
)

// Format is a kind of file that jtop writes.
type Format struct {
	Name       string
	Extensions []string // the usual one first
	Binary     bool
	AllEvents  bool // it holds every event, and not only the query's
	// write need not check for errors of the writer, which keeps the first one for Flush.
	write func(*bufio.Writer, *profile.Recording, export.Options) error
}

// The formats.
var (
	Snapshot   = &Format{"jtop", []string{".jtop"}, true, true, snapshot.Write}
	Collapsed  = &Format{"collapsed", []string{".collapsed", ".folded"}, false, false, collapsed.Write}
	htmlReport = &Format{"html", []string{".html", ".htm"}, false, true, report.WriteHTML}
	textReport = &Format{"text", []string{".txt"}, false, true, report.WriteText}

	Formats = []*Format{
		Snapshot,
		htmlReport,
		{"pprof", []string{".pb.gz", ".pprof"}, true, false, pprof.Write},
		{"jfr", []string{".jfr"}, true, true, writeJFR},
		Collapsed,
		{"speedscope", []string{".speedscope.json", ".json", ".speedscope"}, false, false, speedscope.Write},
		textReport,
	}
)

// Of returns the format that a file's extension picks.
func Of(path string) (*Format, error) {
	var usual []string
	for _, format := range Formats {
		for _, extension := range format.Extensions {
			if strings.HasSuffix(strings.ToLower(path), extension) {
				return format, nil
			}
		}
		usual = append(usual, format.Extensions[0])
	}
	return nil, fmt.Errorf("cannot tell the format of %q: end its name in one of %s", path, strings.Join(usual, ", "))
}

// Named returns the format with the given name.
func Named(name string) (*Format, error) {
	var names []string
	for _, format := range Formats {
		if format.Name == name {
			return format, nil
		}
		names = append(names, format.Name)
	}
	return nil, fmt.Errorf("unknown format %q: use one of %s", name, strings.Join(names, ", "))
}

// HoldsRequests reports whether it is of use to time requests for a file of the format.
func (f *Format) HoldsRequests() bool { return f == Snapshot || f == htmlReport || f == textReport }

// Write writes a recording in the format.
func (f *Format) Write(w io.Writer, recording *profile.Recording, options export.Options) error {
	recording = secret.Shareable(recording)
	// A report's findings need the stacks whole, so it cuts only those of its profiles.
	if options.OwnCode && f != Snapshot && f != htmlReport && f != textReport {
		recording = query.OwnCode(recording, options.Query)
	}
	options.OneEvent = options.OneEvent || !f.AllEvents
	if f != Snapshot && !export.FitsSpelledOut(recording, options.Queries(recording), limits.MaxStackFrames) {
		return fmt.Errorf("the stacks have more than the limit of %d frames in all: export a shorter time, or a snapshot", limits.MaxStackFrames)
	}
	if f == Collapsed {
		w = &limits.Writer{To: w, Limit: limits.MaxBytes}
	}
	out := bufio.NewWriterSize(w, 64<<10)
	if err := f.write(out, recording, options); err != nil {
		return err
	}
	return out.Flush()
}
