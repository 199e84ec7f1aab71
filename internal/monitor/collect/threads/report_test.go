package threads

import (
	"testing"
	"time"
)

func TestThreadWhollyInTheKernelHasNoUserTime(t *testing.T) {
	for runtime := time.Millisecond; runtime < time.Second; runtime += 1234567 {
		var busy thread
		busy.task.Runtime, busy.task.System = runtime, runtime
		busy.measure(time.Second)
		if rates := busy.reported.rates; rates.User != 0 || rates.System == 0 {
			t.Fatalf("after %v: %+v", runtime, rates)
		}
	}
}
