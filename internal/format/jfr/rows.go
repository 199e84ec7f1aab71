package jfr

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"jtop/internal/profile"
)

const (
	// Past these, the timeline's step doubles. Totals stay exact.
	roomyRows  = 1_500_000
	maxMoments = 20_000
	// fewestMoments keeps a timeline, whatever its rows take.
	fewestMoments = 32
	maxRows       = 32_000_000
)

// rowStore adds up samples that come in any order, in steps of a power of two seconds.
type rowStore struct {
	steps   map[int64]*step
	shift   uint
	count   int
	summed  int // the count when all were last added up
	weights profile.Weights
}

// step holds rows, several of which may still have one key.
type step struct {
	rows   []profile.Row
	summed int
}

func floorSeconds(at time.Duration) int64 { return int64(math.Floor(at.Seconds())) }

func (s *rowStore) indexOf(at time.Duration) int64 { return floorSeconds(at) >> s.shift }

func (s *rowStore) startOf(index int64) time.Duration {
	return time.Duration(index<<s.shift) * time.Second
}

func (s *rowStore) stepAt(index int64) *step {
	if s.steps[index] == nil {
		s.steps[index] = &step{}
	}
	return s.steps[index]
}

func (r *reader) addRow(at time.Duration, row profile.Row) {
	s := &r.rows
	if !s.weights.Add(row.Event, row.Weight) {
		r.fail(errors.New("its values are too large to add up"))
		return
	}
	r.fitSteps()
	step := s.stepAt(s.indexOf(at))
	step.rows, s.count = append(step.rows, row), s.count+1
	if len(step.rows) > 2*step.summed+256 {
		s.sum(step)
	}
	if s.count > max(roomyRows, s.summed+s.summed/2) {
		r.fitRows()
	}
}

// spreadRow gives each step its share of a row that took a while, and the count to the last one.
func (r *reader) spreadRow(from, to time.Duration, row profile.Row) {
	r.fitSteps()
	s, perTime := &r.rows, float64(row.Weight)/float64(max(to-from, 1))
	// What came before the recording began has no step of its own.
	for index := s.indexOf(max(from, r.first)); index < s.indexOf(to) && r.spend(1); index = s.indexOf(from) {
		end := s.startOf(index + 1)
		part := min(int64(float64(end-from)*perTime), row.Weight)
		r.addRow(end-1, profile.Row{Key: row.Key, Weight: part})
		from, row.Weight = end, row.Weight-part
	}
	r.addRow(to, row)
}

func (s *rowStore) sum(step *step) {
	if len(step.rows) == step.summed {
		return
	}
	slices.SortFunc(step.rows, func(a, b profile.Row) int {
		if order := cmp.Compare(uint64(a.Stack)<<32|uint64(a.Thread), uint64(b.Stack)<<32|uint64(b.Thread)); order != 0 {
			return order
		}
		return cmp.Compare(int(a.Event)<<8|int(a.State), int(b.Event)<<8|int(b.State))
	})
	sums := step.rows[:0]
	for _, row := range step.rows {
		if last := len(sums) - 1; last >= 0 && sums[last].Key == row.Key {
			sums[last].Count += min(row.Count, math.MaxUint32-sums[last].Count)
			sums[last].Weight += row.Weight
		} else {
			sums = append(sums, row)
		}
	}
	s.count -= len(step.rows) - len(sums)
	step.rows, step.summed = sums, len(sums)
}

func (r *reader) stepCount() int64 { return r.rows.indexOf(r.last) - r.rows.indexOf(r.first) + 1 }

func (r *reader) fitSteps() {
	for int64((r.last-r.first)/time.Second)>>r.rows.shift > maxMoments {
		r.rows.widen()
	}
}

func (r *reader) fitRows() {
	s := &r.rows
	for _, step := range s.steps {
		s.sum(step)
	}
	for s.count > roomyRows*2/3 && r.stepCount() > 2*fewestMoments {
		s.widen()
	}
	s.summed = s.count
	if s.count > maxRows {
		r.fail(overLimit(maxRows, "rows"))
	}
}

func (s *rowStore) widen() {
	narrow := s.steps
	s.steps, s.shift = map[int64]*step{}, s.shift+1
	for index, half := range narrow {
		step := s.stepAt(index >> 1)
		step.rows, half.rows = slices.Concat(step.rows, half.rows), nil
		s.sum(step)
	}
}

// timeline is the moments of a recording, all of one length.
type timeline struct {
	moments     []profile.Moment
	start, step time.Duration
}

// layOut makes a moment of each step. A last one that is mostly empty joins the one before, in which it would
// not read as a sudden lull.
func (r *reader) layOut() *timeline {
	r.fitSteps()
	s, count := &r.rows, r.stepCount()
	first := s.indexOf(r.first)
	t := &timeline{start: s.startOf(first), step: s.startOf(1)}
	if last := first + count - 1; count > 1 && r.last-s.startOf(last) < t.step/2 {
		before := s.stepAt(last - 1)
		before.rows, count = append(before.rows, s.stepAt(last).rows...), count-1
	}
	t.moments = make([]profile.Moment, count)
	for i := range t.moments {
		step := s.stepAt(first + int64(i))
		s.sum(step)
		t.moments[i] = profile.Moment{Second: i << s.shift, Seconds: 1 << s.shift, Rows: step.rows}
	}
	return t
}

func (t *timeline) indexOf(at time.Duration) int {
	return int(min(max((at-t.start)/t.step, 0), time.Duration(len(t.moments)-1)))
}

func (t *timeline) vitalsAt(at time.Duration) *profile.Vitals {
	return &t.moments[t.indexOf(at)].Vitals
}

// endOf returns when a moment ends.
func (t *timeline) endOf(index int) time.Duration { return t.start + time.Duration(index+1)*t.step }
