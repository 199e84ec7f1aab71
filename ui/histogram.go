package ui

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// histogramKeys count the objects, and then call done.
func (d *dashboard) histogramKeys(done func()) []binding {
	live := func() bool { return d.live }
	count := func(options ...string) func() {
		return func() {
			d.runThen(func(string) {
				d.paused = false // or the new histogram would not show
				d.update()
				done()
			}, "histogram", options...)
		}
	}
	return []binding{
		{keys: "h", help: "count objects by class, after a full collection", hint: "histogram", when: live, do: count()},
		{keys: "H", help: "count objects by class, garbage too", when: live, do: count("--all")},
	}
}

type histogramView struct {
	filter
	d         *dashboard
	histogram *profile.Histogram
	table     table[profile.ClassCount, string]
}

func newHistogramView(d *dashboard) *histogramView {
	type row = profile.ClassCount
	growth := func(format func(int64) string) func(int64) string {
		return func(change int64) string { return text.Growth(change, format) }
	}
	return &histogramView{d: d, table: table[row, string]{
		key: func(c row) string { return c.Name }, empty: "No class matches.",
		columns: []column[row]{
			figureColumn("BYTES", 9, func(c row) int64 { return c.Bytes }, text.Bytes),
			figureColumn("GROWTH", 10, func(c row) int64 { return c.ByteGrowth }, growth(text.Bytes)),
			figureColumn("OBJECTS", 8, func(c row) int64 { return c.Objects }, text.Count),
			figureColumn("GROWTH", 7, func(c row) int64 { return c.ObjectGrowth }, growth(text.Count)),
			{
				title: "CLASS", compare: func(a, b row) int { return cmp.Compare(a.Name, b.Name) },
				draw: func(c canvas, class row) { c.text(0, 0, text.Shorten(class.Name, c.width), stylePlain) },
			},
		},
	}}
}

func (v *histogramView) title() string { return "Histogram" }

func (v *histogramView) refresh() {
	v.histogram = v.d.rec.HeapReport.Histogram
	v.table.setRows(slices.DeleteFunc(slices.Clone(v.histogram.Classes), func(c profile.ClassCount) bool { return !v.matches(c.Name) }))
}

func (v *histogramView) keys() []binding {
	return slices.Concat([]binding{v.holdersKey()}, v.d.histogramKeys(func() {}), v.d.filterKeys(&v.filter, "filter"), v.table.keys())
}

func (v *histogramView) draw(c canvas) {
	h, objects := v.histogram, "objects, garbage too"
	if h.Live {
		objects = "live objects"
	}
	summary := fmt.Sprintf("%s in %s %s", text.Bytes(h.Total.Bytes), text.Count(h.Total.Objects), objects)
	growth := []span{{"count again to see growth", styleDim}}
	if !h.Previous.IsZero() {
		growth = []span{{cmp.Or(text.Growth(h.Total.ByteGrowth, text.Bytes), "no change") + " in " + text.Duration(h.Time.Sub(h.Previous)), stylePlain}}
	}
	top, rest := c.splitTop(1)
	top.phrases(1, 0, []span{{summary, styleBold}}, figure("at", h.Time.Format(time.TimeOnly)), growth)
	v.table.draw(rest)
}
