package proc

import (
	"time"

	"golang.org/x/sys/unix"
)

// Monotonic reads the clock that the kernel's samples and the agent's events are stamped with.
func Monotonic() time.Duration { return readClock(unix.CLOCK_MONOTONIC) }

// OwnTime returns the CPU time that jtop has used.
func OwnTime() time.Duration { return readClock(unix.CLOCK_PROCESS_CPUTIME_ID) }

func readClock(clock int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(clock, &now) // fails only for a clock that does not exist
	return time.Duration(now.Nano())
}
