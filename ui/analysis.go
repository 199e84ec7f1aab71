package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"jtop/internal/analysis/diff"
	"jtop/internal/analysis/waits"
	"jtop/internal/profile"
	"jtop/internal/profile/query"
	"jtop/internal/text"
)

// analysis is what Methods, Tree and Flame share: one profile of the window, and its baseline.
type analysis struct {
	shape     query.Shape
	current   *query.Profile // made only when a view needs it
	upToDate  bool
	withIdle  bool      // wall-clock time includes that between tasks
	idleShare float64   // of that time, which current leaves out
	base      *baseline // may be nil
}

// baseline is a stretch of a recording to compare with.
type baseline struct {
	rec      *profile.Recording
	from, to int
	label    string

	profile  *query.Profile
	builtFor string // a profileKind

	comparison *diff.Comparison
	compared   [2]*query.Profile
}

func profileFeature(d *dashboard) feature {
	shape := &d.analysis.shape
	reshape := func(change func()) func() {
		return func() {
			change()
			d.invalidate()
		}
	}
	nextGrouping := map[query.Grouping]query.Grouping{query.ByMethod: query.ByClass, query.ByClass: query.ByPackage}
	regroup := func() {
		shape.Grouping = nextGrouping[shape.Grouping]
		d.closeMethodViews()
	}
	return feature{
		tabs:    []view{newMethodsView(d), newTreeView(d), &flameView{d: d}},
		details: []view{newMethodView(d, profile.Method{Name: "Method"})},
		keys: []binding{
			{keys: "g", help: "group by method, class or package", do: reshape(regroup)},
			{keys: "n", help: "fold native frames and classes into their Java caller", do: reshape(func() { shape.FoldNative = !shape.FoldNative })},
			{keys: "#", help: "count samples or objects, in place of time or bytes", do: reshape(func() { shape.Counted = !shape.Counted })},
			{keys: "b", help: "mark the window as the baseline, or drop the baseline", do: reshape(d.toggleBaseline)},
		},
	}
}

func (a *analysis) loadBase(rec *profile.Recording) {
	if rec != nil {
		a.base = &baseline{rec: rec, to: rec.End(), label: "base file"}
	}
}

func (d *dashboard) toggleBaseline() {
	if d.analysis.base != nil {
		d.analysis.base = nil
		return
	}
	d.analysis.base = &baseline{rec: d.rec, from: d.query.From, to: d.query.To, label: d.clock(d.query.To), profile: d.profile(), builtFor: d.profileKind()}
	d.say("Baseline marked. Methods and Flame now show what differs from it.")
}

// shape is the user's, unless only one side of a comparison tells overloads apart.
func (d *dashboard) shape() query.Shape {
	shape, base := d.analysis.shape, d.analysis.base
	if base != nil && shape.Grouping == query.ByMethod && query.TellsOverloadsApart(&base.rec.Tables) != query.TellsOverloadsApart(&d.rec.Tables) {
		shape.Grouping = query.ByName
	}
	return shape
}

// profile returns the profile of the window.
func (d *dashboard) profile() *query.Profile {
	if a := &d.analysis; !a.upToDate {
		var rec *profile.Recording
		rec, a.idleShare = a.working(d.rec, d.query)
		a.current, a.upToDate = query.NewProfileAfter(rec, a.current, d.query, d.shape()), true
	}
	return d.analysis.current
}

func (a *analysis) working(rec *profile.Recording, selection profile.Query) (_ *profile.Recording, idleShare float64) {
	if a.withIdle {
		return rec, 0
	}
	return waits.Working(rec, selection)
}

// profileKind names all that a profile depends on but its recording and window.
func (d *dashboard) profileKind() string {
	return fmt.Sprint(d.query.Event, d.query.Threads.Only, threadScope(&d.query.Threads), d.shape(), d.analysis.withIdle)
}

// baseProfile returns the baseline's profile, or nil if there is nothing to compare with.
func (d *dashboard) baseProfile() *query.Profile {
	base := d.analysis.base
	if base == nil {
		return nil
	}
	if wanted := d.profileKind(); wanted != base.builtFor {
		rec := *base.rec
		rec.Application = d.rec.Application // the same code must be the application's on both sides
		working, _ := d.analysis.working(&rec, base.counterpart(d.query))
		base.profile, base.builtFor = query.NewProfileAfter(working, base.profile, base.counterpart(d.query), d.shape()), wanted
	}
	if base.profile.Total == 0 {
		return nil
	}
	return base.profile
}

// comparison returns what differs from the baseline, or nil if there is nothing to compare with.
func (d *dashboard) comparison() *diff.Comparison {
	pair, base := [2]*query.Profile{d.baseProfile(), d.profile()}, d.analysis.base
	if pair[0] == nil {
		return nil
	}
	if pair != base.compared {
		base.comparison, base.compared = diff.Compare(pair[0], pair[1], query.ToInnermost), pair
	}
	return base.comparison
}

// counterpart carries a query over to the baseline. In another run, a thread has its name and a new id.
func (b *baseline) counterpart(query profile.Query) profile.Query {
	query.From, query.To = b.from, b.to
	if only := query.Threads.Only; only != nil && !slices.Contains(b.rec.Threads, *only) {
		if i := slices.IndexFunc(b.rec.Threads, func(t profile.Thread) bool { return t.Name == only.Name }); i >= 0 {
			query.Threads.Only = &b.rec.Threads[i]
		}
	}
	query.Event = diff.Counterpart(b.rec, query.Event)
	return query
}

var basisNotes = map[diff.Basis]string{diff.PerRequest: ", per request", diff.Proportion: ", in proportion"}

// profileNote says how the samples on screen are shaped, after a view's own remarks.
func (d *dashboard) profileNote(remarks ...string) string {
	if base := d.analysis.base; base != nil && d.baseProfile() == nil {
		remarks = append(remarks, "baseline is empty")
	} else if base != nil {
		remarks = append(remarks, "vs "+base.label+basisNotes[d.comparison().Basis])
	}
	if _, thinned := d.profile().Find(profile.HistoryFull.Method()); thinned {
		remarks = append(remarks, "partly estimated")
	}
	if idle := d.analysis.idleShare; idle > 0 {
		remarks = append(remarks, fmt.Sprintf("%.0f%% idle left out", 100*idle))
	}
	shape := d.analysis.shape
	if shape.Grouping != query.ByMethod {
		remarks = append(remarks, "by "+shape.Grouping.String())
	}
	if shape.OwnCode {
		remarks = append(remarks, "own code")
	}
	if shape.FoldNative {
		remarks = append(remarks, "folded")
	}
	if p := d.profile(); p.Total > 0 && shape.Counted {
		remarks = append(remarks, text.Count(p.Total)+" counted")
	} else if p.Total > 0 {
		remarks = append(remarks, text.Weight(p.Total, p.Unit)+" in all")
	}
	return strings.Join(slices.DeleteFunc(remarks, func(remark string) bool { return remark == "" }), " · ")
}

// whyNoSamples explains an empty profile.
func (d *dashboard) whyNoSamples() string {
	status, event := &d.rec.Status, d.query.Event
	switch {
	case d.query.Threads.Only != nil:
		return fmt.Sprintf("This thread has no %v samples in the window. Esc shows all threads; e, then wall, shows where it waits.", event)
	case threadScope(&d.query.Threads) != "":
		return fmt.Sprintf("No %v samples in the window pass the thread filter.", event)
	case !d.canStart() || d.rewound():
		return fmt.Sprintf("There are no %v samples in this window. + widens it, and e chooses another event.", event)
	case !slices.Contains(status.Events, event):
		return cmp.Or(status.Problem, fmt.Sprintf("The event %v is not being recorded. e starts it.", event))
	case d.rec.End() < 2:
		return "Waiting for the first samples…"
	case event == profile.CPU:
		return "The JVM has used no CPU in this window. e, then wall, shows where its threads wait."
	default:
		return fmt.Sprintf("No %v samples have come in this window. + widens it.", event)
	}
}

// methodSelector is a view in which a method can be selected.
type methodSelector interface {
	selectedMethod() (method profile.Method, ok bool)
}

// selectedMethod returns the method under the cursor, unless methods are grouped.
func (d *dashboard) selectedMethod() (method profile.Method, ok bool) {
	if selector, ok := d.view().(methodSelector); ok && d.analysis.shape.Grouping == query.ByMethod {
		return selector.selectedMethod()
	}
	return method, false
}

// detailKey opens the Method view on what a view has selected.
func (d *dashboard) detailKey(keys, hint string, in methodSelector) binding {
	return binding{keys: keys, help: "open the method: callers, callees, lines, threads", hint: hint, do: func() {
		if method, ok := in.selectedMethod(); ok {
			d.push(newMethodView(d, method))
		}
	}}
}

// openMethod opens the Method view on a method that does not come from the profile.
func (d *dashboard) openMethod(method profile.Method) *methodView {
	shape := &d.analysis.shape
	shape.Grouping, shape.OwnCode = query.ByMethod, shape.OwnCode && d.rec.Application.Owns(method)
	d.invalidate()
	v := newMethodView(d, method)
	d.push(v)
	return v
}

// openLine opens the Method view on a site's lines.
func (d *dashboard) openLine(site profile.Call) { d.openMethod(site.Method).focusOn(linePane) }

// ownCodeKey is in the views that it changes.
func (d *dashboard) ownCodeKey() binding {
	hint := "own code"
	if d.analysis.shape.OwnCode {
		hint = "all code"
	}
	return binding{keys: "a", help: "charge all time to the application's frames, or show every frame again", hint: hint, do: func() {
		d.analysis.shape.OwnCode = !d.analysis.shape.OwnCode
		d.closeMethodViews()
		dispatch(d.top().keys(), "Home")
		d.invalidate()
	}}
}

// closeMethodViews leaves the views of methods that a new shape may have done away with.
func (d *dashboard) closeMethodViews() {
	for i, stack := range d.tabs {
		d.tabs[i] = slices.DeleteFunc(stack, func(v view) bool { _, is := v.(*methodView); return is })
	}
}

// drawMethod draws a method's name: the package quiet, the method itself plain, a native one's library after it.
func drawMethod(c canvas, method query.MethodCost) {
	name := fitMethod(method, c.width)
	if method.Origin != profile.Java {
		x := c.text(0, 0, name, kindOf(method.Origin, method.Tier).ink)
		if method.Within != "" {
			c.phrases(x+2, 0, []span{{method.Name, styleDim}})
		} else if method.Origin == profile.Native && !strings.HasPrefix(method.Name, method.File) {
			c.phrases(x+2, 0, []span{{method.File, styleDim}})
		}
		return
	}
	qualified, _, _ := strings.Cut(name, "(")
	class := strings.LastIndexByte(qualified[:max(0, strings.LastIndexByte(qualified, '.'))], '.') + 1
	c.spans(0, 0, span{name[:class], styleDim}, span{qualified[class:], stylePlain}, span{name[len(qualified):], styleDim})
}

// drawSelfOf is drawMethod beside a figure of self weight, which may be that of methods inlined in this one.
func drawSelfOf(c canvas, method query.MethodCost, self int64) {
	const leastForName = 24
	if self == 0 || method.Approximate == 0 || c.width < leastForName+len(profile.OrInlined) {
		drawMethod(c, method)
		return
	}
	name := c.sub(0, 0, c.width-len(profile.OrInlined), 1)
	drawMethod(name, method)
	c.text(text.Width(fitMethod(method, name.width)), 0, profile.OrInlined, styleDim)
}

func fitMethod(method query.MethodCost, width int) string {
	if method.Origin == profile.Java || method.Origin == profile.Class {
		return text.Shorten(text.Label(method), width)
	}
	if method.Within != "" {
		return text.Fit("in "+method.Within, width)
	}
	return text.Fit(method.Name, width)
}
