package jfr

import (
	"time"

	"jtop/internal/profile"
)

// Datadog's profiler writes its samples under names of its own.

func (r *reader) readDatadogPeriods(event value) {
	period := func(name string) int64 { return min(event.get(name).amount(), 60_000) * int64(time.Millisecond) }
	r.sampling.datadogCPU, r.sampling.datadogWall = period("cpuInterval"), period("wallInterval")
}

func (r *reader) readDatadogSample(event value) {
	r.addTick(event, tick{timer: datadogTimer, count: max(countOf(event.get("weight")), 1)})
}

func (r *reader) readDatadogWallSample(event value) {
	t := tick{timer: datadogWallTimer, count: max(countOf(event.get("weight")), 1)}
	if r.states.of(event.get("state"), value.text) != "RUNNABLE" {
		t.state = profile.Idle
	}
	r.addTick(event, t)
}
