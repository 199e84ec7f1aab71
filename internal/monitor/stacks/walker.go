// Package stacks turns raw stacks into named, interned frames, for every collector.
package stacks

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/sampler/unwind"
	"jtop/symbols"
)

const (
	// DefaultDepth is the number of frames kept of a stack.
	DefaultDepth = 2048
	maxDepth     = 16_384
	// bytesPerFrame turns a depth into the bytes to copy. Interpreted frames, the largest, average under half that.
	bytesPerFrame = 256
	minStackBytes = 128 << 10
	// Past these sizes, the walker's own tables begin anew: a JVM can keep making classes for ever.
	maxFrames, maxNodes = 50_000, 250_000
)

// kernel serves every walker in the process.
var kernel = sync.OnceValue(symbols.ReadKernel)

// CheckDepth refuses a limit on frames that jtop cannot honour.
func CheckDepth(depth int) error {
	if depth < 1 || depth > maxDepth {
		return fmt.Errorf("%d frames is out of range: use 1 to %d", depth, maxDepth)
	}
	return nil
}

// Process is a live one, or one in a core file.
type Process interface {
	symbols.Process
	ReadPrefix(address uint64, into []byte) int
}

// Walker shares one unwinder among the collectors, as its tables of libraries and code are too large to have twice.
// They take turns at it. It names frames in tables of its own, so the store is never held while the JVM is read,
// and nothing but a collector ever waits for a walk. Its methods are safe for concurrent use.
type Walker struct {
	// Agent is the code that the agent has reported.
	Agent     *symbols.Table
	Trail     Trail
	Sightings Sightings

	process Process
	vm      *hotspot.VM
	depth   atomic.Int32

	mu    sync.Mutex
	batch *Batch // nil until the first turn, which commands that need no stacks never take
}

// Batch is one turn at the unwinder. It is valid only in the call that is given it.
type Batch struct {
	// Unwinder is for walks that Batch has no method for. Its frames are those of Tables.
	Unwinder *unwind.Unwinder
	// Tables name the frames that walks return.
	Tables *history.Recorder

	walker  *Walker
	checked time.Duration // when the unwinder's cache was last held against the JVM; 0 if it is void
	copied  []byte
	chunks  *hotspot.FrozenReader // nil until a carrier is read
	known   map[profile.StackID]*Stack

	interned interned
}

// New returns a walker that has read nothing yet.
func New(process Process, vm *hotspot.VM, depth int) *Walker {
	w := &Walker{Agent: &symbols.Table{}, process: process, vm: vm}
	w.SetDepth(depth)
	return w
}

// Memory returns what the stacks are read from.
func (w *Walker) Memory() proc.Memory { return w.process }

// Depth returns the number of frames kept of a stack.
func (w *Walker) Depth() int { return int(w.depth.Load()) }

// SetDepth takes a depth that CheckDepth allows.
func (w *Walker) SetDepth(depth int) { w.depth.Store(int32(depth)) }

// MaxBytes returns how much of a stack is worth copying.
func (w *Walker) MaxBytes() int { return max(w.Depth()*bytesPerFrame, minStackBytes) }

// LoadKernel reads the kernel's symbols, which takes tens of milliseconds that a first walk should not wait for.
func (w *Walker) LoadKernel() { kernel() }

// Probe says what a sample must carry, and why Java frames cannot be walked, if so.
func (w *Walker) Probe() (probe hotspot.Probe, problem string) {
	w.WithBatch(func(b *Batch) {
		probe = b.Unwinder.Probe
		if b.Unwinder.Unknown != nil {
			problem = fmt.Sprintf("%v, so Java stacks end at their top frame, which only the agent can name", b.Unwinder.Unknown)
		}
	})
	return probe, problem
}

// WithBatch lends the unwinder. The work may update the store, but must not be called from within an update.
func (w *Walker) WithBatch(work func(*Batch)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	b := w.batch
	if b == nil {
		b = &Batch{walker: w, Tables: history.NewRecorder(time.Time{}), known: map[profile.StackID]*Stack{}}
		b.Unwinder = unwind.New(unwind.Sources{Process: w.process, VM: w.vm, Agent: w.Agent, Kernel: kernel, Recorder: b.Tables}, w.Depth())
	}
	if len(b.Tables.Frames) > maxFrames || len(b.Tables.Nodes) > maxNodes {
		b.Tables.Reset()
		clear(b.known)
		b.interned, b.checked = interned{}, 0
	}
	b.Unwinder.Depth = w.Depth()
	// A panic may leave the unwinder in any state, so it is kept only if the work returns.
	w.batch = nil
	defer func() {
		if w.batch == nil {
			b.Unwinder.Close()
		}
	}()
	work(b)
	w.batch = b
}

// Begin must come after some samples were copied, and before the first of them is walked.
func (b *Batch) Begin() {
	b.checked = proc.Monotonic()
	b.Unwinder.Begin(b.checked)
}

// Close releases the libraries' files, unless a walk is stuck in a read of the JVM.
func (w *Walker) Close() {
	if !w.mu.TryLock() {
		return
	}
	defer w.mu.Unlock()
	if w.batch != nil {
		w.batch.Unwinder.Close()
		w.batch = nil
	}
}
