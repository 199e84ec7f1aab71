package stacks

import (
	"time"

	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// trailLength holds some seconds of CPU samples from a dozen busy cores.
const trailLength = 8192

// Runner is a virtual thread, or else an OS thread by its id in the JVM's PID namespace.
type Runner struct {
	TID     int
	Virtual int64
}

// RunnerOf returns what runs on an OS thread.
func RunnerOf(tid int, mounted int64) Runner {
	if mounted != 0 {
		return Runner{Virtual: mounted}
	}
	return Runner{TID: tid}
}

// Step is a CPU sample with its time, which the store does not keep.
type Step struct {
	Time  time.Duration // by proc.Monotonic
	Stack profile.StackID

	runner     Runner
	generation int
}

// Trail has the latest CPU samples. Use it only within an update of the store.
type Trail struct {
	steps []Step // nil until Begin
	added int
}

// Add notes a sample.
func (t *Trail) Add(r *history.Recorder, runner Runner, at time.Duration, stack profile.StackID) {
	if t.steps != nil {
		t.steps[t.added%trailLength] = Step{at, stack, runner, r.Generation()}
		t.added++
	}
}

// Begin has the trail keep samples from now on.
func (t *Trail) Begin() {
	if t.steps == nil {
		t.steps = make([]Step, trailLength)
	}
}

// Since returns each thread's samples from a time on.
func (t *Trail) Since(r *history.Recorder, from time.Duration) map[Runner][]Step {
	steps := map[Runner][]Step{}
	for _, step := range t.steps {
		if step.Time > from && step.generation == r.Generation() {
			steps[step.runner] = append(steps[step.runner], step)
		}
	}
	return steps
}
