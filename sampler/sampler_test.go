package sampler

import (
	"testing"

	"jtop/internal/profile"
)

func TestTheRingHoldsTheLargestStack(t *testing.T) {
	const headers = 2048
	pages := []int{32, 64, 129, 320, 1025} // that sampler.c reserves
	for stack := 128 << 10; stack <= 4<<20; stack += 4096 {
		if stack+4095 > pages[0]*4096 {
			pages = pages[1:]
		}
		for _, limit := range []int{0, 1} {
			ring := ringBytes(Config{Event: profile.CPU, Period: 5e6, MaxStackBytes: stack, MaxRingBytes: limit}, 2)
			if int(ring) < pages[0]*4096+headers {
				t.Fatalf("a ring of %d bytes never has room for a stack of %d", ring, stack)
			}
		}
	}
}
