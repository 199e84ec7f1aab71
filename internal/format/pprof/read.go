package pprof

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	decoded "github.com/google/pprof/profile"

	"jtop/internal/format/importer"
	"jtop/internal/format/limits"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// MaxRecords bounds the library's memory, which is a hundred times the size of the smallest record.
const MaxRecords = 4_000_000

var errNotPprof = errors.New("it is damaged, cut off or in another format: " + limits.ReadableFormats)

// pprofReader imports a pprof profile.
type pprofReader struct {
	*importer.Builder
	columns []pprofColumn
	known   map[*decoded.Location][]profile.FrameID
	frames  []profile.FrameID
}

// pprofColumn says where a sample has an event's values.
type pprofColumn struct {
	event         profile.Event
	count, weight int   // count is -1 if there is none
	scale         int64 // from the file's unit to the event's
}

// Read takes an unpacked protocol buffer.
func Read(data []byte) (*profile.Recording, error) {
	count, whole := countRecords(data)
	if err := limits.Check(count, MaxRecords, "pprof records"); err != nil {
		return nil, err
	}
	if !whole { // the library would go on, past what was counted
		return nil, errNotPprof
	}
	p, err := decoded.ParseUncompressed(data)
	if err == nil {
		err = p.CheckValid()
	}
	if err != nil || len(p.SampleType) == 0 {
		return nil, errNotPprof
	}
	return importPprof(p)
}

// maxLegacyBytes is lower than the other limits, since there are no records to count beforehand.
const maxLegacyBytes = 16 << 20

// The formats that pprof had before its protocol buffer. A Java CPU profile begins with the words 0, 3 and 1.
var (
	LegacyTextHeader = regexp.MustCompile(`^\s*(--- (?:heapz|contentionz) 1 ---)`)
	LegacyCPUHeader  = regexp.MustCompile(`^(?:\x00{4}\x03\x00{3}\x01|\x00{8}\x03\x00{7}\x01|\x00{7}\x03\x00{3}\x01|\x00{15}\x03\x00{7}\x01)`)
)

// ReadLegacy takes the formats that came before the protocol buffer.
func ReadLegacy(file io.Reader) (*profile.Recording, error) {
	data, err := io.ReadAll(io.LimitReader(file, maxLegacyBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxLegacyBytes {
		return nil, limits.TooLarge(maxLegacyBytes)
	}
	p, err := decoded.ParseData(data)
	// The library stops in silence at a line that it cannot read, and a file that is cut off has lost its names.
	if err == nil && (len(p.Sample) == 0 || len(p.Function) == 0) {
		err = errors.New("it has no stacks with names")
	}
	if err != nil {
		return nil, fmt.Errorf("it is a legacy Java profile of pprof, but damaged or cut off (%w): copy or record it again", err)
	}
	return importPprof(p)
}

func importPprof(p *decoded.Profile) (*profile.Recording, error) {
	var start time.Time
	if p.TimeNanos > 0 {
		start = time.Unix(0, p.TimeNanos)
	}
	reader := &pprofReader{Builder: importer.New(start), columns: findColumns(p), known: map[*decoded.Location][]profile.FrameID{}}
	for _, column := range reader.columns {
		reader.Status.Events = append(reader.Status.Events, column.event)
	}
	for _, sample := range p.Sample {
		if err := reader.readSample(sample, p.Period); err != nil {
			return nil, err
		}
	}
	return reader.Finish(time.Duration(p.DurationNanos)), nil
}

// countRecords counts the fields of a protocol buffer, as far as they are numbers or have a length.
func countRecords(data []byte) (count int, whole bool) {
	for ; len(data) > 0 && count <= MaxRecords; count++ {
		tag, tagSize := binary.Uvarint(data)
		value, size := binary.Uvarint(data[max(tagSize, 0):])
		if tagSize <= 0 || size <= 0 {
			break
		}
		data = data[tagSize+size:]
		if tag&7 == 2 {
			data = data[min(value, uint64(len(data))):]
		} else if tag&7 != 0 || tag == 0 {
			return count, false
		}
	}
	return count, len(data) == 0
}

var pprofScales = map[profile.Unit]map[string]int64{
	profile.Nanoseconds: {"nanoseconds": 1, "ns": 1, "microseconds": 1e3, "us": 1e3, "milliseconds": 1e6, "ms": 1e6, "seconds": 1e9, "s": 1e9},
	profile.Bytes:       {"bytes": 1, "byte": 1, "kilobytes": 1 << 10, "kb": 1 << 10, "megabytes": 1 << 20, "mb": 1 << 20},
	profile.Count:       {"count": 1, "": 1},
}

// findColumns returns the events that a profile has, its default first. If it has none that jtop knows,
// its default values are plain samples.
func findColumns(p *decoded.Profile) (columns []pprofColumn) {
	index := func(name string) int {
		return slices.IndexFunc(p.SampleType, func(t *decoded.ValueType) bool { return t.Type == name })
	}
	preferred := index(p.DefaultSampleType)
	if preferred < 0 {
		preferred = len(p.SampleType) - 1
	}
	for event := profile.CPU; event.Valid(); event++ {
		count, weight := pprofType(event)
		column := pprofColumn{event: event, count: index(count), weight: index(weight)}
		if column.weight < 0 || event == profile.Samples {
			continue
		}
		column.scale = pprofScales[event.Unit()][strings.ToLower(p.SampleType[column.weight].Unit)]
		if column.scale > 0 && column.weight == preferred {
			columns = slices.Insert(columns, 0, column)
		} else if column.scale > 0 {
			columns = append(columns, column)
		}
	}
	if columns == nil {
		return []pprofColumn{{event: profile.Samples, count: preferred, weight: preferred, scale: 1}}
	}
	return columns
}

func (r *pprofReader) readSample(sample *decoded.Sample, period int64) (err error) {
	r.frames = r.frames[:0]
	for _, location := range sample.Location {
		if len(r.frames) <= profile.MaxDepth {
			r.frames = append(r.frames, r.framesAt(location)...)
		}
	}
	key := profile.Key{Thread: r.Thread(threadOf(sample))}
	key.State = profile.State(max(slices.Index(profile.StateNames(), firstLabel(sample.Label, "state")), 0))
	key.Stack, err = r.InternStack(r.frames)
	if err != nil {
		return err
	}
	for _, column := range r.columns {
		value := sample.Value[column.weight]
		count := max(value/max(period, 1), 1)
		if column.count >= 0 {
			count = sample.Value[column.count]
		}
		key.Event = column.event
		// A value that would overflow stays large enough to be refused.
		if err := r.AddRow(key, count, min(max(value, -1), math.MaxInt64/column.scale)*column.scale); err != nil {
			return err
		}
	}
	return nil
}

func firstLabel[T any](labels map[string][]T, keys ...string) (value T) {
	for _, key := range keys {
		if values := labels[key]; len(values) > 0 {
			return values[0]
		}
	}
	return value
}

func threadOf(sample *decoded.Sample) profile.Thread {
	return cmp.Or(profile.Thread{
		Name: firstLabel(sample.Label, "thread", "thread_name", "thread name", "thread.name"),
		TID:  int(firstLabel(sample.NumLabel, "tid", "thread_id", "thread id", "thread.id")),
	}, profile.UnknownThread)
}

// framesAt returns a location's frames, innermost first: more than one where methods were inlined.
func (r *pprofReader) framesAt(location *decoded.Location) []profile.FrameID {
	frames, known := r.known[location]
	if known {
		return frames
	}
	mapping := cmp.Or(location.Mapping, &decoded.Mapping{File: "unknown"})
	for i, line := range location.Line {
		method := methodOf(line.Function, mapping)
		frame := profile.Frame{Method: r.Method(method), Line: int32(line.Line), BCI: profile.NoBCI}
		if i < len(location.Line)-1 && method.Origin == profile.Java {
			frame.Tier = profile.Inlined
		}
		frames = append(frames, r.Frame(frame))
	}
	if frames == nil {
		name := fmt.Sprintf("%s+%#x", filepath.Base(mapping.File), location.Address-mapping.Start+mapping.Offset)
		frames = append(frames, r.PlainFrame(profile.Method{Name: name, Origin: profile.Native}))
	}
	r.known[location] = frames
	return frames
}

var javaSources = []string{".java", ".kt", ".scala", ".groovy", ".clj"}

func methodOf(function *decoded.Function, mapping *decoded.Mapping) profile.Method {
	name := cmp.Or(function.Name, function.SystemName)
	method := importer.GuessMethod(name)
	switch origin := slices.Index(pprofMappings, mapping.File); {
	case origin > 0 || origin == 0 && mapping.Limit == 0: // "java" may also be the launcher's own, in another tool's profile
		method = profile.Method{Name: name, Origin: profile.Origin(origin)}
	case strings.HasPrefix(mapping.File, "[kernel"):
		method.Origin = profile.Kernel
	case slices.Contains(javaSources, filepath.Ext(function.Filename)):
		method.Origin = profile.Java
	}
	if stem, descriptor, found := strings.Cut(function.SystemName, "("); found && method.Origin == profile.Java {
		if signed := "(" + descriptor; name == stem || name == stem+text.FullParameters(signed) {
			method.Descriptor = signed
			method.Name = strings.TrimSuffix(method.Name, text.FullParameters(signed))
		}
	}
	method.File = function.Filename
	return method
}
