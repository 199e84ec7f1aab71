package profile

import "time"

// JVMReport describes the JVM and its surroundings. What looks secret in it is already masked.
type JVMReport struct {
	Version    string    `json:"version"`
	Command    string    `json:"command"` // the main class or jar, with its arguments
	Arguments  []string  `json:"arguments"`
	Flags      []Setting `json:"flags"` // those that are not at their default
	Properties []Setting `json:"properties"`

	Counts          *JVMCounts     `json:"counts,omitempty"` // nil with -XX:-UsePerfData
	Descriptors     int64          `json:"descriptors"`
	DescriptorLimit int64          `json:"descriptor_limit"`
	CPUQuota        *CPUQuota      `json:"cpu_quota,omitempty"`
	CPUQuotaHidden  bool           `json:"cpu_quota_hidden,omitempty"` // no mount shows the JVM's cgroup
	JNIReferences   *JNIReferences `json:"jni_references,omitempty"`   // counted on request

	Log   []LogEntry `json:"log,omitempty"` // oldest first
	Notes []string   `json:"notes,omitempty"`
}

// Setting is a flag or a system property.
type Setting struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Origin string `json:"origin,omitempty"` // who set a flag
}

// JVMCounts are totals over the JVM's life.
type JVMCounts struct {
	ClassesLoaded     int64         `json:"classes_loaded"`
	ClassesUnloaded   int64         `json:"classes_unloaded"`
	Safepoints        int64         `json:"safepoints"`
	SafepointTime     time.Duration `json:"safepoint_ns"`
	SafepointSyncTime time.Duration `json:"safepoint_sync_ns"` // the part spent waiting for threads to stop
	Compilations      int64         `json:"compilations"`
	CompileTime       time.Duration `json:"compile_ns"`
}

// CPUQuota is the cgroup's limit on CPU time, with how often it has stopped the group.
type CPUQuota struct {
	Cores            float64       `json:"cores"`
	Periods          int64         `json:"periods"`
	ThrottledPeriods int64         `json:"throttled_periods"`
	Throttled        time.Duration `json:"throttled_ns"`
}

// JNIReferences counts the objects that native code holds on to.
type JNIReferences struct {
	Time   time.Time `json:"time"`
	Global int64     `json:"global"`
	Weak   *int64    `json:"weak,omitempty"` // JDK 8 does not say
}

// LogKind says what a log entry is about.
type LogKind string

// The kinds.
const (
	LogCollection LogKind = "gc"
	LogThread     LogKind = "thread"
	LogClass      LogKind = "class"
	LogCompile    LogKind = "compile"
	LogNote       LogKind = "note"
)

// LogEntry is something that happened in the JVM.
type LogEntry struct {
	Time time.Time `json:"time"`
	Kind LogKind   `json:"kind"`
	Text string    `json:"text"`
}
