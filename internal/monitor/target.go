package monitor

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
)

// A JVM sets itself up within a few dozen milliseconds, or seconds on a machine under load.
const (
	startPatience = 10 * time.Second
	startPoll     = 5 * time.Millisecond
)

func openTarget(pid int) (*proc.Process, *hotspot.VM, error) {
	process, err := proc.Open(pid)
	if err != nil {
		return nil, nil, err
	}
	vm, err := awaitJVM(process)
	if err != nil {
		err = explain(process, err)
		process.Close()
		return nil, nil, err
	}
	process.Pin()
	return process, vm, nil
}

func awaitJVM(process *proc.Process) (*hotspot.VM, error) {
	for deadline := time.Now().Add(startPatience); ; time.Sleep(startPoll) {
		vm, err := hotspot.Open(process)
		for ; err == nil && !vm.Ready(); time.Sleep(startPoll) {
			if process.Exited() || time.Now().After(deadline) {
				return nil, hotspot.ErrStarting
			}
		}
		if !errors.Is(err, hotspot.ErrStarting) || process.Exited() || time.Now().After(deadline) {
			return vm, err
		}
	}
}

func explain(process *proc.Process, err error) error {
	status, _ := process.Status()
	switch {
	case process.Exited():
		return fmt.Errorf("process %d: %w: `jtop list` shows the running JVMs", process.PID, proc.ErrExited)
	case errors.Is(err, hotspot.ErrNotJVM):
		return fmt.Errorf("process %d (%q) is %w: `jtop list` shows the running JVMs", process.PID, status.Name, err)
	case errors.Is(err, hotspot.ErrStarting):
		return fmt.Errorf("process %d: %w: try again when it runs Java code", process.PID, err)
	case errors.Is(err, fs.ErrPermission):
		return process.Refusal()
	case errors.Is(err, syscall.ENOSYS):
		return fmt.Errorf("cannot read process %d: jtop needs a kernel with CONFIG_CROSS_MEMORY_ATTACH (%w)", process.PID, err)
	}
	return fmt.Errorf("process %d: %w", process.PID, err)
}

func describe(process *proc.Process, vm *hotspot.VM) profile.Target {
	target := profile.Target{
		PID: process.PID, Name: vm.MainName(), JDK: vm.Version.String(), Collector: string(vm.Collector()),
		Started: vm.Started(process),
	}
	if status, err := process.Status(); err == nil && target.Name == "" {
		target.Name = status.Name
	}
	return target
}
