package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// virtualKey is what the virtual threads of one line of the Threads view have in common.
type virtualKey struct {
	executor, pool string
	state          profile.State
	on             profile.WaitReason
	pinned         string
	site           profile.Call
}

func (d *dashboard) virtualKeyOf(t *profile.ThreadInfo) virtualKey {
	key := virtualKey{pool: profile.PoolName(t.Name), state: t.State, on: t.Stall.On, pinned: t.Pinned, site: d.siteOf(t)}
	if t.Java != nil {
		key.executor = t.Java.Group
	}
	return key
}

// foldVirtual groups rows of virtual threads by executor, state and site.
func (d *dashboard) foldVirtual(threads []*profile.ThreadInfo) (rows []threadRow) {
	for _, group := range profile.GroupThreads(threads, func(t *profile.ThreadInfo) string { return fmt.Sprint(d.virtualKeyOf(t)) }) {
		row := threadRow{ThreadInfo: slices.MinFunc(group.Threads, byConcern)}
		if len(group.Threads) > 1 {
			row.virtual = d.virtualKeyOf(row.ThreadInfo)
			row.pool, group.Key = group, row.virtual.pool
		}
		rows = append(rows, row)
	}
	return rows
}

// openVirtual goes from a group to its stacks, and from one of those to its threads.
func (d *dashboard) openVirtual(r threadRow) {
	switch {
	case r.pool != nil:
		d.push(newThreadsView(d, r.pool.Key, func(t *profile.ThreadInfo) bool { return t.Virtual && d.virtualKeyOf(t) == r.virtual }))
	case r.Size() > 1 && len(r.Members) > 0:
		d.push(newMembersView(d, d.threadReport(), r.ThreadInfo))
	default:
		d.openThread(r.TID)
	}
}

// virtualTag tells a virtual thread from a platform thread, by its executor if it has one.
func virtualTag(t *profile.ThreadInfo) string {
	switch {
	case t.Java != nil && t.Java.Group != "":
		return "[" + t.Java.Group + "]"
	case t.Name == profile.UnnamedVirtual:
		return ""
	}
	return "[virtual]"
}

// virtualVitals are the header's figures on virtual threads, which are nil where there are none.
func virtualVitals(now *profile.ThreadVitals) (count, pinned []span) {
	if now.Virtual > 0 {
		count = figure("virtual", text.Count(int64(now.Virtual)))
	}
	if now.Pinned > 0 {
		pinned = []span{{fmt.Sprintf("pinned %d/%d", now.Pinned, max(now.Carriers, now.Pinned)), styleWarn}}
		if now.Pinned >= now.Carriers {
			pinned[0].style = styleBad
		}
	}
	return count, pinned
}

// membersView names the virtual threads of one row, above their stack. It keeps the reading that it was opened on,
// since the next sample has other threads.
type membersView struct {
	d      *dashboard
	report *profile.ThreadReport
	row    *profile.ThreadInfo
	readAt int
	table  table[profile.VirtualThread, int64]
}

func newMembersView(d *dashboard, report *profile.ThreadReport, row *profile.ThreadInfo) *membersView {
	type member = profile.VirtualThread
	v := &membersView{d: d, report: report, row: row}
	v.table = table[member, int64]{key: func(m member) int64 { return m.ID }, columns: []column[member]{
		{
			title: "ID", width: 10, right: true, text: func(m member) string { return strconv.FormatInt(m.ID, 10) },
			compare: func(a, b member) int { return cmp.Compare(a.ID, b.ID) },
		},
		{title: "THREAD", text: member.Label, compare: func(a, b member) int { return strings.Compare(a.Name, b.Name) }},
	}}
	if row != nil {
		v.readAt = d.rec.End()
		v.table.setRows(slices.Clone(row.Members))
	}
	return v
}

func (v *membersView) title() string { return "Virtual threads" }

func (v *membersView) note() string { return "at " + v.d.clock(v.readAt) }

func (v *membersView) refresh() {}

func (v *membersView) draw(c canvas) {
	head, rest := c.splitTop(1)
	count := fmt.Sprintf("  %s with this stack", text.Thousands(int64(v.row.Size())))
	if named := len(v.row.Members); named < v.row.Size() {
		count += fmt.Sprintf(", %d named here", named)
	}
	head.inset().spans(0, 0, append(threadLine(v.row), span{count, styleDim})...)
	list, stack := rest.splitTop(min(len(v.row.Members)+1, max(rest.height/3, 3)))
	v.table.draw(list)
	stack = stack.heading("Stack").inset()
	lines := v.d.stackLines(v.report, v.row, stack.width)
	for y, line := range lines[:min(len(lines), stack.height)] {
		stack.spans(0, y, line...)
	}
}

func (v *membersView) keys() []binding {
	return append([]binding{
		{keys: "Enter", help: "show this thread, with its whole stack", hint: "open", do: v.table.withSelected(v.open)},
	}, v.table.keys()...)
}

func (v *membersView) open(member profile.VirtualThread) {
	thread := *v.row
	thread.Name, thread.Count = member.Label(), 1
	if thread.Java != nil {
		thread.Java = new(*thread.Java)
		thread.Java.ID = member.ID
	}
	v.d.push(&threadView{d: v.d, report: v.report, thread: &thread, held: v.note()})
}

// virtualFacts take the place of what the OS knows of a platform thread.
func virtualFacts(t *profile.ThreadInfo) (identity, usage [][]span) {
	identity = [][]span{{{"virtual", styleAccent}}}
	if t.IsCoroutine() {
		return [][]span{{{"suspended coroutine", styleAccent}}}, [][]span{figure("with this stack", text.Thousands(int64(t.Size())))}
	}
	if t.Java != nil {
		identity = append(identity, figure("Java", t.Java.State))
		if t.Java.ID != 0 {
			identity = append(identity, figure("id", strconv.FormatInt(t.Java.ID, 10)))
		}
		identity = append(identity, figure("executor", cmp.Or(t.Java.Group, "none")))
	}
	if t.Size() > 1 {
		usage = append(usage, figure("threads with this stack", text.Thousands(int64(t.Size()))))
	}
	if t.Pinned != "" {
		usage = append(usage, []span{{"pinned to its carrier by " + t.Pinned, styleWarn}})
	}
	return identity, usage
}
