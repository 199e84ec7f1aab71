package hotspot

import (
	"fmt"
	"math"
	"strconv"
	"testing"

	"jtop/internal/testing/testjvm"
)

func askBytes(t *testing.T, jvm *testjvm.JVM, request string) int64 {
	t.Helper()
	bytes, err := strconv.ParseInt(jvm.Ask(request), 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	return bytes
}

func near(what string, got, want int64, tolerance float64) error {
	if math.Abs(float64(got-want)) > tolerance*float64(want) {
		return fmt.Errorf("%s is %d, want %d", what, got, want)
	}
	return nil
}

// Without counters, so that nothing here can lean on them.
func TestHeapUsedMatchesRuntime(t *testing.T) {
	testjvm.EachCollector(t, func(t *testing.T, jdk testjvm.JDK, flags []string) {
		vm, jvm := startVM(t, jdk, testjvm.Program{Main: "Garbage", Flags: append(flags, "-Xmx160m", "-XX:-UsePerfData")})
		for _, request := range []string{"used", "keep 8", "gc", "churn 5", "huge 5", "keep 60", "churn 100"} {
			jvm.Ask(request)
			var heap Heap
			testjvm.Eventually(t, func() (err error) { // a concurrent cycle may still be running
				heap, err = vm.Heap()
				if err != nil {
					t.Fatal(err)
				}
				return near("used after "+request, heap.Used, askBytes(t, jvm, "used"), 0.1)
			})
			if heap.Max != 160<<20 || heap.Committed < heap.Used || heap.Committed > heap.Max {
				t.Errorf("after %s: %+v", request, heap)
			}
		}
	})
}
