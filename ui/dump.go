package ui

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"jtop/internal/analysis/inspect"
	"jtop/internal/format/hprof"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/monitor/commands/retained"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// heapDump is a dump that views show. Its memory goes when it is closed, so work in the background holds it open.
type heapDump struct {
	*hprof.Dump
	d      *dashboard
	views  []view // suspects, tree and classes
	mutex  sync.RWMutex
	closed bool
}

func (h *heapDump) use(do func()) {
	h.mutex.RLock()
	defer h.mutex.RUnlock()
	if !h.closed {
		do()
	}
}

func (h *heapDump) close() {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.closed = true
	h.Close()
}

func newHeapDump(d *dashboard, dump *hprof.Dump) *heapDump {
	h := &heapDump{Dump: dump, d: d}
	tree := newRetainedView(h, "Tree")
	tree.start(retainedRow{class: "all that is alive", retained: dump.Alive.Bytes})
	h.views = []view{newSuspectsView(dumpSuspects{h}), tree, newClassesView(h)}
	return h
}

// dumpFeature is all of a dashboard that shows a heap dump and no recording.
func dumpFeature(d *dashboard) feature {
	d.dump = newHeapDump(d, d.options.Dump)
	return feature{tabs: d.dump.views}
}

// dumpDetails are the views of a dump, for the docs.
func dumpDetails(d *dashboard) []view {
	h := &heapDump{Dump: &hprof.Dump{}, d: d}
	h.views = []view{newSuspectsView(dumpSuspects{h}), newRetainedView(h, "Retained"), newClassesView(h)}
	return append(h.views, newHoldersView(h, ""), newObjectView(d, nil))
}

func (d *dashboard) showsOnlyDump() bool { return d.options.Dump != nil }

func (d *dashboard) drawDumpHeader(c canvas) (rest canvas) {
	top, rest := c.splitTop(1)
	weak, garbage := d.dump.WeaklyHeld.Bytes, d.dump.Unreachable.Bytes
	var truncated []span
	if d.dump.Truncated {
		truncated = []span{{" TRUNCATED ", styleCaution}}
	}
	top.phrases(0, 0, []span{{" jtop ", styleBrand}}, truncated, []span{{d.dump.Headline(), styleBold}},
		figure("weakly held", text.Bytes(weak)), figure("unreachable", text.Bytes(garbage)), figure("on", d.dump.Time.Format(time.DateTime)))
	return rest
}

// turnKey leads from one of a dump's three views to the next.
func (h *heapDump) turnKey(from view) binding {
	return binding{
		keys: "Tab", help: "go on among suspects, tree and classes", hint: "next view",
		when: func() bool { return slices.Contains(h.views, from) },
		do: func() {
			next := (slices.Index(h.views, from) + 1) % len(h.views)
			if h.d.showsOnlyDump() {
				h.d.selectTab(next)
			} else {
				h.d.back()
				h.d.push(h.views[next])
			}
		},
	}
}

// objectKeys show more of the selected object.
func (h *heapDump) objectKeys(withSelected func(func(hprof.Object)) func()) []binding {
	on := func(do func(hprof.Object)) func() {
		return withSelected(func(o hprof.Object) {
			if o != hprof.Root {
				do(o)
			}
		})
	}
	return []binding{
		{keys: "f", help: "show the object's fields", hint: "fields", do: on(h.openFields)},
		{keys: "G", help: "show the object's path from a GC root", hint: "path", do: on(func(o hprof.Object) {
			lines := pathLines(h.Path(o), h.Describe(o))
			h.d.open(&dialog{d: h.d, title: "Path from a GC root", lines: func(int) [][]span { return lines }})
		})},
	}
}

// analyseHeap takes a dump of the running JVM, and shows its suspects. Then it calls done, which may be nil.
func (d *dashboard) analyseHeap(done func()) {
	if !d.understands("heapdump") {
		return
	}
	verb := d.commands.Find("heapdump")
	d.withCost(verb, nil, func(cost string) {
		start := func() { d.takeDump(verb, done) }
		if cost == "" { // it will be refused, with the reason
			start()
		} else {
			d.confirm("Who holds the heap", cost+" jtop then analyses it on all cores, and removes it.", start)
		}
	})
}

func (d *dashboard) takeDump(verb *command.Command, done func()) {
	var dump *hprof.Dump
	d.inBackground("retained", func(ctx context.Context, progress func(string)) (_ string, err error) {
		dump, err = retained.Take(ctx, verb, nil, progress)
		return "", err
	}, func(string) {
		d.showTab("Heap")
		if d.dump != nil {
			d.spawn(d.dump.close)
		}
		d.dump = newHeapDump(d, dump)
		d.push(d.dump.views[0])
		if done != nil {
			done()
		}
	})
}

// retainedKeys lead from the Heap view to the cause of a leak.
func (d *dashboard) retainedKeys() []binding {
	return []binding{
		{
			keys: "W", help: "find who holds the heap: take a dump, analyse it and remove it", hint: "by a dump",
			when: func() bool { return d.live }, do: func() { d.analyseHeap(nil) },
		},
		{
			keys: "l", help: "find who makes what stays: show the methods by the event live", hint: "who makes", when: d.canStart,
			do: func() { d.showEvent(profile.Live); d.showTab("Methods") },
		},
		{
			keys: "V", help: "view the last dump's suspects", hint: "last suspects",
			when: func() bool { return d.dump != nil }, do: func() { d.push(d.dump.views[0]) },
		},
	}
}

// holdersKey leads from a histogram's class to its holders, in a dump that is no older than the histogram.
func (v *histogramView) holdersKey() binding {
	d := v.d
	return binding{
		keys: "Enter", help: "show who holds the class's objects; takes a dump unless there is a newer one", hint: "holders",
		when: func() bool { return d.live },
		do: v.table.withSelected(func(class profile.ClassCount) {
			if d.dump != nil && !d.dump.Time.Before(v.histogram.Time.Truncate(time.Millisecond)) {
				d.dump.openHolders(class.Name)
				return
			}
			d.analyseHeap(func() {
				d.back()
				d.push(v)
				d.dump.openHolders(class.Name)
			})
		}),
	}
}

func (h *heapDump) openFields(o hprof.Object) {
	source := h.Inspect(o)
	h.d.openObject(func(steps []string, limits inspect.Limits) (node *inspect.Node, err error) {
		err = errors.New("a newer dump has replaced this one")
		h.use(func() { node, err = source(steps, limits) })
		return node, err
	})
}

// isOfDump reports whether a view leads into a dump, to which no event, window or thread filter applies.
func isOfDump(v view) bool {
	switch v := v.(type) {
	case *suspectsView:
		_, is := v.suspectSource.(dumpSuspects)
		return is
	case *retainedView, *classesView, *holdersView:
		return true
	}
	return false
}
