package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"jtop/internal/analysis/trend"
	"jtop/internal/profile"
	"jtop/internal/text"
)

const reportCollections = 8

func heapBlocks(r *profile.Recording, selection profile.Query, room *room) []block {
	heap := r.HeapReport
	if then := r.HeapAt(min(selection.To, r.End())); then != nil && then.Committed > 0 {
		heap = then
	}
	if heap == nil {
		return nil
	}
	activity := r.HeapActivity(selection.From, selection.To)
	lines := []string{fmt.Sprintf("The program allocated %s a second.", text.Bytes(activity.AllocationRate))}
	if heap.PauseTotals != nil || activity.LongestPause > 0 {
		lines[0] += fmt.Sprintf(" Collections paused it for %.1f%% of the time, and for %s at most.", 100*activity.PausedShare, text.Duration(activity.LongestPause))
	}
	if growth, known := trend.Heap(r, selection.To); known && growth != 0 {
		lines = append(lines, fmt.Sprintf("What collections leave changes by %s a minute.", text.Growth(growth, text.Bytes)))
	}
	spaces := &table{Columns: []column{{"USED", 10}, {"COMMITTED", 10}, {"MAX", 10}, {"AREA", 0}}}
	add := func(name string, usage profile.Usage) {
		spaces.add(text.Bytes(usage.Used), text.Bytes(usage.Committed), text.Limit(usage.Max), name).Share = text.Share(usage.Used, usage.Max)
	}
	add("Heap", heap.Usage)
	for _, space := range heap.Spaces {
		add("Heap: "+space.Name, space.Usage)
	}
	for _, space := range heap.OffHeap {
		add(space.Name, space.Usage)
	}
	if !room.page { // of the areas, only those that are near their limits
		const nearlyFull = 0.8
		spaces.Rows = append(spaces.Rows[:1], slices.DeleteFunc(spaces.Rows[1:], func(area row) bool { return area.Share < nearlyFull })...)
	}
	return slices.Concat(saying(append(lines, heap.Notes...)...), spaces.titled(""), classTable(heap.Histogram, room.classes).titled("Largest classes"),
		folded(residentTable(heap.Resident).titled("Memory in RAM")), folded(collectionTable(heap).titled("Longest of the latest collections")))
}

func residentTable(resident profile.Resident) *table {
	t := &table{Columns: []column{{"RSS", 10}, {"PART", 0}}}
	for _, part := range resident.Parts {
		t.add(text.Bytes(part.Bytes), part.Name).Share = text.Share(part.Bytes, resident.Total)
	}
	if resident.CgroupLimit > 0 {
		t.add(text.Bytes(resident.CgroupUsed), "the whole cgroup, whose limit is "+text.Bytes(resident.CgroupLimit))
	}
	return t
}

func collectionTable(heap *profile.HeapReport) *table {
	longest := slices.Clone(heap.Collections)
	slices.SortStableFunc(longest, func(a, b profile.Collection) int { return int(b.Paused - a.Paused) })
	t := &table{Columns: []column{{"TIME", 8}, {"PAUSED", 9}, {"FREED", 10}, {"LEFT", 10}, {"KIND", 0}, {"CAUSE", 0}}}
	for _, c := range longest[:min(len(longest), reportCollections)] {
		t.add(c.Time.Format(time.TimeOnly), text.Pause(c.Paused), text.Bytes(c.Freed), text.Bytes(c.After), text.CollectionKind(c), c.Cause)
	}
	return t
}

func classTable(histogram *profile.Histogram, most int) *table {
	t := &table{Columns: []column{{"SIZE", 10}, {"OBJECTS", 8}, {"CLASS", 0}}}
	if histogram != nil {
		for _, class := range histogram.Classes[:min(len(histogram.Classes), most)] {
			t.add(text.Bytes(class.Bytes), text.Count(class.Objects), class.Name).Share = text.Share(class.Bytes, histogram.Total.Bytes)
		}
	}
	return t
}

func timingBlocks(r *profile.Recording, most int) []block {
	if r.TimingReport == nil {
		return nil
	}
	t := &table{Columns: []column{{"CALLS", 12}, {"EXCEPTIONS", 10}, {"TOTAL", 9}, {"MEAN", 9}, {"P99", 9}, {"MAX", 9}, {"METHOD", 0}}}
	called, uncalled := byCalls(r.TimingReport)
	for _, m := range called[:min(len(called), most)] {
		t.add(fmt.Sprint(m.Calls), fmt.Sprint(m.Exceptions), text.Duration(m.Total), text.Duration(m.Mean), text.Duration(m.P99),
			text.Duration(m.Max), text.Signature(m.Method))
	}
	return append(t.titled(""), saying(uncalled...)...)
}

func jvmBlocks(r *profile.Recording) []block {
	if r.JVMReport == nil {
		return nil
	}
	t := &table{Columns: make([]column, 2)}
	for _, fact := range text.JVMFacts(r.JVMReport) {
		t.add(fact.Name, fact.Value)
	}
	if len(r.JVMReport.Arguments) > 0 {
		t.add("Options", strings.Join(r.JVMReport.Arguments, " "))
	}
	return t.titled("")
}
