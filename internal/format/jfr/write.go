package jfr

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"time"

	"jtop/internal/profile"
)

// maxSamples bounds the events that stand for one profile, whatever its weights.
const maxSamples = 4_000_000

// Part is one of the profiles that a file is to hold.
type Part struct {
	Query  profile.Query
	Period int64 // the weight of one sample
}

type writer struct {
	*profile.Recording
	out     io.Writer
	written int64
	start   time.Time
	first   int // the second that start stands for
	pools
	fields, head record // reused
}

// Write writes the parts, which cover the same seconds, as one chunk. It refuses what Read would, and leaves
// other errors to the writer, which should be buffered.
func Write(out io.Writer, r *profile.Recording, parts []Part) error {
	w := &writer{Recording: r, out: io.Discard, start: r.Start}
	h := header{Magic: [4]byte([]byte(Magic)), Major: 2, Duration: int64(time.Second), TicksPerSecond: int64(time.Second), Flags: 1}
	if moments := r.Between(parts[0].Query.From, parts[0].Query.To); len(moments) > 0 {
		w.first = moments[0].Second
		h.Duration = w.ticks(moments[len(moments)-1].End())
	}
	w.start = w.start.Add(time.Duration(w.first) * time.Second)
	if w.start.Unix() <= 0 { // the source does not say
		w.start = time.Now()
	}
	// The header has to say where things will be, so a first run only measures.
	h.Checkpoint, h.Metadata = w.writeBody(parts)
	if w.constants > maxConstants {
		return overLimit(maxConstants, "constants in a chunk")
	}
	if w.constantBytes > maxConstantBytes {
		return overLimit(maxConstantBytes>>20, "MiB of constants in a chunk")
	}
	h.Size, h.Start = w.written, w.start.UnixNano()
	_ = binary.Write(out, binary.BigEndian, &h)
	w.out = out
	w.writeBody(parts)
	return nil
}

func (w *writer) writeBody(parts []Part) (checkpoint, metadata int64) {
	w.written, w.pools = headerSize, pools{}
	w.writeJVM()
	w.writeCollections(parts[0].Query)
	for _, part := range parts {
		w.writePart(part)
	}
	w.writePools()
	metadata = w.written
	w.write(metadataEvent, describe(writtenTypes))
	return w.lastCheckpoint, metadata
}

func (w *writer) ticks(second int) int64 { return int64(second-w.first) * int64(time.Second) }

// write writes a record, whose size counts the bytes of the size too.
func (w *writer) write(id int64, fields record) {
	size := int64(len(fields) + 2)
	for w.head = w.head[:0].numbers(size, id); int64(len(w.head)+len(fields)) != size; w.head = w.head[:0].numbers(size, id) {
		size++
	}
	_, _ = w.out.Write(w.head)
	_, _ = w.out.Write(fields)
	w.written, w.fields = w.written+size, fields[:0]
}

// eventTypes has the types by which other tools know a measure.
var eventTypes = map[profile.Event]string{
	profile.CPU: "jdk.ExecutionSample", profile.Samples: "jdk.ExecutionSample", profile.Wall: "profiler.WallClockSample",
	profile.Lock: "jdk.JavaMonitorEnter", profile.Alloc: "jdk.ObjectAllocationSample", profile.Live: "profiler.LiveObject",
}

func (w *writer) writePart(part Part) {
	event, total := part.Query.Event, int64(0)
	id := typeID(cmp.Or(eventTypes[event], "jtop.Sample"))
	for _, row := range w.Rows(part.Query) {
		total += row.Weight
	}
	period := max(part.Period, total/maxSamples, 1)
	if event == profile.CPU {
		w.write(typeID("jdk.ActiveSetting"), w.fields.numbers(0, 0, 0, 0, id).text("period", fmt.Sprint(period, " ns")))
	}
	for i, row := range w.Rows(part.Query) {
		moment, samples := &w.Moments[i], max((row.Weight+period/2)/period, 1)
		if eventTypes[event] != "jdk.ExecutionSample" {
			w.writeRow(id, w.ticks(moment.Second), row, samples)
			continue
		}
		// Other tools count these events, so a heavy row takes many.
		left, pause := *row, int64(moment.Seconds)*int64(time.Second)/samples
		for n := range samples {
			share := profile.Row{Key: row.Key, Count: uint32(int64(left.Count) / (samples - n)), Weight: left.Weight / (samples - n)}
			left.Count, left.Weight = left.Count-share.Count, left.Weight-share.Weight
			w.writeRow(id, w.ticks(moment.Second)+n*pause, &share, 1)
		}
	}
}

func (w *writer) writeRow(id, at int64, row *profile.Row, samples int64) {
	stack, class := row.Stack, int64(0)
	if hasClass := row.Event == profile.Lock || row.Event == profile.Alloc || row.Event == profile.Live; hasClass && stack != profile.EmptyStack {
		if leaf := &w.Methods[w.Leaf(stack).Method]; leaf.Origin == profile.Class {
			stack, class = w.Nodes[stack].Parent, w.classes.keyOf(internalName(leaf.Name))
		}
	}
	thread, trace, state := w.threads.keyOf(row.Thread), w.stacks.keyOf(stack), int64(runnable)
	if row.State > profile.Queued {
		state = sleeping
	}
	fields := w.fields.numbers(at)
	switch row.Event {
	case profile.CPU, profile.Samples:
		fields = fields.numbers(thread, trace, state)
	case profile.Wall:
		fields = fields.numbers(thread, trace, state, min(samples, maxSamples), 0)
	case profile.Lock:
		fields = fields.numbers(row.Weight, thread, trace, class, 0, 0)
	case profile.Alloc:
		fields = fields.numbers(thread, trace, class, row.Weight)
	case profile.Live:
		fields = fields.numbers(thread, trace, class, row.Weight, at)
	default:
		fields = fields.numbers(thread, trace).text(row.Event.String()).numbers(row.Weight)
	}
	w.write(id, fields.numbers(int64(row.Event), int64(row.State), int64(row.Count), row.Weight))
}

func (w *writer) writeJVM() {
	if w.Target.PID == 0 {
		return
	}
	report := cmp.Or(w.JVMReport, &profile.JVMReport{})
	fields := w.fields.numbers(0).text(report.Version, w.Target.JDK, strings.Join(report.Arguments, " "), "", cmp.Or(report.Command, w.Target.Name))
	w.write(typeID("jdk.JVMInformation"), fields.numbers(max(w.Target.Started.UnixMilli(), 0), int64(w.Target.PID)))
}

func (w *writer) writeCollections(query profile.Query) {
	if w.HeapReport == nil {
		return
	}
	for i, c := range w.HeapReport.Collections {
		id, end, second := int64(i), int64(c.Time.Sub(w.start)), int(c.Time.Sub(w.Start)/time.Second)
		moments := w.Between(second, second+1)
		if len(moments) == 0 || end < 0 || second >= query.To {
			continue
		}
		heap, begin, paused := &moments[0].Vitals.Heap, max(end-int64(c.Paused), 0), int64(c.Paused)
		fields := w.fields.numbers(begin, end-begin, id).text(c.Kind, c.Cause).numbers(paused, paused/int64(max(c.Pauses, 1)))
		w.write(typeID("jdk.GarbageCollection"), fields)
		w.write(typeID("jdk.GCHeapSummary"), w.fields.numbers(begin, id, beforeGC, 0, 0, heap.Committed, 0, heap.Max, c.After+c.Freed))
		w.write(typeID("jdk.GCHeapSummary"), w.fields.numbers(end, id, afterGC, 0, 0, heap.Committed, 0, heap.Max, c.After))
	}
}
