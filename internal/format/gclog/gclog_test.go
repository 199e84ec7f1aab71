package gclog

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jtop/internal/format/importer"
	"jtop/internal/profile"
)

func read(log []byte) (*profile.Recording, error) {
	r := NewReader()
	unfinished, _ := importer.Lines(bytes.NewReader(log), func(line []byte) bool { r.Line(line); return true })
	r.EndFile(unfinished)
	return r.Finish()
}

const pause = " GC(0) Pause Young (Mixed) (G1 Evacuation Pause) 9M->2M(16M) 4.000ms\n"

// Each collection is wanted as "SECOND KIND/CAUSE PAUSED MIB", where SECOND is that of its end in the minute.
var entries = map[string][2]string{
	"uptime":     {"[7.500s][info][gc]" + pause, "07.500 Mixed/G1 Evacuation Pause 4ms 2"},
	"every kind": {"[2026-05-04T10:00:07.500+0200][2026-05-04T08:00:07.500+0000][3.000s][1777881607500ms][3000ms][991000000000ns][3000000000ns][9-host][77][78][info ][gc]" + pause, "07.500 Mixed/G1 Evacuation Pause 4ms 2"},
	"millis":     {"[1777881607500ms]" + pause, "07.500 Mixed/G1 Evacuation Pause 4ms 2"},
	"none":       {pause[1:], "00.000 Mixed/G1 Evacuation Pause 4ms 2"},
	"commas":     {"[7,500s] GC(1) Pause Full (System.gc()) 9M->2M(16M) (7,496s, 7,500s) 4,500ms\n", "07.500 Full/System.gc() 4.5ms 2"},
	"full in young": {
		"[7.000s] GC(2) Pause Full (Allocation Failure) 9M->2M(16M) 40.000ms\n[7.000s] GC(1) Pause Young (Allocation Failure) 9M->2M(16M) 41.000ms\n",
		"07.000 Full/Allocation Failure 40ms 2, 07.000 Young/Allocation Failure 1ms 2",
	},
	"ZGC": {
		"[1.0s] GC(1) Major Collection (Timer)\n[1.0s] GC(1) Y: Pause Mark Start (Major) 1.000ms\n[2.0s] GC(2) y: Pause Mark End 2.000ms\n" +
			"[3.0s] GC(2) Minor Collection (High Usage) 8M(12%)->6M(9%) 0.025s\n[4.0s] GC(1) O: Pause Mark End 4.000ms\n[5.0s] GC(1) Major Collection (Timer) 8M(12%)->4M(6%) 4.000s\n",
		"03.000 Minor/High Usage 2ms 6, 05.000 Major/Timer 5ms 4",
	},
	"Shenandoah on JDK 8": {
		"1.000: [Pause Init Mark, 1.000 ms]\n1.100: [Concurrent marking 9M->9M(16M), 5.0 ms]\n1.200: [Pause Final Mark, 2.000 ms]\n1.300: [Concurrent cleanup 9M->3M(16M), 0.000 ms]\n",
		"01.300 Cycle/ 3ms 3",
	},
	"Parallel": {
		"1.000: #4: [Full GC (Ergonomics) [PSYoungGen: 9K->0K(9K)] [ParOldGen: 9K->9K(9K)] 4096K->2048K(8192K), [Metaspace: 1K->1K(9K)], 0.5000000 secs] [Times: user=0.1 sys=0.0, real=0.50 secs]\n",
		"01.500 Full/Ergonomics 500ms 2",
	},
	"CMS fails": {
		"1.000: [GC (Allocation Failure) 1.000: [ParNew (promotion failed)\nDesired survivor size 1 bytes\n: 9K->9K(9K), 0.1 secs]1.100: [CMS1.200: [CMS-concurrent-mark: 0.1/0.2 secs] [Times: user=0.1]\n" +
			" (concurrent mode failure): 9K->5K(9K), 0.9 secs] 4096K->3072K(8192K), 1.0000000 secs]\n",
		"02.000 Full/Allocation Failure 1s 3",
	},
	"remarks": {
		"1.000: [GC[YG occupancy: 9 K (9 K)]1.000: [GC 1.000: [ParNew: 9K->1K(9K), 0.1 secs] 9K->1K(9K), 0.1 secs]1.100: [Rescan, 0.1 secs] [1 CMS-remark: 1K(9K)] 2048K(8192K), 0.2000000 secs]\n" +
			"3.000: [GC 1024K(8192K), 0.0010000 secs]\n",
		"01.200 Marking/ 200ms 2, 03.001 Marking/ 1ms 1",
	},
	"G1 on JDK 8": {
		"1.000: [GC pause (G1 Evacuation Pause) (young) (initial-mark), 0.0100000 secs]\n   [GC Worker Start (ms): Min: 1.0]\n   [Eden: 4.0M(4.0M)->0.0B(4.0M) Survivors: 0.0B->1.0M Heap: 9.0M(16.0M)->5120.0K(16.0M)]\n" +
			"1.100: [GC concurrent-mark-end, 0.0900000 secs]\n2.000: [GC remark 2.000: [GC ref-proc, 0.001 secs], 0.0020000 secs]\n",
		"01.010 Young/G1 Evacuation Pause 10ms 5, 02.002 Marking/ 2ms 0",
	},
	"histogram": {
		"1.000: [Full GC (System.gc()) 1.000: [Class Histogram (before full gc):\n   1:    10    900  [B\n, 0.1 secs] 4096K->1024K(8192K), 0.3000000 secs]\n",
		"01.300 Full/System.gc() 300ms 1",
	},
}

func TestEntries(t *testing.T) {
	for name, test := range entries {
		r, err := read([]byte(test[0]))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		var got []string
		for _, c := range r.HeapReport.Collections {
			got = append(got, fmt.Sprintf("%s %s/%s %v %d", c.Time.Format("05.000"), c.Kind, c.Cause, c.Paused, c.After>>20))
		}
		if strings.Join(got, ", ") != test[1] || strings.Contains(r.Status.Problem, "left out") {
			t.Errorf("%s: got %q, want %q; %s", name, got, test[1], r.Status.Problem)
		}
	}
}

func TestTotalsOutliveTheBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var log []byte
		var now, want time.Duration
		gap := rapid.SampledFrom([]time.Duration{time.Millisecond, time.Second, time.Hour}).Draw(t, "gap")
		count := rapid.IntRange(1, 2*maxLatest).Draw(t, "count")
		for i := range count {
			took := time.Duration(1+i*i%1500) * time.Millisecond
			now, want = now+gap+took, want+took
			log = fmt.Appendf(log, "[%dms] GC(%d) Pause Young 9M->2M(16M) %dms\n", now.Milliseconds(), i, took.Milliseconds())
		}
		r, err := read(log)
		if err != nil {
			t.Fatal(err)
		}
		heap := profile.MergeVitals(r.Moments).Heap
		if heap.Paused != want || heap.Collections != count || heap.Allocated != int64(count-1)*7<<20 || len(r.Moments) > maxMoments {
			t.Fatalf("got %+v in %d moments, want %v", heap, len(r.Moments), want)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	var log []byte
	for i := range 100_000 {
		at := time.Unix(1777881600+int64(i), 0).Format("2006-01-02T15:04:05.000-0700")
		log = fmt.Appendf(log, "[%s][%d.000s][info][gc] GC(%[2]d) Pause Young (Normal) (G1 Evacuation Pause) 900M->200M(1024M) 4.000ms\n", at, i)
	}
	b.SetBytes(int64(len(log)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := read(log); err != nil {
			b.Fatal(err)
		}
	}
}
