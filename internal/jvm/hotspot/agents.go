package hotspot

// AgentHarm says in a clause what loading a JVMTI agent does to this JVM, or "" if nothing that matters.
// It is also "" where the operator has allowed agents in so many words.
func (vm *VM) AgentHarm() string {
	switch version := vm.Version; {
	case version.Major == 8 && version.Update < 382:
		return "JDK 8 before 8u382 can crash when it reports compiled code to an agent"
	case vm.WarnsOfAgents():
		return "JDK 21 and later print a warning and switch virtual threads more slowly once an agent is loaded"
	}
	return ""
}

// WarnsOfAgents reports whether loading an agent prints a warning on the JVM's standard error.
func (vm *VM) WarnsOfAgents() bool {
	const setOnCommandLine = 1 << 17
	if vm.Version.Major < 21 {
		return false
	}
	r := vm.reader()
	origin := r.get(vm.flags["EnableDynamicAgentLoading"].entry, vm.structs.field("JVMFlag::_flags"))
	return origin&setOnCommandLine == 0
}

// SamplesAllocations reports whether an agent can have allocations sampled.
func (vm *VM) SamplesAllocations() bool { return vm.Version.Major >= 11 }

// FirstRetransformDiscardsAll reports whether the first retransformation of any class discards all compiled
// code, because the compilers had not noted which code depends on which class.
func (vm *VM) FirstRetransformDiscardsAll() bool { return !vm.flagOn("AlwaysRecordEvolDependencies") }

// MissesLargeObjects reports whether the JVM samples too few of the objects that do not fit a thread's buffer.
func (vm *VM) MissesLargeObjects() bool { return vm.Version.Major < 25 }
