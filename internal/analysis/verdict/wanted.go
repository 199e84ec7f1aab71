package verdict

import (
	"jtop/internal/analysis/trend"
	"jtop/internal/profile"
)

// Wanted lists the events that would lead the rules to a line, going by what has grown so far. They cost the JVM
// something, so a watch should turn on only those.
func Wanted(recording *profile.Recording) []profile.Event {
	var read []profile.Moment
	for _, moment := range recording.Between(recording.End()-Window, recording.End()) {
		if v := &moment.Vitals; v.Threads.Total > 0 && v.Heap.RSS > 0 {
			read = append(read, moment)
		}
	}
	wanted := []profile.Event{profile.Exception} // which no counter tells of
	if len(read) < 2 {
		return wanted
	}
	first, last, seconds := &read[0].Vitals, &read[len(read)-1].Vitals, int64(read[len(read)-1].Second-read[0].Second)
	for _, sign := range []struct {
		event profile.Event
		seen  bool
	}{
		{profile.ThreadStart, int64(last.Threads.Total-first.Threads.Total) >= seconds},
		{profile.Descriptor, last.JVM.Descriptors-first.JVM.Descriptors >= seconds},
		{profile.ClassDefine, last.JVM.Classes-first.JVM.Classes >= 5*seconds},
		{profile.TLAB, profile.MergeVitals(read).Heap.Allocated >= seconds*mib/4},
		{profile.NativeAlloc, native(first) > 0 && native(last)-native(first) >= max(seconds*mib/2, 2*mib) && profile.MergeVitals(read).Threads.JITCPU < compilingCPU},
		{profile.Live, keepsMore(read) && last.JVM.Classes-first.JVM.Classes < 25*seconds},
	} {
		if sign.seen {
			wanted = append(wanted, sign.event)
		}
	}
	return wanted
}

// keepsMore asks for two rises and no fall, as a sawtooth is no reason for the event live.
func keepsMore(moments []profile.Moment) bool {
	rises := 0
	for i := 1; i < len(moments); i++ {
		switch step := trend.Retained(&moments[i].Vitals) - trend.Retained(&moments[i-1].Vitals); {
		case step >= mib/4:
			rises++
		case step <= -mib:
			rises = 0
		}
	}
	return rises >= 2
}
