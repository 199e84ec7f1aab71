package jfr

import (
	"cmp"
	"math"
	"slices"
	"time"

	"jtop/internal/profile"
)

// Some of the JDK's events stand for more or less than they say. This file corrects their weights.

// countTurns finds how long each sample stands for. At each tick JFR takes only a few threads, going round the JVM's
// list, so a thread waits for its next turn the longer the more there are. That list is in the order of the threads'
// start, or the reverse, and so a round ends where their OS ids turn back.
func (r *reader) countTurns(of timer, threadsPerTick int) {
	var ticks []*tick
	for i := range r.sampling.unweighed {
		if t := &r.sampling.unweighed[i]; t.timer == of {
			ticks = append(ticks, t)
		}
	}
	slices.SortStableFunc(ticks, func(a, b *tick) int { return cmp.Compare(a.at, b.at) })
	step := func(i int) int { return cmp.Compare(r.Threads[ticks[i].thread].TID, r.Threads[ticks[i-1].thread].TID) }
	rising := 0
	for i := 1; i < len(ticks); i++ {
		rising += step(i)
	}
	direction := cmp.Or(cmp.Compare(rising, 0), 1)
	for begin, i := 0, 1; i <= len(ticks); i++ {
		if i < len(ticks) && step(i) == direction {
			continue
		}
		for _, t := range ticks[begin:i] {
			t.turns = float32(i-begin) / float32(threadsPerTick)
		}
		begin = i
	}
}

// allocator holds back a thread's first allocation sample. A sample weighs all that its thread has allocated since the
// one before, so the first has the thread's whole life before the recording too.
type allocator struct {
	isNew   bool // it began during the recording
	first   profile.Row
	firstAt time.Duration

	later, laterBytes int64
}

func (r *reader) allocatorOf(thread profile.ThreadID) *allocator {
	if r.allocators[thread] == nil {
		r.allocators[thread] = &allocator{}
	}
	return r.allocators[thread]
}

func (r *reader) readAllocationSample(event value) {
	if r.readOwn(event) || r.sampling.hasTLABs {
		return
	}
	at, row := r.timeOf(event), r.rowOf(event, profile.Alloc, event.get("objectClass"), event.get("weight").amount())
	a := r.allocatorOf(row.Thread)
	if a.first.Count == 0 || at < a.firstAt {
		a.first, a.firstAt, row, at = row, at, a.first, a.firstAt
	}
	if row.Count > 0 {
		a.later, a.laterBytes = a.later+1, a.laterBytes+row.Weight
		r.addRow(at, row)
	}
}

// addFirstAllocations lets an old thread's first sample weigh no more than the mean of its others.
func (r *reader) addFirstAllocations() {
	for _, a := range r.allocators {
		if !a.isNew {
			a.first.Weight = min(a.first.Weight, max(a.laterBytes/max(a.later, 1), 1))
		}
		if a.first.Weight > 0 {
			r.addRow(a.firstAt, a.first)
		}
	}
}

func (r *reader) readExceptionCount(event value) { r.takeField(&r.jvm.exceptions, event, "throwables") }

// scaleExceptions brings the exceptions that JFR has throttled up to the JVM's count of all.
func (r *reader) scaleExceptions(t *timeline) {
	counted := r.jvm.exceptions
	counted.sort()
	if len(counted) < 2 || !r.sampling.throttlesExceptions {
		return
	}
	for i := range t.moments {
		var sampled float64
		for _, row := range t.moments[i].Rows {
			if row.Event == profile.Exception {
				sampled += float64(row.Weight)
			}
		}
		// A moment beyond the counts takes the rate of the nearest second that has them.
		first, last := counted[0].at, counted[len(counted)-1].at
		from := max(min(t.endOf(i-1), last-t.step), first)
		to := min(from+t.step, last)
		recorded := min(t.endOf(i), r.last) - max(t.endOf(i-1), r.first)
		all := min(float64(counted.growth(from, to))*recorded.Seconds()/max(to-from, time.Millisecond).Seconds(), 1<<44)
		if sampled == 0 || all <= sampled {
			continue
		}
		for j, row := range t.moments[i].Rows {
			if row.Event == profile.Exception {
				t.moments[i].Rows[j].Weight = int64(math.Round(float64(row.Weight) * all / sampled))
			}
		}
	}
}
