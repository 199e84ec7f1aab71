package monitor

import (
	"fmt"
	"io"
	"slices"
	"time"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// How much of a long list an answer in text holds.
const (
	collectionsShown = 10
	classesShown     = 30
)

func writeHeap(out io.Writer, recording *profile.Recording) {
	heap := recording.HeapReport
	fmt.Fprintf(out, "%-16s %10s %10s %10s\n", "SPACE", "USED", "COMMITTED", "MAX")
	spaces := []profile.Space{{Name: "Heap", Usage: heap.Usage}}
	for _, space := range heap.Spaces {
		spaces = append(spaces, profile.Space{Name: "  " + space.Name, Usage: space.Usage})
	}
	for _, space := range slices.Concat(spaces, heap.OffHeap) {
		fmt.Fprintf(out, "%-16s %10s %10s %10s\n", space.Name, text.Bytes(space.Used), text.Bytes(space.Committed), text.Limit(space.Max))
	}
	writeResident(out, heap.Resident)
	writeCollections(out, recording)
	for _, note := range heap.Notes {
		fmt.Fprintf(out, "\n%s\n", text.Clean(note))
	}
}

func writeResident(out io.Writer, resident profile.Resident) {
	fmt.Fprintf(out, "\n%-16s %10s\n", "RSS", text.Bytes(resident.Total))
	for _, part := range resident.Parts {
		fmt.Fprintf(out, "  %-14s %10s\n", part.Name, text.Bytes(part.Bytes))
	}
	if resident.CgroupLimit > 0 {
		fmt.Fprintf(out, "%-16s %10s of %s\n", "Cgroup", text.Bytes(resident.CgroupUsed), text.Bytes(resident.CgroupLimit))
	}
}

func writeCollections(out io.Writer, recording *profile.Recording) {
	heap := recording.HeapReport
	fmt.Fprintf(out, "\nCollector %s\n", recording.Target.Collector)
	for _, total := range heap.PauseTotals {
		fmt.Fprintf(out, "  %s pauses since the start: %s\n", total.Kind, text.PauseTotal(total))
	}
	if end := recording.End(); end > 0 {
		activity := recording.HeapActivity(0, end)
		fmt.Fprintf(out, "  In the last %d s: allocated %s/s", end, text.Bytes(activity.AllocationRate))
		if heap.PauseTotals != nil {
			fmt.Fprintf(out, ", paused %.1f%% of the time", 100*activity.PausedShare)
		}
		fmt.Fprintln(out)
	}
	if heap.Pausing > 0 {
		fmt.Fprintf(out, "  In a pause now, for at least %s\n", text.Duration(heap.Pausing))
	}
	for _, collection := range heap.Collections[max(len(heap.Collections)-collectionsShown, 0):] {
		fmt.Fprintf(out, "  %s %s\n", collection.Time.Format(time.TimeOnly), text.Clean(text.Collection(collection)))
	}
}

func writeHistogram(out io.Writer, histogram *profile.Histogram) {
	line := func(objects, bytes, growth, name string) {
		if histogram.Previous.IsZero() {
			fmt.Fprintf(out, "%12s %10s  %s\n", objects, bytes, name)
		} else {
			fmt.Fprintf(out, "%12s %10s %10s  %s\n", objects, bytes, growth, name)
		}
	}
	line("OBJECTS", "BYTES", "GROWTH", "CLASS")
	total := histogram.Total
	total.Name = "in all"
	for _, class := range append(slices.Clone(histogram.Classes[:min(len(histogram.Classes), classesShown)]), total) {
		line(fmt.Sprint(class.Objects), text.Bytes(class.Bytes), text.Growth(class.ByteGrowth, text.Bytes), text.Clean(class.Name))
	}
}

func writeJVM(out io.Writer, recording *profile.Recording) {
	jvm := recording.JVMReport
	for _, fact := range text.JVMFacts(jvm) {
		fmt.Fprintf(out, "%-12s %s\n", fact.Name, text.Clean(fact.Value))
	}
	fmt.Fprintln(out, "\nArguments")
	for _, argument := range jvm.Arguments {
		fmt.Fprintf(out, "  %s\n", text.Clean(argument))
	}
	fmt.Fprintln(out, "\nFlags that are not at their default")
	for _, flag := range jvm.Flags {
		fmt.Fprintf(out, "  %s (%s)\n", text.Clean(flag.Name+"="+flag.Value), flag.Origin)
	}
	fmt.Fprintln(out, "\nSystem properties")
	for _, property := range jvm.Properties {
		fmt.Fprintf(out, "  %s\n", text.Clean(property.Name+"="+property.Value))
	}
}
