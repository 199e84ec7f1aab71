package ui

import (
	"sync/atomic"

	"jtop/internal/profile"
	"jtop/internal/verdict"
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
}

// wholeFile stands for the second at which all of a file is judged.
const wholeFile = -1

func judge(rec *profile.Recording, second int) *judgement {
	if second == wholeFile {
		return &judgement{verdict.Over(rec), second}
	}
	return &judgement{verdict.At(rec, second), second}
}

// judgeAhead may be called from any goroutine.
func (j *judging) judgeAhead(rec *profile.Recording) {
	if ahead := j.ahead.Load(); ahead == nil || ahead.second != rec.End() {
		j.ahead.Store(judge(rec, rec.End()))
	}
}

// rejudge has the verdict follow the window. Until it has, the one before stays on screen.
func (d *dashboard) rejudge() {
	j, rec, second := &d.judging, d.rec, d.query.To
	if !d.live && d.window == (window{}) {
		second = wholeFile
	}
	switch ahead := j.ahead.Load(); {
	case j.busy || j.shown != nil && j.shown.second == second:
	case ahead != nil && ahead.second == second:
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
