package calls

import (
	"runtime"
	"testing"
	"time"

	"jtop/internal/collect"
)

// simulate runs a minute of a JVM that keeps some cores busy, and returns the traps a second that it suffered.
func simulate(cores, trapRate, freeRate float64) (suffered float64, hopeless bool) {
	var b budget
	began := time.Now()
	now := began
	cpuTime := func() (time.Duration, error) { return time.Duration(cores * float64(now.Sub(began))), nil }
	for rest := time.Duration(0); now.Sub(began) < time.Minute && !hopeless; {
		now = now.Add(rest + collect.Beat)
		traps := trapRate * collect.Beat.Seconds()
		suffered += traps
		rest, hopeless = b.spend(now, uint64(traps), uint64(freeRate*(rest+collect.Beat).Seconds()), cpuTime)
	}
	return suffered / now.Sub(began).Seconds(), hopeless
}

func TestBudgetBoundsTheTraps(t *testing.T) {
	for _, c := range []struct{ cores, rate, least, most float64 }{
		{0.1, 10_000, 9_999, 10_001},
		{1, 300_000, 10_000, 17_000},
		{16, 200_000, 190_000, 200_001},
	} {
		if got, hopeless := simulate(c.cores, c.rate, 0); got < c.least || got > c.most || hopeless {
			t.Errorf("%+v: %.0f traps a second, hopeless %v", c, got, hopeless)
		}
	}
	if _, hopeless := simulate(1, 0, 3*freesPerSecond); !hopeless {
		t.Error("frees are followed at any cost")
	}
}

func TestReturnHooksAreRefusedOnlyWhereTheyKill(t *testing.T) {
	filtered, free := []byte("NoNewPrivs:\t1\nSeccomp:\t2\n"), []byte("Seccomp:\t0\nSeccomp_filters:\t0\n")
	for release, kills := range map[string]bool{"6.11.0-29-generic": true, "6.13": true, "6.1.0": false, "6.14.2": false, "6.110.0": false} {
		if returnHooksKill(release, filtered) != kills || returnHooksKill(release, free) {
			t.Errorf("%s is judged wrongly", release)
		}
	}
}

func TestBreakpointsGoWhereTheKernelEmulates(t *testing.T) {
	const pad, test = "\xf3\x0f\x1e\xfa", "\x48\x85\xff"
	for _, c := range []struct {
		code        string
		frees, slow bool
		skip        uint64
	}{
		{"\x55", false, false, 0}, {pad + "\x41\x54", false, false, 4}, {test + "\x0f\x84", true, false, 3}, {pad + test + "\x74", true, false, 7},
		{test + "\x74", false, true, 0}, {pad + "\x48\x83\xec\x08", true, true, 0},
	} {
		if runtime.GOARCH != "amd64" {
			c.skip, c.slow = 0, true
		}
		if skip, slow := cheapEntry(append([]byte(c.code), make([]byte, 8)...), c.frees); skip != c.skip || slow != c.slow {
			t.Errorf("% x: skips %d, slow %v", c.code, skip, slow)
		}
	}
}
