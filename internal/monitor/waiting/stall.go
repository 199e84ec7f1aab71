package waiting

import (
	"strings"
	"time"

	"jtop/internal/analysis/waits"
	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
)

// Stall is one thread's wait, from when it last made progress.
type Stall struct {
	On    profile.WaitReason
	Peer  string
	Since time.Time
	// Longer marks a wait that had begun when jtop first looked.
	Longer bool
	// Timed marks a wait whose beginning the kernel has told.
	Timed bool
	// Listens marks a thread that is only there for whatever may come.
	Listens bool
}

// SeeDescriptor adds the peer, and what the kernel knows of the conversation with it.
func (s *Stall) SeeDescriptor(fd int, end proc.Endpoint, stack []profile.Call, worker bool, now time.Time) {
	if end.TCP {
		s.Since, s.Longer, s.Timed = now.Add(-end.Quiet), false, true
	}
	if end.TCP || s.On == profile.OnFile {
		s.Peer = end.Name
	}
	expectsNothing := end.Pending || end.Unasked() || !end.TCP && isInput(end, fd, worker)
	s.Listens = expectsNothing && waits.Listens(stack)
}

// isInput reports whether a descriptor is the terminal, or a pipe that has a thread of its own to read it.
func isInput(end proc.Endpoint, fd int, worker bool) bool {
	isTerminal := fd == 0 || strings.HasPrefix(end.Name, "/dev/pts/") || end.Name == "/dev/tty"
	return isTerminal || !worker && !strings.HasPrefix(end.Name, "/")
}

// At returns the stall as a report shows it.
func (s *Stall) At(now time.Time) profile.Stall {
	switch {
	case s.Listens:
		return profile.Stall{On: profile.OnNothing}
	case !s.On.HoldsUp() || s.Since.IsZero():
		return profile.Stall{On: s.On, Peer: s.Peer}
	}
	return profile.Stall{On: s.On, Peer: s.Peer, Longer: s.Longer}.Lasting(now.Sub(s.Since))
}
