package report

import (
	"fmt"
	"slices"
	"strings"

	"jtop/internal/analysis/verdict"
	"jtop/internal/profile"
	"jtop/internal/profile/export"
)

// finding is one of the verdict, with the ways to its evidence on the page.
type finding struct {
	verdict.Finding
	Links []link
}

// link leads to a section, and in it to the rows or stacks that have a mark, or to a frame of its graph.
type link struct {
	Label, Section string
	Mark, Frame    string
}

type findings []finding

// The labels of the links that lead to a finding's site.
const (
	toStack = "Stacks"
	toFrame = "Flame graph"
)

// mark links the findings that something concerns to it, and returns the marks that it must bear.
func (all findings) mark(label, section string, concerns func(*verdict.Finding) bool) string {
	var marks []string
	for i := range all {
		if f := &all[i]; concerns(&f.Finding) {
			to := link{Label: label, Section: section, Mark: fmt.Sprint(strings.ToLower(label), "-", i)}
			if !slices.Contains(f.Links, to) {
				f.Links = append(f.Links, to)
			}
			marks = append(marks, to.Mark)
		}
	}
	return strings.Join(marks, " ")
}

func (f finding) link(label string) *link {
	if i := slices.IndexFunc(f.Links, func(l link) bool { return l.Label == label }); i >= 0 {
		return &f.Links[i]
	}
	return nil
}

// SiteLink makes the finding's line a link, or is nil if the report shows that line nowhere else.
func (f finding) SiteLink() *link {
	for _, label := range []string{toFrame, toStack} {
		if to := f.link(label); to != nil && f.Site != "" {
			return &link{f.Site, to.Section, to.Mark, to.Frame}
		}
	}
	return nil
}

// viewSections has the sections that stand for a view of the dashboard, but for those whose rows are linked.
var viewSections = map[verdict.View][]string{
	verdict.HeapView: {"heap", "holders"}, verdict.RequestsView: {"requests"}, verdict.JVMView: {"jvm"},
}

// linkSections leads each finding to the sections of its view, and to its frame in the graph that shows it best.
func (d *document) linkSections(options export.Options) {
	for i := range d.Findings {
		f := &d.Findings[i]
		for _, s := range d.Sections {
			if slices.Contains(viewSections[f.Focus.View], s.ID) {
				f.Links = append(f.Links, link{Label: s.Title, Section: s.ID})
			}
		}
		frame := options.NameOf(&f.Focus.Site.Method)
		for _, event := range tellingEvents(&f.Finding) {
			if slices.ContainsFunc(d.Sections, func(s section) bool { return s.ID == event.String() && s.draws(frame) }) {
				f.Links = append(f.Links, link{Label: toFrame, Section: event.String(), Frame: frame})
				break
			}
		}
	}
}

func tellingEvents(f *verdict.Finding) []profile.Event {
	switch f.Focus.View {
	case verdict.MethodsView:
		return []profile.Event{f.Focus.Event}
	case verdict.HeapView:
		return []profile.Event{profile.Live, profile.Alloc, profile.TLAB, profile.NativeAlloc, profile.Wall, profile.CPU}
	default:
		return []profile.Event{profile.Wall, profile.Lock, profile.CPU}
	}
}

func (s *section) draws(frame string) bool {
	return slices.ContainsFunc(s.Blocks, func(b block) bool {
		return b.Flame != nil && slices.ContainsFunc(b.Flame.graphs[0].Labels, func(label export.Label) bool { return label.Name == frame })
	})
}

// involves reports whether a thread is at a finding's site, or is one of its threads and still held up.
func involves(f *verdict.Finding, report *profile.ThreadReport, t *profile.ThreadInfo) bool {
	return passes(report.StackOf(t), f.Focus.Site) || t.Stall.On.HoldsUp() && slices.Contains(f.Focus.Threads, t.TID)
}

func passes(stack []profile.Call, site profile.Call) bool {
	return site.Name != "" && slices.ContainsFunc(stack, func(call profile.Call) bool { return call.Name == site.Name && call.Line == site.Line })
}
