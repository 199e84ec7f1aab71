package jvmattach

import (
	"fmt"
	"math"
	"testing"

	"jtop/internal/testing/testjvm"
)

func TestTimingLeavesNothingGrowing(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		// By default a full collection leaves some garbage where it lies, and frees soft references by the clock.
		p := startTimed(t, jdk, "-XX:+UseSerialGC", "-XX:MarkSweepDeadRatio=0", "-XX:SoftRefLRUPolicyMSPerMB=0")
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
		// Only a collection frees the old versions of a class, so there is one after each batch.
		const batch, looks, between = 25, 3, 3
		// They linger while a compiler has them, so the least of several looks counts.
		least := func() (heap, metaspace int) {
			heap, metaspace = math.MaxInt, math.MaxInt
			for range looks {
				heapNow, metaspaceNow := after(batch)
				heap, metaspace = min(heap, heapNow), min(metaspace, metaspaceNow)
			}
			return heap, metaspace
		}
		after(batch)
		heap, metaspace := least()
		for range between {
			after(batch)
		}
		laterHeap, laterMetaspace := least()
		const rounds = (between + looks) * batch
		heap, metaspace = (laterHeap-heap)/rounds, (laterMetaspace-metaspace)/rounds
		t.Logf("a round adds %d bytes of heap and %d of metaspace", heap, metaspace)
		// A round that kept its two classes would add 13 kB. On JDK 8, a tenth of that never comes back.
		if heap > 200 || metaspace > 300 && jdk.Major > 8 || metaspace > 2000 {
			t.Error("the JVM grows")
		}
		checkUndisturbed(t, p.JVM)
	})
}
