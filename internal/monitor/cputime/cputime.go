// Package cputime measures what a piece of jtop's own work costs.
package cputime

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// Of leaves out time spent waiting for a CPU, which would make work seem dear on a busy machine.
func Of(work func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before := ofThisThread()
	work()
	return ofThisThread() - before
}

func ofThisThread() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // fails only for a clock that does not exist
	return time.Duration(now.Nano())
}
