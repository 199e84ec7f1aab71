// Package death gathers the facts on how a JVM ends. Most of them go with the process, so it reads ahead.
package death

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
)

// Patience is how long the kernel may take to pull a large process apart.
const Patience = 10 * time.Second

// Witness watches one JVM for its end. Look and Report belong to one goroutine.
type Witness struct {
	env      collect.Env
	end      *proc.End
	status   func() (syscall.WaitStatus, error)
	ended    chan struct{}
	cgroup   proc.Cgroup
	memory   proc.CgroupMemory // at the start, for a JVM that ends before its memory is surveyed
	files    *files
	counters *hotspot.CounterFile
	exits    bool // on an OutOfMemoryError

	older, newer look                                      // the older is the baseline, as the newer may already show the end
	readErrors   func() (hotspot.OutOfMemoryCounts, error) // nil for a stripped JVM
	errors       hotspot.OutOfMemoryCounts
	outOfMemory  *profile.OutOfMemory
}

type look struct {
	killsInGroup, killsOnMachine, collection int64
	lastResort                               string
}

// New takes hold of what must outlast the JVM.
func New(env collect.Env, walker *stacks.Walker) *Witness {
	w := &Witness{env: env, end: env.Process.WatchEnd(), ended: make(chan struct{}), cgroup: env.Process.Cgroup(), files: holdFiles(env)}
	w.status = sync.OnceValues(func() (syscall.WaitStatus, error) {
		ctx, cancel := context.WithTimeout(env.Life, Patience)
		defer cancel()
		return w.end.Status(ctx)
	})
	w.counters = hotspot.OpenCounterFile(env.Process, w.files.status.InnerPID)
	w.exits, _ = env.VM.BoolFlag("ExitOnOutOfMemoryError")
	walker.WithBatch(func(b *stacks.Batch) { w.readErrors = env.VM.OutOfMemoryReader(b.Unwinder.Private()) })
	w.lookAtErrors()
	w.newer, w.memory = w.read(), w.cgroup.Memory()
	w.older = w.newer
	return w
}

// Run watches in the background.
func (w *Witness) Run() {
	w.env.Go(func() {
		if w.end.Await(w.env.Life) {
			_, _ = w.status() // at once, as the parent may take it away
			close(w.ended)
		}
	})
}

// Ended is closed as soon as the process is gone, where the kernel tells of that.
func (w *Witness) Ended() <-chan struct{} { return w.ended }

// Look reads what cannot be read once the JVM is gone. Call it at each tick.
func (w *Witness) Look() {
	w.lookAtErrors()
	if now := w.read(); !w.env.Process.Dying() {
		w.older, w.newer = w.newer, now
	}
}

func (w *Witness) read() (l look) {
	l.killsInGroup, l.killsOnMachine = w.cgroup.OOMKills()
	l.collection, l.lastResort = w.counters.LastResort()
	return l
}

func (w *Witness) lookAtErrors() {
	if w.readErrors == nil {
		return
	}
	counts, err := w.readErrors()
	if err != nil || counts == w.errors && w.outOfMemory != nil {
		return
	}
	seen := &profile.OutOfMemory{Thrown: counts.Any}
	if w.outOfMemory != nil {
		seen.Last = time.Now()
	}
	if counts.Heap > w.errors.Heap {
		seen.Area = profile.HeapArea
	} else if counts.Metaspace > w.errors.Metaspace {
		seen.Area = profile.MetaspaceArea
	}
	w.errors, w.outOfMemory = counts, seen
}

// Report is for a process that has Exited.
func (w *Witness) Report() *profile.DeathReport {
	last := w.read() // first, as a container's cgroup soon goes too
	report := &profile.DeathReport{
		Time: time.Now(), Abrupt: w.counters.Remains(), OutOfMemory: w.outOfMemory, ExitsOnOutOfMemory: w.exits,
		Kills: &profile.OOMKills{
			InCgroup: rise(w.older.killsInGroup, last.killsInGroup), OnMachine: rise(w.older.killsOnMachine, last.killsOnMachine),
			Limit: w.memory.Limit, Used: w.memory.Used,
		},
	}
	recording := w.env.Store.Current()
	if resident := recording.HeapReport.Resident; resident.CgroupLimit > 0 {
		report.Kills.Limit, report.Kills.Used = resident.CgroupLimit, resident.CgroupUsed
	}
	if last.collection != w.older.collection {
		report.LastResort = last.lastResort
	}
	if status, err := w.status(); err == nil {
		report = WithStatus(*report, status)
	} else {
		report.Replaced = errors.Is(err, proc.ErrReplaced)
	}
	if report.Crash = w.files.crash(); report.Crash != nil {
		w.files.addLines(report.Crash, recording, w.counters.ClassPath())
	}
	w.Close() // open files would keep a container's volumes busy
	return report
}

// WithStatus returns a report that has a wait status.
func WithStatus(report profile.DeathReport, status syscall.WaitStatus) *profile.DeathReport {
	if status.Signaled() {
		report.Signal = cmp.Or(unix.SignalName(status.Signal()), fmt.Sprintf("signal %d", status.Signal()))
	} else {
		report.ExitStatus = new(status.ExitStatus())
	}
	return &report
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
	w.counters.Close()
}
