package ui

import (
	"slices"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/text"
)

// column describes one column of a table with rows of type R.
type column[R any] struct {
	title  string
	width  int  // 0 shares what the other columns leave
	weight int  // its part of that, if not 1
	right  bool // figures stand against the right edge
	needs  int  // the column is hidden in a table narrower than this

	text    func(R) string
	style   func(R) tcell.Style // optional, with text
	draw    func(canvas, R)     // instead of text
	compare func(a, b R) int    // the order that people want first, largest first for figures; nil: no sorting
}

// table is a sortable list that formats only the rows on screen. Once the user has moved, the
// selection stays with its row's key while rows come, go and change places.
type table[R any, K comparable] struct {
	columns  []column[R]
	key      func(R) K
	empty    string // why there are no rows
	sortBy   int    // index in columns; rows keep their order if that has no compare
	reversed bool
	blurred  bool      // another pane has the keys, so the selection is hidden
	onPage   func([]R) // optional: told which rows are about to be drawn

	cursor
	rows       []R
	page       []R // the rows on screen
	chosen     *K
	drawnWidth int
}

// setRows takes the rows over and sorts them. Equal rows keep their order.
func (t *table[R, K]) setRows(rows []R) {
	t.rows = rows
	if compare := t.columns[t.sortBy].compare; compare != nil {
		t.rows = sortedStably(rows, func(a, b R) int {
			if t.reversed {
				return compare(b, a)
			}
			return compare(a, b)
		})
	}
	if t.chosen == nil {
		t.at = 0
	} else if i := slices.IndexFunc(t.rows, func(row R) bool { return t.key(row) == *t.chosen }); i >= 0 {
		t.at = i
	}
	t.at = clamp(t.at, 0, len(t.rows)-1)
}

// sortedStably sorts indexes: moving large rows about is what makes the library's stable sort slow.
func sortedStably[R any](rows []R, compare func(a, b R) int) []R {
	order := make([]int, len(rows))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		if c := compare(rows[i], rows[j]); c != 0 {
			return c
		}
		return i - j
	})
	sorted := make([]R, len(rows))
	for to, from := range order {
		sorted[to] = rows[from]
	}
	return sorted
}

func (t *table[R, K]) selected() (row R, ok bool) {
	if len(t.rows) == 0 {
		return row, false
	}
	return t.rows[t.at], true
}

// withSelected returns a key's action on the selected row, which stays selected from then on.
func (t *table[R, K]) withSelected(do func(R)) func() {
	return func() {
		if row, ok := t.selected(); ok {
			t.moveTo(t.at)
			do(row)
		}
	}
}

func (t *table[R, K]) moveTo(i int) {
	if len(t.rows) > 0 {
		t.at = clamp(i, 0, len(t.rows)-1)
		key := t.key(t.rows[t.at])
		t.chosen = &key
	}
}

func (t *table[R, K]) keys() []binding {
	return append([]binding{
		{keys: "Home", do: func() { t.at, t.chosen = 0, nil }},
		{keys: "<", do: func() { t.stepSort(len(t.columns) - 1) }},
		{keys: ">", do: func() { t.stepSort(1) }},
		{keys: "r", do: func() { t.sortOn(t.sortBy) }},
	}, t.movementKeys(func(by int) { t.moveTo(t.at + by) })...)
}

// stepSort sorts by the next column that is sortable and on screen.
func (t *table[R, K]) stepSort(step int) {
	for i := 1; i < len(t.columns); i++ {
		next := (t.sortBy + i*step) % len(t.columns)
		if t.columns[next].compare != nil && t.columns[next].needs <= t.drawnWidth {
			t.sortOn(next)
			return
		}
	}
}

// sortOn sorts by a column, or turns the order round if it is sorted by that one already.
func (t *table[R, K]) sortOn(column int) {
	t.sortBy, t.reversed = column, column == t.sortBy && !t.reversed
	t.setRows(t.rows)
}

func (t *table[R, K]) draw(c canvas) {
	t.drawnWidth = c.width
	if len(t.rows) == 0 {
		c.notice(t.empty)
		return
	}
	widths := t.widths(c.width)
	titles, body := c.splitTop(1)
	t.eachCell(titles, widths, t.drawTitle)
	first, end := t.reveal(len(t.rows), body.height)
	t.page = t.rows[first:end]
	if t.onPage != nil {
		t.onPage(t.page)
	}
	for i := first; i < end; i++ {
		line := body.row(i - first)
		if i == t.at && !t.blurred {
			line = line.highlight()
		}
		t.eachCell(line, widths, func(cell canvas, column int) { t.drawCell(cell, t.columns[column], t.rows[i]) })
	}
	body.scrollbar(first, len(t.rows))
	body.sub(0, 0, body.width, end-first).onClick(func(_, y int) { t.moveTo(first + y) })
}

// widths returns each column's width, or 0 if it is hidden. Columns are one apart, with a margin on both sides.
func (t *table[R, K]) widths(total int) []int {
	widths, spare := make([]int, len(t.columns)), total-1
	var sharing []int
	weights := 0
	for i, column := range t.columns {
		if column.needs <= total {
			widths[i] = column.width
			spare -= column.width + 1
			if column.width == 0 {
				sharing, weights = append(sharing, i), weights+max(1, column.weight)
			}
		}
	}
	for _, i := range sharing {
		widths[i] = max(1, spare*max(1, t.columns[i].weight)/weights)
	}
	return widths
}

func (t *table[R, K]) eachCell(line canvas, widths []int, draw func(cell canvas, column int)) {
	x := 1
	for i, width := range widths {
		if width > 0 {
			draw(line.sub(x, 0, width, 1), i)
			x += width + 1
		}
	}
}

func (t *table[R, K]) drawTitle(cell canvas, i int) {
	column := &t.columns[i]
	title, style := column.title, styleDim.Bold(true)
	if column.compare != nil {
		cell.onClick(func(int, int) { t.sortOn(i) })
		if i == t.sortBy {
			arrow := "▼"
			if t.reversed {
				arrow = "▲"
			}
			title, style = text.Fit(title, cell.width-1)+arrow, styleKey
		}
	}
	column.put(cell, title, style)
}

func (t *table[R, K]) drawCell(cell canvas, column column[R], row R) {
	if textOf := column.text; textOf != nil {
		column.text = func(row R) string { return t.fit(textOf, row, cell.width) }
	}
	column.drawCell(cell, row)
}

// fit cuts a row's text so that it still differs from that of the other rows on screen.
func (t *table[R, K]) fit(textOf func(R) string, row R, width int) string {
	name := textOf(row)
	if len(name) <= width {
		return name
	}
	others := make([]string, len(t.page))
	for i, other := range t.page {
		others[i] = textOf(other)
	}
	return text.FitAmong(name, others, width)
}

func (c *column[R]) drawCell(cell canvas, row R) {
	switch {
	case c.draw != nil:
		c.draw(cell, row)
	case c.style != nil:
		c.put(cell, c.text(row), c.style(row))
	default:
		c.put(cell, c.text(row), stylePlain)
	}
}

func (c *column[R]) put(cell canvas, s string, style tcell.Style) {
	if c.right {
		cell.right(0, s, style)
	} else {
		cell.text(0, 0, s, style)
	}
}

// scrollbar marks in the last column which part of a longer list the canvas shows.
func (c canvas) scrollbar(first, length int) {
	if length <= c.height {
		return
	}
	size := max(1, c.height*c.height/length)
	top := (c.height - size) * first / (length - c.height)
	for y := range size {
		c.text(c.width-1, top+y, "┃", styleRule)
	}
}
