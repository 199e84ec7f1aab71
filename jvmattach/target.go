// Package jvmattach speaks HotSpot's attach protocol, loads jtop's JVMTI agent through it, and is that
// agent's client. The JVM's owner is not trusted, and neither is anything that the JVM or the agent says.
package jvmattach

import (
	"sync/atomic"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
)

// Target is a JVM to attach to. Its methods are safe for concurrent use.
type Target struct {
	process *proc.Process
	vm      *hotspot.VM
	jcmd    atomic.Pointer[string] // the operation that runs a diagnostic command, once known
}

// NewTarget does nothing to the JVM yet.
func NewTarget(process *proc.Process, vm *hotspot.VM) *Target {
	return &Target{process: process, vm: vm}
}
