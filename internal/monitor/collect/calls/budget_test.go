package calls

import (
	"math"
	"runtime"
	"testing"
	"time"

	"jtop/sampler"
)

func TestBudgetsFollowTheCoresThatTheJVMHas(t *testing.T) {
	for _, c := range []struct {
		allowance
		busy, quota, want float64
	}{
		{unasked, 16, 0, 0.0025}, {unasked, 0.25, 0.25, 0.000625}, {asked, 0.1, 0, 0.03}, {asked, 4, 0, 0.12}, {asked, 0.5, 0.5, 0.015},
	} {
		if got, _ := c.budgets(c.busy, c.quota); math.Abs(got.Cores-c.want) > 1e-9 {
			t.Errorf("%+v: %v cores", c, got.Cores)
		}
	}
}

// lookAt has 100 samples of one thread's exceptions of 700 bytes, evenly spread over the end of a look of a length.
func lookAt(length, storm time.Duration, exceptions, allocated int64) *look {
	l := &look{rested: time.Second, ended: length}
	for i := range int64(100) {
		serial := i * exceptions / 100
		l.hits = append(l.hits, hit{
			tid: 1, time: length - storm + storm*time.Duration(i+1)/100, CallDetail: sampler.CallDetail{Serial: serial, Allocated: allocated + 700*serial},
		})
	}
	return l
}

func TestEstimatesTheRestAfterAStorm(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		*look
		before map[int]int64
		want   float64
	}{
		"slowed to a third":          {lookAt(3*ms, 3*ms, 2000, 700*2_000_000), map[int]int64{1: 0}, 2_000_000},
		"a new thread":               {lookAt(20*ms, 20*ms, 2000, 1<<30), nil, 100_000},
		"bursts among other garbage": {lookAt(50*ms, ms, 2000, 1<<40), map[int]int64{1: 0}, 40_000},
	} {
		if got := c.unseen(2000, c.before); math.Abs(got-c.want) > 0.05*c.want {
			t.Errorf("%s: %.0f exceptions, want %.0f", name, got, c.want)
		}
	}
}

func TestReturnHooksAreRefusedOnlyWhereTheyKill(t *testing.T) {
	filtered, free := []byte("NoNewPrivs:\t1\nSeccomp:\t2\n"), []byte("Seccomp:\t0\nSeccomp_filters:\t0\n")
	for release, kills := range map[string]bool{
		"6.11.0-29-generic": true, "6.12.13": true, "6.13": true, "6.13.2-arch1": true,
		"6.1.0": false, "6.12.14": false, "6.12.48+deb13-amd64": false, "6.13.3": false, "6.14.2": false, "6.110.0": false,
	} {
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
