package ui

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/profile"
	"jtop/internal/text"
)

const stateWidth = 18

func (v *threadsView) columns() []column[threadRow] {
	cpu := percentColumn("CPU%", 0, profile.ThreadRates.CPU)
	cpu.compare = func(a, b threadRow) int {
		if v.ranks != nil { // a culprit that sleeps matters more than a victim that polls
			return byPercent(math.Floor(a.CPU()/5), math.Floor(b.CPU()/5))
		}
		return cmp.Or(byPercent(a.prominence(), b.prominence()), urgency(a.ThreadInfo)-urgency(b.ThreadInfo))
	}
	return []column[threadRow]{
		{title: "TID", width: 7, right: true, needs: 120, text: threadRow.tid, style: dimRow, compare: func(a, b threadRow) int { return a.TID - b.TID }},
		javaColumn("ID", 5, 190, func(j *profile.JavaThread) string { return strconv.FormatInt(j.ID, 10) }),
		cpu,
		percentColumn("USR%", 170, func(r profile.ThreadRates) float64 { return r.User }),
		percentColumn("SYS%", 130, func(r profile.ThreadRates) float64 { return r.System }),
		percentColumn("RUNQ%", 100, func(r profile.ThreadRates) float64 { return r.RunQueue }),
		{
			title: "ALLOC/s", width: 8, right: true, needs: 90, text: threadRow.allocation,
			compare: func(a, b threadRow) int { return cmp.Compare(b.rates().Allocation, a.rates().Allocation) },
		},
		javaColumn("JAVA", 13, 170, func(j *profile.JavaThread) string { return j.State }),
		{
			title: "STATE", width: stateWidth, draw: drawState,
			compare: func(a, b threadRow) int {
				return cmp.Or(cmp.Compare(a.Activity(), b.Activity()), cmp.Compare(b.Stall.For, a.Stall.For),
					stateLooks[a.State].rank-stateLooks[b.State].rank)
			},
		},
		{title: "RECENT", width: 10, needs: 110, draw: func(c canvas, r threadRow) { c.stateStrip(r.Recent) }},
		javaColumn("GROUP", 10, 210, func(j *profile.JavaThread) string { return j.Group }),
		{title: "THREAD", draw: v.drawName, compare: func(a, b threadRow) int { return strings.Compare(a.name(), b.name()) }},
		{title: "WHERE", draw: func(c canvas, r threadRow) { v.d.drawSite(c, v.d.siteOf(v.d.bySite(r.threads())[0].Longest)) }},
		{title: "PEER", width: 21, needs: 150, style: dimRow, text: threadRow.peer},
	}
}

// prominence is the row's CPU, but enough to put stuck threads above those that barely run.
func (r threadRow) prominence() float64 {
	if r.Stall.Stuck() {
		return max(r.rates().CPU(), 1)
	}
	return r.rates().CPU()
}

func drawState(c canvas, r threadRow) {
	if r.pool != nil {
		c.drawMix(r.pool)
	} else {
		c.spans(0, 0, threadState(r.ThreadInfo))
	}
}

// peer is the socket or file that the row's threads have waited for longest.
func (r threadRow) peer() string {
	var longest profile.Stall
	for _, t := range r.threads() {
		if t.Stall.Peer != "" && t.Stall.For >= longest.For {
			longest = t.Stall
		}
	}
	return longest.Peer
}

func dimRow(threadRow) tcell.Style { return styleDim }

func percentColumn(title string, needs int, pick func(profile.ThreadRates) float64) column[threadRow] {
	return column[threadRow]{
		title: title, width: len(title) + 1, right: true, needs: needs,
		text: func(r threadRow) string { return percentText(pick(r.rates())) },
		style: func(r threadRow) tcell.Style {
			if pick(r.rates()) < 0.05 {
				return styleDim
			}
			return stylePlain
		},
		compare: func(a, b threadRow) int { return byPercent(pick(a.rates()), pick(b.rates())) },
	}
}

func percentText(percent float64) string {
	if percent >= 999.95 {
		return fmt.Sprintf("%.0f", percent)
	}
	return fmt.Sprintf("%.1f", percent)
}

func javaColumn(title string, width, needs int, pick func(*profile.JavaThread) string) column[threadRow] {
	return column[threadRow]{title: title, width: width, needs: needs, style: dimRow, text: func(r threadRow) string {
		if r.Java == nil || r.pool != nil || title == "ID" && r.Java.ID == 0 {
			return ""
		}
		return pick(r.Java)
	}}
}

func (r threadRow) tid() string {
	if r.pool != nil || r.TID <= 0 {
		return ""
	}
	return strconv.Itoa(r.TID)
}

func (r threadRow) allocation() string {
	if r.rates().Allocation == 0 {
		return ""
	}
	return text.Bytes(r.rates().Allocation)
}

func (v *threadsView) drawName(c canvas, r threadRow) {
	name := span{v.table.fit(threadRow.name, r, c.width), stylePlain}
	var notes []string
	if r.Role != profile.AppThread {
		name.style, notes = styleTeal, append(notes, "["+string(r.Role)+"]")
	}
	if tag := virtualTag(r.ThreadInfo); r.Virtual && tag != "" {
		notes = append(notes, tag)
	}
	if r.size() > 1 {
		size := fmt.Sprintf(" ×%d", r.size())
		c.spans(0, 0, span{v.table.fit(threadRow.name, r, c.width-text.Width(size)), name.style.Bold(true)}, span{size, styleAccent},
			span{" " + strings.Join(notes, " "), styleDim})
		return
	}
	if note := v.d.threadReport().Note(r.ThreadInfo); note != "" {
		notes = append(notes, "("+note+")")
	}
	const leastNote = 16 // less would end before the name of a lock or its owner
	if x, note := c.spans(0, 0, name), strings.Join(notes, " "); x+min(len(note), leastNote) < c.width {
		c.text(x+1, 0, note, styleDim)
	}
}
