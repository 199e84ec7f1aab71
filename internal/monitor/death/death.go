// Package death gathers the facts on how a JVM ends. Most of them go with the process, so it reads ahead.
package death

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
)

const (
	// statusPatience is for the kernel to take a large process apart.
	statusPatience = 10 * time.Second
	// closeLook is short, as a JVM can be gone some milliseconds after an OutOfMemoryError.
	closeLook = 2 * time.Millisecond
)

// Witness watches one JVM for its end. Its methods are safe for concurrent use.
type Witness struct {
	env    collect.Env
	end    *proc.End
	cgroup proc.Cgroup
	files  *files
	exits  bool
	ended  chan struct{}

	mu          sync.Mutex
	kills       [2]killCounts // the older is the baseline, as the newer may already count the JVM
	memory      proc.CgroupMemory
	readCounts  func() (hotspot.OutOfMemoryCounts, error) // nil for a stripped JVM
	counts      hotspot.OutOfMemoryCounts
	outOfMemory *profile.OutOfMemory
}

type killCounts struct{ inGroup, onMachine int64 }

// New takes hold of what must outlast the JVM.
func New(env collect.Env, walker *stacks.Walker) *Witness {
	w := &Witness{env: env, end: env.Process.WatchEnd(), cgroup: env.Process.Cgroup(), files: holdFiles(env), ended: make(chan struct{})}
	w.exits, _ = env.VM.BoolFlag("ExitOnOutOfMemoryError")
	walker.WithBatch(func(b *stacks.Batch) { w.readCounts = env.VM.OutOfMemoryReader(b.Unwinder.Private()) })
	w.Look()
	w.kills[0] = w.kills[1]
	return w
}

// Run watches in the background.
func (w *Witness) Run() {
	w.env.Go(func() {
		if w.end.Await(w.env.Life) {
			close(w.ended)
		}
	})
	if w.readCounts != nil && w.env.MinInterval == 0 {
		w.env.Go(w.lookClosely)
	}
}

// Ended is closed as soon as the process is gone, where the kernel tells of that.
func (w *Witness) Ended() <-chan struct{} { return w.ended }

// Look reads what cannot be read once the JVM is gone. Call it at each tick.
func (w *Witness) Look() {
	inGroup, onMachine := w.cgroup.OOMKills()
	memory := w.cgroup.Memory()
	if !w.lookAtErrors() || w.env.Process.Exited() {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.kills, w.memory = [2]killCounts{w.kills[1], {inGroup, onMachine}}, memory
}

// lookClosely looks often only while full collections free little, which spares a sound JVM's jtop the wakings.
func (w *Witness) lookClosely() {
	const tight = 0.7
	for collect.Sleep(w.env.Life, w.env.UntilBeat(2*collect.Beat)) && w.lookAtErrors() {
		heap, err := w.env.VM.Heap()
		if err != nil || float64(heap.Used) < tight*float64(heap.Max) {
			continue
		}
		for until := time.Now().Add(2 * collect.Beat); time.Now().Before(until) && w.lookAtErrors(); {
			time.Sleep(closeLook)
		}
	}
}

func (w *Witness) lookAtErrors() (lives bool) {
	if w.readCounts == nil {
		return true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	counts, err := w.readCounts()
	if err != nil {
		return !errors.Is(err, proc.ErrExited)
	}
	if counts != w.counts || w.outOfMemory == nil {
		seen := &profile.OutOfMemory{Thrown: counts.Any}
		if w.outOfMemory != nil {
			seen.Last = time.Now()
		}
		if counts.Heap > w.counts.Heap {
			seen.Area = profile.HeapArea
		} else if counts.Metaspace > w.counts.Metaspace {
			seen.Area = profile.MetaspaceArea
		}
		w.counts, w.outOfMemory = counts, seen
	}
	return true
}

// Report is for a process that has Exited.
func (w *Witness) Report() *profile.DeathReport {
	report := &profile.DeathReport{Time: time.Now(), ExitsOnOutOfMemory: w.exits}
	inGroup, onMachine := w.cgroup.OOMKills() // first, as a container's cgroup soon goes too
	ctx, cancel := context.WithTimeout(w.env.Life, statusPatience)
	defer cancel()
	switch status, err := w.end.Status(ctx); {
	case err != nil:
		report.Replaced = errors.Is(err, proc.ErrReplaced)
	case status.Signaled():
		report.Signal = unix.SignalName(status.Signal())
	default:
		report.ExitStatus = new(status.ExitStatus())
	}
	report.Crash = w.files.crash(w.env.Store.Current())
	w.files.close() // they would keep a container's volumes busy

	w.mu.Lock()
	defer w.mu.Unlock()
	report.OutOfMemory = w.outOfMemory
	report.Kills = &profile.OOMKills{
		InCgroup: rise(w.kills[0].inGroup, inGroup), OnMachine: rise(w.kills[0].onMachine, onMachine),
		Limit: w.memory.Limit, Used: w.memory.Used,
	}
	return report
}

func rise(before, after int64) *int64 {
	if before < 0 || after < before {
		return nil
	}
	return new(after - before)
}

// Close releases what New holds.
func (w *Witness) Close() {
	w.end.Close()
	w.files.close()
}
