package ui

import (
	"fmt"
	"slices"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// residentView charts every part of RSS over the whole history, as a leak is slow.
type residentView struct{ d *dashboard }

func (v *residentView) title() string { return "Resident memory" }

func (v *residentView) refresh() {}

func (v *residentView) keys() []binding {
	d := v.d
	return []binding{
		{
			keys: "l", help: "record which lines allocate native memory and do not free it", hint: "who leaks", when: d.canStart,
			do: func() { d.showEvent(profile.NativeAlloc); d.showTab("Methods") },
		},
		{
			keys: "N", help: "ask the JVM's Native Memory Tracking", hint: "NMT",
			when: func() bool { return d.canStart() && d.rec.HeapReport != nil && d.rec.HeapReport.TracksNative },
			do:   func() { d.runThen(func(string) {}, "nmt") },
		},
	}
}

func (v *residentView) draw(c canvas) {
	rec, to := v.d.rec, v.d.query.To
	heap := rec.HeapAt(to)
	if heap == nil || len(heap.Resident.Parts) == 0 {
		heap = rec.HeapReport
	}
	if heap == nil || len(heap.Resident.Parts) == 0 {
		c.notice("This recording has no figures on resident memory.")
		return
	}
	now, remarks := heap.Resident, nativeRemarks(heap, c.width-2)
	c, bottom := c.splitTop(c.height - min(len(remarks), c.height/4))
	for y, remark := range remarks {
		bottom.text(1, y, remark, styleDim)
	}
	rowHeight := clamp((c.height-2)*2/3/len(now.Parts), 1, 3)
	whole, parts := c.splitTop(c.height - 1 - rowHeight*len(now.Parts))
	title, style := fmt.Sprintf("RSS %s over %s", text.Bytes(now.Total), lengthLabel(to)), styleTeal
	if now.CgroupLimit > 0 {
		title += fmt.Sprintf(" · the top is the limit: the cgroup uses %s of %s", text.Bytes(now.CgroupUsed), text.Bytes(now.CgroupLimit))
		style = pressure(text.Share(now.CgroupUsed, now.CgroupLimit))
	}
	whole = whole.heading(title).from(residentFigures).inset()
	whole.chart(v.history(whole.width, func(heap *profile.HeapVitals) int64 { return heap.RSS }), float64(now.CgroupLimit), style)
	parts = parts.heading("Parts · size, change in the last minute, and each from its lowest to its highest")
	for i, part := range now.Parts {
		v.drawPart(parts.sub(0, i*rowHeight, parts.width, rowHeight), part, now.Total)
	}
}

// residentFigures is the width of a part's name and figures.
const residentFigures = 38

func (v *residentView) drawPart(c canvas, part profile.ResidentPart, total int64) {
	size := func(heap *profile.HeapVitals) int64 { return heap.Resident.Part(part.Name) }
	var change int64
	for _, moment := range v.d.rec.Between(v.d.query.To-60, v.d.query.To) {
		if len(moment.Vitals.Heap.Resident.Parts) > 0 {
			change = part.Bytes - size(&moment.Vitals.Heap)
			break
		}
	}
	// Against its own range, the noise in a part that stands still would look like a leak.
	notable := max(total/50, 1<<20)
	style := styleDim
	if change >= notable {
		style = styleWarn
	}
	line := c.row(c.height - 1)
	line.text(2, 0, part.Name, stylePlain)
	line.sub(16, 0, 10, 1).right(0, text.Bytes(part.Bytes), stylePlain)
	line.sub(26, 0, residentFigures-26, 1).right(0, text.Growth(change, text.Bytes), style)
	chart := c.from(residentFigures).inset()
	if sizes := v.history(chart.width, size); len(sizes) > 0 {
		lowest := slices.Min(sizes) - 1
		for i := range sizes {
			sizes[i] -= lowest
		}
		chart.chart(sizes, float64(notable), style)
	}
}

// history gives a figure at the end of each of at most width steps, since RSS was first split.
func (v *residentView) history(width int, figure func(*profile.HeapVitals) int64) (values []float64) {
	moments := v.d.rec.Between(0, v.d.query.To)
	first := slices.IndexFunc(moments, func(m profile.Moment) bool { return len(m.Vitals.Heap.Resident.Parts) > 0 })
	if first < 0 || width <= 0 {
		return nil
	}
	from, to := moments[first].Second, moments[len(moments)-1].End()
	steps, at := min(width, to-from), first
	for step := 1; step <= steps; step++ {
		for i := at; i < len(moments) && moments[i].Second < from+(to-from)*step/steps; i++ {
			if len(moments[i].Vitals.Heap.Resident.Parts) > 0 {
				at = i
			}
		}
		values = append(values, float64(figure(&moments[at].Vitals.Heap)))
	}
	return values
}

func nativeRemarks(heap *profile.HeapReport, width int) (lines []string) {
	if arenas := heap.Resident.Malloc; arenas.Count > 0 {
		lines = text.Wrap("malloc: "+text.MallocArenas(arenas), width)
	}
	if heap.NMT != nil {
		line := "NMT at " + heap.NMT.Time.Format("15:04:05") + ":"
		for _, category := range heap.NMT.Committed {
			line += fmt.Sprintf(" %s %s ·", category.Name, text.Bytes(category.Bytes))
		}
		lines = append(lines, text.Wrap(line[:len(line)-len(" ·")], width)...)
	}
	return lines
}
