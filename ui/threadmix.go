package ui

import (
	"cmp"
	"fmt"
	"strings"

	"jtop/internal/profile"
	"jtop/internal/text"
)

var activityLooks = [...]span{
	profile.IsStuck:   {"stuck", styleBad},
	profile.IsBlocked: {"blk", styleBad},
	profile.IsRunning: {"run", styleGood},
	profile.IsWaiting: {"wait", styleDim},
	profile.IsIdle:    {"idle", styleDim},
}

// threadState says what a thread does. One that waits in the middle of work is never called idle.
func threadState(t *profile.ThreadInfo) span {
	switch {
	case t.Pinned != "" && !t.Stall.On.HoldsUp():
		return span{"pinned", styleBad}
	case t.Pinned != "":
		return span{strings.TrimSpace(fmt.Sprint("pinned ", t.Stall.On, " ", t.Stall.Age())), styleBad}
	case t.Stall.Stuck():
		return span{strings.TrimSpace(fmt.Sprint("stuck ", t.Stall.On, " ", t.Stall.Age())), styleBad}
	case t.Stall.On.HoldsUp() && t.State != profile.Blocked:
		return span{"waits " + string(t.Stall.On), styleWarn}
	}
	return span{t.Doing(), stateLooks[t.State].style}
}

// drawMix draws the state that all of a group's threads share, or else counts them, the worst first.
func (c canvas) drawMix(group *profile.ThreadGroup) {
	var counts [len(activityLooks)]int
	first, alike := group.Threads[0], true
	for _, t := range group.Threads {
		counts[t.Activity()] += t.Size()
		alike = alike && t.Stall.On == first.Stall.On && t.Activity() == first.Activity()
	}
	if alike {
		c.spans(0, 0, threadState(profile.LongestStalled(group.Threads)))
		return
	}
	x := 0
	for i, count := range counts {
		if part := fmt.Sprint(count, " ", activityLooks[i].text); count > 0 && (x == 0 || x+len(part) <= c.width) {
			x = c.text(x, 0, part, activityLooks[i].style) + 1
		}
	}
}

func (d *dashboard) bySite(threads []*profile.ThreadInfo) []profile.SiteGroup {
	return d.threadReport().GroupBySite(threads, d.rec.Application)
}

// drawSiteGroup spells out in one line what the threads do, and where.
func (d *dashboard) drawSiteGroup(c canvas, group profile.SiteGroup, counted bool) {
	x, thread := 0, group.Longest
	if counted {
		x = c.text(0, 0, fmt.Sprintf("%3d ", group.Size()), styleBold)
	}
	doing := threadState(thread)
	doing.text = cmp.Or(thread.Stall.String(), doing.text)
	switch note := d.threadReport().Note(thread); {
	case note == "":
	case thread.Stall.On.HoldsUp() || thread.Pinned == "" && thread.State != profile.Blocked:
		doing.text += ", " + note
	default: // the note says the state too
		doing.text = note
	}
	x = c.text(x, 0, text.Fit(doing.text, c.width*3/5), doing.style)
	if site := d.siteOf(thread); site.Name != "" {
		x = c.text(x, 0, " at ", styleDim)
		c.text(x, 0, spelledSite(site, c.width-x), stylePlain)
	}
}
