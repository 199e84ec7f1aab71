// Package perf records the kernel's perf events: CPU time, page faults and the like.
package perf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/store"
	"jtop/internal/monitor/threadnames"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/sampler"
)

var (
	noSamples     = store.Topic{Rank: store.Broken, Name: "cpu"}
	unknownJVM    = store.Topic{Rank: store.Broken, Name: "stacks"}
	lesserSampler = store.Topic{Rank: store.Remark, Name: "sampler"}
)

// Collector runs one stream of samples for each event that is on.
type Collector struct {
	env    collect.Env
	walker *stacks.Walker
	names  *threadnames.Names
	base   sampler.Config

	mu      sync.Mutex
	streams map[profile.Event]*stream
	// cpuOn tells the event from a stream that only serves the trail.
	cpuOn       bool
	trailFailed bool
}

// New takes no samples yet. base holds the settings that all events share.
func New(env collect.Env, walker *stacks.Walker, names *threadnames.Names, base sampler.Config) *Collector {
	return &Collector{env: env, walker: walker, names: names, base: base, streams: map[profile.Event]*stream{}}
}

// Tick drains every ring, so that each sample counts for the second in which it was taken.
func (c *Collector) Tick(time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.followSightings()
	for _, s := range c.streams {
		s.whileOpen(s.drain)
	}
}

// followSightings takes CPU samples for the trail alone, while timing wants them and the event is off.
func (c *Collector) followSightings() {
	switch {
	case c.cpuOn:
	case !c.walker.Sightings.Wanted():
		c.end(profile.CPU)
		c.trailFailed = false
	case c.streams[profile.CPU] == nil && !c.trailFailed:
		c.trailFailed = c.open(profile.CPU, collect.Rate{}) != nil // CPU time then has no line
	}
}

// Close has nothing to do, as the streams end with their scope.
func (c *Collector) Close() {}

func periodOf(event profile.Event, rate collect.Rate) (uint64, error) {
	if event != profile.CPU {
		return uint64(max(cmp.Or(rate.Interval, event.Info().Interval), 1)), nil
	}
	if rate.Hz < 0 || rate.Hz > collect.MaxHz {
		return 0, fmt.Errorf("a rate of %d Hz is out of range: use 1 to %d", rate.Hz, collect.MaxHz)
	}
	return uint64(time.Second) / uint64(cmp.Or(rate.Hz, profile.DefaultHz)), nil
}

func hzOf(period uint64) int { return int(uint64(time.Second) / period) }

// Start opens the event on every CPU.
func (c *Collector) Start(_ context.Context, event profile.Event, rate collect.Rate) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if event == profile.CPU && !c.cpuOn {
		c.end(event)
		c.cpuOn = true
		defer func() { c.cpuOn = c.streams[event] != nil }()
	}
	if running := c.streams[event]; running != nil && (rate == collect.Rate{} || rate == running.rate) {
		return nil
	}
	running := c.streams[event]
	err := c.open(event, rate)
	if err != nil && running != nil && c.streams[event] == nil {
		err = errors.Join(err, c.open(event, running.rate)) // the event is still listed as on
	}
	return err
}

// open replaces the event's stream, as the ring's size depends on the rate and the depth.
func (c *Collector) open(event profile.Event, rate collect.Rate) error {
	period, err := periodOf(event, rate)
	if err != nil {
		return err
	}
	c.end(event)
	c.env.Go(c.walker.LoadKernel)
	config := c.base
	config.Process, config.Event, config.Period, config.MaxStackBytes = c.env.Process, event, period, c.walker.MaxBytes()
	var problem string
	config.Probe, problem = c.walker.Probe()
	c.env.Store.SetProblem(unknownJVM, problem)
	opened, err := sampler.Open(config)
	if event == profile.CPU && c.cpuOn {
		c.noteCPU(period, err)
	}
	if err != nil {
		return err
	}
	c.noteSampler(event, opened.Traits())
	life, stop := context.WithCancel(c.env.Life)
	s := newStream(c, opened, event, rate, period, stop)
	if !c.env.Go(func() { s.run(life) }) {
		stop()
		opened.Close()
		return context.Cause(c.env.Life)
	}
	c.streams[event] = s
	return nil
}

// noteCPU puts a failure in the status too, as the dashboard goes on without samples.
func (c *Collector) noteCPU(period uint64, err error) {
	var problem string
	if err != nil {
		problem = err.Error()
	}
	c.env.Store.SetProblem(noSamples, problem)
	c.env.Store.Update(func(r *history.Recorder) { r.Status.Hz = hzOf(period) })
}

func (c *Collector) noteSampler(event profile.Event, traits sampler.Traits) {
	if traits.Lacks != "" {
		c.env.Store.SetProblem(lesserSampler, traits.String())
	}
	c.env.Store.Update(func(r *history.Recorder) {
		r.Status.Sampler = string(traits.Method)
		if event == profile.CPU {
			r.Status.UserOnly = traits.UserOnly
		}
	})
}

// Stop closes the event, and drains what is left of it.
func (c *Collector) Stop(event profile.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.end(event)
	c.cpuOn = c.cpuOn && event != profile.CPU
}

func (c *Collector) end(event profile.Event) {
	if s := c.streams[event]; s != nil {
		s.stop()
		<-s.done
		delete(c.streams, event)
	}
}

// SetDepth changes the frames kept of the stacks to come.
func (c *Collector) SetDepth(depth int) error {
	if err := stacks.CheckDepth(depth); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.walker.SetDepth(depth)
	for event, s := range maps.Clone(c.streams) {
		if err := c.open(event, s.rate); err != nil {
			return err
		}
	}
	return nil
}
