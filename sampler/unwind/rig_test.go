package unwind_test

import (
	"debug/elf"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/testing/testjvm"
	"jtop/sampler"
	"jtop/sampler/unwind"
	"jtop/symbols"
)

const (
	depth = 2048
	// A high rate reaches rare instructions sooner.
	period = uint64(time.Second / 3989)
)

// Indexes into unwind.Registers.
const spRegister, scratchRegister, pcRegister = 4, 10, 16

var kernel = sync.OnceValue(symbols.ReadKernel)

// call is a frame with its method.
type call struct {
	profile.Method
	profile.Frame
}

// stack is an unwound sample, outermost frame first.
type stack struct {
	thread string
	calls  []call
	gap    profile.Gap
}

var tierSuffixes = map[profile.Tier]string{profile.Interpreted: "/i", profile.C1: "/c1", profile.C2: "/c2", profile.Inlined: "/inl", profile.JNI: "/jni"}

// String gives root;...;leaf, with a suffix for the kind of each frame.
func (s stack) String() string {
	var names []string
	for _, c := range s.calls {
		suffix := map[profile.Origin]string{profile.Stub: "/stub", profile.Native: "/n", profile.Kernel: "/k"}[c.Origin]
		names = append(names, c.Name+suffix+tierSuffixes[c.Tier])
	}
	return strings.Join(names, ";")
}

// walker is an unwinder with the tables that it fills.
type walker struct {
	*unwind.Unwinder
	recorder *history.Recorder
	machine  elf.Machine
}

func newWalker(process symbols.Process, library proc.Mapping, kernel func() *symbols.Kernel) (walker, error) {
	vm, err := hotspot.Read(process, library)
	if err != nil {
		return walker{}, err
	}
	recorder := history.NewRecorder(time.Now())
	sources := unwind.Sources{Process: process, VM: vm, Agent: &symbols.Table{}, Kernel: kernel, Recorder: recorder}
	return walker{Unwinder: unwind.New(sources, depth), recorder: recorder, machine: vm.Machine}, nil
}

func (w walker) stack(in *unwind.Input) stack {
	frames, gap := w.Walk(in)
	s := stack{gap: gap}
	for _, id := range slices.Backward(frames) {
		frame := w.recorder.Frames[id]
		s.calls = append(s.calls, call{Method: w.recorder.Methods[frame.Method], Frame: frame})
	}
	return s
}

// rig is the real BPF program and the unwinder on a real JVM.
type rig struct {
	walker
	t       testing.TB
	process *proc.Process
	vm      *hotspot.VM
	method  sampler.Method
	event   profile.Event
	period  uint64
	// onSample sees each sample with its raw form.
	onSample func(stack, *sampler.Sample)
}

func newRig(t testing.TB, jvm *testjvm.JVM) *rig {
	t.Helper()
	process, err := proc.Open(jvm.PID)
	must(t, err)
	t.Cleanup(func() { process.Close() })
	vm, err := hotspot.Open(process)
	must(t, err)
	w, err := newWalker(process, vm.Library, kernel)
	must(t, err)
	t.Cleanup(w.Close)
	must(t, w.Unknown)
	return &rig{walker: w, t: t, process: process, vm: vm, method: sampler.BPF, event: profile.CPU, period: period}
}

// collect samples until missing, which is given all stacks so far, returns nil.
func (r *rig) collect(missing func([]stack) error) []stack {
	r.t.Helper()
	s, err := sampler.Open(sampler.Config{Process: r.process, Probe: r.Probe, Event: r.event, Period: r.period, MaxStackBytes: 512 << 10, Method: r.method})
	must(r.t, err)
	defer s.Close()
	var stacks []stack
	testjvm.Eventually(r.t, func() error {
		backlog := s.Backlog()
		var now unix.Timespec
		must(r.t, unix.ClockGettime(unix.CLOCK_MONOTONIC, &now))
		r.Begin(time.Duration(now.Nano()))
		s.Drain(backlog, func(sample *sampler.Sample) {
			walked := r.stack(&sample.Input)
			walked.thread = proc.Comm(sample.Comm).String()
			if r.onSample != nil {
				r.onSample(walked, sample)
			}
			stacks = append(stacks, walked)
		})
		return missing(stacks)
	})
	return stacks
}

// until waits for a number of stacks, among which each pattern has a match.
func until(count int, patterns ...string) func([]stack) error {
	var wanted []*regexp.Regexp
	for _, pattern := range patterns {
		wanted = append(wanted, regexp.MustCompile(pattern))
	}
	checked := 0
	return func(stacks []stack) error {
		for ; checked < len(stacks) && len(wanted) > 0; checked++ {
			text := stacks[checked].String()
			wanted = slices.DeleteFunc(wanted, func(pattern *regexp.Regexp) bool { return pattern.MatchString(text) })
		}
		if len(wanted) > 0 || len(stacks) < count {
			return unmatched{stacks: stacks, wanted: wanted}
		}
		return nil
	}
}

type unmatched struct {
	stacks []stack
	wanted []*regexp.Regexp
}

func (u unmatched) Error() string {
	return fmt.Sprintf("none of %d stacks matches %v; the commonest:\n%s", len(u.stacks), u.wanted, commonest(u.stacks))
}

// commonest lists the most frequent stacks by their innermost frames.
func commonest(stacks []stack) string {
	counts := map[string]int{}
	for _, s := range stacks {
		s.calls = s.calls[max(len(s.calls)-8, 0):]
		counts[string(s.gap)+" "+s.String()]++
	}
	var lines []string
	for text, count := range counts {
		lines = append(lines, fmt.Sprintf("%6d %s", count, text))
	}
	slices.Sort(lines)
	return strings.Join(lines[max(len(lines)-12, 0):], "\n")
}

// checkFinished allows one unfinished stack in 200. The benchmarks measure the true share, which is far lower, over
// more samples than a test has time for. How much code is freed before it is read depends on how long the test
// waits for a CPU, so those stacks have a wider bound of their own.
func checkFinished(t *testing.T, stacks []stack) {
	t.Helper()
	unfinished := slices.DeleteFunc(slices.Clone(stacks), func(s stack) bool { return s.calls[0].Origin != profile.Marker })
	unloaded := 0
	for _, s := range unfinished {
		if s.gap == profile.Unloaded {
			unloaded++
		}
	}
	// Freed code also takes with it what a walk needs to leave the frames that it had called.
	if len(unfinished)-unloaded > 2+len(stacks)/200+unloaded/4 || unloaded > len(stacks)/5 {
		t.Errorf("%d of %d stacks are unfinished:\n%s", len(unfinished), len(stacks), commonest(unfinished))
	}
	for _, s := range stacks {
		javaRoot := s.calls[0].Origin == profile.Java
		if s.thread == "worker" && javaRoot && s.calls[0].Name != "java.lang.Thread.run" {
			t.Fatalf("a stack ends before its thread's root, unmarked: %v", s)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
