package store

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

func TestTheLogKeepsEachKind(t *testing.T) {
	s := New(history.MinBudget)
	s.Log(profile.LogThread, strings.Repeat("é", 10*maxLogCharacters))
	for i := range 3 * maxLogEntriesOfAKind {
		s.Log(profile.LogCompile, fmt.Sprint(i))
	}
	log := s.LogEntries()
	if len(log) != 1+maxLogEntriesOfAKind || log[0].Text != strings.Repeat("é", maxLogCharacters) || log[1].Text != fmt.Sprint(2*maxLogEntriesOfAKind) {
		t.Errorf("%d entries, from %v", len(log), log[:2])
	}
}

func TestLatestDoesNotWaitForAChange(t *testing.T) {
	s := New(history.MinBudget)
	s.Update(func(r *history.Recorder) { r.Status.Samples = 1 })
	before := s.Latest()
	before.Status.Hz = 7 // a caller's copy is its own
	s.Update(func(r *history.Recorder) {
		r.Status.Samples = 2
		if during := s.Latest(); during.Status.Samples != 1 || during.Status.Hz != 0 {
			t.Errorf("during a change: %+v", during.Status)
		}
	})
	if before.Status.Samples != 1 || s.Latest().Status.Samples != 2 {
		t.Errorf("got %d and then %d samples", before.Status.Samples, s.Latest().Status.Samples)
	}
}

func TestProblemsComeWorstFirstAndGoSingly(t *testing.T) {
	s := New(history.MinBudget)
	s.SetProblem(Topic{Remark, "a"}, "a remark")
	s.SetProblem(Topic{Degraded, "b"}, "slow")
	s.SetProblem(Topic{Broken, "c"}, "broken")
	s.SetProblem(Topic{Degraded, "b"}, "")
	if got := s.Current().Status.Problem; got != "broken; a remark" {
		t.Errorf("got %q", got)
	}
}

func TestAPauseIsBilledToTheSecondsItTook(t *testing.T) {
	s := New(history.MinBudget)
	for second, paused := range []time.Duration{0, 100 * time.Millisecond, 0, 2500 * time.Millisecond} {
		s.Update(func(r *history.Recorder) { r.Vitals.Heap.Paused = paused })
		s.Seal(second + 1)
	}
	var got []float64
	for _, moment := range s.Current().Moments {
		got = append(got, math.Round(moment.Peaks().Paused))
	}
	if want := []float64{0, 60, 100, 100}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestReportsNeverGoBackDuringAChange(t *testing.T) {
	s, application := New(history.DefaultBudget), &profile.Application{}
	s.Update(func(r *history.Recorder) { r.Application = application })
	s.Reports()
	s.Update(func(*history.Recorder) {
		if s.Reports().Application != application {
			t.Error("the application was known, and then not")
		}
	})
}
