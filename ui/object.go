package ui

import (
	"slices"

	"jtop/internal/analysis/inspect"
	"jtop/internal/profile"
)

// Memory reads a JVM or its core for the views that show more than a recording has. Nothing that it gives is saved.
type Memory interface {
	ThreadSource(id int64) inspect.Source
	LockSource(class string, waiters []int64) inspect.Source
	BranchSource(method profile.Method) func() ([]profile.Branch, error)
}

// objectView shows an object's fields, and what they lead to.
type objectView struct {
	outline[objectRow]
}

type objectRow struct {
	*inspect.Node
	steps []string
}

func newObjectView(d *dashboard, source inspect.Source) *objectView {
	v := &objectView{}
	v.d, v.columns = d, []column[*twig[objectRow]]{v.branches("FIELD", v.drawField)}
	v.isLeaf = func(row objectRow) bool { return !row.More && len(row.Children) == 0 }
	v.read = func(row objectRow, limit int) (read sprout[objectRow], err error) {
		// The second level spells out the keys of a map.
		row.Node, err = source(row.steps, inspect.Limits{Depth: 2, Width: limit})
		if err != nil {
			return read, err
		}
		for _, child := range row.Children {
			read.children = append(read.children, objectRow{child, append(slices.Clip(row.steps), child.Step)})
		}
		read.value, read.rest = row, row.Rest()
		return read, nil
	}
	return v
}

func (d *dashboard) openObject(source inspect.Source) {
	v := newObjectView(d, source)
	v.start(objectRow{})
	d.push(v)
}

func (v *objectView) title() string { return "Object" }

func (v *objectView) note() string {
	if top := v.top; top != nil && top.value.Node != nil {
		return top.value.Warning
	}
	return ""
}

func (v *objectView) refresh() {}

func (v *objectView) keys() []binding {
	return append(v.outline.keys(), binding{
		keys: "v", help: "view the whole value", hint: "whole value",
		do: v.withValue(func(row objectRow) { v.d.inform(inspect.JoinSteps(row.steps), row.Summary()) }),
	})
}

func (v *objectView) drawField(c canvas, row objectRow) {
	x, style := 0, stylePlain
	if len(row.steps) > 0 {
		x = c.spans(0, 0, span{row.Name(), styleKey}, span{" = ", styleDim})
	}
	switch {
	case row.Kind == inspect.Unreadable:
		style = styleWarn
	case row.Value == nil && row.Kind == inspect.Plain:
		style = styleDim
	case row.Kind == inspect.Plain:
		style = styleTeal
	}
	c.text(x, 0, row.Summary(), style)
}

// fieldsKey opens an object of the running JVM by way of some threads, of which only platform threads lead to one.
func (d *dashboard) fieldsKey(help string, threads func() []*profile.ThreadInfo, source func(ids []int64) inspect.Source) binding {
	ids := func() (ids []int64) {
		for _, thread := range threads() {
			if thread != nil && thread.Java != nil && !thread.Virtual {
				ids = append(ids, thread.Java.ID)
			}
		}
		return ids
	}
	return binding{
		keys: "f", help: help, hint: "fields",
		when: func() bool { return d.options.Memory != nil && !d.rec.Status.Exited && len(ids()) > 0 },
		do:   func() { d.openObject(source(ids())) },
	}
}

func (v *threadView) fieldsKey() binding {
	return v.d.fieldsKey("show the fields of the thread's object, as they are now",
		func() []*profile.ThreadInfo { return []*profile.ThreadInfo{v.thread} },
		func(ids []int64) inspect.Source { return v.d.options.Memory.ThreadSource(ids[0]) })
}

func (v *lockView) fieldsKey() binding {
	return v.d.fieldsKey("show the fields of the lock's object, as they are now",
		func() []*profile.ThreadInfo { return v.lock.waiters },
		func(ids []int64) inspect.Source { return v.d.options.Memory.LockSource(v.lock.Class, ids) })
}
