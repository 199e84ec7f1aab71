package profile

import (
	"strings"
	"time"
)

// DeathReport holds the facts on how a JVM ended. The verdict draws the conclusion.
type DeathReport struct {
	Time time.Time `json:"time,omitzero"`
	// At most one of these three is set, and none if the kernel did not say.
	ExitStatus *int   `json:"exit_status,omitempty"`
	Signal     string `json:"signal,omitempty"`   // SIGKILL
	Replaced   bool   `json:"replaced,omitempty"` // the process went on as another program
	// Abrupt says that the JVM left its file of counters behind, as one does that is killed.
	Abrupt bool `json:"abrupt,omitempty"`
	// LastResort is the cause of the last collection, if that was a full one for a failed allocation in the last seconds.
	LastResort string `json:"last_resort,omitempty"`

	Kills       *OOMKills    `json:"oom_kills,omitempty"`
	OutOfMemory *OutOfMemory `json:"out_of_memory,omitempty"` // nil if that could not be read
	// ExitsOnOutOfMemory is -XX:+ExitOnOutOfMemoryError.
	ExitsOnOutOfMemory bool   `json:"exits_on_out_of_memory,omitempty"`
	Crash              *Crash `json:"crash,omitempty"`
}

// OOMKills counts the processes that the kernel killed for memory in the JVM's last seconds.
type OOMKills struct {
	InCgroup  *int64 `json:"in_cgroup,omitempty"` // nil if the cgroup went with the JVM
	OnMachine *int64 `json:"on_machine,omitempty"`
	// Limit and Used are the cgroup's at the last reading. They are 0 if it has no limit.
	Limit int64 `json:"limit,omitempty"`
	Used  int64 `json:"used,omitempty"`
}

// OutOfMemory says whether the JVM has raised an OutOfMemoryError.
type OutOfMemory struct {
	Thrown bool      `json:"thrown"`
	Area   string    `json:"area,omitempty"` // HeapArea, MetaspaceArea, or "" if that is not known
	Last   time.Time `json:"last,omitzero"`  // zero if it was before jtop looked
}

// The areas that can run out, as an OutOfMemoryError names them.
const (
	HeapArea      = "Java heap space"
	MetaspaceArea = "Metaspace"
)

// CrashKind says what made the JVM write an hs_err file.
type CrashKind string

// The kinds. A file that is cut off may have none.
const (
	CrashBySignal      CrashKind = "signal"
	CrashByError       CrashKind = "internal-error"
	CrashByAllocation  CrashKind = "allocation"    // the system refused memory or a thread
	CrashByOutOfMemory CrashKind = "out-of-memory" // -XX:+CrashOnOutOfMemoryError
)

// Crash is what an hs_err file says.
type Crash struct {
	Kind      CrashKind    `json:"kind"`
	Error     string       `json:"error,omitempty"`  // SIGSEGV, or the place in the JVM's source
	Detail    string       `json:"detail,omitempty"` // the failed check or allocation, or the signal's code and address
	Sent      bool         `json:"sent,omitempty"`   // the signal came from a process, and not from a fault
	PID       int          `json:"pid,omitempty"`    // in the JVM's own namespace
	JDK       string       `json:"jdk,omitempty"`
	Thread    string       `json:"thread,omitempty"`
	Compiling string       `json:"compiling,omitempty"` // the method that this thread, a JIT compiler, worked on
	Frames    []CrashFrame `json:"frames,omitempty"`    // innermost first
	File      string       `json:"file,omitempty"`      // as the JVM sees it
	CutOff    bool         `json:"cut_off,omitempty"`
}

// CrashFrame is a frame of the thread that crashed. The file has no lines, and a BCI only for the interpreter.
type CrashFrame struct {
	Call
	BCI int32 `json:"bci"`
}

// InJVM reports whether the frame is in the JVM's own library.
func (f CrashFrame) InJVM() bool { return strings.HasPrefix(f.File, "libjvm.") || f.File == "jvm.dll" }
