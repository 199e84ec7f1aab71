package hotspot

import (
	"strconv"
	"time"

	"jtop/internal/profile"
)

// The kinds of collection that the live set is worked out differently for.
const (
	fullPause    = "Full"
	markingPause = "Marking" // a pause within a concurrent cycle of G1 or CMS, which moves no object
)

const noCause = "No GC"

// pauseCounter is the JVM's running count of one kind of pause.
type pauseCounter struct {
	profile.PauseTotal               // of those that have ended
	latest             time.Duration // the length of the last of them, or 0 if unknown
	underWay           bool
}

// pauseKinds names the counters sun.gc.collector.0 to 2, whose own names change with the JDK.
func pauseKinds(collector Collector, c *counters) [3]string {
	switch {
	case collector == ZGC && c.has("sun.gc.collector.0.time"):
		return [3]string{"Minor", "", "Major"}
	case collector == ZGC:
		return [3]string{"", "", "Cycle"}
	case collector == CMS && !c.has("sun.gc.collector.2.time"):
		return [3]string{"Young", "Old"}
	default:
		return [3]string{"Young", fullPause, markingPause}
	}
}

func (vm *VM) readPauses(collector Collector, c *counters) []pauseCounter {
	if c == nil {
		return nil
	}
	if collector == Shenandoah {
		// Its counters time concurrent phases as well, so only the safepoints tell what stopped the program.
		paused := c.duration("sun.rt.safepointTime")
		if vm.Version.Major < 13 { // which count the wait for the threads to stop as part of it
			paused -= c.duration("sun.rt.safepointSyncTime")
		}
		return []pauseCounter{{PauseTotal: profile.PauseTotal{Kind: "Safepoint", Pauses: c.number("sun.rt.safepoints"), Paused: paused}}}
	}
	var pauses []pauseCounter
	for i, kind := range pauseKinds(collector, c) {
		prefix := "sun.gc.collector." + strconv.Itoa(i)
		if kind == "" || !c.has(prefix+".time") {
			continue
		}
		pause := pauseCounter{
			PauseTotal: profile.PauseTotal{Kind: kind, Pauses: c.number(prefix + ".invocations"), Paused: c.duration(prefix + ".time")},
			latest:     c.duration(prefix+".lastExitTime") - c.duration(prefix+".lastEntryTime"),
		}
		pause.underWay = pause.latest < 0
		if pause.underWay {
			pause.Pauses--
			pause.latest = 0
		}
		pauses = append(pauses, pause)
	}
	return pauses
}

// endedPauses are those between two reads.
type endedPauses struct {
	kinds          []string
	count          int
	total, longest time.Duration
}

func pausesBetween(before, after []pauseCounter) (ended endedPauses) {
	const mostPauses = 1 << 20
	for i, now := range after[:min(len(before), len(after))] {
		count, total := min(now.Pauses-before[i].Pauses, mostPauses), max(now.Paused-before[i].Paused, 0)
		ended.total += total
		if count <= 0 {
			continue
		}
		ended.kinds = append(ended.kinds, now.Kind)
		ended.count += int(count)
		// Of several, only the last one's length is known: the longest was at least the others' mean.
		latest := min(now.latest, total)
		if latest == 0 || count == 1 {
			ended.longest = max(ended.longest, total/time.Duration(count))
		} else {
			ended.longest = max(ended.longest, latest, (total-latest)/time.Duration(count-1))
		}
	}
	return ended
}

// latestCause is that of the last collection to end or, if the JVM has begun another since, of that one.
func latestCause(c *counters) string {
	cause := c.text("sun.gc.cause")
	if cause == noCause {
		cause = c.text("sun.gc.lastCause")
	}
	if cause == noCause {
		return ""
	}
	return cause
}
