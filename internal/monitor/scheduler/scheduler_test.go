package scheduler

import (
	"runtime"
	"testing"
	"time"
)

func TestProcessorsFollowTheLoadUnlessTheyAreHeld(t *testing.T) {
	t.Setenv("GOMAXPROCS", "")
	var choice Choice
	defer choice.Reset()
	runtime.SetDefaultGOMAXPROCS()
	all, now, used := runtime.GOMAXPROCS(0), time.Now(), time.Duration(0)
	second := func(percent, want int) {
		t.Helper()
		now, used = now.Add(time.Second), used+time.Duration(percent)*time.Second/100
		choice.Fit(now, used)
		if got := runtime.GOMAXPROCS(0); got != want {
			t.Errorf("at %d%%: %d processors, want %d", percent, got, want)
		}
	}
	second(0, all)
	second(4, all)
	second(1, 1)
	second(4, 1)
	second(50, all)
	second(4, all)
	second(2, 1)
	release := choice.HoldAll()
	second(0, all)
	release()
	second(0, 1)
}

func TestANapLeavesTheSlackAsItWas(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	setTimerSlack(pollerSlack)
	defer setTimerSlack(usualSlack)
	Nap(time.Microsecond)
	if got := threadSlack(); got != pollerSlack {
		t.Errorf("the slack is %v", got)
	}
}
