package history

import (
	"slices"
	"time"

	"jtop/internal/profile"
)

// Cut returns the moments that overlap the seconds [from, to) as a recording of their own, or nil if there are none.
// It has no thread, stack or collection of another time, and its reports are those of its end.
func Cut(r *profile.Recording, from, to int) *profile.Recording {
	moments := r.Between(from, to)
	if len(moments) == 0 {
		return nil
	}
	from, to = moments[0].Second, moments[len(moments)-1].End()
	part := NewRecorder(r.Start)
	part.Tables, part.Reports, part.moments = r.Tables, r.Reports, slices.Clone(moments)
	part.ThreadHistory = threadsBetween(&r.ThreadHistory, from, to)
	part.compact(part.findUsed())

	cut := part.Recording()
	start, end := r.Start.Add(time.Duration(from)*time.Second), r.Start.Add(time.Duration(to)*time.Second)
	cut.Sampled = r.Sampled
	if !r.Sampled.To.IsZero() && r.Sampled.From.Before(start) {
		cut.Sampled.From = start
	}
	if to < r.End() {
		rewindReports(cut, r, end)
	}
	cut.RequestReport = requestsBetween(r.RequestReport, time.Duration(from)*time.Second, time.Duration(to)*time.Second, to == r.End())
	dropLogs(cut, func(at time.Time) bool {
		return from > r.Moments[0].Second && at.Before(start) || to < r.End() && !at.Before(end)
	})
	return cut
}

// threadsBetween keeps the readings at the ends of the seconds [from, to).
func threadsBetween(h *profile.ThreadHistory, from, to int) profile.ThreadHistory {
	kept := profile.ThreadHistory{Facts: h.Facts}
	kept.Readings = slices.DeleteFunc(slices.Clone(h.Readings), func(second int32) bool { return int(second) <= from || int(second) > to })
	for span := range h.AllSpans {
		if len(kept.ReadingsOf(span, 0)) > 0 {
			kept.Spans = append(kept.Spans, *span)
		}
	}
	return kept
}

// rewindReports replaces the reports of the whole recording's end by what its history says of an earlier one.
func rewindReports(r *profile.Recording, whole *profile.Recording, end time.Time) {
	r.ThreadReport, _ = r.ThreadsAt(r.End())
	r.HeapReport, r.TimingReport = whole.HeapAt(r.End()), nil
	if walked := r.HolderReport; walked != nil && r.Start.Add(walked.Last().At).After(end) {
		r.HolderReport = nil
	}
	r.Status.Exited, r.Status.Suspended, r.DeathReport = false, nil, nil
	if r.Sampled.To.After(end) {
		r.Sampled.To = end
	}
}

func dropLogs(r *profile.Recording, outside func(time.Time) bool) {
	if r.HeapReport != nil {
		heap := *r.HeapReport
		heap.Collections = slices.DeleteFunc(slices.Clone(heap.Collections), func(c profile.Collection) bool { return outside(c.Time) })
		r.HeapReport = &heap
	}
	if r.JVMReport != nil {
		jvm := *r.JVMReport
		jvm.Log = slices.DeleteFunc(slices.Clone(jvm.Log), func(entry profile.LogEntry) bool { return outside(entry.Time) })
		r.JVMReport = &jvm
	}
}

// requestsBetween keeps the requests that ended in a time, and only their stacks.
func requestsBetween(whole *profile.RequestReport, from, to time.Duration, isLast bool) *profile.RequestReport {
	if whole == nil {
		return nil
	}
	part := *whole
	part.From = max(from, part.From)
	if !isLast {
		part.To, part.UnderWay = min(to, part.To), nil
	}
	part.Requests = slices.DeleteFunc(slices.Clone(part.Requests), func(q profile.Request) bool { return q.End < from || q.End > part.To })
	return part.WithUsedStacks()
}
