package verdict

import (
	"testing"
	"time"

	"jtop/internal/profile"
)

func TestAJVMIsSteadyOnlyLongAfterItsLastChange(t *testing.T) {
	for name, change := range map[string]func(*profile.Vitals){
		"CPU":    func(v *profile.Vitals) { v.Threads.CPU = 200 },
		"stuck":  func(v *profile.Vitals) { v.Threads.Stuck = 1 },
		"locks":  func(v *profile.Vitals) { v.Threads.Blocked = 2 },
		"queue":  func(v *profile.Vitals) { v.Threads.Queues = []profile.Queue{{Group: "mail-*", Length: 1}} },
		"pauses": func(v *profile.Vitals) { v.Heap.Paused = time.Second / 5 },
	} {
		const changesAt = 20
		for seconds, want := range map[int]bool{0: false, Window: false, changesAt: true, changesAt + 1: false, changesAt + Window: false, 2 * changesAt: true} {
			r := record(seconds, func(s *stage) {
				s.Vitals.Threads.CPU = float64(90 + s.second%3*10)
				if s.second >= changesAt {
					change(&s.Vitals)
				}
			})
			if Steady(r) != want {
				t.Errorf("%s, after %d s: want %v", name, seconds, want)
			}
		}
	}
}
