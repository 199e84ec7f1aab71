package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// activity is a thread's state in few letters, for counting a pool's threads. The lower, the more it matters.
type activity int

const (
	stuck activity = iota
	blocked
	running
	waiting
	idling
)

var activityLooks = [...]span{
	stuck: {"stuck", styleBad}, blocked: {"blk", styleBad}, running: {"run", styleGood}, waiting: {"wait", styleDim}, idling: {"idle", styleDim},
}

func activityOf(t *profile.ThreadInfo) activity {
	switch on := t.Stall.On; {
	case t.Stall.Stuck():
		return stuck
	case t.Pinned != "":
		return blocked
	case on == profile.OnNothing:
		return idling
	case t.State == profile.Blocked:
		return blocked
	case t.State <= profile.Queued:
		return running
	case on == "" && t.State == profile.Idle:
		return idling
	}
	return waiting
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
		counts[activityOf(t)] += t.Size()
		alike = alike && t.Stall.On == first.Stall.On && activityOf(t) == activityOf(first)
	}
	if alike {
		c.spans(0, 0, threadState(longestStalled(group.Threads)))
		return
	}
	x := 0
	for i, count := range counts {
		if part := fmt.Sprint(count, " ", activityLooks[i].text); count > 0 && (x == 0 || x+len(part) <= c.width) {
			x = c.text(x, 0, part, activityLooks[i].style) + 1
		}
	}
}

func longestStalled(threads []*profile.ThreadInfo) *profile.ThreadInfo {
	return slices.MaxFunc(threads, func(a, b *profile.ThreadInfo) int { return cmp.Compare(a.Stall.For, b.Stall.For) })
}

// party is the threads of a pool that do the same thing at the same line.
type party struct {
	*profile.ThreadInfo // the one that has waited longest
	size                int
	site                profile.Call
}

// parties divides threads by what they do and where. Those with work come first, and of those the most.
func (d *dashboard) parties(threads []*profile.ThreadInfo) []party {
	type key struct {
		activity activity
		on       profile.WaitReason
		site     profile.Call
	}
	var parties []party
	indexes := map[key]int{}
	for _, t := range threads {
		k := key{activityOf(t), t.Stall.On, d.siteOf(t)}
		i, known := indexes[k]
		if !known {
			i, indexes[k], parties = len(parties), len(parties), append(parties, party{ThreadInfo: t, site: k.site})
		}
		if parties[i].size += t.Size(); t.Stall.For > parties[i].Stall.For {
			parties[i].ThreadInfo = t
		}
	}
	rest := func(p party) int {
		if activityOf(p.ThreadInfo) == idling || p.site.Name == "" {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(parties, func(a, b party) int { return cmp.Or(rest(a)-rest(b), b.size-a.size) })
	return parties
}

// draw spells out in one line what the party does, and where.
func (p party) draw(c canvas, report *profile.ThreadReport, counted bool) {
	x := 0
	if counted {
		x = c.text(0, 0, fmt.Sprintf("%3d ", p.size), styleBold)
	}
	doing := threadState(p.ThreadInfo)
	doing.text = cmp.Or(p.Stall.String(), doing.text)
	if note := report.Note(p.ThreadInfo); note != "" && !strings.Contains(note, doing.text) && !strings.HasPrefix(note, doing.text) {
		doing.text += ", " + note
	} else if note != "" {
		doing.text = note
	}
	x = c.text(x, 0, text.Fit(doing.text, c.width*3/5), doing.style)
	if p.site.Name != "" {
		x = c.text(x, 0, " at ", styleDim)
		c.text(x, 0, spelledSite(p.site, c.width-x), stylePlain)
	}
}
