package monitor

import (
	"time"

	"golang.org/x/sys/unix"

	"jtop/internal/command"
	"jtop/internal/profile"
)

// ownCost measures jtop's own use of the CPU.
type ownCost struct {
	monitor *Monitor
	at      time.Time
	used    time.Duration
}

func newOwnCost(m *Monitor) *ownCost { return &ownCost{monitor: m} }

func (c *ownCost) tick(now time.Time) {
	used := readClock(unix.CLOCK_PROCESS_CPUTIME_ID)
	if !c.at.IsZero() {
		percent := 100 * float64(used-c.used) / float64(max(now.Sub(c.at), time.Millisecond))
		c.monitor.update(func(r *profile.Recorder) { r.Status.OwnCPU = percent })
	}
	c.at, c.used = now, used
}

func (c *ownCost) commands() command.Set { return nil }

func (c *ownCost) close() {}

func readClock(clock int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(clock, &now) // fails only for a clock that does not exist
	return time.Duration(now.Nano())
}
