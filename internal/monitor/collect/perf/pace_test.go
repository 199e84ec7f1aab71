package perf

import (
	"strings"
	"testing"
	"time"
)

func TestAuditShowsOnlyRealGaps(t *testing.T) {
	const period = 5 * time.Millisecond
	var a audit
	var used, sampled time.Duration
	run := func(seconds int, seen time.Duration) (problem string) {
		for range seconds {
			used, sampled = used+time.Second, sampled+seen
			problem = a.add(used, sampled, period)
		}
		return problem
	}
	if problem := run(1000, 980*time.Millisecond); problem != "" {
		t.Errorf("a gap of 2%%: %s", problem)
	}
	if problem := run(5, 500*time.Millisecond); !strings.Contains(problem, "miss 2.68 s of the JVM's last 14.0 s") {
		t.Errorf("a fresh gap after a long run: %q", problem)
	}
	if problem := run(recentMarks, time.Second); problem != "" {
		t.Errorf("a gap that has closed, and is small in the whole: %s", problem)
	}
	a = audit{}
	run(10, 0)
	if run(2*recentMarks, time.Second) == "" {
		t.Error("an old gap that is large in the whole is not shown")
	}
}

func TestPaceWaitsLongerAfterRisingTooSoon(t *testing.T) {
	var p pace
	at := func(seconds float64) time.Time { return time.Unix(1e9, int64(seconds*1e9)) }
	if p.overloaded(at(0)) || p.overloaded(at(0.1)) || p.overloaded(at(10)) {
		t.Error("a single stall lowers the rate")
	}
	if !p.overloaded(at(10.6)) || p.recovered(at(12)) || !p.recovered(at(14)) {
		t.Error("the rate does not fall under lasting loss, and rise after it")
	}
	if !p.overloaded(at(14.5)) || p.recovered(at(18)) || !p.recovered(at(21)) {
		t.Error("the rate rises as soon as before")
	}
}

func TestDrainsFollowFillUnloadingAndAge(t *testing.T) {
	now := time.Unix(1e9, 0)
	settle := func(age time.Duration, second drained) time.Duration {
		p := drainPace{slowest: slowDrain, born: now.Add(-age), last: now, pause: slowDrain * 7 / 8}
		for at := now; at.Sub(now) < 5*time.Second; p.next(at) {
			at = at.Add(p.pause)
			p.note(drained{second.fill * p.pause.Seconds(), second.tooLate, second.newThreads})
		}
		return p.pause.Round(time.Millisecond)
	}
	for name, c := range map[string]struct{ got, want time.Duration }{
		"calm":      {settle(time.Hour, drained{fill: 0.1}), slowDrain},
		"filling":   {settle(time.Hour, drained{fill: 15}), 10 * time.Millisecond},
		"unloading": {settle(time.Hour, drained{tooLate: true}), fastDrain},
		"threads":   {settle(time.Hour, drained{newThreads: true}), slowDrain / 4},
		"young":     {settle(0, drained{}), 50 * time.Millisecond},
	} {
		if c.got != c.want {
			t.Errorf("%s: %v, want %v", name, c.got, c.want)
		}
	}
}
