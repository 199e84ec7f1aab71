package monitor

import (
	"runtime"
	"testing"
	"time"
)

func TestProcessorsFollowTheLoad(t *testing.T) {
	t.Setenv("GOMAXPROCS", "")
	var choice processorChoice
	defer choice.release()
	runtime.SetDefaultGOMAXPROCS()
	all, now, used := runtime.GOMAXPROCS(0), time.Now(), time.Duration(0)
	for i, step := range []struct{ percent, want int }{{0, all}, {4, all}, {1, 1}, {4, 1}, {50, all}, {4, all}, {2, 1}} {
		now, used = now.Add(time.Second), used+time.Duration(step.percent)*time.Second/100
		choice.fit(now, used)
		if got := runtime.GOMAXPROCS(0); got != step.want {
			t.Errorf("second %d, at %d%%: %d processors, want %d", i, step.percent, got, step.want)
		}
	}
	choice.release()
	if got := runtime.GOMAXPROCS(0); got != all {
		t.Errorf("%d processors are left of %d", got, all)
	}
}
