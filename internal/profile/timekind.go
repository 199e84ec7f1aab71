package profile

import "cmp"

// TimeKind says what a thread's time goes to.
type TimeKind string

// The kinds. Time between tasks has none.
const (
	OnCPU      TimeKind = "cpu"
	InRunQueue TimeKind = "run-queue" // waiting for a CPU, or for a carrier
	InQueue    TimeKind = "queue"     // a request has arrived, and no thread has read it
	Paused     TimeKind = "pause"     // stopped by the JVM
	AtLock     TimeKind = "lock"
	AtPool     TimeKind = "pool"
	AtFuture   TimeKind = "future"
	AtSocket   TimeKind = "socket"
	AtDatabase TimeKind = "database"
	AtFile     TimeKind = "file"
	AtProcess  TimeKind = "process"
	Asleep     TimeKind = "sleep"
	InNative   TimeKind = "native"
	Elsewhere  TimeKind = "other" // too small to list, or not seen
)

// Describe names some time of the kind: "database 10.0.0.7:5432".
func (k TimeKind) Describe(peer string) string {
	what := cmp.Or(map[TimeKind]string{OnCPU: "CPU", InRunQueue: "waiting for a CPU", Paused: "paused by the JVM", InQueue: "waiting for a thread"}[k], string(k))
	switch {
	case peer == "":
		return what
	case k == AtProcess:
		return peer
	}
	return what + " " + peer
}
