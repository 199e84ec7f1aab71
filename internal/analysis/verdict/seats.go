package verdict

import (
	"slices"
	"strings"

	"jtop/internal/analysis/waits"
	"jtop/internal/profile"
)

// seat is a thread of the application, or a row of virtual ones, in one place during some of the scene's readings.
type seat struct {
	profile.Thread
	*profile.ThreadFacts
	stack profile.StackID
	stall profile.Stall // at the last of the readings
	when  uint64        // a bit for each reading, the latest lowest
	lock  int64
	owner int
	pool  string // see poolOf

	// These are means over all of the scene's readings.
	threads   float64
	busy      float64 // cores that it used or waited for
	used      float64 // cores
	allocated float64 // bytes a second
}

func (t *seat) size() float64 { return float64(max(t.Count, 1)) }

func (t *seat) running() bool { return t.State <= profile.Queued || t.Sampled }

// working reports whether the thread has something to do, even if that is to sleep.
func (t *seat) working() bool { return t.stall.On != profile.OnNothing }

const maxReadings = 32

// seatThreads takes the threads from their history or, in a file that has none, from its samples of waiting.
func (s *scene) seatThreads() {
	h := &s.ThreadHistory
	// A reading is made at the end of a second, and may bear the number of the next.
	first, _ := slices.BinarySearch(h.Readings, int32(s.from))
	end, _ := slices.BinarySearch(h.Readings, int32(s.to+1))
	s.readings = h.Readings[max(first, end-maxReadings):end]
	if len(s.readings) == 0 {
		s.seatSamples()
		return
	}
	type posture struct {
		stack  profile.StackID
		state  profile.State
		worker bool
	}
	obstacles := map[posture]profile.WaitReason{}
	s.seats = make([]seat, 0, s.vitals.Threads.Total)
	for stay := range h.AllSpans {
		if stay.Until <= s.readings[0] || stay.From > s.readings[len(s.readings)-1] {
			continue
		}
		if h.Facts[stay.Facts].Role != profile.AppThread && s.Threads[stay.Thread].Name != "VM Thread" {
			continue
		}
		t := seat{Thread: s.Threads[stay.Thread], ThreadFacts: &h.Facts[stay.Facts], stack: stay.Stack, lock: stay.Lock, owner: int(stay.Owner)}
		part := 0.0
		for i, reading := range s.readings {
			if stay.From <= reading && reading < stay.Until {
				t.when, t.stall = t.when|1<<(len(s.readings)-1-i), t.Stall.At(reading)
				part += 1 / float64(len(s.readings))
			}
		}
		if key := (posture{t.stack, t.State, t.IsWorker()}); t.stall.On == "" && !t.running() { // as in an older snapshot
			if _, known := obstacles[key]; !known {
				obstacles[key] = waits.ReasonOf(s.Application, s.calls(key.stack), key.state, key.worker)
			}
			t.stall.On = obstacles[key]
		}
		t.threads, t.allocated = part*t.size(), part*float64(stay.AllocatedKiB)*1024
		t.used = part * (float64(stay.User) + float64(stay.System)) / 1000
		t.busy = t.used + part*float64(stay.RunQueue)/1000
		switch {
		case t.when == 0:
		case t.Role == profile.AppThread:
			s.seats = append(s.seats, t)
		default:
			s.vmThread = append(s.vmThread, new(t))
		}
	}
}

// seatSamples treats each moment as a reading. An imported profile is one moment, which stands for several.
func (s *scene) seatSamples() {
	event := profile.Wall
	if len(s.weigh(event, 0)) == 0 {
		event = profile.Lock
	}
	if !s.timed && len(s.cpu) == 0 || len(s.moments) > maxReadings {
		return
	}
	places := map[profile.Key]int{}
	for i := range s.moments {
		for _, row := range s.moments[i].Rows {
			if row.Event != event {
				continue
			}
			if _, known := places[row.Key]; !known {
				places[row.Key] = len(s.seats)
				s.seats = append(s.seats, s.seatOfRow(row.Key))
			}
			t := &s.seats[places[row.Key]]
			t.threads += s.cores(float64(row.Weight))
			t.when |= 1 << (len(s.moments) - 1 - i)
		}
	}
	for i := 0; i < len(s.moments) && len(s.seats) > 0; i++ {
		s.readings = append(s.readings, int32(s.moments[i].Second))
	}
}

func (s *scene) seatOfRow(key profile.Key) seat {
	t := seat{Thread: s.Threads[key.Thread], ThreadFacts: &profile.ThreadFacts{State: key.State}, stack: key.Stack}
	calls := s.calls(key.Stack)
	if len(calls) > 0 && calls[0].Origin == profile.Class {
		t.LockClass = calls[0].Name
	}
	if key.Event == profile.Lock && (t.running() || !strings.Contains(t.LockClass, "Condition") && t.State == profile.Idle) {
		t.State = profile.Blocked
	}
	t.stall.On = waits.ReasonOf(s.Application, calls, t.State, t.IsWorker())
	return t
}
