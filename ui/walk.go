package ui

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
	"jtop/internal/report"
)

// heapWalks runs walks of the live heap, and is the source of the view that shows the recording's latest.
type heapWalks struct {
	d      *dashboard
	cancel context.CancelFunc // nil unless a walk is under way, or about to be
}

// walksApart is the pause before the walk that tells growth.
var walksApart = 2 * time.Second

// open shows what is known, and walks a running JVM's heap for more.
func (w *heapWalks) open() {
	w.d.push(newSuspectsView(w))
	if w.canWalk() {
		w.start()
	}
}

// openAt shows the holder that a line adds to, or else the one that grows fastest.
func (w *heapWalks) openAt(site profile.Call) {
	v := newSuspectsView(w)
	v.refresh()
	w.d.push(v)
	holders := w.d.rec.HolderReport.Holders
	at := slices.IndexFunc(v.table.rows, func(s suspect) bool { return slices.Contains(holders[s.index].Adders, site) })
	if at < 0 && len(holders) > 0 {
		fastest := slices.MaxFunc(v.table.rows, func(a, b suspect) int { return cmp.Compare(a.growth, b.growth) })
		at = slices.IndexFunc(v.table.rows, func(s suspect) bool { return s.index == fastest.index })
	}
	v.table.moveTo(at)
}

func (w *heapWalks) canWalk() bool { return w.d.live && !w.d.rec.Status.Exited }

func (w *heapWalks) start() {
	if w.cancel == nil && w.d.understands("holders") {
		w.walk(0, func() {
			if r := w.d.rec.HolderReport; r != nil && len(r.Walks) == 1 {
				w.walk(walksApart, func() {})
			}
		})
	}
}

// walk goes on only if it was neither refused nor cancelled.
func (w *heapWalks) walk(after time.Duration, then func()) {
	d, verb := w.d, w.d.commands.Find("holders")
	ctx, cancel := context.WithCancel(d.ctx)
	w.cancel = cancel
	d.refreshView()
	const name = "walking the heap"
	var err error
	d.inBackground(name, func(_ context.Context, progress func(string)) (string, error) {
		if after > 0 {
			progress("once more, for growth")
		}
		// With the name twice, 80 columns would have no room for the hint of Esc.
		show := func(stage string) { progress(strings.TrimPrefix(stage, name+": ")) }
		select {
		case <-ctx.Done():
		case <-time.After(after):
			err = verb.Run(ctx, &command.Call{Out: io.Discard, Progress: show})
		}
		return "", nil // a failure too must end the walk below
	}, func(string) {
		defer cancel()
		if ctx.Err() != nil {
			return
		}
		w.cancel = nil
		d.refreshView()
		if err != nil {
			d.report("holders failed", span{err.Error(), styleBad})
			return
		}
		d.paused = false // or the result would not show
		d.update()
		then()
	})
}

// cancelKey also leaves the view, if that has nothing to show.
func (w *heapWalks) cancelKey() binding {
	return binding{
		keys: "Esc", help: "cancel the walk of the heap", hint: "cancel", when: func() bool { return w.cancel != nil },
		do: func() {
			w.cancel()
			w.cancel = nil
			if w.isShownBy(w.d.top()) && w.d.rec.HolderReport == nil {
				w.d.back()
			}
			w.d.say("The walk was cancelled.")
		},
	}
}

func (w *heapWalks) isShownBy(v view) bool {
	suspects, is := v.(*suspectsView)
	return is && suspects.suspectSource == w
}

// heapKeys are those of the Heap view.
func (w *heapWalks) heapKeys() []binding {
	return []binding{{
		keys: "o", help: "find who holds the heap and what grows, with no pause; in a file, show the saved walk", hint: "who holds",
		when: func() bool { return w.canWalk() || w.d.rec.HolderReport != nil }, do: w.open,
	}, w.cancelKey()}
}

func (w *heapWalks) title() string { return "Who holds" }

func (w *heapWalks) note() string {
	r := w.d.rec.HolderReport
	if r == nil {
		return ""
	}
	note := report.Reachable(r) + " at " + w.d.rec.Start.Add(r.Last().At).Format(time.TimeOnly)
	if span := report.GrowthSpan(r); span != "" {
		note += " · growth over " + span
	}
	return note
}

func (w *heapWalks) suspects() suspectList {
	r := w.d.rec.HolderReport
	switch {
	case r == nil && w.cancel != nil:
		return suspectList{empty: "Walking the heap. The JVM goes on meanwhile."}
	case r == nil:
		return suspectList{empty: "No walk of the heap has finished."}
	}
	list := suspectList{whole: r.Last().Bytes, hasGrowth: len(r.Walks) > 1, empty: report.NoHolders}
	for i := range r.Holders {
		h := &r.Holders[i]
		id := strings.Join(h.Path, "\n")
		list.rows = append(list.rows, suspect{Suspect: report.HolderSuspect(r, h), id: id, index: i, growth: report.HolderGrowth(r, h)})
	}
	return list
}

func (w *heapWalks) suspectKeys(in *table[suspect, string]) []binding {
	d := w.d
	adders := func(s suspect) []profile.Call { return d.rec.HolderReport.Holders[s.index].Adders }
	return []binding{
		w.cancelKey(),
		{
			keys: "Enter m", help: "open the method of the line that adds to the holder", hint: "adding line",
			when: func() bool { s, found := in.selected(); return found && s.growth > 0 && len(adders(s)) > 0 },
			do:   in.withSelected(func(s suspect) { d.openLine(adders(s)[0]) }),
		},
		{
			keys: "o", help: "walk the heap again", hint: "walk again",
			when: func() bool { return w.canWalk() && w.cancel == nil }, do: w.start,
		},
		{
			keys: "G", help: "show the holder's whole path from a GC root", hint: "path", when: func() bool { return len(in.rows) > 0 },
			do: in.withSelected(func(s suspect) {
				d.open(&dialog{d: d, title: "Path from a GC root", lines: func(width int) [][]span { return suspectLines(s.Suspect, width) }})
			}),
		},
	}
}
