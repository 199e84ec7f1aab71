package ui

import (
	"sync/atomic"
	"time"

	"jtop/internal/analysis/verdict"
	"jtop/internal/monitor/cputime"
	"jtop/internal/profile"
)

// judging keeps the verdict in step with the window. The rules never run on the event loop.
type judging struct {
	shown *judgement // nil until the first is ready
	busy  bool
	ahead atomic.Pointer[judgement] // of the latest second, so that a tick needs one draw and not two
}

type judgement struct {
	verdict.Verdict
	second int
	lasts  int // further seconds for which it stands, as it was costly to make
}

// A live verdict may take so much CPU time for each second that it stands, up to a few seconds.
const (
	budgetOfASecond = 4 * time.Millisecond
	longestStanding = 5
)

func (j *judgement) standsFor(second int) bool {
	return j != nil && j.second <= second && second <= j.second+j.lasts
}

// wholeFile stands for the second at which all of a file is judged.
const wholeFile = -1

func judge(rec *profile.Recording, second int) *judgement {
	if second == wholeFile {
		return &judgement{Verdict: verdict.Over(rec), second: second}
	}
	return &judgement{Verdict: verdict.At(rec, second), second: second}
}

// judgeAhead may be called from any goroutine.
func (j *judging) judgeAhead(rec *profile.Recording) {
	if j.ahead.Load().standsFor(rec.End()) {
		return
	}
	var found *judgement
	cost := cputime.Of(func() { found = judge(rec, rec.End()) })
	found.lasts = min(int(cost/budgetOfASecond), longestStanding-1)
	j.ahead.Store(found)
}

// rejudge has the verdict follow the window. Until it has, the one before stays on screen.
func (d *dashboard) rejudge() {
	j, rec, second := &d.judging, d.rec, d.query.To
	if !d.live && d.window == (window{}) {
		second = wholeFile
	}
	switch ahead := j.ahead.Load(); {
	case j.busy || j.shown != nil && j.shown.second == second:
	case !d.rewound() && ahead.standsFor(second):
		j.shown = ahead
	default:
		j.busy = true
		d.spawn(func() {
			found := judge(rec, second)
			d.post(func() {
				j.shown, j.busy = found, false
				d.rejudge()
			})
		})
	}
}

func (d *dashboard) findings() []verdict.Finding {
	if d.judging.shown == nil {
		return nil
	}
	return d.judging.shown.Findings
}

// worst returns the finding for the header, or nil.
func (d *dashboard) worst() *verdict.Finding {
	if d.judging.shown == nil {
		return nil
	}
	return d.judging.shown.Worst()
}

// headlines reports whether the header shows a finding of the rule.
func (d *dashboard) headlines(rule string) bool { return d.worst() != nil && d.worst().Rule == rule }
