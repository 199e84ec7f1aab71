package waiting

import (
	"jtop/internal/jvm/hotspot"
	"jtop/internal/profile"
)

// StateOf is the state of a thread that does not want a CPU. One that Java takes for runnable is Idle.
func StateOf(status hotspot.ThreadStatus, wait hotspot.Wait) profile.State {
	switch name := status.String(); {
	case name == hotspot.Blocked || wait.Kind.Contended():
		return profile.Blocked
	case name == hotspot.Waiting:
		return profile.Waiting
	case name == hotspot.TimedWaiting:
		return profile.TimedWaiting
	}
	return profile.Idle
}
