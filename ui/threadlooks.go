package ui

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// stateLooks give each state a shape as well as a colour, and a rank: the lower, the more it matters.
var stateLooks = [...]struct {
	mark  string
	style tcell.Style
	rank  int
}{
	profile.Blocked:      {"x", styleBad, 0},
	profile.Running:      {"█", styleGood, 1},
	profile.Queued:       {"▄", styleWarn, 2},
	profile.Idle:         {"_", styleAccent, 3},
	profile.TimedWaiting: {"-", styleDim, 4},
	profile.Waiting:      {"·", styleDim, 5},
}

// stateStrip draws one cell a second, the newest on the right.
func (c canvas) stateStrip(strip profile.StateStrip) {
	for ago := range min(c.width, profile.StripLength) {
		if state, known := strip.At(ago); known {
			c.text(c.width-1-ago, 0, stateLooks[state].mark, stateLooks[state].style)
		}
	}
}

// drawSite names a site. The application's own stand out.
func (d *dashboard) drawSite(c canvas, site profile.Call) {
	style := styleDim
	if d.rec.Application.Owns(site.Method) {
		style = stylePlain
	}
	c.text(0, 0, callName(site, c.width), style)
}

// spelledSite is the site as a stack trace has it or, where that does not fit, as short as need be.
func spelledSite(site profile.Call, width int) string {
	if spelled := text.Clean(site.Spelled()); text.Width(spelled) <= width {
		return spelled
	}
	return callName(site, width)
}

func callName(call profile.Call, width int) string {
	line := ""
	if call.Line > 0 {
		line = fmt.Sprint(":", call.Line)
	}
	return text.Shorten(call.Name, width-len(line)) + line
}

// stackLines lays out a thread's stack with the application's frames in bold, or says why it has none.
func (d *dashboard) stackLines(report *profile.ThreadReport, t *profile.ThreadInfo, width int) (lines [][]span) {
	for _, call := range report.StackOf(t) {
		kind, place := kindOf(call.Origin, call.Tier), call.File
		if call.Origin == profile.Java {
			place = call.Place()
		}
		place = text.Fit(place, width/3)
		name := text.Shorten(call.Name, width-len("kern ")-2-text.Width(place))
		style := stylePlain
		if d.rec.Application.Owns(call.Method) {
			style = styleBold
		}
		lines = append(lines, []span{{text.Pad(kind.tag, 5), kind.ink}, {name, style}, {"  " + place, styleDim}})
	}
	if lines != nil {
		return lines
	}
	return [][]span{{{whyNoStack(t), styleDim}}}
}

func whyNoStack(t *profile.ThreadInfo) string {
	switch {
	case t.Virtual && t.State == profile.Queued:
		return "It waits for its first turn on a carrier."
	case t.State <= profile.Queued:
		return "It is running, and has no recent CPU sample."
	case t.Java == nil || t.Role != profile.AppThread:
		return "It runs no Java code."
	case t.OSState != "sleeping":
		return "It is " + t.Doing() + " at a place where its stack cannot be read."
	}
	return "It has no Java frames, or they have not been read yet."
}

// threadLine introduces a thread above its stack.
func threadLine(t *profile.ThreadInfo) []span {
	state := threadState(t)
	state.text = cmp.Or(t.Stall.String(), state.text)
	line := []span{{t.Name, styleBold}, {"  ", stylePlain}, state}
	if t.Sampled {
		line = append(line, span{"  latest sample", styleDim})
	}
	if t.Stale {
		line = append(line, span{"  stale", styleWarn})
	}
	return line
}

// membersText names a group's threads in few words: by pool, where they are many.
func membersText(threads []*profile.ThreadInfo) string {
	var names []string
	for _, pool := range profile.Pools(threads) {
		if pool.Size() == 1 {
			names = append(names, pool.Threads[0].Name)
		} else {
			names = append(names, fmt.Sprintf("%s ×%d", pool.Key, pool.Size()))
		}
	}
	const most = 20
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(names, ", ")
}

// groupLines lays out threads that share a stack.
func (d *dashboard) groupLines(report *profile.ThreadReport, group *profile.ThreadGroup, width int) (lines [][]span) {
	for _, line := range text.Wrap(membersText(group.Threads), width) {
		lines = append(lines, []span{{line, styleBold}})
	}
	return append(lines, d.stackLines(report, group.Threads[0], width)...)
}

// lockName has no address for virtual threads that each wait for an object of their own.
func lockName(lock *profile.LockInfo) string {
	if lock.Address == 0 {
		return lock.Class
	}
	return fmt.Sprintf("%s@%x", lock.Class, lock.Address)
}

func ownerName(report *profile.ThreadReport, lock *profile.LockInfo) span {
	if lock.Owner == 0 {
		return span{lock.NoOwner, styleWarn}
	}
	return span{report.NameOf(lock.Owner), stylePlain}
}
