// Package pprof reads and writes the profiles of pprof.
package pprof

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"encoding/binary"
	"maps"
	"slices"

	"jtop/internal/format/limits"
	"jtop/internal/profile"
	"jtop/internal/profile/export"
)

// pprofTypes are the names by which pprof and the servers that store it know an event's count and weight.
var pprofTypes = map[profile.Event][2]string{
	profile.Lock:  {"contentions", "delay"},
	profile.Alloc: {"alloc_objects", "alloc_space"},
	profile.Live:  {"inuse_objects", "inuse_space"},

	profile.NativeAlloc: {"native_objects", "native_space"},
}

func pprofType(event profile.Event) (count, weight string) {
	names := pprofTypes[event]
	return cmp.Or(names[0], "samples"), cmp.Or(names[1], event.String())
}

// The numbers of the fields of the message Profile in pprof's profile.proto.
const (
	fieldSampleType = 1 + iota
	fieldSample
	fieldMapping
	fieldLocation
	fieldFunction
	fieldString
	fieldTime        = 9
	fieldDuration    = 10
	fieldPeriodType  = 11
	fieldPeriod      = 12
	fieldDefaultType = 14
)

// pprofMappings keep a frame's origin. They are in the order of the origins.
var pprofMappings = []string{"java", "[jvm stubs]", "[native]", "[kernel.kallsyms]", "[markers]", "[classes]"}

// message is an encoded protocol buffer. pprof's own library builds the whole profile in memory before
// it writes a byte, which takes several hundred MB for a large one.
type message []byte

// numbers appends the fields 1, 2, 3 and so on.
func (m message) numbers(values ...int64) message {
	for i, value := range values {
		m = m.number(i+1, value)
	}
	return m
}

func (m message) number(field int, value int64) message {
	if value == 0 {
		return m
	}
	return binary.AppendUvarint(append(m, byte(field<<3)), uint64(value))
}

func (m message) nested(field int, content []byte) message {
	return append(binary.AppendUvarint(append(m, byte(field<<3|2)), uint64(len(content))), content...)
}

// pprofWriter writes one field of the profile at a time.
type pprofWriter struct {
	out       *bufio.Writer
	recording *profile.Recording
	event     profile.Event
	options   export.Options
	strings   map[string]int64
	frames    []bool // written so far, as are methods
	methods   []bool
	records   int

	locations, sample message // reused
}

// Write writes the query's event, gzipped.
func Write(out *bufio.Writer, r *profile.Recording, options export.Options) error {
	r = r.WithInlinedMarkers()
	packed, _ := gzip.NewWriterLevel(out, gzip.BestSpeed)
	w := &pprofWriter{
		out: bufio.NewWriterSize(&limits.Writer{To: packed, Limit: limits.MaxInMemory}, 64<<10), recording: r,
		event: options.Query.Event, options: options, strings: map[string]int64{},
		frames: make([]bool, len(r.Frames)), methods: make([]bool, len(r.Methods)),
	}
	w.writeHeader(options.Query)
	type sum struct{ count, weight int64 }
	sums := map[profile.Key]sum{}
	for _, row := range r.Rows(options.Query) {
		sums[row.Key] = sum{sums[row.Key].count + int64(row.Count), sums[row.Key].weight + row.Weight}
	}
	keys := slices.SortedFunc(maps.Keys(sums), func(a, b profile.Key) int {
		return cmp.Or(cmp.Compare(a.Stack, b.Stack), cmp.Compare(a.Thread, b.Thread), cmp.Compare(a.State, b.State))
	})
	for _, key := range keys {
		w.writeSample(key, sums[key].count, sums[key].weight)
	}
	const headerFields = 4
	return cmp.Or(limits.Check(w.records+headerFields, MaxRecords, "pprof records"), w.out.Flush(), packed.Close())
}

func (w *pprofWriter) write(field int, content []byte) {
	w.records++
	_, _ = w.out.Write(message(w.out.AvailableBuffer()).nested(field, content))
}

// text returns a string's place in the string table, to which it adds a new one.
func (w *pprofWriter) text(s string) int64 {
	index, known := w.strings[s]
	if !known {
		index = int64(len(w.strings))
		w.strings[s] = index
		w.write(fieldString, []byte(string([]rune(s)))) // protocol buffers demand valid UTF-8
	}
	return index
}

func (w *pprofWriter) writeHeader(query profile.Query) {
	w.text("")
	count, weight := pprofType(w.event)
	if w.event != profile.Samples {
		w.write(fieldSampleType, message{}.numbers(w.text(count), w.text(string(profile.Count))))
	}
	weightType := message{}.numbers(w.text(weight), w.text(string(w.event.Unit())))
	w.write(fieldSampleType, weightType)
	w.write(fieldPeriodType, weightType)
	for origin, name := range pprofMappings {
		const (
			file         = 5
			hasFunctions = 7
			hasFiles     = 8
			hasLines     = 9
		)
		mapping := message{}.numbers(int64(origin)+1).number(file, w.text(name))
		w.write(fieldMapping, mapping.number(hasFunctions, 1).number(hasFiles, 1).number(hasLines, 1))
	}
	header := message{}.number(fieldPeriod, export.SamplePeriod(w.recording, query)).number(fieldDefaultType, w.text(weight))
	if start, length := export.TimeSpan(w.recording, query); !w.recording.Start.IsZero() {
		header = header.number(fieldTime, start.UnixNano()).number(fieldDuration, int64(length))
	}
	_, _ = w.out.Write(header)
}

func (w *pprofWriter) writeSample(key profile.Key, count, weight int64) {
	const (
		locations   = 1
		values      = 2
		label       = 3
		labelNumber = 3
	)
	w.locations = w.locations[:0]
	for stack := key.Stack; stack != profile.EmptyStack; stack = w.recording.Nodes[stack].Parent {
		w.locations = binary.AppendUvarint(w.locations, w.location(w.recording.Nodes[stack].Frame))
	}
	var packed []byte
	if w.event != profile.Samples {
		packed = binary.AppendUvarint(packed, uint64(count))
	}
	sample := w.sample[:0].nested(locations, w.locations).nested(values, binary.AppendUvarint(packed, uint64(weight)))
	if thread := w.recording.Threads[key.Thread]; thread != profile.UnknownThread {
		sample = sample.nested(label, message{}.numbers(w.text("thread"), w.text(thread.Name)))
		sample = sample.nested(label, message{}.numbers(w.text("tid")).number(labelNumber, int64(thread.TID)))
	}
	if w.event == profile.Wall || w.event == profile.Lock {
		sample = sample.nested(label, message{}.numbers(w.text("state"), w.text(key.State.String())))
	}
	w.write(fieldSample, sample)
	w.sample = sample
}

// location returns the id of a frame's location, and writes it if it is new. Ids count from 1.
func (w *pprofWriter) location(id profile.FrameID) uint64 {
	const line = 4
	if !w.frames[id] {
		w.frames[id] = true
		frame := w.recording.Frames[id]
		place := message{}.numbers(w.function(frame.Method), int64(frame.Line))
		mapping := int64(w.recording.Methods[frame.Method].Origin) + 1
		w.write(fieldLocation, message{}.numbers(int64(id)+1, mapping).nested(line, place))
	}
	return uint64(id) + 1
}

func (w *pprofWriter) function(id profile.MethodID) int64 {
	if !w.methods[id] {
		w.methods[id] = true
		method := w.recording.Methods[id]
		// Given a system name that equals the name, pprof would cut what looks like C++ templates from it.
		var systemName int64
		if method.Descriptor != "" {
			systemName = w.text(method.Name + method.Descriptor)
		}
		w.write(fieldFunction, message{}.numbers(int64(id)+1, w.text(w.options.NameOf(&method)), systemName, w.text(method.File)))
	}
	return int64(id) + 1
}
