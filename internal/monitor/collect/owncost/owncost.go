// Package owncost measures jtop's own use of the CPU.
package owncost

import (
	"time"

	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/collect"
	"jtop/internal/profile/history"
)

// Collector puts jtop's share of a core in the status.
type Collector struct {
	env  collect.Env
	at   time.Time
	used time.Duration
}

// New returns a collector that has measured nothing yet.
func New(env collect.Env) *Collector { return &Collector{env: env} }

// Tick measures the time since the last one.
func (c *Collector) Tick(now time.Time) {
	used := proc.OwnTime()
	if !c.at.IsZero() {
		percent := 100 * float64(used-c.used) / float64(max(now.Sub(c.at), time.Millisecond))
		c.env.Store.Update(func(r *history.Recorder) { r.Status.OwnCPU = percent })
	}
	c.at, c.used = now, used
}

// Close has nothing to undo.
func (c *Collector) Close() {}
