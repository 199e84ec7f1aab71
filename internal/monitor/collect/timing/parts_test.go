package timing

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
)

func TestDividingACall(t *testing.T) {
	const ms = time.Millisecond
	timed := profile.Method{Name: "a.B.timed", File: "B.java"}
	sleep := profile.Call{Method: profile.Method{Name: "java.lang.Thread.sleep"}, Tier: profile.JNI}
	within := stacks.Of([]profile.Call{sleep, {Method: timed, Line: 3}})
	without := stacks.Of([]profile.Call{sleep, {Method: profile.Method{Name: "a.B.other"}}})
	asleep := func(from, to time.Duration, stack *stacks.Stack) stacks.Sighting {
		return stacks.Sighting{From: from * ms, To: to * ms, State: profile.TimedWaiting, Stack: stack}
	}
	running := stacks.Sighting{From: 1500 * ms, To: 1500 * ms}
	sample := stacks.Sighting{From: 1510 * ms, To: 1510 * ms, State: profile.Running, Stack: stacks.Of([]profile.Call{{Method: timed, Line: 5}})}
	for want, looks := range map[string][]stacks.Sighting{
		"other  1s;":                                   {asleep(900, 1001, within), asleep(1500, 1500, without), asleep(2001, 2100, within)},
		"sleep a.B.timed(B.java:3) 1s;":                {asleep(1001, 1990, within)},
		"sleep a.B.timed(B.java:3) 50ms;other  950ms;": {asleep(1500, 1500, within)},
		"cpu  50ms;other  950ms;":                      {running},
		"sleep a.B.timed(B.java:3) 495ms;cpu a.B.timed(B.java:5) 40ms;other  465ms;": {sample, running, asleep(1010, 1490, within)},
	} {
		call := &profile.SlowCall{Duration: time.Second}
		d := &divider{method: timed, call: call, first: time.Second + margin, end: 2 * time.Second}
		d.take(looks)
		call.Parts = d.parts(slices.Clone)
		var got string
		for _, part := range call.Parts {
			got += fmt.Sprintf("%s %s %v;", part.Kind, part.Site, part.Spent)
		}
		if got != want || !call.Valid() {
			t.Errorf("got %q, want %q", got, want)
		}
		call.Parts[0].Spent++
		recording := profile.Recording{Tables: profile.Tables{Nodes: make([]profile.Node, 1)}}
		recording.TimingReport = &profile.TimingReport{Methods: []profile.MethodTiming{{Slowest: []profile.SlowCall{*call}}}}
		if recording.Validate() == nil {
			t.Errorf("parts that are longer than their call pass: %+v", call.Parts)
		}
	}
}
