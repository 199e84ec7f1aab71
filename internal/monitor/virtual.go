package monitor

import (
	"context"

	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/collect/threads"
	"jtop/internal/monitor/collect/virtual"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/waiting"
	"jtop/internal/profile"
)

const virtualThreads = "virtual threads"

// withVirtual lets the collector of platform threads call that of virtual ones.
func (m *Monitor) withVirtual(detail virtual.Detail) threads.Extension {
	return func(report *profile.ThreadReport, graph *waiting.Graph) (added []*stacks.Stack) {
		if err := m.virtual.Do(func(c *virtual.Collector) error { added = c.Extend(report, graph, detail); return nil }); err != nil {
			report.Problem = "virtual threads are left out: " + err.Error()
		}
		return added
	}
}

// recordVirtualTime makes both collectors of threads serve the events wall and lock.
func (m *Monitor) recordVirtualTime() {
	platform, unmounted := m.sources["threads"], m.sources[virtualThreads]
	m.sources["threads"] = func(work func(collect.Source) error) error {
		if err := platform(work); err != nil {
			return err
		}
		return unmounted(work)
	}
	m.supervisor.Restarted = func(ctx context.Context, collector string) {
		if collector == virtualThreads {
			collector = "threads"
		}
		m.Events.Resume(ctx, collector)
	}
}

// ListThreads is ReadThreads with a row for each virtual thread. The report is not published.
func (m *Monitor) ListThreads() (report *profile.ThreadReport) {
	if err := m.Threads.Do(func(c *threads.Collector) error { report = c.ReadWith(m.withVirtual(virtual.Listed)); return nil }); err != nil {
		return &profile.ThreadReport{Problem: err.Error()}
	}
	return report
}
