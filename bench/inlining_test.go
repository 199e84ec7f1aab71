package bench

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/testing/testjvm"
	"jtop/sampler/unwind"
	"jtop/symbols"
)

// BenchmarkLateAttach counts the samples in C2 code that name a method which is not on the stack, if the code has
// debug info only at safepoints. The JVM runs with all debug info, which is the truth, and each tool's way of naming an
// instruction is given only that of the safepoints. async-profiler's way is to take the next record. It takes the
// samples, and the share for which that is just what it did is reported.
func BenchmarkLateAttach(b *testing.B) {
	fullDebugInfo := []string{"-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"}
	spring := testjvm.Incident{Fault: "orders", Server: "spring", Flags: fullDebugInfo, Clients: 16, Served: 1}
	b.Run("spring", func(b *testing.B) {
		jvm, _ := spring.Stage(b, peerJDK(b))
		measureLateAttach(b, jvm)
	})
	for _, program := range testjvm.RealPrograms {
		b.Run(program.Name, func(b *testing.B) { measureLateAttach(b, program.Start(b, peerJDK(b), fullDebugInfo...)) })
	}
}

func measureLateAttach(b *testing.B, jvm *testjvm.JVM) {
	const warmup = 90 * time.Second
	time.Sleep(warmup)
	library, output := testjvm.AsyncProfiler(b), filepath.Join(b.TempDir(), "async.collapsed")
	jcmd(b, jvm, `JVMTI.agent_load %s "start,quiet,event=cpu,threads,features=pcaddr,interval=%d"`, library, 1e9/int(accuracyHz))
	time.Sleep(2 * recordFor)
	jcmd(b, jvm, `JVMTI.agent_load %s "stop,quiet,collapsed,threads,dot,file=%s"`, library, output)
	check(b, syscall.Kill(jvm.PID, syscall.SIGSTOP))
	scoreLateAttach(b, jvm.PID, readCollapsed(b, output))
}

func scoreLateAttach(b *testing.B, pid int, samples []folded) {
	namer := newInstructionNamer(b, pid)
	var ours, theirs namingScore
	var all, confirmed float64
	for _, sample := range samples {
		frames := strings.Split(sample.frames, ";")
		pc, err := strconv.ParseUint(frames[len(frames)-1], 0, 64)
		if err != nil || len(frames) < 2 {
			continue
		}
		estimate, compiled := namer.byJtop(pc)
		if compiled == nil {
			continue
		}
		truth := namer.byNextRecord(compiled, pc+1)
		all += sample.count
		if before := namer.byNextRecord(compiled, pc); methodName(before[len(before)-1]) == methodName(frames[len(frames)-2]) {
			confirmed += sample.count
		}
		ours.add(estimate, truth, sample.count)
		theirs.add(namer.byNextSafepoint(compiled, pc), truth, sample.count)
	}
	b.ReportMetric(100*ours.wrong/all, "%wrong")
	b.ReportMetric(100*ours.right/all, "%right")
	b.ReportMetric(100*theirs.wrong/all, "%wrong-async-profiler")
	b.ReportMetric(100*theirs.right/all, "%right-async-profiler")
	b.ReportMetric(100*confirmed/all, "%async-profiler-took-next-record")
	b.ReportMetric(all, "samples")
	b.ReportMetric(0, "ns/op")
}

// methodName leaves out the class, as the tools spell generated ones differently.
func methodName(frame string) string { return frame[strings.LastIndexByte(frame, '.')+1:] }

// namingScore sums the samples by their innermost method. The rest name one of its true callers.
type namingScore struct{ right, wrong float64 }

func (s *namingScore) add(named, truth []string, samples float64) {
	switch leaf := named[len(named)-1]; {
	case leaf == truth[len(truth)-1]:
		s.right += samples
	case !slices.Contains(truth, leaf):
		s.wrong += samples
	}
}

// instructionNamer gives the methods of one compiled frame, outermost first.
type instructionNamer struct {
	b        *testing.B
	code     *hotspot.Code
	unwinder *unwind.Unwinder
	recorder *history.Recorder
}

func newInstructionNamer(b *testing.B, pid int) *instructionNamer {
	process, err := proc.Open(pid)
	check(b, err)
	b.Cleanup(func() { process.Close() })
	vm, err := hotspot.Open(process)
	check(b, err)
	n := &instructionNamer{b: b, recorder: history.NewRecorder(time.Now())}
	n.code, err = vm.Code()
	check(b, err)
	n.unwinder = unwind.New(unwind.Sources{Process: process, VM: vm, Agent: &symbols.Table{}, Recorder: n.recorder}, 2048)
	n.unwinder.SafepointsOnly = true
	b.Cleanup(n.unwinder.Close)
	return n
}

// byJtop returns no code for an instruction that is not in the body of a C2 method. Prologues and epilogues are
// exact without debug info.
func (n *instructionNamer) byJtop(pc uint64) (methods []string, compiled *hotspot.Compiled) {
	address, err := n.code.Find(pc)
	if err != nil {
		return nil, nil
	}
	blob, err := n.code.Blob(address)
	if err != nil || blob.Compiled == nil || blob.Compiled.Tier != profile.C2 {
		return nil, nil
	}
	frames, _ := n.unwinder.Walk(&unwind.Input{Registers: unwind.RegistersAt(pc, 0), ClassUnloads: ^uint64(0)})
	if !n.recorder.Frames[frames[0]].Approximate {
		return nil, nil
	}
	for _, id := range slices.Backward(frames) {
		if method := n.recorder.Methods[n.recorder.Frames[id].Method]; method.Origin == profile.Java {
			methods = append(methods, method.Name)
		}
	}
	return methods, blob.Compiled
}

func (n *instructionNamer) byNextRecord(compiled *hotspot.Compiled, pc uint64) (methods []string) {
	scopes, err := n.code.Scopes(compiled, pc)
	check(n.b, err)
	if len(scopes) == 0 {
		scopes = []hotspot.Scope{{Method: compiled.Method}}
	}
	for _, scope := range slices.Backward(scopes) {
		method, err := n.code.Method(scope.Method)
		check(n.b, err)
		methods = append(methods, method.Name)
	}
	return methods
}

func (n *instructionNamer) byNextSafepoint(compiled *hotspot.Compiled, pc uint64) []string {
	safepoints := append(n.code.Safepoints(compiled), ^uint64(0))
	next, _ := slices.BinarySearch(safepoints, pc)
	return n.byNextRecord(compiled, safepoints[next])
}
