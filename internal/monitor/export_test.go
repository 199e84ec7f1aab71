package monitor

import "time"

// AwaitCollectors waits for those that Close has given up on.
func (m *Monitor) AwaitCollectors() (finished bool) { return m.supervisor.Close(time.Minute) }
