package unwind_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
	"jtop/sampler"
	"jtop/sampler/unwind"
)

// newBareRig samples with plain perf events.
func newBareRig(t testing.TB, jvm *testjvm.JVM) *rig {
	r := newRig(t, jvm)
	r.method = sampler.Perf
	return r
}

// bare takes from a sample all that a plain perf event would not have.
func bare(in *unwind.Input) *unwind.Input {
	sp := in.Registers.SP()
	return &unwind.Input{
		Time: in.Time, Registers: in.Registers, Kernel: in.Kernel, Cut: in.Cut, ClassUnloads: in.ClassUnloads, Bare: true,
		Stack: unwind.Bytes{Start: sp, Data: in.Stack.Data[sp-in.Stack.Start:]},
	}
}

// Each sample of the BPF program is walked twice, so the one with the JVM's own pointers is the oracle.
func TestBareSamplesGiveTheSameStacks(t *testing.T) {
	eachJDK(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		jvm, library := startFrames(t, jdk)
		r := newRig(t, jvm)
		var wrong []string
		var unfinished []stack
		compared := 0
		r.onSample = func(want stack, sample *sampler.Sample) {
			if want.gap != "" {
				return
			}
			compared++
			if got := r.stack(bare(&sample.Input)); got.gap != "" {
				unfinished = append(unfinished, got)
			} else if !slices.EqualFunc(got.calls, want.calls, func(a, b call) bool { return a.Method == b.Method && a.Line == b.Line }) {
				wrong = append(wrong, fmt.Sprintf("got  %v\nwant %v", got, want))
			}
		}
		for _, hard := range hardCases {
			jvm.Ask(hard.name + " " + library)
			r.collect(until(300))
		}
		if len(wrong) > compared/2000 { // the oracle is not quite perfect either
			t.Errorf("%d of %d stacks differ, with no marker:\n%s", len(wrong), compared, strings.Join(wrong[:min(len(wrong), 3)], "\n"))
		}
		if len(unfinished) > compared/200 {
			t.Errorf("%d of %d stacks are unfinished:\n%s", len(unfinished), compared, commonest(unfinished))
		}
	})
}

func TestPlainEventsReachTheKernelAndMarkDeepStacks(t *testing.T) {
	t.Parallel()
	jvm, library := startFrames(t, testjvm.Newest(t), "-Xint")
	r := newBareRig(t, jvm)
	jvm.Ask("signal " + library)
	checkFinished(t, r.collect(until(400, `^java\.lang\.Thread\.run.*Java_Frames_raise/n;.*/k`)))
	jvm.Ask("deep 2000")
	r.collect(until(1, `^\[truncated: stack not copied\](;Frames\.deep/i){400}`))
}

func TestPlainEventsMarkAVirtualThreadsOlderFrames(t *testing.T) {
	eachJDK(t, 21, func(t *testing.T, jdk testjvm.JDK) {
		jvm := testjvm.Start(t, jdk, testjvm.Program{Main: "Virtual", Flags: []string{"-Xmx64m"}})
		stacks := newBareRig(t, jvm).collect(until(2000, `^[^;]*ForkJoinWorkerThread\.run/.*Continuation\.enterSpecial/jni;.*Virtual\.spin`))
		jvm.Kill()
		// While frames are thawed, nothing on the stack leads to the carrier's.
		thawing := regexp.MustCompile(`;(Cont thaw|cont_)[^;]*/stub`)
		checkFinished(t, slices.DeleteFunc(slices.Clone(stacks), func(s stack) bool { return thawing.MatchString(s.String()) }))
		for _, s := range stacks {
			if text := s.String(); strings.Contains(text, "Virtual.serve") && s.gap == "" && strings.Count(text, "Virtual.orders") != 31 {
				t.Fatalf("frames are missing with no marker %s: %v", profile.FrozenFrames, s)
			}
		}
	})
}
