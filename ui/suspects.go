package ui

import (
	"slices"

	"jtop/internal/report"
	"jtop/internal/text"
)

// suspectsView lists what holds most of a heap, with the path to the one that is selected.
type suspectsView struct {
	suspectSource
	list  suspectList
	table table[suspect, string]
}

// suspectSource is a heap dump, or the walks of a live heap.
type suspectSource interface {
	title() string
	note() string
	suspects() suspectList
	suspectKeys(in *table[suspect, string]) []binding
}

type suspectList struct {
	rows      []suspect
	whole     int64 // all that is alive
	hasGrowth bool
	warnings  []string
	empty     string // why there are no rows
}

type suspect struct {
	report.Suspect
	id     string // the same from one list to the next
	index  int    // in the source's own list
	growth int64  // bytes a minute
}

func newSuspectsView(source suspectSource) *suspectsView {
	return &suspectsView{suspectSource: source, table: table[suspect, string]{key: func(s suspect) string { return s.id }}}
}

func (v *suspectsView) refresh() {
	v.list = v.suspects()
	v.table.empty, v.table.columns = v.list.empty, v.columns()
	v.table.sortBy = min(v.table.sortBy, len(v.table.columns)-1)
	v.table.setRows(v.list.rows)
}

// columns have no size, which is in the title.
func (v *suspectsView) columns() []column[suspect] {
	sized := shareColumns(v.list.whole, func(s suspect) int64 { return s.Bytes })
	columns := sized[1:]
	if v.list.hasGrowth {
		columns[0].compare = sized[0].compare // the way back from the order of growth
		growth := func(change int64) string { return text.Growth(change, text.Bytes) }
		columns = append(columns, figureColumn("A MINUTE", 10, func(s suspect) int64 { return s.growth }, growth))
	}
	return append(columns, column[suspect]{title: "SUSPECT", text: func(s suspect) string { return s.Title }})
}

func (v *suspectsView) keys() []binding {
	return slices.Concat(v.suspectKeys(&v.table), v.table.keys())
}

func (v *suspectsView) draw(c canvas) {
	for _, warning := range v.list.warnings {
		for _, line := range text.Wrap(warning, c.width-2) {
			c.text(1, 0, line, styleWarn)
			_, c = c.splitTop(1)
		}
	}
	selected, found := v.table.selected()
	if !found {
		v.table.draw(c)
		return
	}
	list, pane := c.splitTop(min(len(v.table.rows)+1, max(c.height/2, 2)))
	v.table.draw(list)
	pane = pane.heading("Path from a GC root").inset()
	lines := suspectLines(selected.Suspect, pane.width)
	if len(lines) > pane.height && pane.height > 1 { // the end says most
		lines = append([][]span{{{"… G shows all of it", styleDim}}}, lines[len(lines)-pane.height+1:]...)
	}
	new(pager).draw(pane, lines)
}

func suspectLines(s report.Suspect, width int) [][]span {
	lines := pathLines(s.Path, s.Class)
	for _, remark := range s.Remarks {
		for _, line := range text.Wrap(remark, width) {
			lines = append(lines, []span{{line, styleWarn}})
		}
	}
	return lines
}

func pathLines(path []string, end string) (lines [][]span) {
	for i, step := range path {
		lines = append(lines, []span{{[]string{"", "→ "}[min(i, 1)], styleAccent}, {step, stylePlain}})
	}
	if end == "" {
		return lines
	}
	return append(lines, []span{{"= ", styleAccent}, {end, styleBold}})
}
