package profile

import (
	"slices"
	"strings"

	"jtop/internal/known"
)

// The starts of the names that HotSpot gives its threads, within the 15 bytes that the kernel keeps.
var (
	// The VM thread does all of Serial's collecting, and leads the pauses of the others.
	gcNames = []string{
		"VM Thread", "GC ", "G1 ", "Gang worker", "CMS ", "Concurrent Mark", "ParGC", "Shen", "String Dedup", "StrDedup",
		"ZWorker", "ZDriver", "ZDirector", "ZStat", "ZUncommit", "ZUnmapper", "XWorker", "XDriver", "XDirector",
		"XStat", "XUncommit", "XUnmapper", "RuntimeWorker", "Safepoint Clean",
	}
	jitNames = []string{"C1 CompilerThre", "C2 CompilerThre", "JVMCI", "Sweeper thread"}
	jvmNames = []string{"VM Periodic", "VM JFR", "JFR ", "AsyncLog", "ArchiveWorker"}

	// These run Java code, or could.
	systemNames = []string{
		"Reference Handler", "Finalizer", "Signal Dispatcher", "Service Thread", "Monitor Deflation Thread",
		"Notification Thread", "Attach Listener", "Surrogate Locker Thread", "StringDedupThread", "JFR ", "TrainingReplayThread",
	}
)

// commMatches allows for JDK 27, which gives the kernel the start and the end of a long name: "VM Peri..Thread".
func commMatches(comm string, prefixes []string) bool {
	const keptStart = 7
	start, _, cut := strings.Cut(comm, "..")
	return known.HasAnyPrefix(comm, prefixes) ||
		cut && len(start) == keptStart && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(prefix, start) })
}

// NativeThreadRole tells from its kernel name whose a thread without a Java side is.
func NativeThreadRole(comm string) Role {
	switch {
	case commMatches(comm, gcNames):
		return GCThread
	case commMatches(comm, jitNames):
		return JITThread
	case commMatches(comm, jvmNames):
		return JVMThread
	}
	return NativeThread
}

// JavaThreadRole tells whose a Java thread is. An application's thread stays its own whatever it is called.
func JavaThreadRole(name, group string) Role {
	switch {
	case group == "InnocuousThreadGroup" && name == "Common-Cleaner":
		return JVMThread
	case group != "system":
		return AppThread
	case known.HasAnyPrefix(name, jitNames):
		return JITThread
	case known.HasAnyPrefix(name, systemNames):
		return JVMThread
	}
	return AppThread
}
