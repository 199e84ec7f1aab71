package commands

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"jtop/internal/monitor/collect/heap"
	"jtop/internal/monitor/collect/jvminfo"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
	"jtop/internal/text"
)

const collectionsShown = 10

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
	if heap.TracksNative {
		fmt.Fprintln(out, "The JVM tracks its own native memory: `jtop heap --nmt` lists it.")
	}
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
	if resident.Malloc.Count > 0 {
		fmt.Fprintf(out, "%-16s %s\n", "malloc", text.MallocArenas(resident.Malloc))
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

func (p *Parts) showHeap(_ context.Context, call *command.Call) error {
	err := p.survey()
	if err == nil {
		writeHeap(call.Out, p.Store.Current())
	}
	return err
}

func (p *Parts) showJVM(_ context.Context, call *command.Call) error {
	err := p.survey()
	if err == nil {
		writeJVM(call.Out, p.Store.Current())
	}
	return err
}

// survey reads both reports, as `jtop heap --json` prints both.
func (p *Parts) survey() error {
	return errors.Join(
		p.Heap.Do(func(c *heap.Collector) error { c.Survey(); return nil }),
		p.JVM.Do(func(c *jvminfo.Collector) error { c.Survey(); return nil }),
	)
}
