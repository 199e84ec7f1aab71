package threads

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// shortestInterval keeps a report that follows another at once from showing rates that are only noise.
const shortestInterval = 100 * time.Millisecond

// reportMark is a thread's counters at the last report, and the rates that this showed.
type reportMark struct {
	task      proc.Task
	allocated int64 // -1 if unknown
	rates     profile.ThreadRates
}

// processRates is the same for the whole process.
type processRates struct {
	at      time.Time
	cpuTime time.Duration
	cpu     float64
}

// advance returns the time since the last report, or 0 if that is too short to measure.
func (p *processRates) advance(process *proc.Process, now time.Time) time.Duration {
	cpuTime, err := process.CPUTime()
	if err != nil || now.Sub(p.at) < shortestInterval {
		return 0
	}
	var elapsed time.Duration
	if !p.at.IsZero() {
		elapsed = now.Sub(p.at)
		p.cpu = percent(cpuTime-p.cpuTime, elapsed)
	}
	p.at, p.cpuTime = now, cpuTime
	return elapsed
}

func percent(part, whole time.Duration) float64 { return 100 * float64(max(part, 0)) / float64(whole) }

// report describes the table. Its threads are in the table's order, and have no stacks yet.
func (c *Collector) report() (*profile.ThreadReport, profile.ThreadVitals) {
	elapsed := c.rates.advance(c.env.Process, c.table.sweptAt)
	report := &profile.ThreadReport{Threads: make([]profile.ThreadInfo, len(c.table.threads))}
	if c.javaErr != nil {
		report.Problem = "threads have only their kernel names: " + c.javaErr.Error()
	}
	vitals := profile.ThreadVitals{CPU: c.rates.cpu, Total: len(c.table.threads)}
	for i, t := range c.table.threads {
		t.measure(elapsed)
		report.Threads[i] = t.describe()
		count(&vitals, &report.Threads[i])
	}
	// The rest includes threads that came and went between two ticks.
	vitals.AppCPU = max(vitals.CPU-vitals.GCCPU-vitals.JITCPU, 0)
	return report, vitals
}

func count(vitals *profile.ThreadVitals, thread *profile.ThreadInfo) {
	switch thread.Role {
	case profile.GCThread:
		vitals.GCCPU += thread.CPU()
	case profile.JITThread:
		vitals.JITCPU += thread.CPU()
	}
	switch thread.State {
	case profile.Running, profile.Queued:
		vitals.Running++
	case profile.Blocked:
		vitals.Blocked++
	default:
		vitals.Waiting++
	}
}

// measure works out the thread's rates since the last report, unless no time has elapsed.
func (t *thread) measure(elapsed time.Duration) {
	last, allocated := &t.reported, t.reported.allocated
	if t.java != nil {
		allocated = max(allocated, t.java.Allocated)
	}
	if last.allocated < 0 {
		last.allocated = allocated
	}
	if elapsed == 0 {
		return
	}
	cpu := percent(t.task.Runtime-last.task.Runtime, elapsed)
	// The kernel divides the time by its coarse tick, which a short run can miss: then go by the thread's life.
	user, system := t.task.User-last.task.User, t.task.System-last.task.System
	if user+system <= 0 {
		user, system = t.task.User+1, t.task.System
	}
	systemCPU := cpu * text.Share(int64(max(system, 0)), int64(user+system))
	*last = reportMark{task: t.task, allocated: allocated, rates: profile.ThreadRates{
		User: cpu - systemCPU, System: systemCPU, RunQueue: percent(t.task.RunQueue-last.task.RunQueue, elapsed),
		Allocation: int64(float64(allocated-last.allocated) / elapsed.Seconds()),
	}}
	t.recent = t.recent.Push(t.prevailingState())
}

// state is what the thread does at this instant. The kernel has one state for running and wanting to.
func (t *thread) state() profile.State {
	switch rates := t.reported.rates; {
	case !t.runnable():
		return t.sleepingState()
	case rates.RunQueue > rates.CPU():
		return profile.Queued
	}
	return profile.Running
}

// prevailingState is what it did for most of the last interval, as far as that is known.
func (t *thread) prevailingState() profile.State {
	switch rates := t.reported.rates; {
	case rates.CPU()+rates.RunQueue < 50:
		return t.state()
	case rates.RunQueue > rates.CPU():
		return profile.Queued
	}
	return profile.Running
}

var osStates = map[byte]string{'R': "running", 'S': "sleeping", 'D': "disk", 'T': "stopped", 't': "traced", 'Z': "zombie"}

func (t *thread) describe() profile.ThreadInfo {
	info := profile.ThreadInfo{
		Thread: t.identity(), ThreadRates: t.reported.rates, State: t.state(), Recent: t.recent,
		OSState: cmp.Or(osStates[t.task.State], "other"), CPUTime: t.task.Runtime,
	}
	if t.java == nil {
		info.Role = profile.NativeThreadRole(info.Name)
		return info
	}
	java := profile.JavaThread{
		ID: t.java.ID, Address: t.location.Address, Group: t.java.Group, Daemon: t.java.Daemon, Priority: t.java.Priority,
		State: t.java.Status.String(), Detail: t.java.Status.Detail(),
	}
	if mounted := t.java.Mounted; mounted.ID != 0 {
		java.Carries = strings.TrimSpace(fmt.Sprintf("#%d %s", mounted.ID, mounted.Name))
	}
	if t.shown == nil || *t.shown != java {
		t.shown = new(java)
	}
	info.Role, info.Java, info.Allocated = t.java.Role(), t.shown, t.java.Allocated
	info.Stale = t.javaRead.failed || t.javaRead.runtime != t.task.Runtime
	return info
}
