package ui

import (
	"context"
	"slices"
)

// outline is a table of a tree that is too large to hold: a row's children are read when it is opened.
type outline[T any] struct {
	table[*twig[T], *twig[T]]
	d   *dashboard
	top *twig[T]
	// read runs in the background. It returns at most limit children, and says what it left out.
	read   func(value T, limit int) (sprout[T], error)
	isLeaf func(T) bool
	// leadsOn reports whether a first child is to open with its parent. It may be nil.
	leadsOn        func(parent, child T) bool
	margin, indent int
}

// sprout is a row as it was just read.
type sprout[T any] struct {
	value    T
	children []T
	rest     string
}

type twig[T any] struct {
	value    T
	rest     string // if not "", the row stands for its parent's other children
	parent   *twig[T]
	children []*twig[T] // nil while it is closed
	depth    int
}

const (
	firstChildren = 12
	mostChildren  = 10_000
	mostLeadingOn = 24
)

func (o *outline[T]) start(top T) {
	o.key = func(t *twig[T]) *twig[T] { return t }
	o.onPage, o.empty, o.top = o.fitIndent, "Reading…", &twig[T]{value: top}
	o.open(o.top, firstChildren, 0)
}

func (o *outline[T]) open(t *twig[T], limit, led int) {
	var read sprout[T]
	value := t.value
	o.d.inBackground("reading", func(context.Context, func(string)) (problem string, _ error) {
		var err error
		read, err = o.read(value, limit)
		if err != nil {
			problem = err.Error()
		}
		return problem, nil
	}, func(problem string) {
		if problem != "" && len(o.rows) == 0 {
			o.empty = problem
			return
		} else if problem != "" {
			o.d.complain(problem)
			return
		}
		t.value, t.children = read.value, []*twig[T]{}
		for _, child := range read.children {
			t.children = append(t.children, &twig[T]{value: child, parent: t, depth: t.depth + 1})
		}
		if read.rest != "" {
			t.children = append(t.children, &twig[T]{rest: read.rest, parent: t, depth: t.depth + 1})
		}
		o.list()
		if first := read.children; o.leadsOn != nil && led < mostLeadingOn && len(first) > 0 && !o.isLeaf(first[0]) && o.leadsOn(t.value, first[0]) {
			o.open(t.children[0], firstChildren, led+1)
		}
	})
}

func (o *outline[T]) list() { o.setRows(o.top.appendOpen(nil)) }

func (t *twig[T]) appendOpen(rows []*twig[T]) []*twig[T] {
	rows = append(rows, t)
	for _, child := range t.children {
		rows = child.appendOpen(rows)
	}
	return rows
}

func (o *outline[T]) unfold(t *twig[T]) {
	if t.rest != "" {
		o.open(t.parent, min(10*(len(t.parent.children)-1), mostChildren), mostLeadingOn)
	} else if t.children == nil && !o.isLeaf(t.value) {
		o.open(t, firstChildren, 0)
	}
}

func (o *outline[T]) fold(t *twig[T]) {
	if t.children != nil {
		t.children = nil
		o.list()
	} else if t.parent != nil {
		o.moveTo(slices.Index(o.rows, t.parent))
	}
}

func (o *outline[T]) keys() []binding {
	toggle := func(t *twig[T]) {
		if t.children != nil {
			o.fold(t)
		} else {
			o.unfold(t)
		}
	}
	return append([]binding{
		{keys: "Enter", help: "open or close the row", hint: "open", do: o.withSelected(toggle)},
		{keys: "Right", help: "open the row", do: o.withSelected(o.unfold)},
		{keys: "Left", help: "close the row, or go to its parent", do: o.withSelected(o.fold)},
	}, o.table.keys()...)
}

// withValue is withSelected for a row that has a value.
func (o *outline[T]) withValue(do func(T)) func() {
	return o.withSelected(func(t *twig[T]) {
		if t.rest == "" {
			do(t.value)
		}
	})
}

// figure is a column that is empty in a row without a value.
func (o *outline[T]) figure(title string, width, needs int, format func(T) string) column[*twig[T]] {
	return column[*twig[T]]{title: title, width: width, right: true, needs: needs, text: func(t *twig[T]) string {
		if t.rest != "" {
			return ""
		}
		return format(t.value)
	}}
}

// branches is the column that shows the tree.
func (o *outline[T]) branches(title string, draw func(canvas, T)) column[*twig[T]] {
	return column[*twig[T]]{title: title, draw: func(c canvas, t *twig[T]) {
		x, mark := max(0, t.depth-o.margin)*o.indent, "▸ "
		switch {
		case t.rest != "":
			c.text(x, 0, t.rest, styleDim)
			return
		case t.children != nil:
			mark = "▾ "
		case o.isLeaf(t.value):
			mark = "  "
		}
		draw(c.from(c.text(x, 0, mark, styleAccent)), t.value)
	}}
}

func (o *outline[T]) fitIndent(page []*twig[T]) {
	room, deepest := o.drawnWidth/4, 0
	for _, t := range page {
		deepest = max(deepest, t.depth)
	}
	o.indent = 2
	if 2*deepest > room {
		o.indent = 1
	}
	o.margin = max(0, deepest-room)
}
