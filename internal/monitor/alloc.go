package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"jtop/internal/profile"
	"jtop/internal/text"
	"jtop/jvmattach"
)

// Intervals between allocation samples, in bytes of one thread.
const (
	defaultAllocInterval = 2 << 20 // a sample costs tens of microseconds, as it finds the caches cold
	minAllocInterval     = 1 << 10
	maxAllocInterval     = 1 << 30
)

const (
	// agentPatience is how long a change of settings waits for a JVM that may be stopped or hung.
	agentPatience = 2 * time.Second
	// maxFrameCacheBytes bounds the methods that the cache keeps alive, in a JVM that keeps loading classes.
	maxFrameCacheBytes = 16 << 20
)

// allocSettings say which of the two events are on.
type allocSettings struct {
	alloc, live bool
	interval    uint32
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

// allocations records the events Alloc and Live from the agent's samples.
type allocations struct {
	monitor    *Monitor
	refreshing atomic.Bool

	control sync.Mutex // guards the next three, and is held while the agent is told
	wanted  allocSettings
	applied allocSettings
	agent   *jvmattach.Agent // the connection that applied is true of

	// The monitor's lock guards the rest.
	recording  bool     // Alloc is on
	live       *liveSet // nil unless Live is on
	frames     map[jvmattach.Frame]profile.FrameID
	frameBytes int
	generation int // of the ids in frames
	scratch    []profile.FrameID
}

func newAllocations(m *Monitor) *allocations {
	return &allocations{monitor: m, frames: map[jvmattach.Frame]profile.FrameID{}}
}

func (a *allocations) start(ctx context.Context, event profile.Event, rate Rate) error {
	if !a.monitor.vm.SamplesAllocations() {
		return errors.New("allocation sampling needs JDK 11 or later: on JDK 8, `jtop threads` and the Threads view " +
			"show how much each thread allocates")
	}
	if rate.Interval != 0 && (rate.Interval < minAllocInterval || rate.Interval > maxAllocInterval) {
		return fmt.Errorf("an interval of %s is out of range: use %s to %s",
			text.Bytes(rate.Interval), text.Bytes(minAllocInterval), text.Bytes(maxAllocInterval))
	}
	agent, err := a.monitor.attachment.agent(ctx)
	if err != nil {
		return fmt.Errorf("sample allocations: %w", err)
	}
	a.control.Lock()
	defer a.control.Unlock()
	before := a.wanted
	a.wanted = before.with(event, true)
	if rate.Interval != 0 || !before.on() {
		a.wanted.interval = uint32(cmp.Or(rate.Interval, defaultAllocInterval))
	}
	if err = a.apply(ctx, agent); err != nil {
		a.wanted = before
	}
	a.openSinks()
	return err
}

func (a *allocations) stop(event profile.Event) {
	a.control.Lock()
	defer a.control.Unlock()
	a.wanted = a.wanted.with(event, false)
	if event == profile.Live {
		a.openSinks() // the samples that the agent no longer tracks are not lost
	}
	_ = a.apply(a.monitor.life, a.agent) // refresh tries again
	a.openSinks()
}

// openSinks makes samples go to the events that are wanted, and to no other.
func (a *allocations) openSinks() {
	a.monitor.update(func(r *profile.Recorder) {
		a.recording = a.wanted.alloc
		if !a.wanted.live {
			a.live = nil
			noteNoCollection(r, false)
		} else if a.live == nil {
			a.live = newLiveSet()
		}
	})
}

// apply tells the agent what is wanted, unless it knows.
func (a *allocations) apply(ctx context.Context, agent *jvmattach.Agent) (err error) {
	if agent != a.agent {
		// The objects that an earlier connection tracked will never be reported dead.
		a.monitor.update(func(*profile.Recorder) { a.live = nil })
		a.openSinks()
		a.agent, a.applied = agent, allocSettings{}
		agent.OnAllocation(a.record)
	}
	if a.applied == a.wanted || !a.applied.on() && !a.wanted.on() {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, agentPatience, errors.New("the agent does not answer: the JVM may be stopped or hung"))
	defer cancel()
	if a.wanted.on() {
		// Should no answer come, the agent may still begin, and must be told to stop.
		a.applied = allocSettings{alloc: true}
		err = agent.SampleAllocations(ctx, jvmattach.AllocationSampling{Interval: a.wanted.interval, Track: a.wanted.live})
	} else {
		err = agent.StopAllocations(ctx)
	}
	if err == nil {
		a.applied = a.wanted
	}
	return err
}

func (a *allocations) tick(time.Time) {
	a.monitor.update(func(r *profile.Recorder) {
		if a.live != nil {
			a.live.publish(r, a.stackOf)
		}
	})
	if session := a.monitor.attachment.current(); session != nil && a.refreshing.CompareAndSwap(false, true) {
		a.monitor.spawn(func() {
			defer a.refreshing.Store(false)
			a.refresh(session.agent)
		})
	}
}

// refresh resumes sampling on a new connection, and learns which objects have died.
func (a *allocations) refresh(agent *jvmattach.Agent) {
	a.control.Lock()
	tracking := agent.Err() == nil && a.apply(a.monitor.life, agent) == nil && a.wanted.live
	a.control.Unlock()
	if !tracking {
		return
	}
	dead, _ := agent.SweepLive(a.monitor.life) // it fails only with the connection
	a.monitor.update(func(*profile.Recorder) {
		if a.live != nil {
			a.live.bury(dead)
		}
	})
}

func (a *allocations) close() {}

func (a *allocations) record(sample jvmattach.Allocation) {
	m := a.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.recorder
	owner := threadSample{tid: sample.TID}
	copy(owner.comm[:], sample.ThreadName)
	thread, admitted := m.threads.identify(r, owner)
	if !admitted {
		return
	}
	site := allocSite{class: sample.Class, stack: sample.Stack, truncated: sample.Truncated}
	if depth := m.stacks.depth; len(site.stack) > depth {
		site.stack, site.truncated = site.stack[:depth], true
	}
	// Rounding at random keeps the sum of the objects true.
	share := allocShare{objects: int64(sample.Objects + rand.Float64()), bytes: int64(sample.Objects * float64(sample.Size))}
	if a.recording {
		share.addTo(r, profile.Key{Stack: a.stackOf(r, site), Thread: thread, Event: profile.Alloc})
		r.Status.Samples++
	}
	if a.live != nil && !a.live.add(sample.Serial, site, r.Threads[thread], share) {
		countLost(r, "too many live objects: raise the interval", 1)
	}
}

// allocSite is a class, and the stack that allocated it.
type allocSite struct {
	class     string
	stack     []jvmattach.Frame
	truncated bool
}

// allocShare is what samples stand for.
type allocShare struct{ objects, bytes int64 }

func (s allocShare) plus(other allocShare) allocShare {
	return allocShare{objects: s.objects + other.objects, bytes: s.bytes + other.bytes}
}

func (s allocShare) addTo(r *profile.Recorder, key profile.Key) {
	key.State = profile.Running
	r.Add(key, uint32(min(s.objects, math.MaxUint32)), s.bytes)
}

func (a *allocations) stackOf(r *profile.Recorder, site allocSite) profile.StackID {
	if a.generation != r.Generation() || a.frameBytes > maxFrameCacheBytes {
		clear(a.frames)
		a.frameBytes, a.generation = 0, r.Generation()
	}
	a.scratch = append(a.scratch[:0], r.PlainFrame(profile.Method{Name: text.TypeName(site.class), Origin: profile.Class}))
	for _, frame := range site.stack {
		a.scratch = append(a.scratch, a.frameOf(r, frame))
	}
	if site.truncated {
		a.scratch = append(a.scratch, r.PlainFrame(profile.TooDeep.Method()))
	}
	return r.Stack(a.scratch)
}

func (a *allocations) frameOf(r *profile.Recorder, frame jvmattach.Frame) profile.FrameID {
	if frame.Method == nil {
		return r.PlainFrame(profile.Unloaded.Method())
	}
	id, known := a.frames[frame]
	if !known {
		id = r.Frame(profile.Frame{Method: r.Method(javaMethod(frame.Method)), Line: frame.Line(), BCI: frame.BCI})
		a.frames[frame] = id
		a.frameBytes += frame.Method.Bytes()
	}
	return id
}
