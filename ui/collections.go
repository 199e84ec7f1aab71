package ui

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// untilWindowEnd returns the items that had happened by the window's end, newest first.
func untilWindowEnd[T any](d *dashboard, items []T, timeOf func(T) time.Time) []T {
	items = slices.Clone(items)
	if d.rewound() {
		end := d.rec.Start.Add(time.Duration(d.query.To) * time.Second)
		items = slices.DeleteFunc(items, func(item T) bool { return timeOf(item).After(end) })
	}
	slices.Reverse(items)
	return items
}

func (d *dashboard) collections() []profile.Collection {
	if d.rec.HeapReport == nil {
		return nil
	}
	return untilWindowEnd(d, d.rec.HeapReport.Collections, func(c profile.Collection) time.Time { return c.Time })
}

func (d *dashboard) collectionsTitle() string {
	activity := d.rec.HeapActivity(d.query.From, d.query.To)
	title := fmt.Sprintf("Collections %.1f/s · allocating %s/s", activity.CollectionRate, text.Bytes(activity.AllocationRate))
	if heap := d.rec.HeapReport; heap != nil && heap.PauseTotals != nil {
		title += fmt.Sprintf(" · paused %.1f%% of the time", 100*activity.PausedShare)
	}
	return title
}

func pauseStyle(pause time.Duration) tcell.Style {
	switch {
	case pause >= time.Second:
		return styleBad
	case pause >= 200*time.Millisecond:
		return styleWarn
	default:
		return stylePlain
	}
}

func newCollectionTable() table[profile.Collection, profile.Collection] {
	type row = profile.Collection
	pause := func(c row) string { return text.Pause(c.Paused) }
	after := func(bytes int64) string {
		if bytes == 0 { // a log does not give it for every pause
			return ""
		}
		return text.Bytes(bytes)
	}
	return table[row, row]{
		key: func(c row) row { return c }, empty: "No collection since jtop began to watch.",
		columns: []column[row]{
			{
				title: "TIME", width: 8, text: func(c row) string { return c.Time.Format(time.TimeOnly) },
				compare: func(a, b row) int { return b.Time.Compare(a.Time) },
			},
			{title: "KIND", text: text.CollectionKind},
			{title: "CAUSE", text: func(c row) string { return c.Cause }},
			{title: "PAUSES", width: 6, right: true, needs: 100, text: func(c row) string { return fmt.Sprint(c.Pauses) }},
			{
				title: "PAUSED", width: 8, right: true, text: pause, style: func(c row) tcell.Style { return pauseStyle(c.Paused) },
				compare: func(a, b row) int { return cmp.Compare(b.Paused, a.Paused) },
			},
			figureColumn("FREED", 9, func(c row) int64 { return c.Freed }, text.Bytes),
			figureColumn("AFTER", 9, func(c row) int64 { return c.After }, after),
		},
	}
}

// figureColumn sorts with the largest first.
func figureColumn[R any](title string, width int, value func(R) int64, format func(int64) string) column[R] {
	return column[R]{
		title: title, width: width, right: true,
		text:    func(row R) string { return format(value(row)) },
		compare: func(a, b R) int { return cmp.Compare(value(b), value(a)) },
	}
}

type collectionsView struct {
	d     *dashboard
	table table[profile.Collection, profile.Collection]
}

func newCollectionsView(d *dashboard) *collectionsView {
	return &collectionsView{d: d, table: newCollectionTable()}
}

func (v *collectionsView) title() string   { return "Collections" }
func (v *collectionsView) refresh()        { v.table.setRows(v.d.collections()) }
func (v *collectionsView) keys() []binding { return v.table.keys() }

func (v *collectionsView) draw(c canvas) {
	if heap := v.d.rec.HeapReport; heap != nil && heap.PauseTotals != nil {
		totals := [][]span{{{"Pauses since the JVM started:", styleBold}}}
		if v.d.rec.IsGCLog() {
			totals[0][0].text = "Pauses in the log:"
		}
		for _, total := range heap.PauseTotals {
			totals = append(totals, figure(total.Kind, text.PauseTotal(total)))
		}
		var top canvas
		top, c = c.splitTop(2)
		top.phrases(1, 0, totals[0])
		top.phrases(1, 1, totals[1:]...)
	}
	v.table.draw(c.heading(v.d.collectionsTitle()))
}
