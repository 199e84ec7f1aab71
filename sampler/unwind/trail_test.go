package unwind_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"syscall"
	"testing"

	"jtop/internal/testjvm"
	"jtop/sampler"
	"jtop/sampler/unwind"
)

// javac's stacks are deep, of every tier, and change at every depth. The damage makes them differ in single words too.
func TestTrailsChangeNoStack(t *testing.T) {
	eachJDK(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		r := newRig(t, testjvm.RealPrograms[0].Start(t, jdk))
		var inputs []unwind.Input
		r.onSample = func(s stack, sample *sampler.Sample) {
			if len(s.calls) > 40 {
				inputs = append(inputs, clone(&sample.Input))
			}
		}
		r.collect(func([]stack) error {
			if len(inputs) < 1500 {
				return fmt.Errorf("only %d deep samples", len(inputs))
			}
			return nil
		})
		must(t, r.process.Signal(syscall.SIGSTOP))
		defer r.process.Signal(syscall.SIGCONT) //nolint:errcheck // the JVM is killed next

		random := rand.New(rand.NewPCG(5, 6))
		for i := range inputs {
			if i%8 == 0 {
				damage(random, inputs[i].Stack.Data, 2)
			}
		}
		walkAll := func(before func()) (stacks []stack, joined int) {
			for i := range inputs {
				if before(); i%100 == 0 {
					r.Begin(0)
				}
				if stacks = append(stacks, r.stack(&inputs[i])); r.Joined() {
					joined++
				}
			}
			return stacks, joined
		}
		walkAll(r.ForgetTrails) // finds what has been freed since
		want, _ := walkAll(r.ForgetTrails)
		got, joined := walkAll(func() {})
		for i := range want {
			if !reflect.DeepEqual(got[i], want[i]) {
				t.Fatalf("sample %d:\n got %v\nwant %v", i, got[i], want[i])
			}
		}
		if joined < len(inputs)/4 {
			t.Errorf("only %d of %d walks joined a trail", joined, len(inputs))
		}
	})
}
