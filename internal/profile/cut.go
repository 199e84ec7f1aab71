package profile

import (
	"slices"
	"time"
)

// Cut returns the moments that overlap the seconds [from, to) as a recording of their own, or nil if there are none.
// It has no thread, stack or collection of another time, and its reports are those of its end.
func (r *Recording) Cut(from, to int) *Recording {
	moments := r.Between(from, to)
	if len(moments) == 0 {
		return nil
	}
	from, to = moments[0].Second, moments[len(moments)-1].End()
	part := NewRecorder(r.Start)
	part.Tables, part.Reports, part.moments = r.Tables, r.Reports, slices.Clone(moments)
	part.ThreadHistory = r.ThreadHistory.between(from, to)
	part.compact(part.findUsed())

	cut := part.Recording()
	start, end := r.Start.Add(time.Duration(from)*time.Second), r.Start.Add(time.Duration(to)*time.Second)
	if cut.Sampled = r.Sampled; !r.Sampled.To.IsZero() && r.Sampled.From.Before(start) {
		cut.Sampled.From = start
	}
	if to < r.End() {
		cut.rewindReports(r, end)
	}
	cut.dropLogs(func(at time.Time) bool {
		return from > r.Moments[0].Second && at.Before(start) || to < r.End() && !at.Before(end)
	})
	return cut
}

// between keeps the readings at the ends of the seconds [from, to).
func (h *ThreadHistory) between(from, to int) ThreadHistory {
	kept := ThreadHistory{Facts: h.Facts}
	kept.Readings = slices.DeleteFunc(slices.Clone(h.Readings), func(second int32) bool { return int(second) <= from || int(second) > to })
	for stay := range h.AllStays {
		if len(kept.readingsOf(stay, 0)) > 0 {
			kept.Stays = append(kept.Stays, *stay)
		}
	}
	return kept
}

// rewindReports replaces the reports of the whole recording's end by what its history says of an earlier one.
func (r *Recording) rewindReports(whole *Recording, end time.Time) {
	r.ThreadReport, _ = r.ThreadsAt(r.End())
	r.HeapReport, r.TimingReport = whole.HeapAt(r.End()), nil
	r.Status.Exited, r.Status.Suspended = false, nil
	if r.Sampled.To.After(end) {
		r.Sampled.To = end
	}
}

func (r *Recording) dropLogs(outside func(time.Time) bool) {
	if r.HeapReport != nil {
		heap := *r.HeapReport
		heap.Collections = slices.DeleteFunc(slices.Clone(heap.Collections), func(c Collection) bool { return outside(c.Time) })
		r.HeapReport = &heap
	}
	if r.JVMReport != nil {
		jvm := *r.JVMReport
		jvm.Log = slices.DeleteFunc(slices.Clone(jvm.Log), func(entry LogEntry) bool { return outside(entry.Time) })
		r.JVMReport = &jvm
	}
}
