package hotspot

import "jtop/internal/profile"

// CountsReader follows the JVM's totals of classes, safepoints and compilations. It is not safe for concurrent use.
type CountsReader struct {
	vm       *VM
	counters *counters // nil until the JVM has added them all
}

// NewCountsReader reads nothing yet.
func (vm *VM) NewCountsReader() *CountsReader { return &CountsReader{vm: vm} }

// Read gives nil for a JVM that is starting, has ended or keeps no counters.
func (cr *CountsReader) Read() *profile.JVMCounts {
	if cr.counters == nil {
		if all, err := cr.vm.counters(); err == nil && all.number("sun.rt.vmInitDoneTime") != 0 {
			cr.counters = all
		}
	}
	c, r := cr.counters, cr.vm.reader()
	c.refresh(r)
	if c == nil || r.err != nil {
		return nil
	}
	return &profile.JVMCounts{
		ClassesLoaded:     c.number("java.cls.loadedClasses") + c.number("java.cls.sharedLoadedClasses"),
		ClassesUnloaded:   c.number("java.cls.unloadedClasses") + c.number("java.cls.sharedUnloadedClasses"),
		Safepoints:        c.number("sun.rt.safepoints"),
		SafepointTime:     c.duration("sun.rt.safepointTime"),
		SafepointSyncTime: c.duration("sun.rt.safepointSyncTime"),
		Compilations:      c.number("sun.ci.totalCompiles"),
		CompileTime:       c.duration("java.ci.totalTime"),
	}
}

// AwaitsSafepoint reports whether the JVM has asked its threads to stop, and some have not. The counters tell of that
// only when it is over.
func (vm *VM) AwaitsSafepoint(probe *Probe) bool {
	const synchronizing = 1
	return probe.SafepointState != 0 && vm.reader().u32(probe.SafepointState) == synchronizing
}
