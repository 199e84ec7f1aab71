// Package timing counts and times every call of chosen methods, through the probes that the agent puts in them.
package timing

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"jtop/internal/monitor/agentlink"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/jvmattach"
)

// resetPatience keeps a JVM that is stopped or hung from holding up the commands that come after a reset.
const resetPatience = 5 * time.Second

var (
	errNotTiming       = errors.New("no method is being timed: start with `trace METHOD`")
	errResetUnanswered = errors.New("the JVM does not answer, so the timed methods may keep their figures: run `timings reset` once it does")
)

// Collector publishes the figures of the timed methods.
type Collector struct {
	env     collect.Env
	link    *agentlink.Link
	walker  *stacks.Walker
	catchUp func()
	reading atomic.Bool // a tick's reading is under way

	// mutex is held while someone talks to the agent or touches the fields below.
	mutex   collect.Mutex
	agent   *jvmattach.Agent
	timer   *jvmattach.Timer // of that agent, or nil
	running []profile.MethodTiming
	stopped []profile.MethodTiming // the last figures of methods no longer timed, oldest first
	refused []profile.Refusal
	unread  bool // methods may have been added by a command that gave up waiting
}

// New does nothing to the JVM yet. catchUp returns once the looks and samples that the walker's Sightings want are
// being taken, and those so far are in the walker.
func New(env collect.Env, link *agentlink.Link, walker *stacks.Walker, catchUp func()) *Collector {
	return &Collector{env: env, link: link, walker: walker, catchUp: catchUp, mutex: collect.NewMutex()}
}

// beginLooks comes before the probes, so that the first call has its parts too.
func (c *Collector) beginLooks() {
	c.env.Store.Update(func(*history.Recorder) { c.walker.Trail.Begin() })
	c.walker.Sightings.Want(true)
	c.catchUp()
}

// Tick asks for the latest figures in the background.
func (c *Collector) Tick(time.Time) {
	if c.reading.CompareAndSwap(false, true) {
		c.env.Go(func() {
			defer c.reading.Store(false)
			// A failure shows as the report's problem.
			_ = c.mutex.Do(c.env.Life, func() error {
				timing := len(c.running) > 0 || c.unread
				c.walker.Sightings.Want(timing)
				if !timing {
					return nil
				}
				return c.read(c.env.Life)
			})
		})
	}
}

// Close ends the connection if methods are timed, upon which the agent restores them.
func (c *Collector) Close() {
	_ = c.mutex.Do(context.Background(), func() error {
		if c.agent != nil {
			c.agent.Close()
		}
		return nil
	})
}

// connect makes sure of a timer on the present connection to the agent.
func (c *Collector) connect(ctx context.Context) error {
	session, err := c.link.Attach(ctx)
	if err != nil || session.Agent == c.agent {
		return err
	}
	timer, err := session.Agent.NewTimer(ctx)
	if err != nil {
		return err
	}
	c.retire(nil)
	c.agent, c.timer = session.Agent, timer
	return nil
}

// read publishes the latest figures.
func (c *Collector) read(ctx context.Context) error {
	if c.timer == nil {
		return errNotTiming
	}
	running, err := c.timer.Report(ctx)
	switch {
	case err == nil:
		c.explain(running)
		c.retire(running)
		c.unread = false
		c.publish("")
	case ctx.Err() != nil:
	case c.agent.Err() != nil:
		c.retire(nil)
		c.agent, c.timer, c.unread = nil, nil, false
		c.publish("Timing ended with the connection to the agent, so the calls of its last second are missing.")
	default:
		c.publish(err.Error())
	}
	return err
}

// retire takes the methods that are timed now, and keeps the last figures of those that no longer are.
func (c *Collector) retire(running []profile.MethodTiming) {
	isRunning := map[profile.Method]bool{}
	for _, method := range running {
		isRunning[method.Method] = true
	}
	for _, method := range c.running {
		method.Stopped = true
		c.stopped = append(c.stopped, method)
	}
	c.stopped = slices.DeleteFunc(c.stopped, func(m profile.MethodTiming) bool { return isRunning[m.Method] })
	c.stopped = slices.Delete(c.stopped, 0, max(0, len(c.stopped)-jvmattach.MaxTimedMethods))
	c.running = running
}

func (c *Collector) publish(problem string) {
	report := &profile.TimingReport{Methods: []profile.MethodTiming{}, Refused: c.refused, Problem: problem}
	report.Methods = append(append(report.Methods, c.running...), c.stopped...)
	slices.SortFunc(report.Methods, func(a, b profile.MethodTiming) int {
		return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Descriptor, b.Descriptor))
	})
	c.env.Store.Update(func(r *history.Recorder) { r.TimingReport = report })
}

// Reset sets the figures to zero, and forgets the methods that are no longer timed.
func (c *Collector) Reset(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, resetPatience, errResetUnanswered)
	defer cancel()
	return c.mutex.Do(ctx, func() error {
		if c.timer == nil && len(c.stopped) == 0 {
			return nil
		}
		c.stopped, c.refused = nil, nil
		if len(c.running) == 0 {
			c.publish("")
			return nil
		}
		if err := c.timer.Reset(ctx); err != nil {
			return err
		}
		return c.read(ctx)
	})
}
