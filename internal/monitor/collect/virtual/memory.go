package virtual

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/waiting"
	"jtop/internal/profile"
)

const (
	// A sample seldom meets a small row twice, so its threads are followed. Of a large row a few are, to tell for how
	// long its threads wait.
	maxFollowed, smallRow, followedOfLargeRow = 400, 100, 5
	maxTID                                    = 1 << 30
)

// memory is what one grouped report leaves to the next.
type memory struct {
	readings int
	rows     map[rowKey]*pastRow
	lastTID  int
	waits    map[int64]pastWait // by the threads' ids
	followed []hotspot.VirtualRef
}

type pastRow struct {
	tid    int
	recent profile.StateStrip
	unmet  float64 // the threads that the sampled ones stood for
	slow   bool
}

type pastWait struct {
	trace, imprint uint64
	waiting.Stall
}

// number gives rows their counts, and the ids that they had before. A count that differs from the last by no more than
// the luck of the draw moves only part of the way, so that it can be read.
func (m *memory) number(rows []*row) {
	now, exact := make(map[rowKey]*pastRow, len(rows)), make([]float64, len(rows))
	var sampled, smoothed float64
	for i, w := range rows {
		var unmet, variance float64
		for _, t := range w.threads {
			if weight := t.weight(); weight == 1 {
				exact[i]++
			} else {
				unmet, variance = unmet+weight, variance+weight*weight
			}
		}
		past := m.rows[w.rowKey]
		sampled += unmet
		if past == nil {
			m.lastTID = m.lastTID%maxTID + 1
			past = &pastRow{tid: -m.lastTID}
		} else if math.Abs(unmet-past.unmet) < 4*math.Sqrt(variance) {
			unmet = past.unmet + (unmet-past.unmet)/4
		}
		past.unmet, past.recent, now[w.rowKey] = unmet, past.recent.Push(w.state), past
		smoothed += unmet
	}
	for i, w := range rows {
		past := now[w.rowKey]
		// The sets tell their sizes, so the sample's sum is right.
		w.tid, w.count = past.tid, max(whole(exact[i]+past.unmet*sampled/max(smoothed, 1)), len(w.threads))
	}
	m.rows = now
}

// remember says for how long each row has waited, and chooses whom to follow.
func (m *memory) remember(r *reading, rows []*row, infos []profile.ThreadInfo) {
	now, before := time.Now(), m.waits
	m.waits, m.followed = make(map[int64]pastWait, min(len(r.threads), maxSample)), nil
	var brief []*row
	for i, w := range slices.Backward(rows) {
		info, past := &infos[i], m.rows[w.rowKey]
		info.Recent = past.recent
		if w.trace == nil || w.state <= profile.Queued || w.threads[0].carrier != nil {
			continue
		}
		var known []pastWait
		followed := m.choose(w)
		if !w.on.HoldsUp() {
			continue
		}
		for _, t := range w.threads {
			wait, seen := before[t.ID]
			if !seen || !t.sameWait(wait.trace, wait.imprint) {
				wait = pastWait{trace: t.trace.key, Stall: waiting.Stall{Since: now, Longer: m.readings == 0}}
			}
			if t.stall.Timed {
				wait.Stall = t.stall
			}
			// One that a sample has only just met may have waited for long.
			if seen || !r.coverage.Sampled || t.stall.Timed {
				known = append(known, wait)
			}
			wait.imprint = t.imprint
			if len(m.waits) < maxSample || slices.Contains(followed, t) {
				m.waits[t.ID] = wait
			}
		}
		info.Stall = lasting(info.Stall, known, now, past.slow)
		if info.Stall.For < profile.StuckWait {
			brief = append(brief, w)
		}
	}
	m.readings++
	r.timeBriefWaits(brief)
}

// choose returns the threads of a row to follow. Those that were followed stay so.
func (m *memory) choose(w *row) []*thread {
	threads := slices.Clone(w.threads)
	if w.count > smallRow {
		rand.Shuffle(len(threads), func(i, j int) { threads[i], threads[j] = threads[j], threads[i] })
		chosen := slices.DeleteFunc(slices.Clone(threads), func(t *thread) bool { return !t.exact })
		for _, t := range threads {
			if len(chosen) < followedOfLargeRow && !t.exact {
				chosen = append(chosen, t)
			}
		}
		threads = chosen[:min(len(chosen), smallRow)]
	}
	threads = threads[:min(len(threads), maxFollowed-len(m.followed))]
	for _, t := range threads {
		m.followed = append(m.followed, t.VirtualRef)
	}
	return threads
}

// lasting gives a stall the median length of some waits.
func lasting(stall profile.Stall, waits []pastWait, now time.Time, slow bool) profile.Stall {
	if len(waits) > 0 {
		slices.SortFunc(waits, func(a, b pastWait) int { return a.Since.Compare(b.Since) })
		median := waits[(len(waits)-1)/2]
		median.On, median.Peer = stall.On, stall.Peer
		stall = median.At(now)
		stall.Longer = stall.Longer && stall.For > 0
	}
	if slow {
		stall.For = max(stall.For, profile.SlowWait)
	}
	return stall
}

// timeBriefWaits looks again at a few threads of each row, soon, to tell the next report which waits are slow.
// Reports alone are too far apart to tell half a second from a millisecond.
func (r *reading) timeBriefWaits(rows []*row) {
	const mostRows, ofEach = 16, 7
	if len(rows) == 0 {
		return
	}
	c, looks := r.Collector, map[*pastRow][]thread{}
	var refs []hotspot.VirtualRef
	for _, w := range rows[max(len(rows)-mostRows, 0):] {
		past := r.memory.rows[w.rowKey]
		for _, i := range rand.Perm(min(len(w.threads), maxSample))[:min(len(w.threads), ofEach)] {
			looks[past], refs = append(looks[past], *w.threads[i]), append(refs, w.threads[i].VirtualRef)
		}
	}
	c.env.Go(func() {
		if !collect.Sleep(c.env.Life, profile.SlowWait) {
			return
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		again := c.readAgain(refs)
		for past, threads := range looks {
			unmoved := slices.DeleteFunc(slices.Clone(threads), func(t thread) bool {
				return again[t.ID] == nil || !again[t.ID].sameWait(t.trace.id(), t.imprint)
			})
			past.slow = 2*len(unmoved) >= len(threads)
		}
	})
}
