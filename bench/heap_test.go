package bench

import (
	"os"
	"testing"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/testing/testjvm"
)

// BenchmarkHeapReads reports what the Heap view's reads cost on a resident heap of 2 GiB: a poll, of which there are
// ten a second, and the split of RSS beside a read of smaps, which is how other tools get it.
func BenchmarkHeapReads(b *testing.B) {
	flags := []string{"-XX:+UseG1GC", "-Xms2g", "-Xmx2g", "-XX:+AlwaysPreTouch"}
	jvm := testjvm.Start(b, testjvm.Newest(b), testjvm.Program{Main: "Garbage", Flags: flags})
	jvm.Ask("keep 20")
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	process, err := proc.Open(jvm.PID)
	check(err)
	defer process.Close()
	vm, err := hotspot.Open(process)
	check(err)
	watcher, err := vm.WatchHeap()
	check(err)
	footprints := vm.NewFootprintReader(process)

	microseconds := func(read func() error) float64 {
		const rounds = 50
		began := time.Now()
		for range rounds {
			check(read())
		}
		return float64(time.Since(began).Microseconds()) / rounds
	}
	for b.Loop() {
		poll := microseconds(func() error { _, err := watcher.Poll(time.Now(), false); return err })
		split := microseconds(func() error { _, err := footprints.Read(); return err })
		smaps := microseconds(func() error { _, err := os.ReadFile(process.Path("smaps")); return err })
		properties := microseconds(func() error { _, err := vm.Properties(); return err })
		b.ReportMetric(poll, "µs/poll")
		b.ReportMetric(split, "µs/rss-split")
		b.ReportMetric(split/smaps, "rss-split/smaps")
		b.ReportMetric(properties, "µs/properties")
	}
}
