package scheduler

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// sysmonSlack is how late Go may be to notice that a system call blocks. Whenever jtop wakes, the thread that
	// watches for that polls every 20 µs, which costs more than the work.
	sysmonSlack = 4 * time.Millisecond
	// Go sleeps for whole milliseconds, rounded down, and so wakes twice for each timer unless the first is late.
	pollerSlack = time.Millisecond
)

// usualSlack is what jtop was started with.
var usualSlack = threadSlack()

// Calm slows down Go's watch over its scheduler.
var Calm = sync.OnceFunc(func() { setTimerSlack(usualSlack) })

func threadSlack() time.Duration {
	nanos, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0) // cannot fail
	return time.Duration(nanos)
}

// setTimerSlack lets the kernel wake jtop's threads late. Without CAP_SYS_NICE it does nothing.
func setTimerSlack(slack time.Duration) {
	const sysmon = 1 // the first thread that the runtime starts
	tasks, err := os.Open("/proc/self/task")
	if err != nil {
		return
	}
	defer tasks.Close()
	set := func(tid string, slack time.Duration) error {
		return os.WriteFile("/proc/"+tid+"/timerslack_ns", []byte(fmt.Sprint(slack.Nanoseconds())), 0)
	}
	tids, _ := tasks.Readdirnames(0)
	if len(tids) <= sysmon || set(tids[sysmon], sysmonSlack) != nil {
		return
	}
	for _, tid := range slices.Delete(tids, sysmon, sysmon+1) {
		_ = set(tid, slack) // it may have ended
	}
}

// Nap sleeps for less than the millisecond that Go's timers take, whatever the slack.
func Nap(moment time.Duration) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	setSlack := func(slack time.Duration) { _ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0) } // cannot fail
	defer setSlack(threadSlack())
	setSlack(50 * time.Microsecond)                                  // the kernel's default
	_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(moment))), nil) // a signal may cut it short
}
