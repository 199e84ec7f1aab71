package ui

import (
	"sync/atomic"
	"time"

	"jtop/internal/analysis/verdict"
	"jtop/internal/monitor/cputime"
	"jtop/internal/profile"
)

// verdicts keeps the verdict in step with the window. The rules never run on the event loop.
type verdicts struct {
	shown *datedVerdict // nil until the first is ready
	busy  bool
	ahead atomic.Pointer[datedVerdict] // of the latest second, so that a tick needs one draw and not two
}

type datedVerdict struct {
	verdict.Verdict
	second int
	ended  bool          // the JVM had, which outdates the verdicts before
	cost   time.Duration // of a live one, which stands for longer the more that is
}

// A live verdict may take so much CPU time for each second that it stands, up to a few seconds.
const (
	budgetOfASecond = 4 * time.Millisecond
	steadyBudget    = budgetOfASecond / 4 // while nothing stirs in the JVM
	longestStanding = 5
)

func (j *datedVerdict) standsFor(rec *profile.Recording, second int) bool {
	if j == nil || j.ended != rec.Status.Exited || second < j.second {
		return false
	}
	budget := budgetOfASecond
	if verdict.Steady(rec) {
		budget = steadyBudget
	}
	return second-j.second <= min(int(j.cost/budget), longestStanding-1)
}

// wholeFile stands for the second at which all of a file is judged.
const wholeFile = -1

func verdictAt(rec *profile.Recording, second int) *datedVerdict {
	if second == wholeFile {
		return &datedVerdict{Verdict: verdict.Over(rec), second: second, ended: rec.Status.Exited}
	}
	return &datedVerdict{Verdict: verdict.At(rec, second), second: second, ended: rec.Status.Exited}
}

// prepare may be called from any goroutine.
func (j *verdicts) prepare(rec *profile.Recording) {
	if j.ahead.Load().standsFor(rec, rec.End()) {
		return
	}
	var found *datedVerdict
	cost := cputime.Of(func() { found = verdictAt(rec, rec.End()) })
	found.cost = cost
	j.ahead.Store(found)
}

// updateVerdict has the verdict follow the window. Until it has, the one before stays on screen.
func (d *dashboard) updateVerdict() {
	j, rec, second := &d.verdicts, d.rec, d.query.To
	if !d.live && d.window == (window{}) {
		second = wholeFile
	}
	switch ahead := j.ahead.Load(); {
	case j.busy || j.shown != nil && j.shown.second == second && j.shown.ended == rec.Status.Exited:
	case !d.rewound() && ahead.standsFor(rec, second):
		j.shown = ahead
	default:
		j.busy = true
		d.spawn(func() {
			found := verdictAt(rec, second)
			d.post(func() {
				j.shown, j.busy = found, false
				d.updateVerdict()
			})
		})
	}
}

func (d *dashboard) findings() []verdict.Finding {
	if d.verdicts.shown == nil {
		return nil
	}
	return d.verdicts.shown.Findings
}

// worst returns the finding for the header, or nil.
func (d *dashboard) worst() *verdict.Finding {
	if d.verdicts.shown == nil {
		return nil
	}
	return d.verdicts.shown.Worst()
}

// headlines reports whether the header shows a finding of the rule.
func (d *dashboard) headlines(rule string) bool { return d.worst() != nil && d.worst().Rule == rule }
