package ui

import (
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/profile"
	"jtop/internal/profile/query"
	"jtop/internal/text"
)

// treeView is the call tree, from the roots down or from the innermost frames up.
type treeView struct {
	d *dashboard
	filter
	table    table[treeRow, pathKey]
	bottomUp bool
	root     *query.Branch
	rootOf   *query.Profile
	opened   map[pathKey]bool
	searched string // the filter whose match has been opened
	margin   int    // the depth at the left edge
	indent   int
}

type treeRow struct {
	*query.Branch
	path  pathKey
	depth int
}

// pathKey names a branch by its methods, so it outlives the profile. The root's is 0.
type pathKey uint64

var pathSeed = maphash.MakeSeed()

func (k pathKey) child(method profile.Method) pathKey {
	return pathKey(maphash.Comparable(pathSeed, struct {
		pathKey
		profile.Method
	}{k, method}))
}

func newTreeView(d *dashboard) *treeView {
	v := &treeView{d: d, opened: map[pathKey]bool{}}
	v.table.key = func(row treeRow) pathKey { return row.path }
	v.table.onPage = v.fitIndent
	v.table.columns = []column[treeRow]{
		{title: "TOTAL%", width: 6, right: true, text: func(r treeRow) string { return d.share(r.Total) }},
		{width: 10, needs: 100, draw: func(c canvas, r treeRow) { c.bar(text.Share(r.Total, v.root.Total), v.kind(r).ink) }},
		{
			title: "SELF%", width: 6, right: true,
			text: func(r treeRow) string { return d.share(r.Self) }, style: func(r treeRow) tcell.Style { return d.heat(r.Self) },
		},
		{title: "TOTAL", width: 9, right: true, needs: 120, text: func(r treeRow) string { return d.amount(r.Total) }},
		{title: " TIER", width: 5, needs: 50, draw: func(c canvas, r treeRow) { c.text(1, 0, v.kind(r).tag, v.kind(r).ink) }},
		{title: "METHOD", draw: v.drawBranch},
	}
	return v
}

func (v *treeView) title() string { return "Tree" }

func (v *treeView) note() string {
	if v.bottomUp {
		return v.d.profileNote("bottom-up", v.filter.note())
	}
	return v.d.profileNote("top-down", v.filter.note())
}

func (v *treeView) keys() []binding {
	onRow := func(do func(treeRow)) func() {
		return v.table.withSelected(func(row treeRow) {
			do(row)
			v.d.refreshView()
		})
	}
	return slices.Concat([]binding{
		{keys: "Enter", help: "open or close the branch", hint: "open", do: onRow(v.toggle)},
		{keys: "Right", help: "open the branch, as far as its next fork", do: onRow(v.open)},
		{keys: "Left", help: "close the branch, or go to its parent", do: onRow(v.close)},
		{keys: "h", help: "open the hottest path below the branch", hint: "hot path", do: onRow(func(row treeRow) { v.jumpTo(v.openHottest(row)) })},
		v.d.ownCodeKey(),
		{keys: "u", help: "turn between top-down and bottom-up", hint: "turn over", do: v.turnOver},
		v.d.detailKey("m", "method", v),
	}, v.d.filterKeys(&v.filter, "search"), v.table.keys())
}

func (v *treeView) method(b *query.Branch) profile.Method { return v.rootOf.Methods[b.Method] }

func (v *treeView) kind(row treeRow) frameKind { return kindOf(v.method(row.Branch).Origin, row.Tier) }

func (v *treeView) selectedMethod() (profile.Method, bool) {
	if row, ok := v.table.selected(); ok {
		return v.method(row.Branch), true
	}
	return profile.Method{}, false
}

func (v *treeView) child(parent treeRow, b *query.Branch) treeRow {
	return treeRow{b, parent.path.child(v.method(b)), parent.depth + 1}
}

func (v *treeView) refresh() {
	if p := v.d.profile(); p != v.rootOf {
		v.rootOf, v.root = p, p.TopDown()
		if v.bottomUp {
			v.root = p.BottomUp()
		}
	}
	root := treeRow{Branch: v.root, depth: -1}
	if v.table.chosen == nil && !v.bottomUp { // untouched, the tree follows the hottest path
		clear(v.opened)
		v.openHottest(root)
	}
	if v.searched != v.typed && v.active() && !v.bottomUp {
		v.openMatch()
	}
	v.searched = v.typed
	v.table.empty = v.d.whyNoSamples()
	if v.root.Total > 0 && v.active() {
		v.table.empty = fmt.Sprintf("No innermost method has %q in its name. Esc ends the search.", v.typed)
	}
	v.table.setRows(v.appendOpen(nil, root))
}

func (v *treeView) appendOpen(rows []treeRow, parent treeRow) []treeRow {
	for _, branch := range parent.Children() {
		if v.bottomUp && parent.Branch == v.root && !v.matches(v.method(branch).Name) {
			continue
		}
		row := v.child(parent, branch)
		rows = append(rows, row)
		if v.opened[row.path] {
			rows = v.appendOpen(rows, row)
		}
	}
	return rows
}

func (v *treeView) toggle(row treeRow) {
	if v.opened[row.path] {
		delete(v.opened, row.path)
	} else {
		v.open(row)
	}
}

func (v *treeView) open(row treeRow) {
	for v.opened[row.path] = true; len(row.Children()) == 1; v.opened[row.path] = true {
		row = v.child(row, row.Children()[0])
	}
}

func (v *treeView) close(row treeRow) {
	if v.opened[row.path] && !row.IsLeaf() {
		delete(v.opened, row.path)
	} else if i := slices.IndexFunc(v.table.rows, func(r treeRow) bool { return r.Branch == row.Parent }); i >= 0 {
		v.table.moveTo(i)
	}
}

// openHottest follows the heaviest child while that outweighs a branch's own cost, and returns where that ends.
func (v *treeView) openHottest(row treeRow) pathKey {
	for !row.IsLeaf() && (v.bottomUp || row.depth < 0 || row.Children()[0].Total >= row.Self) {
		v.opened[row.path] = true
		row = v.child(row, row.Children()[0])
	}
	return row.path
}

func (v *treeView) openMatch() {
	methods := v.rootOf.HeaviestPath(func(m *profile.Method) bool { return v.matches(m.Name) })
	var path pathKey
	for _, id := range methods {
		v.opened[path] = true
		path = path.child(v.rootOf.Methods[id])
	}
	if path != 0 {
		v.jumpTo(path)
	}
}

func (v *treeView) jumpTo(path pathKey) { v.table.chosen, v.table.centre = &path, true }

func (v *treeView) turnOver() {
	v.bottomUp, v.rootOf, v.table.chosen, v.searched = !v.bottomUp, nil, nil, ""
	clear(v.opened)
	v.d.refreshView()
}

func (v *treeView) draw(c canvas) { v.table.draw(c) }

// fitIndent keeps names in view however deep the page is: first by a smaller indent, then by shifting left.
func (v *treeView) fitIndent(page []treeRow) {
	room, deepest := v.table.drawnWidth*2/5, 0
	for _, row := range page {
		deepest = max(deepest, row.depth)
	}
	v.indent = 2
	if 2*deepest > room {
		v.indent = 1
	}
	v.margin = max(0, deepest-room)
}

func (v *treeView) drawBranch(c canvas, row treeRow) {
	x, mark := max(0, row.depth-v.margin)*v.indent, "▸ "
	if row.IsLeaf() {
		mark = "· "
	} else if v.opened[row.path] {
		mark = "▾ "
	}
	if v.margin > 0 && row.depth <= v.margin {
		x = c.text(0, 0, fmt.Sprintf("%d ", row.depth), styleDim)
	}
	name, method := c.from(c.text(x, 0, mark, styleAccent)), v.rootOf.CostOf(row.Method)
	if v.active() && v.matches(method.Name) {
		name.text(0, 0, fitMethod(method, name.width), styleViolet.Bold(true))
		return
	}
	drawSelfOf(name, method, row.Self)
}
