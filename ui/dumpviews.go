package ui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"jtop/internal/format/hprof"
	"jtop/internal/known"
	"jtop/internal/text"
)

// shareColumns show a retained size, and its share of all that is alive.
func shareColumns[R any](alive int64, retained func(R) int64) []column[R] {
	return []column[R]{
		figureColumn("RETAINED", 9, retained, text.Bytes),
		{title: "%", width: 5, right: true, text: func(row R) string { return text.Percent(retained(row), alive) }},
		{width: 10, needs: 110, draw: func(c canvas, row R) { c.bar(text.Share(retained(row), alive), styleViolet) }},
	}
}

// dumpSuspects is the source of a dump's suspectsView.
type dumpSuspects struct{ h *heapDump }

func (dumpSuspects) title() string { return "Suspects" }

func (s dumpSuspects) note() string {
	if s.h.d.showsOnlyDump() {
		return ""
	}
	return text.Bytes(s.h.Alive.Bytes) + " alive at " + s.h.Time.Format(time.TimeOnly)
}

func (s dumpSuspects) suspects() suspectList {
	list := suspectList{whole: s.h.Alive.Bytes, warnings: s.h.Notes, empty: "No object or class retains as much as 1% of the heap."}
	for i, found := range s.h.Suspects {
		list.rows = append(list.rows, suspect{Suspect: found.InWords(), id: strconv.Itoa(i), index: i})
	}
	return list
}

func (s dumpSuspects) suspectKeys(in *table[suspect, string]) []binding {
	h := s.h
	open := func(row suspect) {
		if found := h.Suspects[row.index]; found.Objects > 1 {
			h.openHolders(found.Class)
		} else {
			h.openRetained(h.retainedRow(found.Object, hprof.Reference{}))
		}
	}
	return slices.Concat(
		[]binding{{keys: "Enter", help: "show what the suspect retains, or who holds a group", hint: "open", do: in.withSelected(open)}},
		h.objectKeys(func(do func(hprof.Object)) func() {
			return in.withSelected(func(row suspect) { do(h.Suspects[row.index].Object) })
		}),
		[]binding{h.turnKey(h.views[0])},
	)
}

// retainedView walks the dominator tree.
type retainedView struct {
	outline[retainedRow]
	h    *heapDump
	name string
}

// retainedRow has all that is drawn, so that drawing never waits for the disk.
type retainedRow struct {
	object        hprof.Object
	instancesOf   string // if not "", the row stands for all objects of this class
	field, class  string
	retained, own int64
	isLeaf        bool
}

func (h *heapDump) retainedRow(o hprof.Object, from hprof.Reference) retainedRow {
	row := retainedRow{object: o, field: from.Name, class: h.Describe(o), retained: h.Retained(o), own: h.Size(o), isLeaf: !h.RetainsOthers(o)}
	if from.Local {
		row.field = from.Short()
	}
	return row
}

func newRetainedView(h *heapDump, name string) *retainedView {
	v := &retainedView{h: h, name: name}
	v.d, v.read = h.d, v.children
	v.isLeaf = func(row retainedRow) bool { return row.isLeaf }
	v.leadsOn = func(parent, child retainedRow) bool { return child.retained > parent.retained/2 }
	v.columns = []column[*twig[retainedRow]]{
		v.figure("RETAINED", 9, 0, func(row retainedRow) string { return text.Bytes(row.retained) }),
		v.figure("%", 5, 0, func(row retainedRow) string { return text.Percent(row.retained, h.Alive.Bytes) }),
		v.figure("OWN", 9, 100, func(row retainedRow) string { return text.Bytes(row.own) }),
		v.branches("OBJECT", func(c canvas, row retainedRow) {
			if row.field != "" {
				c = c.from(c.text(0, 0, row.field+" ", styleKey))
			}
			c.text(0, 0, className(row.class, c.width), stylePlain)
		}),
	}
	return v
}

func (h *heapDump) openRetained(top retainedRow) {
	v := newRetainedView(h, "Retained")
	v.start(top)
	h.d.push(v)
}

func (v *retainedView) children(row retainedRow, limit int) (read sprout[retainedRow], _ error) {
	read.value = row
	v.h.use(func() {
		objects, others := v.h.Children(row.object, limit)
		if row.instancesOf != "" {
			objects, others = v.h.Instances(row.instancesOf, limit)
		}
		for i, reference := range v.h.References(row.object, objects) {
			read.children = append(read.children, v.h.retainedRow(objects[i], reference))
		}
		if others.Objects > 0 {
			read.rest = fmt.Sprintf("… %s more, with %s", text.Thousands(others.Objects), text.Bytes(others.Bytes))
		}
	})
	return read, nil
}

func (v *retainedView) title() string { return v.name }

func (v *retainedView) refresh() {}

func (v *retainedView) keys() []binding {
	keys := v.outline.keys()
	return slices.Concat(keys[:1], v.h.objectKeys(func(do func(hprof.Object)) func() {
		return v.withValue(func(row retainedRow) { do(row.object) })
	}), []binding{v.h.turnKey(v)}, keys[1:])
}

// classesView lists retained sizes by class.
type classesView struct {
	filter
	h     *heapDump
	table table[hprof.ClassTotal, string]
}

func newClassesView(h *heapDump) *classesView {
	type row = hprof.ClassTotal
	return &classesView{h: h, table: table[row, string]{
		key: func(c row) string { return c.Name }, empty: "No class matches.",
		columns: append(shareColumns(h.Alive.Bytes, func(c row) int64 { return c.Retained }),
			figureColumn("OWN", 9, func(c row) int64 { return c.Bytes }, text.Bytes),
			figureColumn("OBJECTS", 8, func(c row) int64 { return c.Objects }, text.Count),
			column[row]{
				title: "CLASS", compare: func(a, b row) int { return cmp.Compare(a.Name, b.Name) },
				draw: func(c canvas, class row) { c.text(0, 0, className(class.Name, c.width), stylePlain) },
			}),
	}}
}

func (v *classesView) title() string { return "Classes" }

func (v *classesView) refresh() {
	v.table.setRows(slices.DeleteFunc(slices.Clone(v.h.Classes), func(c hprof.ClassTotal) bool { return !v.matches(c.Name) }))
}

func (v *classesView) draw(c canvas) { v.table.draw(c) }

func (v *classesView) keys() []binding {
	return slices.Concat([]binding{
		{keys: "Enter", help: "show who holds the class's objects", hint: "holders", do: v.table.withSelected(func(c hprof.ClassTotal) { v.h.openHolders(c.Name) })},
		{keys: "o", help: "list the class's objects, the largest first", hint: "objects", do: v.table.withSelected(func(c hprof.ClassTotal) {
			v.h.openRetained(retainedRow{instancesOf: c.Name, class: "all " + known.SimpleName(c.Name), retained: c.Retained, own: c.Bytes})
		})},
		v.h.turnKey(v),
	}, v.h.d.filterKeys(&v.filter, "filter"), v.table.keys())
}

// holdersView lists the fields that keep a class's objects alive.
type holdersView struct {
	h     *heapDump
	class string
	table table[hprof.Holder, hprof.Reference]
}

func newHoldersView(h *heapDump, class string) *holdersView {
	type row = hprof.Holder
	return &holdersView{h: h, class: class, table: table[row, hprof.Reference]{
		key: func(r row) hprof.Reference { return r.Reference }, empty: "Looking for holders…",
		columns: append(shareColumns(h.Alive.Bytes, func(r row) int64 { return r.Retained }),
			figureColumn("OBJECTS", 8, func(r row) int64 { return r.Objects }, text.Count),
			column[row]{title: "HELD BY", draw: func(c canvas, r row) {
				if r.Static {
					c = c.from(c.text(0, 0, "static ", styleDim))
				}
				name := r.String()
				if text.Width(name) > c.width {
					name = r.Short()
				}
				c.text(0, 0, name, stylePlain)
			}}),
	}}
}

func (h *heapDump) openHolders(class string) {
	v := newHoldersView(h, class)
	var holders []hprof.Holder
	h.d.push(v)
	h.d.inBackground("holders", func(context.Context, func(string)) (string, error) {
		h.use(func() { holders = h.Holders(class) })
		return "", nil
	}, func(string) {
		v.table.empty = "No " + class + " is alive in the dump."
		v.table.setRows(holders)
	})
}

func (v *holdersView) title() string {
	if v.class == "" {
		return "Holders"
	}
	return "Holders of " + known.SimpleName(v.class)
}

func (v *holdersView) refresh() {}

func (v *holdersView) draw(c canvas) { v.table.draw(c) }

func (v *holdersView) keys() []binding {
	return slices.Concat([]binding{{
		keys: "Enter", help: "go up to those who hold the holders", hint: "their holders",
		when: func() bool { r, found := v.table.selected(); return found && r.Through != "" },
		do:   v.table.withSelected(func(r hprof.Holder) { v.h.openHolders(r.Through) }),
	}}, v.h.objectKeys(func(do func(hprof.Object)) func() {
		return v.table.withSelected(func(r hprof.Holder) { do(r.Example) })
	}), v.table.keys())
}
