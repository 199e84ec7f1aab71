package monitor

import (
	"cmp"
	"fmt"
	"math"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"jtop/internal/profile"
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
	// cacheTrust is how long the unwinder's last check of the code serves for threads that sleep.
	cacheTrust = 50 * time.Millisecond
)

// CheckDepth refuses a limit on frames that jtop cannot honour.
func CheckDepth(depth int) error {
	if depth < 1 || depth > maxDepth {
		return fmt.Errorf("%d frames is out of range: use 1 to %d", depth, maxDepth)
	}
	return nil
}

// stacks is the unwinder with all that it reads. The monitor's lock guards all but agentTable and kernel.
type stacks struct {
	monitor    *Monitor
	agentTable *symbols.Table
	kernel     func() *symbols.Kernel
	depth      int

	unwinder *unwind.Unwinder // nil until prepare, which commands that need no stacks never call

	checked    time.Duration
	generation int
	copied     []byte
}

func newStacks(m *Monitor) *stacks {
	return &stacks{
		monitor: m, agentTable: &symbols.Table{}, kernel: sync.OnceValue(symbols.ReadKernel),
		depth: cmp.Or(m.options.Depth, DefaultDepth),
	}
}

func (s *stacks) prepare() {
	if m := s.monitor; s.unwinder == nil {
		sources := unwind.Sources{Process: m.process, VM: m.vm, Agent: s.agentTable, Kernel: s.kernel, Recorder: m.recorder}
		s.unwinder = unwind.New(sources, s.depth)
	}
}

// problem says why Java frames cannot be walked, if so.
func (s *stacks) problem() string {
	if s.unwinder.Unknown == nil {
		return ""
	}
	return fmt.Sprintf("%v, so Java stacks end at their top frame, which only the agent can name", s.unwinder.Unknown)
}

func (s *stacks) maxBytes() int { return max(s.depth*bytesPerFrame, minStackBytes) }

// begin must come after a batch of stacks was copied, and before the first is walked.
func (s *stacks) begin() {
	s.checked, s.generation = readClock(unix.CLOCK_MONOTONIC), s.monitor.recorder.Generation()
	s.unwinder.Begin(s.checked)
}

// ofBlocked returns the Java frames, innermost first, of a thread that has left Java code. It fails if the thread
// has not, or went on while it was read. The frames are valid until the next walk.
func (s *stacks) ofBlocked(javaThread uint64) ([]profile.FrameID, bool) {
	s.prepare()
	vm := s.monitor.vm
	parked, err := vm.Parked(javaThread, &s.unwinder.Probe)
	if err != nil || parked.SP == 0 {
		return nil, false
	}
	in := unwind.Input{Anchor: parked.Anchor, ContinuationEntry: parked.ContinuationEntry}
	if !s.copyStack(&in, parked.SP, parked.StackBase) {
		return nil, false
	}
	if again, err := vm.Parked(javaThread, &s.unwinder.Probe); err != nil || again != parked {
		return nil, false
	}
	return s.walk(&in), true
}

// ofAsleep is ofBlocked for a thread of which the kernel tells the pc and sp. javaThread and stackEnd may be 0.
// The caller checks that the thread has not run meanwhile.
func (s *stacks) ofAsleep(pc, sp, stackEnd, javaThread uint64) ([]profile.FrameID, bool) {
	s.prepare()
	in := unwind.Input{Registers: unwind.RegistersAt(pc, sp)}
	if parked, err := s.monitor.vm.Parked(javaThread, &s.unwinder.Probe); err == nil {
		in.Anchor, in.ContinuationEntry, stackEnd = parked.Anchor, parked.ContinuationEntry, parked.StackBase
	}
	if !s.copyStack(&in, sp, cmp.Or(stackEnd, sp+minStackBytes)) {
		return nil, false
	}
	return s.walk(&in), true
}

func (s *stacks) copyStack(in *unwind.Input, sp, end uint64) bool {
	const below = 128 // the return address of the last Java frame, or a native function's red zone
	if end <= sp {
		return false
	}
	start := sp - below
	size := min(end-start, uint64(s.maxBytes()))
	if uint64(cap(s.copied)) < size {
		s.copied = make([]byte, size)
	}
	copied := s.monitor.process.ReadPrefix(start, s.copied[:size])
	in.Stack, in.Cut = unwind.Bytes{Start: start, Data: s.copied[:copied]}, size < end-start
	return copied > below
}

// walk is for frames that are on a stack now, so that their code cannot be younger than they are.
func (s *stacks) walk(in *unwind.Input) []profile.FrameID {
	in.Time, in.ClassUnloads = readClock(unix.CLOCK_MONOTONIC), math.MaxUint64
	if in.Time-s.checked > cacheTrust || s.generation != s.monitor.recorder.Generation() {
		s.begin()
	}
	frames, _ := s.unwinder.Walk(in)
	return frames
}

func (s *stacks) close() {
	if s.unwinder != nil {
		s.unwinder.Close()
	}
}
