package profile

import "time"

// Target says which JVM a recording is of. An imported profile has only a Name.
type Target struct {
	PID       int       `json:"pid"`
	Name      string    `json:"name"`      // main class or jar
	JDK       string    `json:"jdk"`       // 21.0.10
	Collector string    `json:"collector"` // G1
	Started   time.Time `json:"started"`
}

// Mode says what jtop does to the JVM.
type Mode string

// The modes.
const (
	ReadOnly  Mode = "read-only"
	Attaching Mode = "attaching"
	Attached  Mode = "attached"
)

// Status is the state of the profiler itself.
type Status struct {
	Mode       Mode   `json:"mode"`
	ModeReason string `json:"mode_reason,omitempty"` // one line on why jtop is not attached
	Precise    bool   `json:"precise,omitempty"`     // the hot code has been compiled again
	Exited     bool   `json:"exited,omitempty"`

	Suspended []Thread `json:"suspended,omitempty"` // the threads that jtop holds

	Events []Event `json:"events,omitempty"` // being recorded; the first is the one asked for last
	Hz     int     `json:"hz"`
	// Sampler is bpf or perf, once either has been opened.
	Sampler string `json:"sampler,omitempty"`
	// UserOnly is true while the kernel gives no CPU sample of its own code, so that its counts of system time stand in.
	UserOnly bool `json:"user_only,omitempty"`
	// WallLacksWaits is true if the event wall misses the threads that are blocked, wait or sleep in Java, as JFR's does.
	WallLacksWaits bool `json:"wall_lacks_waits,omitempty"`
	// Problem says why there are no samples, or poorer ones than usual, and the cure.
	Problem string `json:"problem,omitempty"`

	Samples    uint64            `json:"samples"`
	Lost       map[string]uint64 `json:"lost,omitempty"`       // by reason
	Unfinished map[Gap]uint64    `json:"unfinished,omitempty"` // samples, by the gap in their stack
	OwnCPU     float64           `json:"own_cpu"`              // jtop's own use, in percent of a core
}

// TotalLost is the number of samples lost for any reason.
func (s *Status) TotalLost() uint64 { return sum(s.Lost) }

// TotalUnfinished is the number of samples whose stack has a gap.
func (s *Status) TotalUnfinished() uint64 { return sum(s.Unfinished) }

func sum[K comparable](counts map[K]uint64) (total uint64) {
	for _, count := range counts {
		total += count
	}
	return total
}
