package profile

import (
	"time"
)

// RunningJVM is one entry in the list of a host's JVMs.
type RunningJVM struct {
	PID      int       `json:"pid"`
	User     string    `json:"user"`
	Name     string    `json:"name"`    // main class or jar
	Command  string    `json:"command"` // the same with its arguments, secrets masked
	JDK      string    `json:"jdk"`
	Started  time.Time `json:"started"`
	CPU      float64   `json:"cpu"` // in percent of one core
	HeapUsed int64     `json:"heap_used_bytes"`
	HeapMax  int64     `json:"heap_max_bytes"` // 0 if the heap could not be read
	Threads  int       `json:"threads"`
	// Paused is for how long collections have stopped the JVM in its life, or nil if it does not tell.
	Paused *time.Duration `json:"gc_paused_ns,omitempty"`
	// Problem says why JDK and heap are unknown.
	Problem string `json:"problem,omitempty"`
	// Denied means that the problem is a lack of permission.
	Denied bool `json:"-"`
}
