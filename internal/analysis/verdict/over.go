package verdict

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"jtop/internal/profile"
)

// maxEarlier bounds the findings that had passed by a recording's end.
const maxEarlier = 12

// Over judges every second of a recording: how it ends, and what was wrong earlier and had passed by then.
func Over(recording *profile.Recording) Verdict { return allAlive(recording).withDeath(recording) }

func allAlive(recording *profile.Recording) Verdict {
	verdict := alive(recording, recording.End())
	if len(recording.Moments) == 0 {
		return verdict
	}
	current := len(verdict.Findings)
	// lastsFrom is, for each finding, the start of the earliest window of its unbroken run.
	lastsFrom := slices.Repeat([]int{verdict.From}, current)
	for _, judge := range atEach(recording, windowEnds(recording, verdict.To)) {
		earlier := judge()
		for _, then := range earlier.Findings {
			i := len(verdict.Findings) - 1 // the last that is alike is the worst, and the nearest in time
			for i >= 0 && (verdict.Findings[i].Rule != then.Rule || verdict.Findings[i].Focus.Site.Method != then.Focus.Site.Method) {
				i--
			}
			switch {
			case i >= 0 && then.Second >= lastsFrom[i]:
				verdict.Findings[i].extend(then, i >= current)
				lastsFrom[i] = earlier.From
			case i >= 0 && verdict.Findings[i].Severity >= then.Severity, then.Severity == Note:
			default:
				then.until = cmp.Or(then.until, then.Second)
				verdict.Findings, lastsFrom = append(verdict.Findings, then), append(lastsFrom, earlier.From)
			}
		}
		verdict.Unchecked = slices.DeleteFunc(verdict.Unchecked, func(lacking Unchecked) bool {
			return !slices.ContainsFunc(earlier.Unchecked, func(then Unchecked) bool { return then.Rule == lacking.Rule })
		})
	}
	verdict.From = recording.Moments[0].Second
	for i := current; i < len(verdict.Findings); i++ {
		f := &verdict.Findings[i]
		f.say("That was until about %s, and no longer so at the end.", clock(recording, f.until))
	}
	bySeverity(verdict.Findings[current:])
	verdict.Findings = verdict.Findings[:min(len(verdict.Findings), current+maxEarlier)]
	bySeverity(verdict.Findings)
	for i := range verdict.Findings {
		verdict.Findings[i].date(recording)
	}
	return verdict
}

// extend takes in the same finding from the window before. One that has passed is told as it was at its worst.
func (f *Finding) extend(earlier Finding, passed bool) {
	if passed && byHarm(earlier, *f) < 0 {
		earlier.until = f.until
		*f, earlier = earlier, *f
	}
	f.Began = min(f.Began, earlier.Began)
	if f.Cause == "" {
		f.Severity = max(f.Severity, earlier.Severity)
	}
}

// windowEnds lists the ends of windows that overlap by half, the latest first, down to the recording's start.
func windowEnds(recording *profile.Recording, end int) (ends []int) {
	first := recording.Moments[0].Second
	for _, moment := range slices.Backward(recording.Moments) {
		if end <= first+Window {
			break
		}
		if moment.End() <= end-Window/2 || moment.End() < end && moment.End() <= first+Window {
			end = moment.End()
			ends = append(ends, end)
		}
	}
	return ends
}

// atEach judges some windows. A second goroutine works towards the caller from the far end.
func atEach(recording *profile.Recording, ends []int) (verdicts []func() Verdict) {
	for _, second := range ends {
		verdicts = append(verdicts, sync.OnceValue(func() Verdict { return newWindow(recording, second).findings() }))
	}
	go func() {
		defer func() { _ = recover() }() // the caller gets the same panic, and can save the history
		for _, judge := range slices.Backward(verdicts) {
			judge()
		}
	}()
	return verdicts
}

func clock(recording *profile.Recording, second int) string {
	return recording.Start.Add(time.Duration(second) * time.Second).Format(time.TimeOnly)
}

// date words when the finding began.
func (f *Finding) date(recording *profile.Recording) {
	first := recording.Moments[0].Second
	f.Began = max(f.Began, first)
	switch {
	case len(recording.Moments) == 1:
	case f.Began <= first+1:
		f.Began, f.Since = first, "since before the recording"
	default:
		f.Since = "since " + clock(recording, f.Began)
	}
}
