// Package alloc records where objects are allocated, and which of them stay alive, from the agent's samples.
package alloc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"jtop/internal/monitor/agentlink"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/threadnames"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/secret"
	"jtop/internal/text"
	"jtop/jvmattach"
)

// Intervals between allocation samples, in bytes of one thread.
const (
	minAllocInterval = 1 << 10
	maxAllocInterval = 1 << 30
)

const (
	// agentPatience is how long a change of settings waits for a JVM that may be stopped or hung.
	agentPatience = 2 * time.Second
	// stopPatience is shorter, as it can come between Ctrl-C and jtop's end.
	stopPatience = time.Second
	// maxFrameCacheBytes bounds the methods that the cache keeps alive, in a JVM that keeps loading classes.
	maxFrameCacheBytes = 16 << 20
	// Objects from about this size on often do not fit what is left of a thread's allocation buffer.
	largeObjectBytes = 64 << 10
	// fineInterval is so short that a large object is nearly always sampled.
	fineInterval = 64 << 10
)

// allocSettings say which of the two events are on.
type allocSettings struct {
	alloc, live bool
	interval    uint32
	// coarse says that few objects are large, so that a JVM which misses those needs no fineInterval.
	coarse bool
}

func (s allocSettings) on() bool { return s.alloc || s.live }

func (s allocSettings) with(event profile.Event, on bool) allocSettings {
	if event == profile.Live {
		s.live = on
	} else {
		s.alloc = on
	}
	return s
}

var errSilent = errors.New("the agent does not answer: the JVM may be stopped or hung")

// Collector records the events alloc and live.
type Collector struct {
	env    collect.Env
	link   *agentlink.Link
	walker *stacks.Walker
	names  *threadnames.Names

	refreshing atomic.Bool
	// mutex is held while the agent is told, and guards the next two.
	mutex   collect.Mutex
	applied allocSettings
	agent   *jvmattach.Agent // the connection that applied is true of

	// The store's lock guards the rest.
	wanted     allocSettings
	recording  bool     // Alloc is on
	live       *liveSet // nil unless Live is on
	frames     map[jvmattach.Frame]profile.FrameID
	frameBytes int
	generation int // of the ids in frames
	scratch    []profile.FrameID

	sampledBytes, largeBytes int64
}

// New does nothing to the JVM yet.
func New(env collect.Env, link *agentlink.Link, walker *stacks.Walker, names *threadnames.Names) *Collector {
	return &Collector{env: env, link: link, walker: walker, names: names, mutex: collect.NewMutex(), frames: map[jvmattach.Frame]profile.FrameID{}}
}

// Start attaches if need be, and has the agent sample.
func (c *Collector) Start(ctx context.Context, event profile.Event, rate collect.Rate) error {
	if !c.env.VM.SamplesAllocations() {
		return errors.New("allocation sampling needs JDK 11 or later: on JDK 8, `jtop threads` and the Threads view " +
			"show how much each thread allocates")
	}
	if rate.Interval != 0 && (rate.Interval < minAllocInterval || rate.Interval > maxAllocInterval) {
		return fmt.Errorf("an interval of %s is out of range: use %s to %s",
			text.Bytes(rate.Interval), text.Bytes(minAllocInterval), text.Bytes(maxAllocInterval))
	}
	session, err := c.link.Attach(ctx)
	if err != nil {
		return fmt.Errorf("sample allocations: %w", err)
	}
	var before allocSettings
	c.want(func(wanted *allocSettings) {
		before, *wanted = *wanted, wanted.with(event, true)
		if rate.Interval != 0 || !before.on() {
			wanted.interval = uint32(cmp.Or(rate.Interval, event.Info().Interval))
		}
	})
	if err = c.apply(ctx, session.Agent, agentPatience); err != nil {
		c.want(func(wanted *allocSettings) {
			*wanted = wanted.with(event, before.with(event, true) == before)
			wanted.interval = before.interval
		})
	}
	c.openSinks()
	return err
}

// Stop waits a moment for the agent's last samples. If the JVM does not answer, a later tick tells it again.
func (c *Collector) Stop(event profile.Event) {
	c.want(func(wanted *allocSettings) { *wanted = wanted.with(event, false) })
	if event == profile.Live {
		c.openSinks() // the samples that the agent no longer tracks are not lost
	}
	if session := c.link.Current(); session != nil {
		_ = c.apply(c.env.Life, session.Agent, stopPatience)
	}
	c.openSinks()
}

// want changes what is wanted, and returns the result.
func (c *Collector) want(change func(*allocSettings)) (wanted allocSettings) {
	c.env.Store.Update(func(*history.Recorder) {
		change(&c.wanted)
		wanted = c.wanted
	})
	return wanted
}

// openSinks makes samples go to the events that are wanted, and to no other.
func (c *Collector) openSinks() {
	wanted := c.want(func(wanted *allocSettings) {
		c.recording = wanted.alloc
		if !wanted.live {
			c.live = nil
		} else if c.live == nil {
			c.live = newLiveSet()
		}
	})
	if !wanted.live {
		c.env.Store.SetProblem(emptyLiveView, "")
	}
}

// apply tells the agent what is wanted, unless it knows.
func (c *Collector) apply(ctx context.Context, agent *jvmattach.Agent, patience time.Duration) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errSilent)
	defer cancel()
	return c.mutex.Do(ctx, func() (err error) {
		if agent != c.agent {
			// The objects that an earlier connection tracked will never be reported dead.
			c.env.Store.Update(func(*history.Recorder) { c.live = nil })
			c.openSinks()
			c.agent, c.applied = agent, allocSettings{}
			agent.OnAllocation(agentlink.Guarded(c.env, c.record), newLineMapper(c.env.VM))
		}
		wanted := c.want(func(*allocSettings) {})
		if c.applied == wanted || !c.applied.on() && !wanted.on() {
			return nil
		}
		if wanted.on() {
			// Should no answer come, the agent may still begin, and must be told to stop.
			c.applied = allocSettings{alloc: true}
			sampling := jvmattach.AllocationSampling{Interval: wanted.interval, Track: wanted.live}
			if c.env.VM.MissesLargeObjects() && !wanted.coarse {
				sampling.JVMInterval = min(wanted.interval, fineInterval)
			}
			err = agent.SampleAllocations(ctx, sampling)
		} else {
			err = agent.StopAllocations(ctx)
		}
		if err == nil {
			c.applied = wanted
		}
		return err
	})
}

// Tick gives the open moment the objects that are alive.
func (c *Collector) Tick(time.Time) {
	var problem string
	c.env.Store.Update(func(r *history.Recorder) {
		const enoughSamples, few = 100, 50
		if c.sampledBytes > enoughSamples*int64(c.wanted.interval) {
			c.wanted.coarse = c.largeBytes < c.sampledBytes/few && c.env.VM.MissesLargeObjects()
			c.sampledBytes, c.largeBytes = 0, 0
		}
		if c.live == nil {
			return
		}
		c.live.publish(r, c.stackOf)
		if c.live.collected == 0 {
			problem = noCollectionYet
		}
	})
	c.env.Store.SetProblem(emptyLiveView, problem)
	if session := c.link.Current(); session != nil && c.refreshing.CompareAndSwap(false, true) {
		c.env.Go(func() {
			defer c.refreshing.Store(false)
			c.refresh(session.Agent)
		})
	}
}

// refresh resumes sampling on a new connection, and learns which objects have died.
func (c *Collector) refresh(agent *jvmattach.Agent) {
	if c.apply(c.env.Life, agent, agentPatience) != nil || !c.want(func(*allocSettings) {}).live {
		return
	}
	dead, _ := agent.SweepLive(c.env.Life) // it fails only with the connection
	c.env.Store.Update(func(*history.Recorder) {
		if c.live != nil {
			c.live.bury(dead)
		}
	})
}

// Close ends the connection if the agent samples for this collector, which stops that without waiting for the JVM.
func (c *Collector) Close() {
	_ = c.mutex.Do(context.Background(), func() error {
		if c.applied.on() {
			c.agent.Close()
		}
		return nil
	})
}

func (c *Collector) identify(sample jvmattach.Allocation) (thread profile.Thread, admitted bool) {
	if sample.TID == 0 {
		filter := c.names.Filter()
		thread = profile.Thread{Name: cmp.Or(secret.Name(sample.ThreadName), profile.UnnamedVirtual), Virtual: true}
		return thread, filter.Admits(thread) && filter.AdmitsState(profile.Running)
	}
	owner := threadnames.Sample{TID: sample.TID}
	copy(owner.Comm[:], sample.ThreadName)
	return c.names.Identify(owner)
}

func (c *Collector) record(sample jvmattach.Allocation) {
	thread, admitted := c.identify(sample)
	if !admitted {
		return
	}
	site := allocSite{class: sample.Class, stack: sample.Stack, truncated: sample.Truncated}
	if depth := c.walker.Depth(); len(site.stack) > depth {
		site.stack, site.truncated = site.stack[:depth], true
	}
	// Rounding at random keeps the sum of the objects true.
	share := allocShare{objects: int64(sample.Objects + rand.Float64()), bytes: int64(sample.Objects * float64(sample.Size))}
	var lost bool
	c.env.Store.Update(func(r *history.Recorder) {
		c.sampledBytes += share.bytes
		if sample.Size >= largeObjectBytes {
			c.largeBytes += share.bytes
		}
		if c.recording {
			share.addTo(r, profile.Key{Stack: c.stackOf(r, site), Thread: r.Thread(thread), Event: profile.Alloc})
			r.Status.Samples++
		}
		lost = c.live != nil && !c.live.add(sample.Serial, site, thread, share)
	})
	if lost {
		c.env.Store.CountLost("too many live objects: raise the interval", 1)
	}
}
