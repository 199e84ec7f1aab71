package otlp

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	collectprofiles "go.opentelemetry.io/proto/slim/otlp/collector/profiles/v1development"
	profiles "go.opentelemetry.io/proto/slim/otlp/profiles/v1development"
	resource "go.opentelemetry.io/proto/slim/otlp/resource/v1"
	"google.golang.org/protobuf/proto"

	"jtop/internal/profile"
	"jtop/internal/secret"
)

// Pyroscope takes 16,000 samples and 4 MiB in a profile, and gRPC as much in a request. A quarter is left for what
// is added on the way.
const maxSamples, maxRequestBytes = 16_000, 3 << 20

// sample is what one stack and thread have in an interval. CPU time is a timestamp for each period, which is the one
// form that all stores take. The other events have a weight.
type sample struct {
	profile.Key
	weight     int64
	timestamps []uint64
}

// interval is the seconds [from, to) of one JVM.
type interval struct {
	*profile.Recording
	of       Attributes
	from, to int
	javaIDs  map[int]int64 // by OS id
}

// EncodeProfiles returns requests of one profile each: one for each event that has rows in the seconds [from, to),
// or several if that would be too large.
func EncodeProfiles(of Attributes, r *profile.Recording, from, to int) (requests []proto.Message) {
	sent := *r
	sent.JVMReport = nil // no profile holds it, and masking it costs more than all the rest
	in := interval{Recording: secret.Shareable(&sent).WithInlinedMarkers(), of: of, from: from, to: to, javaIDs: map[int]int64{}}
	for span := range r.ThreadHistory.AllSpans {
		if int(span.Until) > from && span.JavaID != 0 {
			in.javaIDs[r.Threads[span.Thread].TID] = span.JavaID
		}
	}
	if r.ThreadReport != nil {
		for _, thread := range r.ThreadReport.Threads {
			if thread.Java != nil {
				in.javaIDs[thread.TID] = thread.Java.ID
			}
		}
	}
	for _, event := range r.RecordedEvents() {
		for samples := range slices.Chunk(in.samples(event), maxSamples) {
			requests = append(requests, in.fittingRequests(samples)...)
		}
	}
	return requests
}

func (in *interval) period(event profile.Event) int64 {
	if event.Unit() == profile.Nanoseconds {
		return int64(time.Second) / int64(cmp.Or(in.Status.Hz, profile.DefaultHz))
	}
	return event.Info().Interval
}

func (in *interval) samples(event profile.Event) (samples []*sample) {
	byKey := map[profile.Key]*sample{}
	sampleOf := func(key profile.Key) *sample {
		if known := byKey[key]; known == nil || len(known.timestamps) == maxSamples {
			byKey[key] = &sample{Key: key}
			samples = append(samples, byKey[key])
		}
		return byKey[key]
	}
	// What a row has beyond whole periods goes to the next, so the total holds when the rate has changed.
	period := in.period(event)
	owed := period / 2
	for moment, row := range in.Rows(profile.Query{Event: event, From: in.from, To: in.to}) {
		if event != profile.CPU {
			sampleOf(row.Key).weight += row.Weight
			continue
		}
		at := uint64(timeOf(in.Recording, max(in.Moments[moment].Second, in.from)).UnixNano())
		for owed += row.Weight; owed >= period; owed, at = owed-period, at+1 {
			s := sampleOf(row.Key)
			s.timestamps = append(s.timestamps, at)
		}
	}
	return samples
}

func (in *interval) fittingRequests(samples []*sample) []proto.Message {
	if request := in.request(samples); len(samples) == 1 || proto.Size(request) <= maxRequestBytes {
		return []proto.Message{request}
	}
	return append(in.fittingRequests(samples[:len(samples)/2]), in.fittingRequests(samples[len(samples)/2:])...)
}

func (in *interval) request(samples []*sample) proto.Message {
	d, event := newDictionary(in.Recording), samples[0].Event
	// Pyroscope makes a metric's name of the type, which can have no hyphen.
	kind := &profiles.ValueType{TypeStrindex: d.text(strings.ReplaceAll(event.String(), "-", "_")), UnitStrindex: d.text(string(event.Unit()))}
	encoded := &profiles.Profile{
		SampleType: kind, PeriodType: kind, Period: in.period(event), ProfileId: make([]byte, 16),
		TimeUnixNano: uint64(timeOf(in.Recording, in.from).UnixNano()), DurationNano: uint64(in.to-in.from) * uint64(time.Second),
	}
	if event == profile.CPU {
		encoded.SampleType = &profiles.ValueType{TypeStrindex: d.text("samples"), UnitStrindex: d.text("count")}
	}
	rand.Read(encoded.ProfileId)
	for _, s := range samples {
		one := &profiles.Sample{StackIndex: d.stack(s.Stack), TimestampsUnixNano: s.timestamps, AttributeIndices: in.attributes(d, s.Key)}
		if event != profile.CPU {
			one.Values = []int64{s.weight}
		}
		encoded.Samples = append(encoded.Samples, one)
	}
	return &collectprofiles.ExportProfilesServiceRequest{Dictionary: d.ProfilesDictionary, ResourceProfiles: []*profiles.ResourceProfiles{{
		Resource:      &resource.Resource{Attributes: in.of.list()},
		ScopeProfiles: []*profiles.ScopeProfiles{{Scope: scope, Profiles: []*profiles.Profile{encoded}}},
	}}}
}

func (in *interval) attributes(d *dictionary, key profile.Key) []int32 {
	thread := in.Threads[key.Thread]
	attributes := []int32{d.attribute("thread.name", thread.Name)}
	if thread.TID > 0 {
		attributes = append(attributes, d.attribute("jtop.thread.os_id", thread.TID))
	}
	if id := in.javaIDs[thread.TID]; id != 0 && !thread.Virtual {
		attributes = append(attributes, d.attribute("thread.id", int(id)))
	}
	if key.Event == profile.Wall || key.Event == profile.Lock {
		attributes = append(attributes, d.attribute("jtop.thread.state", key.State.String()))
	}
	return attributes
}
