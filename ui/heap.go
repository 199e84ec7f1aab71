package ui

import (
	"fmt"
	"slices"
	"time"

	"jtop/internal/analysis/trend"
	"jtop/internal/profile"
	"jtop/internal/text"
)

func heapFeature(d *dashboard) feature {
	return feature{
		tabs:    []view{&heapView{d: d, collections: newCollectionTable()}},
		details: append([]view{newCollectionsView(d), newHistogramView(d), &residentView{d}, newSuspectsView(&d.walks)}, dumpDetails(d)...),
		alerts:  heapAlerts,
	}
}

func heapAlerts(rec *profile.Recording) []string {
	if heap := rec.HeapReport; heap != nil && heap.Pausing >= time.Second && !rec.Status.Exited {
		return []string{fmt.Sprintf("The JVM has been paused by a collection for %s.", text.Duration(heap.Pausing))}
	}
	return nil
}

type heapView struct {
	d           *dashboard
	collections table[profile.Collection, profile.Collection]
}

func (v *heapView) title() string { return "Heap" }

func (v *heapView) refresh() { v.collections.setRows(v.d.collections()) }

func (v *heapView) keys() []binding {
	d := v.d
	live := func() bool { return d.live }
	return slices.Concat(d.walks.heapKeys(), d.retainedKeys(), []binding{
		{keys: "Enter", help: "list the collections", hint: "collections", do: func() { d.push(newCollectionsView(d)) }},
		{keys: "m", help: "chart every part of resident memory", hint: "native", do: func() { d.push(&residentView{d}) }},
		{keys: "c", help: "run a full collection", hint: "collect", when: live, do: func() { d.run("gc") }},
	}, d.histogramKeys(func() { d.showTab("Heap"); d.push(newHistogramView(d)) }), []binding{
		{
			keys: "v", help: "view the last histogram", hint: "last histogram",
			when: func() bool { return d.rec.HeapReport != nil && d.rec.HeapReport.Histogram != nil },
			do:   func() { d.push(newHistogramView(d)) },
		},
		{keys: "d", help: "write a heap dump, after a full collection", hint: "dump", when: live, do: func() { d.askForDump() }},
		{keys: "D", help: "write a heap dump with the garbage in it", when: live, do: func() { d.askForDump("--all") }},
	})
}

func (d *dashboard) askForDump(options ...string) {
	name := fmt.Sprintf("jtop-%d-%s.hprof.gz", d.rec.Target.PID, time.Now().Format("20060102-150405"))
	d.ask("Dump the heap to: ", name, func(path string) {
		if path != "" {
			d.run("heapdump", append(options, path)...)
		}
	})
}

func (v *heapView) draw(c canvas) {
	heap := v.d.rec.HeapReport
	if v.d.rewound() {
		heap = v.d.rec.HeapAt(v.d.query.To)
	}
	if heap == nil {
		c.notice("This recording has no figures on the heap.")
		return
	}
	c, notes := c.splitTop(c.height - min(len(heap.Notes), c.height/8))
	for y, note := range heap.Notes {
		notes.text(1, y, note, styleWarn)
	}
	memory, rest := c.splitTop(1 + max(1+len(heap.Spaces)+len(heap.OffHeap), len(heap.Resident.Parts)))
	spaces, resident := memory.splitLeft(c.width * 3 / 5)
	drawSpaces(spaces, heap)
	drawResident(resident, heap.Resident)
	if rest.height >= 7 {
		var charts canvas
		charts, rest = rest.splitTop(clamp(rest.height*2/5, 4, 16))
		used, live := charts.splitLeft(spaces.width)
		v.drawUse(used)
		v.drawLiveSet(live)
	}
	v.collections.blurred = true
	v.collections.draw(rest.heading(v.d.collectionsTitle()))
}

func drawSpaces(c canvas, heap *profile.HeapReport) {
	const nameWidth, figureWidth = 15, 10
	rows := c.heading("Space")
	for column, title := range []string{"USED", "COMMITTED", "MAX"} {
		c.text(nameWidth+(column+1)*figureWidth-len(title), 0, " "+title+" ", styleDim.Bold(true))
	}
	spaces := slices.Concat([]profile.Space{{Name: "Heap", Usage: heap.Usage}}, heap.Spaces, heap.OffHeap)
	for y, space := range spaces {
		line, indent, style := rows.row(y), 1, stylePlain
		if y == 0 {
			style = styleBold
		} else if y <= len(heap.Spaces) {
			indent = 3
		}
		line.text(indent, 0, space.Name, style)
		for column, value := range []string{text.Bytes(space.Used), text.Bytes(space.Committed), text.Limit(space.Max)} {
			line.sub(1+nameWidth+column*figureWidth, 0, figureWidth, 1).right(0, value, style)
		}
		// A space without a limit of its own is always nearly full, which is no cause for alarm.
		share, colour := text.Share(space.Used, space.Committed), styleAccent
		if space.Max > 0 {
			share = text.Share(space.Used, space.Max)
			colour = pressure(share)
		}
		if gauge := line.from(2 + nameWidth + 3*figureWidth).inset(); gauge.width >= 4 {
			gauge.gauge(share, colour)
		}
	}
}

func drawResident(c canvas, resident profile.Resident) {
	title, style := "RSS "+text.Bytes(resident.Total), styleBold
	if resident.Total == 0 {
		title = "RSS unknown"
	}
	if share := text.Share(resident.CgroupUsed, resident.CgroupLimit); resident.CgroupLimit > 0 {
		long := fmt.Sprintf("%s · cgroup uses %s of %s", title, text.Bytes(resident.CgroupUsed), text.Bytes(resident.CgroupLimit))
		title += " · limit " + text.Bytes(resident.CgroupLimit)
		if text.Width(long) <= c.width-3 {
			title = long
		}
		if share >= 0.75 {
			style = pressure(share)
		}
	}
	rows := c.styledHeading(title, style)
	for y, part := range resident.Parts {
		rows.text(2, y, part.Name, stylePlain)
		rows.sub(16, 0, 9, rows.height).right(y, text.Bytes(part.Bytes), stylePlain)
		rows.row(y).from(25).inset().bar(text.Share(part.Bytes, resident.Total), styleTeal)
	}
}

// heapColumns gathers the moments of [from, to) into at most width columns, each of whole seconds.
// A column has the peak use and the lowest live set of its time.
func heapColumns(rec *profile.Recording, from, to, width int) []profile.HeapVitals {
	if to <= from || width <= 0 {
		return nil
	}
	step := (to - from + width - 1) / width
	columns := make([]profile.HeapVitals, (to-from+step-1)/step)
	for _, moment := range rec.Between(from, to) {
		heap := moment.Vitals.Heap
		for i := max(moment.Second-from, 0) / step; i < len(columns) && from+i*step < moment.End(); i++ {
			column := &columns[i]
			column.Used, column.Committed = max(column.Used, heap.Used), max(column.Committed, heap.Committed)
			column.Collections += heap.Collections
			column.LongestPause = max(column.LongestPause, heap.LongestPause)
			if heap.Live > 0 && (column.Live == 0 || heap.Live < column.Live) {
				column.Live = heap.Live
			}
		}
	}
	return columns
}

// drawUse charts the window, or as many seconds as fit if that is more, with a mark below each collection.
func (v *heapView) drawUse(c canvas) {
	query := v.d.query
	from := max(min(query.From, query.To-(c.width-2)), 0)
	columns := heapColumns(v.d.rec, from, query.To, c.width-2)
	var used []float64
	var top int64
	for _, column := range columns {
		used, top = append(used, float64(column.Used)), max(top, column.Used)
	}
	title := fmt.Sprintf("In use over %s, up to %s · ▴ GC", lengthLabel(query.To-from), text.Bytes(top))
	area := c.heading(title).inset()
	chart, marks := area.splitTop(area.height - 1)
	chart.chart(used, 0, styleAccent)
	for i, column := range columns {
		if column.Collections > 0 {
			marks.text(marks.width-len(columns)+i, 0, "▴", pauseStyle(column.LongestPause))
		}
	}
}

// drawLiveSet charts the whole history, as a leak is slow.
func (v *heapView) drawLiveSet(c canvas) {
	var live []float64
	var latest int64
	for _, column := range heapColumns(v.d.rec, 0, v.d.query.To, c.width-3) {
		live = append(live, float64(column.Live))
	}
	if moments := v.d.recent(1, func(v *profile.Vitals) bool { return v.Heap.Live > 0 }); len(moments) > 0 {
		latest = moments[0].Vitals.Heap.Live
	}
	if latest == 0 {
		c.heading("Live set").notice("Known after a collection.")
		return
	}
	area := c.heading("Live set " + text.Bytes(latest)).from(1).inset()
	chart, legend := area.splitTop(area.height - 1)
	chart.chart(live, 0, styleViolet)
	if perMinute, known := trend.Heap(v.d.rec, v.d.query.To); known {
		words := "no growth"
		if perMinute > latest/1000 {
			words = text.Growth(perMinute, text.Bytes) + "/min"
		}
		legend.right(0, words+" over "+lengthLabel(v.d.query.To), styleDim)
	}
}
