package threads

import (
	"fmt"
	"slices"

	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// LocksWithout describes the locks as if a thread had just left the table.
func (c *Collector) LocksWithout(tid int) *profile.ThreadReport {
	c.mu.Lock()
	defer c.mu.Unlock()
	report, _ := c.report()
	report.Threads = slices.DeleteFunc(report.Threads, func(t profile.ThreadInfo) bool { return t.TID == tid })
	c.table.waitGraph(c.stacks.walker).Describe(report)
	return report
}

func (c *Collector) KeepsOnlyTheLiving() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if living := c.table.files.Count(); len(c.table.threads) != living || c.names.Count() != living || len(c.offCPU.ended) > 0 {
		return fmt.Errorf("%d threads live, and %d and %d are kept", living, len(c.table.threads), c.names.Count())
	}
	return nil
}

func (c *Collector) SetApplication(application *profile.Application) {
	c.env.Store.Update(func(r *history.Recorder) { r.Application = application })
}
