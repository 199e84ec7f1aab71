package ui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/profile"
	"jtop/internal/text"
)

func jvmFeature(d *dashboard) feature {
	return feature{tabs: []view{newJVMView(d)}, alerts: d.throttlingAlerts}
}

func (d *dashboard) throttlingAlerts(rec *profile.Recording) []string {
	const seconds = 5 // so that the line does not come and go every second
	share := rec.HeapActivity(d.query.To-seconds, d.query.To).ThrottledShare
	if share == 0 || d.headlines("throttled") || rec.JVMReport == nil || rec.JVMReport.CPUQuota == nil {
		return nil
	}
	return []string{fmt.Sprintf("CPU throttled in %.0f%% of periods: the cgroup's quota is %.4g cores.", 100*share, rec.JVMReport.CPUQuota.Cores)}
}

// jvmRow is a line of any of the JVM view's lists.
type jvmRow struct {
	at               time.Time
	name, value, tag string
}

// jvmList is one of the lists below the facts.
type jvmList struct {
	title string
	empty string // why it has no rows, unless a filter hides them
	rows  func(*profile.JVMReport) []jvmRow
	table table[jvmRow, jvmRow]
}

type jvmView struct {
	filter
	d     *dashboard
	lists []*jvmList
	shown int
}

func newJVMView(d *dashboard) *jvmView {
	value := func(title string) column[jvmRow] {
		return column[jvmRow]{title: title, text: func(r jvmRow) string { return r.value }}
	}
	tag := func(title string, width int) column[jvmRow] {
		return column[jvmRow]{title: title, width: width, text: func(r jvmRow) string { return r.tag }, style: func(jvmRow) tcell.Style { return styleDim }}
	}
	name := column[jvmRow]{title: "NAME", width: 36, text: func(r jvmRow) string { return r.name }}
	clock := column[jvmRow]{title: "TIME", width: 12, text: func(r jvmRow) string { return r.at.Format("15:04:05.000") }}
	list := func(title, empty string, rows func(*profile.JVMReport) []jvmRow, columns ...column[jvmRow]) *jvmList {
		return &jvmList{title, empty, rows, table[jvmRow, jvmRow]{columns: columns, key: func(r jvmRow) jvmRow { return r }}}
	}
	return &jvmView{d: d, lists: []*jvmList{
		list("Events", "No event.", d.eventRows, clock, tag("KIND", 7), value("EVENT")),
		list("Arguments", "No argument.", argumentRows, value("ARGUMENT")),
		list("Flags", "No flag.", func(jvm *profile.JVMReport) []jvmRow { return settingRows(jvm.Flags) }, name, tag("SET BY", 12), value("VALUE")),
		list("Properties", "No property.", func(jvm *profile.JVMReport) []jvmRow { return settingRows(jvm.Properties) }, name, value("VALUE")),
	}}
}

func (d *dashboard) eventRows(jvm *profile.JVMReport) (rows []jvmRow) {
	for _, entry := range untilWindowEnd(d, jvm.Log, func(entry profile.LogEntry) time.Time { return entry.Time }) {
		rows = append(rows, jvmRow{at: entry.Time, tag: string(entry.Kind), value: entry.Text})
	}
	return rows
}

func argumentRows(jvm *profile.JVMReport) (rows []jvmRow) {
	for _, argument := range append(slices.Clone(jvm.Arguments), jvm.Command) {
		rows = append(rows, jvmRow{value: argument})
	}
	return rows
}

func settingRows(settings []profile.Setting) (rows []jvmRow) {
	for _, setting := range settings {
		rows = append(rows, jvmRow{name: setting.Name, value: setting.Value, tag: setting.Origin})
	}
	return rows
}

func (v *jvmView) title() string { return "JVM" }

func (v *jvmView) refresh() {
	jvm, list := v.d.rec.JVMReport, v.lists[v.shown]
	if jvm == nil {
		return
	}
	list.table.setRows(slices.DeleteFunc(list.rows(jvm), func(r jvmRow) bool { return !v.matches(r.name, r.value, r.tag) }))
	list.table.empty = list.empty
	if v.active() {
		list.table.empty = v.nothingMatches()
	}
	if list == v.lists[0] && v.d.canStart() && v.d.rec.Status.Mode == profile.ReadOnly {
		list.table.empty += " Classes and compilations show when jtop is attached."
	}
}

func (v *jvmView) show(list int) {
	v.shown = list % len(v.lists)
	v.d.refreshView()
}

func (v *jvmView) keys() []binding {
	d, list := v.d, v.lists[v.shown]
	whole := func(r jvmRow) {
		if r.name != "" {
			r.value = r.name + " = " + r.value
		}
		d.inform(list.title, r.value)
	}
	return slices.Concat([]binding{
		{keys: "Tab Right", help: "show the next list: events, arguments, flags, properties", hint: "next list", do: func() { v.show(v.shown + 1) }},
		{keys: "Backtab Left", help: "show the previous list", do: func() { v.show(v.shown + len(v.lists) - 1) }},
		{keys: "Enter", help: "show the whole line", do: list.table.withSelected(whole)},
		{keys: "J", help: "count JNI global references", hint: "JNI refs", when: func() bool { return d.live }, do: func() { d.run("jnirefs") }},
	}, d.filterKeys(&v.filter, "filter"), list.table.keys())
}

func (v *jvmView) draw(c canvas) {
	jvm := v.d.rec.JVMReport
	if jvm == nil {
		c.notice("This recording does not describe a JVM.")
		return
	}
	facts := text.JVMFacts(jvm)
	top, rest := c.splitTop(min(len(facts), c.height-4))
	for y, fact := range facts {
		style := stylePlain
		if fact.Share >= 0.75 {
			style = pressure(fact.Share)
		}
		top.text(1, y, fact.Name, styleDim)
		top.text(14, y, fact.Value, style)
	}
	rule, rest := rest.splitTop(1)
	v.drawListTitles(rule)
	v.lists[v.shown].table.draw(rest)
}

func (v *jvmView) drawListTitles(c canvas) {
	c.text(0, 0, strings.Repeat("─", c.width), styleRule)
	x := 1
	for i, list := range v.lists {
		style := styleDim
		if i == v.shown {
			style = styleKey.Reverse(true)
		}
		end := c.text(x, 0, " "+list.title+" ", style)
		c.sub(x, 0, end-x, 1).onClick(func(int, int) { v.show(i) })
		x = end + 1
	}
}
