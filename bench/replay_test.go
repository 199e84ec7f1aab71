package bench

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/stacks"
	"jtop/internal/monitor/store"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/testing/testjvm"
	"jtop/sampler"
	"jtop/sampler/unwind"
)

// BenchmarkReplay unwinds, names and aggregates samples of javac that are about 100 frames deep, in the batches
// that 64 busy cores at 997 Hz would give.
func BenchmarkReplay(b *testing.B) {
	jvm := testjvm.RealPrograms[0].Start(b, peerJDK(b))
	time.Sleep(15 * time.Second)
	process, err := proc.Open(jvm.PID)
	check(b, err)
	defer process.Close()
	vm, err := hotspot.Open(process)
	check(b, err)
	walker := stacks.New(process, vm, stacks.DefaultDepth)
	defer walker.Close()
	walker.WithBatch(func(turn *stacks.Batch) { replay(b, process, turn) })
}

func replay(b *testing.B, process *proc.Process, turn *stacks.Batch) {
	const batch, batches = 64 * 997 / 20, 400
	unwinder, past := turn.Unwinder, store.New(history.DefaultBudget)
	inputs := captureDeep(b, process, unwinder, batch)
	check(b, process.Signal(syscall.SIGSTOP))
	// Some of their code has been freed since, which a sample does not live to see.
	unwinder.Begin(time.Minute)
	inputs = slices.DeleteFunc(inputs, func(in sampler.Sample) bool {
		_, gap := unwinder.Walk(&in.Input)
		return gap != ""
	})

	frames, began := 0, time.Now()
	for i := range batches {
		unwinder.Begin(time.Minute + time.Duration(i)*50*time.Millisecond)
		for j := range inputs {
			stack, _ := unwinder.Walk(&inputs[j].Input)
			past.Update(func(r *history.Recorder) { r.Add(profile.Key{Stack: turn.Intern(r, stack, inputs[j].TID)}, 1, 1) })
			frames += len(stack)
		}
	}
	samples := float64(batches * len(inputs))
	b.ReportMetric(samples/time.Since(began).Seconds(), "samples/s")
	b.ReportMetric(float64(frames)/samples, "frames/sample")
	b.ReportMetric(0, "ns/op")
}

func captureDeep(b *testing.B, process *proc.Process, unwinder *unwind.Unwinder, count int) (inputs []sampler.Sample) {
	s, err := sampler.Open(sampler.Config{
		Process: process, Probe: unwinder.Probe, Event: profile.CPU, Period: uint64(time.Second / 9973), MaxStackBytes: 512 << 10,
	})
	check(b, err)
	defer s.Close()
	testjvm.Eventually(b, func() error {
		backlog := s.Backlog()
		unwinder.Begin(0)
		s.Drain(backlog, func(sample *sampler.Sample) {
			if frames, gap := unwinder.Walk(&sample.Input); gap == "" && len(frames) >= 90 && len(inputs) < count {
				in := *sample
				in.Kernel, in.Stack.Data = slices.Clone(in.Kernel), slices.Clone(in.Stack.Data)
				inputs = append(inputs, in)
			}
		})
		if len(inputs) < count {
			return fmt.Errorf("only %d deep samples", len(inputs))
		}
		return nil
	})
	return inputs
}
