package otlp

import (
	"fmt"
	"strings"
	"testing"
	"time"

	collectprofiles "go.opentelemetry.io/proto/slim/otlp/collector/profiles/v1development"
	profiles "go.opentelemetry.io/proto/slim/otlp/profiles/v1development"
	"google.golang.org/protobuf/proto"

	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

func decoded(request proto.Message) (*profiles.Profile, *profiles.ProfilesDictionary) {
	r := request.(*collectprofiles.ExportProfilesServiceRequest)
	return r.ResourceProfiles[0].ScopeProfiles[0].Profiles[0], r.Dictionary
}

func add(r *history.Recorder, event profile.Event, method string, weight int64) {
	thread := r.Thread(profile.Thread{Name: "GET https://me:hunter2@shop/", TID: 4242})
	r.Add(profile.Key{Stack: r.Stack([]profile.FrameID{r.PlainFrame(profile.Method{Name: method})}), Thread: thread, Event: event}, 1, weight)
}

func TestProfilesHaveTheTypesAndAttributesThatStoresExpect(t *testing.T) {
	r := history.NewRecorder(time.Unix(1000, 0))
	r.Status.Hz = 100
	r.ThreadReport = &profile.ThreadReport{Threads: []profile.ThreadInfo{{Thread: profile.Thread{TID: 4242}, Java: &profile.JavaThread{ID: 7}}}}
	add(r, profile.CPU, "a", 30e6)
	add(r, profile.PageFaults, "a", 11)
	r.Seal(1)
	var got []string
	for _, request := range EncodeProfiles(nil, r.Recording(), 0, 1) {
		p, d := decoded(request)
		text, s := d.StringTable, p.Samples[0]
		line := fmt.Sprint(text[p.SampleType.TypeStrindex], "/", text[p.SampleType.UnitStrindex], " ", text[p.PeriodType.TypeStrindex], "/",
			text[p.PeriodType.UnitStrindex], " ", p.Period, s.Values, len(s.TimestampsUnixNano))
		for _, index := range s.AttributeIndices {
			a := d.AttributeTable[index]
			line += fmt.Sprint(" ", text[a.KeyStrindex], "=", a.Value.GetStringValue(), a.Value.GetIntValue())
		}
		got = append(got, line)
	}
	const thread = " thread.name=GET https://shop/0 jtop.thread.os_id=4242 thread.id=7"
	want := "samples/count cpu/nanoseconds 10000000 [] 3" + thread + "\npage_faults/count page_faults/count 11 [11] 0" + thread
	if strings.Join(got, "\n") != want {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), want)
	}
}

func TestALargeProfileIsSplitAndLosesNothing(t *testing.T) {
	for stacks, nameBytes := range map[int]int{40_000: 1, 3000: 2000} {
		r := history.NewRecorder(time.Unix(1000, 0))
		r.SetBudget(history.MaxBudget)
		for i := range stacks {
			add(r, profile.Lock, fmt.Sprint(strings.Repeat("x", nameBytes), i), 2)
		}
		r.Seal(1)
		var total int64
		for _, request := range EncodeProfiles(nil, r.Recording(), 0, 1) {
			p, _ := decoded(request)
			if len(p.Samples) > 16_000 || proto.Size(request) > 4<<20 {
				t.Errorf("a profile has %d samples in %d bytes", len(p.Samples), proto.Size(request))
			}
			for _, s := range p.Samples {
				total += s.Values[0]
			}
		}
		if total != 2*int64(stacks) {
			t.Errorf("%d stacks weigh %d", stacks, total)
		}
	}
}
