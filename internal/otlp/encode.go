package otlp

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"

	collectlogs "go.opentelemetry.io/proto/slim/otlp/collector/logs/v1"
	collectprofiles "go.opentelemetry.io/proto/slim/otlp/collector/profiles/v1development"
	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	logs "go.opentelemetry.io/proto/slim/otlp/logs/v1"
	profiles "go.opentelemetry.io/proto/slim/otlp/profiles/v1development"
	resource "go.opentelemetry.io/proto/slim/otlp/resource/v1"
	"google.golang.org/protobuf/proto"

	"jtop/internal/profile"
	"jtop/internal/verdict"
)

// Attributes are strings and integers, by the names of the semantic conventions.
type Attributes map[string]any

var scope = &common.InstrumentationScope{Name: "jtop"}

// valid makes text that a protocol buffer allows.
func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func anyValue(value any) *common.AnyValue {
	if number, is := value.(int); is {
		return &common.AnyValue{Value: &common.AnyValue_IntValue{IntValue: int64(number)}}
	}
	text, _ := value.(string)
	return &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: valid(text)}}
}

// list leaves out the empty ones.
func (a Attributes) list() (list []*common.KeyValue) {
	for _, key := range slices.Sorted(maps.Keys(a)) {
		if a[key] != "" {
			list = append(list, &common.KeyValue{Key: valid(key), Value: anyValue(a[key])})
		}
	}
	return list
}

// EncodeProfiles returns a request with one profile for each event that has rows in the seconds [from, to).
func EncodeProfiles(of Attributes, r *profile.Recording, from, to int) (request proto.Message, count int) {
	d := newDictionary(r)
	var list []*profiles.Profile
	for _, event := range r.RecordedEvents() {
		if samples := d.samples(profile.Query{Event: event, From: from, To: to}); len(samples) > 0 {
			kind := &profiles.ValueType{TypeStrindex: d.text(event.String()), UnitStrindex: d.text(string(event.Unit()))}
			encoded := &profiles.Profile{
				SampleType: kind, PeriodType: kind, Period: event.Info().Interval, Samples: samples, ProfileId: make([]byte, 16),
				TimeUnixNano: uint64(timeOf(r, from).UnixNano()), DurationNano: uint64(to-from) * uint64(time.Second),
			}
			if event.Unit() == profile.Nanoseconds {
				encoded.Period = int64(time.Second) / int64(cmp.Or(r.Status.Hz, profile.DefaultHz))
			}
			rand.Read(encoded.ProfileId)
			list = append(list, encoded)
		}
	}
	return &collectprofiles.ExportProfilesServiceRequest{Dictionary: d.ProfilesDictionary, ResourceProfiles: []*profiles.ResourceProfiles{{
		Resource: &resource.Resource{Attributes: of.list()}, ScopeProfiles: []*profiles.ScopeProfiles{{Scope: scope, Profiles: list}},
	}}}, len(list)
}

func timeOf(r *profile.Recording, second int) time.Time {
	return r.Start.Add(time.Duration(second) * time.Second)
}

// dictionary interns what the samples refer to. Entry 0 of each table is empty, as the protocol demands.
type dictionary struct {
	*profiles.ProfilesDictionary
	recording  *profile.Recording
	texts      map[string]int32
	attributes map[[2]any]int32
	functions  map[profile.MethodID]int32
	locations  map[location]int32
	stacks     map[profile.StackID]int32
}

type location struct {
	method profile.MethodID
	line   int32
}

func newDictionary(r *profile.Recording) *dictionary {
	return &dictionary{
		ProfilesDictionary: &profiles.ProfilesDictionary{
			MappingTable: []*profiles.Mapping{{}}, LocationTable: []*profiles.Location{{}}, FunctionTable: []*profiles.Function{{}},
			LinkTable: []*profiles.Link{{}}, StringTable: []string{""}, AttributeTable: []*profiles.KeyValueAndUnit{{}}, StackTable: []*profiles.Stack{{}},
		},
		recording: r, texts: map[string]int32{"": 0}, attributes: map[[2]any]int32{}, functions: map[profile.MethodID]int32{},
		locations: map[location]int32{}, stacks: map[profile.StackID]int32{profile.EmptyStack: 0},
	}
}

func intern[K comparable, V any](known map[K]int32, table *[]V, key K, build func() V) int32 {
	index, found := known[key]
	if !found {
		entry := build()
		index, *table = int32(len(*table)), append(*table, entry)
		known[key] = index
	}
	return index
}

func (d *dictionary) text(text string) int32 {
	return intern(d.texts, &d.StringTable, text, func() string { return valid(text) })
}

func (d *dictionary) attribute(key string, value any) int32 {
	return intern(d.attributes, &d.AttributeTable, [2]any{key, value}, func() *profiles.KeyValueAndUnit {
		return &profiles.KeyValueAndUnit{KeyStrindex: d.text(key), Value: anyValue(value)}
	})
}

func (d *dictionary) samples(query profile.Query) (samples []*profiles.Sample) {
	byKey := map[profile.Key]*profiles.Sample{}
	for _, row := range d.recording.Rows(query) {
		if byKey[row.Key] == nil {
			thread := d.recording.Threads[row.Thread]
			sample := &profiles.Sample{StackIndex: d.stack(row.Stack), Values: []int64{0}, AttributeIndices: []int32{d.attribute("thread.name", thread.Name)}}
			if thread.TID > 0 {
				sample.AttributeIndices = append(sample.AttributeIndices, d.attribute("thread.id", thread.TID))
			}
			if row.Event == profile.Wall || row.Event == profile.Lock {
				sample.AttributeIndices = append(sample.AttributeIndices, d.attribute("jtop.thread.state", row.State.String()))
			}
			byKey[row.Key], samples = sample, append(samples, sample)
		}
		byKey[row.Key].Values[0] += row.Weight
	}
	return samples
}

func (d *dictionary) stack(id profile.StackID) int32 {
	return intern(d.stacks, &d.StackTable, id, func() *profiles.Stack {
		stack := &profiles.Stack{}
		for _, frame := range d.recording.AppendFrames(nil, id) {
			stack.LocationIndices = append(stack.LocationIndices, d.location(d.recording.Frames[frame]))
		}
		return stack
	})
}

var frameTypes = map[profile.Origin]string{profile.Native: "native", profile.Kernel: "kernel"}

func (d *dictionary) location(frame profile.Frame) int32 {
	method := &d.recording.Methods[frame.Method]
	return intern(d.locations, &d.LocationTable, location{frame.Method, frame.Line}, func() *profiles.Location {
		function := intern(d.functions, &d.FunctionTable, frame.Method, func() *profiles.Function {
			return &profiles.Function{NameStrindex: d.text(method.Name), SystemNameStrindex: d.text(method.Name + method.Descriptor), FilenameStrindex: d.text(method.File)}
		})
		return &profiles.Location{
			Lines:            []*profiles.Line{{FunctionIndex: function, Line: int64(frame.Line)}},
			AttributeIndices: []int32{d.attribute("profile.frame.type", cmp.Or(frameTypes[method.Origin], "jvm"))},
		}
	})
}

var severities = map[verdict.Severity]logs.SeverityNumber{
	verdict.Note:     logs.SeverityNumber_SEVERITY_NUMBER_INFO,
	verdict.Warning:  logs.SeverityNumber_SEVERITY_NUMBER_WARN,
	verdict.Critical: logs.SeverityNumber_SEVERITY_NUMBER_ERROR,
}

// EncodeFindings returns a request with one log record for each finding.
func EncodeFindings(of Attributes, r *profile.Recording, findings []verdict.Finding) proto.Message {
	var records []*logs.LogRecord
	for _, f := range findings {
		records = append(records, &logs.LogRecord{
			TimeUnixNano: uint64(timeOf(r, f.Second).UnixNano()), ObservedTimeUnixNano: uint64(time.Now().UnixNano()),
			SeverityNumber: severities[f.Severity], SeverityText: f.Severity.String(), EventName: "jtop.finding", Body: anyValue(f.Title),
			Attributes: Attributes{"jtop.rule": f.Rule, "jtop.site": f.Site, "jtop.evidence": strings.Join(f.Evidence, " "), "jtop.advice": f.Advice}.list(),
		})
	}
	return &collectlogs.ExportLogsServiceRequest{ResourceLogs: []*logs.ResourceLogs{{
		Resource: &resource.Resource{Attributes: of.list()}, ScopeLogs: []*logs.ScopeLogs{{Scope: scope, LogRecords: records}},
	}}}
}
