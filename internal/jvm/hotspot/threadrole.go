package hotspot

import (
	"slices"
	"strings"

	"jtop/internal/profile"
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

func hasAnyPrefix(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// commMatches allows for JDK 27, which gives the kernel the start and the end of a long name: "VM Peri..Thread".
func commMatches(comm string, prefixes []string) bool {
	const keptStart = 7
	start, _, cut := strings.Cut(comm, "..")
	return hasAnyPrefix(comm, prefixes) ||
		cut && len(start) == keptStart && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(prefix, start) })
}

// NativeThreadRole tells from its kernel name whose a thread without a Java side is.
func NativeThreadRole(comm string) profile.Role {
	switch {
	case commMatches(comm, gcNames):
		return profile.GCThread
	case commMatches(comm, jitNames):
		return profile.JITThread
	case commMatches(comm, jvmNames):
		return profile.JVMThread
	}
	return profile.NativeThread
}

// Role tells whose a Java thread is. An application's thread stays its own whatever it is called.
func (t *Thread) Role() profile.Role {
	switch {
	case t.Group == "InnocuousThreadGroup" && t.Name == "Common-Cleaner":
		return profile.JVMThread
	case t.Group != "system":
		return profile.AppThread
	case hasAnyPrefix(t.Name, jitNames):
		return profile.JITThread
	case hasAnyPrefix(t.Name, systemNames):
		return profile.JVMThread
	}
	return profile.AppThread
}
