package jvminfo

import (
	"path"
	"strings"

	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
)

// vitals turns the JVM's running totals into the figures of each second.
type vitals struct {
	process   *proc.Process
	endpoints *proc.Endpoints

	counts  *profile.JVMCounts // at the last tick
	last    profile.JVMVitals
	rises   int // of the number of descriptors, since it last fell
	skipped int64
}

func (v *vitals) read(counts *profile.JVMCounts) profile.JVMVitals {
	var now profile.JVMVitals
	if counts != nil {
		now.Classes, now.UnloadedClasses = counts.ClassesLoaded-counts.ClassesUnloaded, counts.ClassesUnloaded
	}
	if before := v.counts; counts != nil && before != nil {
		now.Safepoints, now.Compilations = max(counts.Safepoints-before.Safepoints, 0), max(counts.Compilations-before.Compilations, 0)
		now.SafepointTime = max(counts.SafepointTime-before.SafepointTime, 0)
		now.SafepointSync = max(counts.SafepointSyncTime-before.SafepointSyncTime, 0)
	}
	now.Descriptors, now.Opened = v.readDescriptors()
	v.counts, v.last = counts, now
	return now
}

// readDescriptors counts many descriptors less often, because before Linux 6.2 that means listing them.
func (v *vitals) readDescriptors() (open int64, newest string) {
	const perTick, risesToLook = 5000, 3
	v.skipped++
	if v.skipped*perTick < v.last.Descriptors {
		return v.last.Descriptors, v.last.Opened
	}
	v.skipped = 0
	open, _ = v.process.Descriptors()
	switch {
	case open < v.last.Descriptors:
		v.rises = 0
		return open, ""
	case open > v.last.Descriptors:
		v.rises++
		if v.rises%risesToLook == 0 {
			return open, v.describeNewest(int(open))
		}
	}
	return open, v.last.Opened
}

// describeNewest says what most of the highest descriptors are. The kernel gives out the lowest free number, so
// while their count rises, those are the newest.
func (v *vitals) describeNewest(open int) string {
	const sample = 16
	kinds, commonest := map[string]int{}, ""
	paths := map[string]string{}
	for fd := open - 1; fd >= max(open-sample, 0); fd-- {
		end := v.endpoints.Of(fd)
		kind := kindOf(end)
		kinds[kind]++
		if kind != "" && (commonest == "" || kinds[kind] > kinds[commonest]) {
			commonest = kind
		}
		if strings.HasPrefix(end.Name, "/") && (kinds[kind] == 1 || paths[kind] == end.Name) {
			paths[kind] = end.Name
		} else {
			delete(paths, kind)
		}
	}
	if file := paths[commonest]; file != "" {
		return "the file " + file
	}
	return commonest
}

func kindOf(end proc.Endpoint) string {
	switch {
	case end.Ended:
		return "connections that the other side has closed"
	case end.Inbound:
		return profile.ClientConnections
	case end.TCP:
		return "connections to " + end.Name
	case strings.HasPrefix(end.Name, "/"):
		return "files in " + path.Dir(end.Name)
	case end.Name == "":
		return ""
	}
	return "of the kind " + end.Name
}
