package monitor

import (
	"fmt"
	"time"

	"jtop/internal/monitor/agentlink"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/collect/alloc"
	"jtop/internal/monitor/collect/application"
	"jtop/internal/monitor/collect/calls"
	"jtop/internal/monitor/collect/coroutines"
	"jtop/internal/monitor/collect/heap"
	"jtop/internal/monitor/collect/holders"
	"jtop/internal/monitor/collect/jvminfo"
	"jtop/internal/monitor/collect/owncost"
	"jtop/internal/monitor/collect/perf"
	"jtop/internal/monitor/collect/requests"
	"jtop/internal/monitor/collect/selfcheck"
	"jtop/internal/monitor/collect/suspend"
	"jtop/internal/monitor/collect/threads"
	"jtop/internal/monitor/collect/timing"
	"jtop/internal/monitor/collect/virtual"
	"jtop/internal/monitor/events"
	"jtop/internal/monitor/supervisor"
	"jtop/sampler"
)

// addCollectors is the list of collectors. The table of events finds them by these names, and messages use them.
func (m *Monitor) addCollectors(options Options, footprint footprint) {
	m.sources = map[string]func(func(collect.Source) error) error{}
	m.Events = events.NewRegistry(m.Env, m.reach)
	m.supervisor.Restarted = m.Events.Resume
	sampling := sampler.Config{MaxRingBytes: footprint.ringBytes, Method: options.Sampler}

	m.Samples = add(m, "samples", func(env collect.Env) *perf.Collector { return perf.New(env, m.Stacks, m.Names, sampling) })
	m.virtual = add(m, virtualThreads, func(env collect.Env) *virtual.Collector { return virtual.New(env, m.Stacks, m.Names) })
	m.coroutines = add(m, "coroutines", func(env collect.Env) *coroutines.Collector { return coroutines.New(env, options.Coroutines) })
	m.Threads = add(m, "threads", func(env collect.Env) *threads.Collector {
		return threads.New(env, m.Stacks, m.Names, m.withCoroutines(m.withVirtual(options.Virtual)))
	})
	if options.VirtualTime {
		m.recordVirtualTime()
	}
	m.requests = add(m, "requests", func(env collect.Env) *requests.Collector { return requests.New(env, m.Stacks, options.Sampler) })
	m.Heap = add(m, "the heap", func(env collect.Env) *heap.Collector { return heap.New(env, m.Link) })
	m.Holders = add(m, "holders", func(env collect.Env) *holders.Collector { return holders.New(env, m.Stacks) })
	m.JVM = add(m, "the JVM", func(env collect.Env) *jvminfo.Collector { return jvminfo.New(env, m.Link, m.Stacks) })
	m.Timing = add(m, "timing", func(env collect.Env) *timing.Collector { return timing.New(env, m.Link, m.Stacks, m.catchUpSightings) })
	m.Suspensions = add(m, "suspensions", func(env collect.Env) *suspend.Collector { return suspend.New(env, m.Link, m) })
	add(m, "allocations", func(env collect.Env) *alloc.Collector { return alloc.New(env, m.Link, m.Stacks, m.Names) })
	add(m, "calls", func(env collect.Env) *calls.Collector {
		return calls.New(env, m.Stacks, m.Names, sampling, m.Link.ReadOnly())
	})
	add(m, "the application", func(env collect.Env) *application.Collector { return application.New(env, options.Application) })
	add(m, "the self-check", func(env collect.Env) *selfcheck.Collector { return selfcheck.New(env, m.Stacks) })
	add(m, "the agent", func(collect.Env) *agentlink.Link { return m.Link })
	add(m, "jtop's cost", owncost.New)
}

// catchUpSightings does now what the next tick would do for timing. The header tells of a panic.
func (m *Monitor) catchUpSightings() {
	_ = m.Samples.Do(func(c *perf.Collector) error { c.Tick(time.Now()); return nil })
	_ = m.Threads.Do(func(c *threads.Collector) error { c.FollowSightings(); return nil })
}

// add puts a collector under the supervisor, with a scope of its own.
func add[C supervisor.Collector](m *Monitor, name string, build func(collect.Env) C) *supervisor.Slot[C] {
	slot := supervisor.Add(m.supervisor, name, func(scope *supervisor.Scope) C {
		env := m.Env
		env.Scope = scope
		return build(env)
	})
	if _, recordsEvents := any(*new(C)).(collect.Source); recordsEvents {
		m.sources[name] = func(work func(collect.Source) error) error {
			return slot.Do(func(collector C) error { return work(any(collector).(collect.Source)) })
		}
	}
	return slot
}

func (m *Monitor) reach(collector string, work func(collect.Source) error) error {
	if source := m.sources[collector]; source != nil {
		return source(work)
	}
	return fmt.Errorf("this event cannot be recorded, as jtop has no collector %q", collector)
}
