package profile

import "time"

// JVMVitals are a moment's figures on the JVM's own workings. A level of 0 was not read.
type JVMVitals struct {
	Classes         int64  `json:"classes,omitempty"`          // loaded, and not unloaded since
	UnloadedClasses int64  `json:"unloaded_classes,omitempty"` // in the JVM's life
	Descriptors     int64  `json:"descriptors,omitempty"`
	Opened          string `json:"opened,omitempty"`           // what most of the newest descriptors are, while their number rises
	AwaitsSafepoint bool   `json:"awaits_safepoint,omitempty"` // threads have been asked to stop, and some have not

	Safepoints    int64         `json:"safepoints,omitempty"` // during the moment, as are the rest
	SafepointTime time.Duration `json:"safepoint_ns,omitempty"`
	SafepointSync time.Duration `json:"safepoint_sync_ns,omitempty"` // the part spent waiting for threads to stop
	Compilations  int64         `json:"compilations,omitempty"`
}

// merge returns the vitals of two moments in a row.
func (v JVMVitals) merge(later JVMVitals) JVMVitals {
	later.Safepoints += v.Safepoints
	later.SafepointTime += v.SafepointTime
	later.SafepointSync += v.SafepointSync
	later.Compilations += v.Compilations
	return later
}

// ClientConnections is the value of JVMVitals.Opened for sockets that clients have opened, and still use.
const ClientConnections = "connections from clients"
