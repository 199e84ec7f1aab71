package text

import (
	"cmp"
	"fmt"
	"time"

	"jtop/internal/profile"
)

// Growth formats a change with its sign, and no change as nothing.
func Growth(change int64, format func(int64) string) string {
	switch {
	case change > 0:
		return "+" + format(change)
	case change < 0:
		return format(change)
	}
	return ""
}

// Limit formats a size of which 0 means that there is none.
func Limit(bytes int64) string {
	if bytes == 0 {
		return "-"
	}
	return Bytes(bytes)
}

// CollectionKind says what kind a collection was, or that it is several.
func CollectionKind(c profile.Collection) string {
	if c.Count > 1 {
		return fmt.Sprintf("%d merged: %s", c.Count, c.Kind)
	}
	return c.Kind
}

// Collection describes a collection in one line.
func Collection(c profile.Collection) string {
	line := fmt.Sprintf("%s (%s): freed %s, left %s", CollectionKind(c), cmp.Or(c.Cause, "cause unknown"), Bytes(c.Freed), Bytes(c.After))
	if c.Paused > 0 {
		line += ", paused " + Duration(c.Paused)
	}
	return line
}

// PauseTotal describes all of the JVM's pauses of one kind.
func PauseTotal(total profile.PauseTotal) string {
	return fmt.Sprintf("%d in %s", total.Pauses, Duration(total.Paused))
}

// Fact is a line about the JVM.
type Fact struct {
	Name, Value string
	Share       float64 // of a limit, if it has one
}

// JVMFacts describe the JVM's state.
func JVMFacts(jvm *profile.JVMReport) []Fact {
	facts := []Fact{{Name: "Version", Value: jvm.Version}, {Name: "Command", Value: jvm.Command}}
	add := func(name string, share float64, format string, values ...any) {
		facts = append(facts, Fact{Name: name, Value: fmt.Sprintf(format, values...), Share: share})
	}
	if c := jvm.Counts; c != nil {
		add("Classes", 0, "%d loaded, %d unloaded", c.ClassesLoaded, c.ClassesUnloaded)
		add("Safepoints", 0, "%d in %s, of which %s to stop the threads", c.Safepoints, Duration(c.SafepointTime), Duration(c.SafepointSyncTime))
		add("Compiled", 0, "%d methods in %s", c.Compilations, Duration(c.CompileTime))
	} else {
		add("Counters", 0, "-XX:-UsePerfData hides classes, safepoints and compilations")
	}
	if jvm.DescriptorLimit > 0 {
		add("Descriptors", Share(jvm.Descriptors, jvm.DescriptorLimit), "%d open of %d", jvm.Descriptors, jvm.DescriptorLimit)
	}
	if q := jvm.CPUQuota; q != nil {
		add("CPU quota", 0, "%.4g cores; throttled in %d of %d periods, for %s", q.Cores, q.ThrottledPeriods, q.Periods, Duration(q.Throttled))
	} else if jvm.CPUQuotaHidden {
		add("CPU quota", 0, "unknown: no mount shows the JVM's cgroup")
	} else {
		add("CPU quota", 0, "none")
	}
	if references := jvm.JNIReferences; references != nil {
		add("JNI", 0, "%s at %s", JNIReferences(references), references.Time.Format(time.TimeOnly))
	}
	for _, note := range jvm.Notes {
		add("Note", 0, "%s", note)
	}
	return facts
}

// JNIReferences describes a count of them.
func JNIReferences(references *profile.JNIReferences) string {
	line := fmt.Sprintf("%d global references", references.Global)
	if references.Weak != nil {
		line += fmt.Sprintf(" and %d weak", *references.Weak)
	}
	return line
}

// MallocArenas says how much of them is in use.
func MallocArenas(arenas profile.MallocArenas) string {
	free := Bytes(arenas.Free)
	if arenas.Partial {
		free = "at least " + free
	}
	return fmt.Sprintf("%s in use and %s free, in %d arenas", Bytes(arenas.InUse), free, arenas.Count)
}

// Pause gives a dash for one that was not timed.
func Pause(paused time.Duration) string {
	if paused == 0 {
		return "-"
	}
	return Duration(paused)
}
