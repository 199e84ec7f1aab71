package profile

import (
	"fmt"
	"time"
)

// WaitReason is what a thread that is off the CPU waits for. It is empty if the thread runs, or if that is unknown.
type WaitReason string

// The reasons. With the first two, nothing is in the thread's way.
const (
	OnNothing WaitReason = "idle" // it has no work
	OnTimer   WaitReason = "sleep"
	OnLock    WaitReason = "lock"
	OnPool    WaitReason = "pool" // for a connection, a permit, or room in a queue
	OnFuture  WaitReason = "future"
	OnSocket  WaitReason = "socket"
	OnFile    WaitReason = "file"
)

// HoldsUp reports whether the wait comes in the middle of work.
func (o WaitReason) HoldsUp() bool { return o != "" && o != OnNothing && o != OnTimer }

// The lengths of a wait that jtop tells apart.
const (
	SlowWait  = 100 * time.Millisecond
	StuckWait = time.Second
)

// Stall says why a thread is off the CPU. All but On is zero unless that holds work up.
type Stall struct {
	On   WaitReason `json:"on,omitempty"`
	Peer string     `json:"peer,omitempty"` // a socket's remote address, or a file's path
	// For is how long the thread has made no progress: 0 below SlowWait, and otherwise as RoundAge gives it.
	For time.Duration `json:"for_ns,omitempty"`
	// Longer marks a wait that had begun when jtop first looked.
	Longer bool `json:"longer,omitempty"`
}

// Stuck reports whether the thread is in the middle of work, and has not moved for a second or since jtop began.
func (s Stall) Stuck() bool { return s.On.HoldsUp() && (s.For >= StuckWait || s.Longer) }

// Lasting returns the stall with a length, rounded as For is.
func (s Stall) Lasting(lasted time.Duration) Stall {
	s.For = 0
	if lasted >= SlowWait {
		s.For = RoundAge(lasted)
	}
	return s
}

// What names what is waited for: "pool", "socket 10.0.0.7:443".
func (s Stall) What() string {
	if s.Peer == "" {
		return string(s.On)
	}
	return string(s.On) + " " + s.Peer
}

// Age says how long the thread has been stuck: "9s", or "2m10s+" if it began before jtop did. Below a second it is "".
func (s Stall) Age() string {
	switch {
	case s.For < StuckWait:
		return ""
	case s.Longer:
		return s.For.Truncate(time.Second).String() + "+"
	}
	return s.For.Truncate(time.Second).String()
}

// String describes a wait in the middle of work, and is "" for any other.
func (s Stall) String() string {
	switch {
	case !s.On.HoldsUp():
		return ""
	case !s.Stuck():
		return "waits on " + s.What()
	case s.Age() == "":
		return "stuck on " + s.What()
	}
	return fmt.Sprintf("stuck on %s for %s", s.What(), s.Age())
}

// KeptStall is a Stall as the history keeps it, which stays the same while the wait goes on.
type KeptStall struct {
	Stall       // whose For is at most StuckWait
	Since int32 `json:"since,omitempty"` // the second in which a wait of that length began
}

// KeptAt returns the stall of a reading as the history keeps it.
func (s Stall) KeptAt(second int32) KeptStall {
	kept := KeptStall{Stall: s}
	kept.For, kept.Since = keepAge(s.For, second)
	return kept
}

// At returns the stall as it was in the given second.
func (k KeptStall) At(second int32) Stall {
	k.For = ageAt(k.For, k.Since, second)
	return k.Stall
}

// CountStalls fills in the figures on threads that wait in the middle of work.
func (v *ThreadVitals) CountStalls(report *ThreadReport) {
	v.Stuck, v.Starved = 0, 0
	for i := range report.Threads {
		t := &report.Threads[i]
		if t.Stall.Stuck() {
			v.Stuck += t.Size()
		}
		if t.Stall.On == OnLock || t.Stall.On == OnPool {
			v.Starved += t.Size()
		}
	}
}
