package jvmattach

import (
	"fmt"
	"testing"

	"jtop/internal/testing/testjvm"
)

func TestTimingLeavesNothingGrowing(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		p := startTimed(t, jdk, "-XX:+UseSerialGC")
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
		const batch, rounds = 25, 200
		after(batch)
		heap, metaspace := after(batch)
		var laterHeap, laterMetaspace int
		for range rounds / batch {
			laterHeap, laterMetaspace = after(batch)
		}
		heap, metaspace = (laterHeap-heap)/rounds, (laterMetaspace-metaspace)/rounds
		t.Logf("a round adds %d bytes of heap and %d of metaspace", heap, metaspace)
		// A round that kept its two classes would add 13 kB. On JDK 8, a tenth of that never comes back.
		if heap > 200 || metaspace > 300 && jdk.Major > 8 || metaspace > 2000 {
			t.Error("the JVM grows")
		}
		checkUndisturbed(t, p.JVM)
	})
}
