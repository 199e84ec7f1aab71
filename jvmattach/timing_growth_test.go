package jvmattach

import (
	"fmt"
	"testing"

	"jtop/internal/testjvm"
)

func TestTimingLeavesNothingGrowing(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		p := startTimed(t, jdk, "-XX:+UseSerialGC", "-Xint")
		after := func(rounds int) (heap, metaspace int) {
			for range rounds {
				round := p.connect(t)
				round.add("Timed$Derived.*", "Timed$Base.*")
				round.expect("construct 4", "1")
				round.counts("Timed$Base.<init>", 3, 1, nil)
				round.remove("*.*")
				round.agent.Close()
			}
			_, err := fmt.Sscan(p.Ask("footprint"), &heap, &metaspace)
			must(t, err)
			return heap, metaspace
		}
		const rounds = 200
		heap, metaspace := after(20)
		laterHeap, laterMetaspace := after(rounds)
		t.Logf("a round adds %d bytes of heap and %d of metaspace", (laterHeap-heap)/rounds, (laterMetaspace-metaspace)/rounds)
		if laterHeap-heap > 500*rounds || laterMetaspace-metaspace > 500*rounds {
			t.Error("the JVM grows")
		}
		checkUndisturbed(t, p.JVM)
	})
}
