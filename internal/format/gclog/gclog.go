// Package gclog reads HotSpot's GC logs: those of unified logging with any decorators, and those of JDK 8.
//
// It takes a line at a time, passes over those that it does not know, and keeps only a timeline of bounded length.
package gclog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"jtop/internal/format/importer"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// Reader takes the lines of a log's files, which must come in order: see Beginning.
type Reader struct {
	timeline
	target  profile.Target
	maxHeap int64
	headed  bool // a line has shown that this is a GC log

	titles   map[string]title
	cycles   map[int64]*event // under way, by id
	swept    *event           // a cycle of Shenandoah that may be over, which no line tells
	trigger  string           // the cause of its next one
	previous event            // the latest pause of unified logging
	record   record           // of JDK 8

	highestID, missing int64
	newFile            bool
	cut, damaged       int
	stalls             profile.PauseTotal
}

// event is a pause, or a concurrent cycle with its pauses.
type event struct {
	title
	sizes
	id     int64
	end    stamp
	pauses int
	paused time.Duration
}

type title struct{ kind, cause string }

// The kinds of collection, in the words that jtop uses on a running JVM.
const (
	young   = "Young"
	full    = "Full"
	marking = "Marking" // a pause of G1's or CMS's cycle, which leaves the young garbage where it is
	cycle   = "Cycle"
)

// NewReader returns a reader that has seen nothing.
func NewReader() *Reader {
	return &Reader{timeline: timeline{step: time.Second}, titles: map[string]title{}, cycles: map[int64]*event{}}
}

// Beginning returns what puts the files of a rotated log in order, under slices.Compare. Other files give zeros.
func Beginning(file io.Reader) []int64 {
	r := NewReader()
	_, _ = importer.Lines(file, func(line []byte) bool { r.Line(line); return len(r.moments) == 0 })
	r.EndFile(nil)
	return []int64{r.first.wall, int64(r.first.uptime), r.highestID}
}

// Line takes a line without its end.
func (r *Reader) Line(line []byte) {
	if !r.unifiedLine(line) && !r.legacyLine(line) {
		r.otherLine(line)
	}
}

// EndFile takes the file's last line, if that has no end.
func (r *Reader) EndFile(unfinished []byte) {
	looksWhole := len(unfinished) == 0 || bytes.ContainsAny(unfinished[len(unfinished)-1:], "s])K")
	if !looksWhole || r.record.depth > 0 {
		r.cut++
	}
	r.endRecord()
	r.record, r.newFile = record{}, true
}

// Pauses counts those read so far, and the cycles that had none.
func (r *Reader) Pauses() int64 { return r.events }

// Found reports whether the lines were those of a GC log.
func (r *Reader) Found() bool { return r.headed || r.events > 0 }

var (
	collectorLine = regexp.MustCompile(`(?:^|\] )Using (G1|Serial|Parallel|Shenandoah|Epsilon|Concurrent Mark Sweep|(?:The|legacy) .*Z.*)$`)
	versionLine   = regexp.MustCompile(`(?:\] Version: | VM \(.* JRE (?:\(\D.*?\) )?\()(\d[\d._]*)`)
	limitLine     = regexp.MustCompile(`(?:Max Capacity: |-XX:MaxHeapSize=|Maximum heap )(\d+)([KMG]?)`)
	collectorFlag = regexp.MustCompile(`-XX:\+Use(G1|Serial|Parallel|Shenandoah|ConcMarkSweep)(?:Old)?GC`)
)

func has(line []byte, part string) bool { return bytes.Contains(line, []byte(part)) }

func begins(line []byte, part string) bool {
	return len(line) >= len(part) && string(line[:len(part)]) == part
}

// otherLine takes what belongs to no collection. The patterns are slow, so a plain search goes first.
func (r *Reader) otherLine(line []byte) {
	switch {
	case has(line, "Using "):
		r.setCollector(collectorLine.FindSubmatch(line))
	case has(line, "Version: "), has(line, " JRE ("):
		if found := versionLine.FindSubmatch(line); found != nil && (r.headed || has(line, "VM (") || has(line, "gc,init")) {
			r.target.JDK = string(found[1])
		}
	case has(line, "Max"):
		if begins(line, "CommandLine flags:") {
			r.setCollector(collectorFlag.FindSubmatch(line))
		}
		if found := limitLine.FindSubmatch(line); found != nil && !has(line, "Soft Max") {
			r.maxHeap, _ = size(slices.Concat(found[1], found[2], []byte("B")))
		}
	case has(line, "Allocation Stall ("):
		if took, ok := lastDuration(line); ok {
			r.stalls.Pauses, r.stalls.Paused = r.stalls.Pauses+1, min(r.stalls.Paused+took, longestLog)
		}
	case has(line, "Trigger"):
		r.trigger = ""
		for _, cause := range []string{"System.gc()", "Allocation Failure", "Metadata GC Threshold"} {
			if has(line, cause) {
				r.trigger = cause
			}
		}
	}
}

func (r *Reader) setCollector(found [][]byte) {
	if found == nil {
		return
	}
	r.target.Collector, r.headed = string(found[1]), true
	if begins(found[1], "Conc") {
		r.target.Collector = "CMS"
	} else if has(found[1], "Z") {
		r.target.Collector = "ZGC"
	}
}

// Finish returns the recording.
func (r *Reader) Finish() (*profile.Recording, error) {
	r.endSwept()
	if r.events == 0 {
		return nil, errors.New("it is a GC log without a collection: the JVM had none yet, or they are in another of the log's files")
	}
	r.noteDoubts()
	notes := []string{"A GC log has the heap only at collections. The sizes between them are estimates."}
	switch {
	case r.maxHeap > 0:
	case r.crammed > 0 && r.crammed >= r.largest-r.largest/20:
		r.maxHeap = r.largest
		r.note("The log does not name the heap's limit. Its largest size stands for that, as a full collection left it nearly full.")
	default:
		notes = append(notes, "The log does not name the heap's limit.")
	}
	if r.unlisted > 0 {
		notes = append(notes, fmt.Sprintf("Before the last %d collections, only the longest of each %s is listed.", maxLatest, text.Duration(r.step)))
	}
	recording := r.recording(r.maxHeap)
	recording.HeapReport.Notes = notes
	r.target.Started = r.started
	recording.Target = r.target
	recording.Status.Problem = strings.Join(append(r.doubts, r.summary()), " ")
	return recording, nil
}

func (r *Reader) noteDoubts() {
	if r.cut > 0 {
		r.note("The log is cut off in the middle of an entry, which is left out.")
	}
	if r.damaged > 0 {
		r.note("Entries that are garbled are left out: %d.", r.damaged)
	}
	if r.missing > 0 {
		r.note("About %d collections are missing between the files, and their time shows as quiet.", r.missing)
	}
	if r.stalls.Pauses > 0 {
		r.note("Threads also waited for memory, which counts as no pause: %s.", text.PauseTotal(r.stalls))
	}
}

func (r *Reader) summary() string {
	var all profile.PauseTotal
	for _, total := range r.totals {
		all.Pauses, all.Paused = all.Pauses+total.Pauses, all.Paused+total.Paused
	}
	if all.Pauses == 0 {
		return "This log has the collector's cycles without their pauses: -Xlog:gc* has both."
	}
	length, when := "", ""
	if at := r.start.Add(r.longestAt); r.timed {
		length, when = " of "+text.Duration(r.now), ", at "+at.Format(time.TimeOnly)
		if r.now > 12*time.Hour && r.first.wall != 0 {
			when += at.Format(" on 2 January")
		} else if r.first.wall == 0 && at.Unix() >= 24*3600 {
			when += fmt.Sprintf(" on day %d", at.Unix()/(24*3600)+1)
		}
	}
	return fmt.Sprintf("A GC log shows only collections. Its pauses take %s%s, and the longest of the %d takes %s%s.",
		text.Duration(all.Paused), length, all.Pauses, text.Duration(r.longestPause), when)
}

// titleOf reads "Pause Young (Mixed) (G1 Evacuation Pause)", or JDK 8's "GC pause (G1 Evacuation Pause) (mixed)".
func (r *Reader) titleOf(words []byte) title {
	const most, longest = 1000, 120
	words = words[:min(len(words), longest)]
	t, known := r.titles[string(words)]
	if known {
		return t
	}
	name, _, _ := strings.Cut(string(words), "(")
	switch name = strings.Trim(strings.TrimPrefix(name, "Pause"), " -"); {
	case begins(words, "Full"), name == "Full":
		t.kind = full
	case has(words, "(Mixed)"), has(words, "(mixed)"), name == "Mixed":
		t.kind = "Mixed"
	case has(words, "(CMS "), name == "Remark", name == "Cleanup", name == "GC remark", name == "GC cleanup", name == "Initial Mark" && !has(words, "("):
		t.kind = marking
	case strings.HasPrefix(name, "Degenerated"):
		t.kind = "Degenerated"
	case strings.HasSuffix(name, "or Collection"):
		t.kind = name[:min(len(name), len("Major"))]
	case name == "Young", name == "Initial Mark", !begins(words, "Pause") && name != "Garbage Collection":
		t.kind = young
	default:
		t.kind = cycle
	}
	for _, group := range groups.FindAllSubmatch(words, -1) {
		if !slices.Contains(notCauses, string(group[1])) && (t.kind != cycle || !begins(words, "Pause")) {
			t.cause = cmp.Or(t.cause, string(group[1]))
		}
	}
	if strings.HasPrefix(t.cause, "G1 ") || name == "GC pause" {
		r.target.Collector = "G1"
	}
	if len(r.titles) < most {
		r.titles[string(words)] = t
	}
	return t
}

var (
	groups    = regexp.MustCompile(`\(([A-Za-z][^()]*(?:\(\))?)\)`)
	notCauses = []string{"Normal", "Concurrent Start", "Concurrent End", "Prepare Mixed", "Mixed", "young", "mixed", "initial-mark"}
)
