package monitor

import (
	"context"

	"jtop/internal/monitor/collect/coroutines"
	"jtop/internal/monitor/collect/threads"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/waiting"
	"jtop/internal/profile"
)

// withCoroutines adds the coroutines last, since their rows come first.
func (m *Monitor) withCoroutines(extend threads.Extension) threads.Extension {
	return func(report *profile.ThreadReport, graph *waiting.Graph) []*stacks.Stack {
		added := extend(report, graph)
		// The header tells of a panic.
		_ = m.coroutines.Do(func(c *coroutines.Collector) error { added = append(added, c.Extend(report)...); return nil })
		return added
	}
}

// FindCoroutines searches the heap now. The next reports on threads have what it finds.
func (m *Monitor) FindCoroutines(ctx context.Context) error {
	return m.coroutines.Do(func(c *coroutines.Collector) error { return c.Search(ctx) })
}
