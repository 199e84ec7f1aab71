package perf

import (
	"fmt"
	"math"
	"time"

	"jtop/internal/monitor/store"
	"jtop/internal/text"
)

const (
	// recentMarks are the readings, mostly a second apart, over which a gap that has just opened shows, however long jtop has run.
	recentMarks = 15
	// A gap shows once it is beyond all three: a share, a time, and what chance does to a count of samples.
	gapShare, leastGap, gapDeviations = 0.05, 250 * time.Millisecond, 4
)

// audit holds the sampled CPU time against the process's own. That catches whatever takes samples away unseen, such
// as the kernel's throttling of perf events.
type audit struct {
	first  auditMark
	recent []auditMark
}

type auditMark struct{ used, sampled time.Duration }

// add takes the two totals, and describes the gap between them if there is one.
func (a *audit) add(used, sampled, period time.Duration) string {
	now := auditMark{used, sampled}
	if a.recent == nil {
		a.first = now
	}
	a.recent = store.AppendBounded(a.recent, now, recentMarks)
	for _, since := range []auditMark{a.first, a.recent[0]} {
		used := now.used - since.used
		gap := used - (now.sampled - since.sampled)
		chance := gapDeviations * math.Sqrt(float64(max(used, 0))*float64(period))
		if gap > leastGap && float64(gap) > max(gapShare*float64(used), chance) {
			return fmt.Sprintf("the samples miss %s of the JVM's last %s of CPU time", text.Duration(gap), text.Duration(used))
		}
	}
	return ""
}
