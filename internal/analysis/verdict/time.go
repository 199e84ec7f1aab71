package verdict

import (
	"slices"

	"jtop/internal/analysis/waits"
	"jtop/internal/known"
	"jtop/internal/profile"
)

// kindOf is empty for a thread that has nothing to do.
func (s *window) kindOf(t *sighting) profile.TimeKind {
	switch r := s.roleOf(t.stack); {
	case t.State == profile.Queued:
		return profile.InRunQueue
	case t.running():
		return profile.OnCPU
	case t.stall.On == profile.OnNothing, t.stall.On == profile.OnTimer && t.isCoroutine(): // a delay keeps no thread
		return ""
	case t.stall.On == profile.OnTimer && (r.duty == known.OwnLoop || !r.own) && !s.serves(t.stack):
		return "" // between its rounds
	case t.stall.On == profile.OnSocket && s.anyFrame(t.stack, known.IsDatabaseDriver):
		return profile.AtDatabase
	case t.stall.On == profile.OnFuture && waits.AwaitsChild(s.calls(t.stack)):
		return profile.AtProcess
	case t.stall.On != "":
		return profile.TimeKind(t.stall.On)
	case t.stack == profile.EmptyStack || s.marksOf(t.stack)&inJava == 0:
		return ""
	case s.Leaf(t.stack).Tier != profile.JNI, s.marksOf(t.stack)&(stoppingWorld|askingForGC|allocating|deoptimizing) != 0:
		return profile.Paused
	case r.own || r.duty == known.Request:
		return profile.InNative
	}
	return ""
}

func (s *window) anyFrame(stack profile.StackID, fits func(method string) bool) bool {
	for ; stack != profile.EmptyStack; stack = s.Nodes[stack].Parent {
		if fits(s.Methods[s.Leaf(stack).Method].Name) {
			return true
		}
	}
	return false
}

// spot is the same for a reading and a wall-clock sample of one wait, however its frames were compiled.
type spot struct {
	site profile.Call
	leaf string
}

func (s *window) spotOf(t *sighting) spot {
	if t.stack == profile.EmptyStack {
		return spot{}
	}
	return spot{s.siteOf(t), s.innermost(t.stack, func(m *profile.Method) bool { return !m.InJDK() }).Name}
}

// innermost returns the first Java method that fits, or the zero one.
func (s *window) innermost(stack profile.StackID, fits func(*profile.Method) bool) profile.Method {
	for ; stack != profile.EmptyStack; stack = s.Nodes[stack].Parent {
		if method := &s.Methods[s.Leaf(stack).Method]; profile.IsJava(*method) && fits(method) {
			return *method
		}
	}
	return profile.Method{}
}

// account divides all the time that is not idle. CPU samples give the time on a CPU. The rest comes from the event
// wall, or else from the readings, which are far fewer.
func (s *window) account() {
	s.time = s.onCPU
	var covered float64
	for i := range s.moments {
		if s.moments[i].Has(profile.Wall) {
			covered += float64(s.moments[i].Seconds)
		}
	}
	if len(s.ThreadHistory.Readings) > 0 && covered >= s.seconds/2 {
		s.accountWall(covered)
		s.time = append(s.time, s.sightingsOf(func(t *sighting) bool { return s.escapesWall(t) && s.kindOf(t) != "" })...)
		return
	}
	for i := range s.seen {
		t := &s.seen[i]
		if t.queued > 0 {
			s.time = append(s.time, &sighting{Thread: t.Thread, ThreadFacts: &plainFacts[profile.Queued], stack: t.stack, when: t.when, threads: t.queued})
		}
		hasOwnFigure := t.running() && (len(s.onCPU) > 0 || t.queued > 0) && (!t.Virtual || t.State != profile.Queued)
		if !hasOwnFigure && s.kindOf(t) != "" {
			s.time = append(s.time, t)
		}
	}
}

func (s *window) escapesWall(t *sighting) bool {
	return t.isCoroutine() || s.Status.WallLacksWaits && t.State >= profile.Blocked
}

// accountWall takes from the readings what a stack does not tell: the peer, and whether the thread only listens.
func (s *window) accountWall(seconds float64) {
	type key struct {
		spot
		on profile.WaitReason
	}
	read := map[key]sightings{}
	for _, t := range s.sightingsOf(func(t *sighting) bool { return !t.running() }) {
		if on := s.reasonOf(t); on != profile.OnNothing {
			read[key{s.spotOf(t), on}] = append(read[key{s.spotOf(t), on}], t)
		}
	}
	stalls := map[key]profile.Stall{}
	for key, like := range read {
		on := profile.WaitReason(like.commonest(func(t *sighting) string { return string(t.stall.On) }))
		stalls[key] = profile.Stall{On: on, Peer: like.commonest(func(t *sighting) string { return t.stall.Peer })}
	}
	for i := range s.moments {
		for _, row := range s.moments[i].Rows {
			if row.Event != profile.Wall || row.State == profile.Running || s.notOwn[s.Threads[row.Thread].TID] {
				continue
			}
			t := s.sightingOfRow(row.Key)
			if t.stall.On != profile.OnNothing && !t.running() {
				if stall, found := stalls[key{s.spotOf(&t), t.stall.On}]; found {
					t.stall = stall
				}
			}
			if s.kindOf(&t) != "" && (t.Virtual || s.marksOf(t.stack)&inJava != 0) {
				t.threads, t.when = float64(row.Weight)/1e9/seconds, s.readingAfter(&s.moments[i])
				s.time = append(s.time, new(t))
			}
		}
	}
}

// readingAfter returns the bit of the reading that ends a moment.
func (s *window) readingAfter(moment *profile.Moment) uint64 {
	i, _ := slices.BinarySearch(s.readings, int32(moment.End()))
	return 1 << max(len(s.readings)-1-i, 0)
}

// spent returns the time of some kinds.
func (s *window) spent(kinds ...profile.TimeKind) sightings {
	return s.time.where(func(t *sighting) bool { return slices.Contains(kinds, s.kindOf(t)) })
}

// queueOf returns what waits for a group at the window's end.
func (s *window) queueOf(group string) profile.Queue { return queueIn(&s.vitals, group) }

func queueIn(v *profile.Vitals, group string) profile.Queue {
	if i := slices.IndexFunc(v.Threads.Queues, func(q profile.Queue) bool { return q.Group == group }); i >= 0 {
		return v.Threads.Queues[i]
	}
	return profile.Queue{}
}

// backlogged reports whether tasks waited for a group in most of the window.
func (s *window) backlogged(group string) bool {
	var queued int
	for i := range s.moments {
		if queueIn(&s.moments[i].Vitals, group).Length > 0 {
			queued++
		}
	}
	return 2*queued > len(s.moments)
}
