package heap

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/monitor/agentlink"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// maxHistogramClasses bounds a report. The totals count every class.
const maxHistogramClasses = 3000

const classesShown = 30

// classCensus is a whole histogram, kept to compare the next one of its kind with.
type classCensus struct {
	time    time.Time
	classes map[string]profile.ClassCount
}

// HistogramCost says what Histogram does to the JVM.
func (c *Collector) HistogramCost(args []string) string {
	if all, _ := c.withGarbage(args); all {
		return c.whySkipped(args) + fmt.Sprintf("The JVM pauses while it counts every object, garbage too (%s is in use).", c.heapInUse())
	}
	return fmt.Sprintf("The JVM runs a full collection, and pauses while it counts every object (%s is in use).", c.heapInUse())
}

// Histogram is the command histogram.
func (c *Collector) Histogram(ctx context.Context, call *command.Call) error {
	if err := c.checkMemory("a histogram", roomToAnswer); err != nil {
		return err
	}
	c.usage()
	all, option := c.withGarbage(call.Args)
	answer, err := c.link.Ask(ctx, call.Progress, "GC.class_histogram"+option, "counting objects")
	if err != nil {
		return err
	}
	census := &classCensus{time: time.Now(), classes: hotspot.ParseHistogram(answer)}
	if len(census.classes) == 0 {
		return agentlink.Refusal("gave no histogram", answer)
	}
	// Growth from a count with garbage to one without would mean nothing.
	histogram := census.since(c.histograms[all])
	histogram.Live, c.histograms[all] = !all, census
	c.amend(func() { c.heap.Histogram = histogram })
	writeHistogram(call.Out, histogram)
	return nil
}

// since makes the report. There is no growth if previous is nil.
func (c *classCensus) since(previous *classCensus) *profile.Histogram {
	histogram, before := &profile.Histogram{Time: c.time}, c.classes
	if previous != nil {
		histogram.Previous, before = previous.time, previous.classes
	}
	var classes []profile.ClassCount
	add := func(name string) {
		now, then, total := c.classes[name], before[name], &histogram.Total
		now.Name, now.ObjectGrowth, now.ByteGrowth = name, now.Objects-then.Objects, now.Bytes-then.Bytes
		total.Objects, total.ObjectGrowth = total.Objects+now.Objects, total.ObjectGrowth+now.ObjectGrowth
		total.Bytes, total.ByteGrowth = total.Bytes+now.Bytes, total.ByteGrowth+now.ByteGrowth
		classes = append(classes, now)
	}
	for name := range c.classes {
		add(name)
	}
	for name := range before {
		if _, remains := c.classes[name]; !remains {
			add(name)
		}
	}
	// A class that has shrunk much matters as much as a large one.
	largest(classes, func(class profile.ClassCount) int64 { return max(class.Bytes, -class.ByteGrowth) })
	histogram.Classes = slices.Clone(classes[:min(len(classes), maxHistogramClasses)])
	largest(histogram.Classes, func(class profile.ClassCount) int64 { return class.Bytes })
	return histogram
}

func largest(classes []profile.ClassCount, size func(profile.ClassCount) int64) {
	slices.SortFunc(classes, func(a, b profile.ClassCount) int {
		return cmp.Or(cmp.Compare(size(b), size(a)), cmp.Compare(a.Name, b.Name))
	})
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
