// Package calls records the events that are calls of native functions: starts of threads, new exceptions, and native
// memory that has not been freed. The kernel's breakpoints and tracepoints need no agent, and end with jtop.
package calls

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/threadnames"
	"jtop/internal/profile"
	"jtop/sampler"
)

// Collector runs one watch for each event that is on.
type Collector struct {
	env      collect.Env
	walker   *stacks.Walker
	names    *threadnames.Names
	base     sampler.Config
	readOnly bool

	mu      sync.Mutex
	watches map[profile.Event]*watch
}

// New sets no breakpoint yet, and if readOnly is set, never will. base holds the settings that all events share.
func New(env collect.Env, walker *stacks.Walker, names *threadnames.Names, base sampler.Config, readOnly bool) *Collector {
	return &Collector{env: env, walker: walker, names: names, base: base, readOnly: readOnly, watches: map[profile.Event]*watch{}}
}

// Start sets the event's breakpoints.
func (c *Collector) Start(_ context.Context, event profile.Event, rate collect.Rate) error {
	if c.readOnly {
		return fmt.Errorf("%v hooks the JVM's calls, which --read-only forbids: start jtop without it", event)
	}
	config := c.base
	config.Process, config.Event, config.MaxStackBytes = c.env.Process, event, c.walker.MaxBytes()
	config.Period = uint64(max(cmp.Or(rate.Interval, event.Info().Interval), 1))
	if running := c.running()[event]; running != nil && running.step == config.Period && !running.ended() {
		return nil
	}
	c.Stop(event)
	config.Probe, _ = c.walker.Probe()
	w, err := openWatch(c, config, rate.Unasked)
	if err != nil {
		return fmt.Errorf("cannot record %v: %w", event, err)
	}
	life, stop := context.WithCancel(c.env.Life)
	w.stop = stop
	if !c.env.Go(func() { w.run(life) }) {
		w.close()
		return context.Cause(life)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watches[event] = w
	return nil
}

func (c *Collector) running() map[profile.Event]*watch {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.watches)
}

// Stop returns with the last samples in the history. The kernel takes a moment longer to remove the breakpoints.
func (c *Collector) Stop(event profile.Event) {
	w := c.running()[event]
	if w == nil {
		return
	}
	w.stop()
	<-w.drained
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.watches, event)
}

// Tick gives the open moment the native memory that is not yet freed.
func (c *Collector) Tick(time.Time) {
	for _, w := range c.running() {
		w.publishBlocks()
	}
}

// Close has nothing to do, as the watches end with their scope.
func (c *Collector) Close() {}
