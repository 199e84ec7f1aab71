package gclog

import (
	"cmp"
	"time"

	"jtop/internal/profile"
)

// longestLog keeps all sums of time in range.
const longestLog = profile.MaxSeconds / 4 * time.Second

// stamp is what a line says of its time, which may be nothing.
type stamp struct {
	wall      int64 // nanoseconds since 1970, or 0
	uptime    time.Duration
	hasUptime bool
}

func (s stamp) after(d time.Duration) stamp {
	if s.wall != 0 {
		s.wall += int64(d)
	}
	s.uptime += d
	return s
}

// clock puts stamps on one line of time that never goes back.
type clock struct {
	first, last stamp
	timed       bool
	start       time.Time     // of the timeline
	started     time.Time     // the JVM, if known
	zero        int64         // what a stamp reads at the start
	now         time.Duration // since the start
	// A restart is a new JVM. At a jump the time goes back or far ahead, and what follows is moved.
	restarts, jumps int

	minute               time.Time
	minuteText, zoneText string
}

// advance moves on to the end of something that took so long.
func (c *clock) advance(s stamp, took time.Duration) (restarted bool) {
	const slack = time.Second
	if s.wall == 0 && !s.hasUptime {
		return false
	}
	if !c.timed {
		c.begin(s, took)
	}
	restarted = s.hasUptime && c.last.hasUptime && s.uptime < c.last.uptime-slack
	reading := int64(s.uptime)
	switch dated := c.first.wall != 0; {
	case dated && s.wall != 0:
		reading = s.wall
	case dated && !restarted && c.last.hasUptime:
		s.wall = c.last.wall + int64(s.uptime-c.last.uptime)
		reading = s.wall
	case dated || !s.hasUptime: // garbled
		return false
	}
	if restarted {
		c.restarts++
	}
	at := time.Duration(reading - c.zero)
	if at < c.now-slack || at > longestLog {
		at = min(c.now+took, longestLog)
		c.zero, c.jumps = reading-int64(at), c.jumps+1
	}
	c.now, c.last = max(c.now, at), s
	if s.hasUptime && (restarted || c.started.IsZero()) {
		c.started = c.start.Add(c.now - s.uptime)
	}
	return restarted
}

func (c *clock) begin(s stamp, took time.Duration) {
	c.first, c.last, c.timed = s, s, true
	c.zero = int64(max(time.Duration(cmp.Or(s.wall, int64(s.uptime)))-took, 0).Truncate(time.Second))
	c.start = time.Unix(0, c.zero).In(c.minute.Location()) // as the log writes its times, or else UTC
}
