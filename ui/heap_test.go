package ui

import (
	"context"
	"strings"
	"testing"
	"time"

	"jtop/internal/analysis/trend"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
)

// leakingShop keeps a mebibyte more every second.
func leakingShop(seconds int) *profile.Recording {
	rec := shop(seconds)
	usage := func(used, committed, limit int64) profile.Usage {
		return profile.Usage{Used: used << 20, Committed: committed << 20, Max: limit << 20}
	}
	heap := &profile.HeapReport{
		Usage:       usage(1200, 2048, 4096),
		Spaces:      []profile.Space{{Name: "Eden", Usage: usage(500, 1000, 0)}, {Name: "Old", Usage: usage(700, 1048, 0)}},
		OffHeap:     []profile.Space{{Name: "Direct buffers", Usage: usage(60, 60, 64)}},
		PauseTotals: []profile.PauseTotal{{Kind: "Young", Pauses: 812, Paused: 6 * time.Second}},
		Resident: profile.Resident{
			Total: 2300 << 20, CgroupLimit: 3 << 30, CgroupUsed: 2400 << 20,
			Parts: []profile.ResidentPart{{Name: "Heap", Bytes: 2000 << 20}, {Name: "Other native", Bytes: 300 << 20}},
		},
	}
	jvm := &profile.JVMReport{
		Version: "OpenJDK 64-Bit Server VM (21.0.10)", Command: "com.acme.Shop --port 80", Arguments: []string{"-Xmx4g"},
		Flags:       []profile.Setting{{Name: "MaxHeapSize", Value: "4294967296", Origin: "command line"}},
		Properties:  []profile.Setting{{Name: "java.class.path", Value: strings.Repeat("lib/a.jar:", 9) + "shop.jar"}, {Name: "motd", Value: "\x1b[2J"}},
		Counts:      &profile.JVMCounts{ClassesLoaded: 9100, ClassesUnloaded: 12, Safepoints: 830, SafepointTime: 7 * time.Second},
		Descriptors: 900, DescriptorLimit: 1024, CPUQuota: &profile.CPUQuota{Cores: 1.5, Periods: 1000, ThrottledPeriods: 40},
	}
	for i := range rec.Moments {
		vitals, at := &rec.Moments[i].Vitals.Heap, shopStart.Add(time.Duration(i)*time.Second)
		vitals.Live = int64(600+i) << 20
		vitals.Used, vitals.Collections = vitals.Live+int64(i%4)*200<<20, max(1-i%4, 0)
		if vitals.Collections > 0 {
			heap.Collections = append(heap.Collections, profile.Collection{
				Time: at, Kind: "Young", Cause: "G1 Evacuation Pause", Count: 1 + i%8/4, Pauses: 1,
				Paused: time.Duration(50-i) * time.Millisecond, Freed: 800 << 20, After: vitals.Live,
			})
			jvm.Log = append(jvm.Log, profile.LogEntry{Time: at, Kind: profile.LogThread, Text: "started http-" + at.Format("05")})
		}
	}
	rec.HeapReport, rec.JVMReport = heap, jvm
	return rec
}

func showing(s *session, tab string) *session {
	s.showTab(tab)
	return s.redraw()
}

func TestHeapView(t *testing.T) {
	s := showing(newSession(t, leakingShop(40)), "Heap").golden("heap").want("2 merged", "/min")
	s.keys("Enter").want("812 in 6.00 s").wantSelected("14:00:36").keys(">").wantSelected("50.0 ms")
	for _, size := range [][2]int{{1, 1}, {20, 8}, {60, 14}, {200, 60}} {
		showing(s.resize(size[0], size[1]), "Heap")
		showing(s, "JVM")
	}
	showing(newSession(t, shop(3)), "Heap").want("no figures on the heap")
}

func TestHeapSpacesFollowTheWindow(t *testing.T) {
	rec := leakingShop(40)
	rec.Moments[34].Vitals.Heap.Spaces = []profile.Space{{Name: "Eden", Usage: profile.Usage{Used: 77 << 20}}}
	showing(newSession(t, rec, command.Command{Name: "status"}), "Heap").want("500 MiB").keys("[").want("77.0 MiB").wantNo("500 MiB")
}

func TestLiveTrendIgnoresOldGarbage(t *testing.T) {
	rec := leakingShop(400)
	if growth, _ := trend.Heap(rec, rec.End()); growth < 57<<20 || growth > 63<<20 {
		t.Errorf("a leak of 60 MiB a minute shows as %d MiB", growth>>20)
	}
	for i := range rec.Moments {
		rec.Moments[i].Vitals.Heap.Live = int64(600+i%120) << 20
	}
	if growth, known := trend.Heap(rec, rec.End()); growth != 0 || !known {
		t.Errorf("a sawtooth grows by %d", growth)
	}
}

func TestHeapActionsAskFirst(t *testing.T) {
	var s *session
	var calls []string
	action := func(name string) command.Command {
		return command.Command{
			Name: name, Cost: func([]string) string { return "The JVM pauses." },
			Run: func(_ context.Context, call *command.Call) error {
				calls = append(calls, strings.Join(append([]string{name}, call.Args...), " "))
				counted := leakingShop(40)
				counted.HeapReport.Histogram = &profile.Histogram{Time: shopStart, Previous: shopStart.Add(-time.Minute), Classes: []profile.ClassCount{
					{Name: "byte[]", Objects: 10, Bytes: 9000}, {Name: "com.acme.Cart", Objects: 50, Bytes: 4096, ByteGrowth: 2048},
				}}
				s.publish(counted)
				return nil
			},
		}
	}
	s = newSession(t, leakingShop(40), action("gc"), action("histogram"), action("heapdump"))
	showing(s, "Heap").keys("c").want("The JVM pauses.").keys("Esc").settle()
	s.keys("H y").settle().wantSelected("byte[]").keys(">").wantSelected("+2.00 KiB")
	s.keys("Esc d Ctrl-U").typeText("my heap.hprof").keys("Enter y").settle()
	if got := strings.Join(calls, ", "); got != "histogram --all, heapdump my heap.hprof" {
		t.Errorf("ran %s", got)
	}
}

func TestJVMView(t *testing.T) {
	s := showing(newSession(t, leakingShop(40)), "JVM").golden("jvm").wantSelected("started http-36")
	s.keys("Tab").want("-Xmx4g").keys("Tab").want("command line").keys("Tab").want(`\x1b[2J`).wantNo("shop.jar")
	s.keys("Enter").want("shop.jar").keys("Esc /").typeText("motd").wantNo("java.class.path")
}

func TestHeaderAlertsOfThrottlingAndLongPauses(t *testing.T) {
	rec := leakingShop(40)
	newSession(t, rec).wantNo("throttled", "has been paused")
	rec.Moments[39].Vitals.Heap.Periods, rec.Moments[39].Vitals.Heap.ThrottledPeriods = 10, 4
	rec.HeapReport.Pausing = 3 * time.Second
	newSession(t, rec).want("CPU throttled in 40% of periods", "1.5 cores", "paused by a collection for 3.00 s")
}

func TestAnEmptiedListOfEventsBlamesTheFilter(t *testing.T) {
	rec := leakingShop(40)
	showing(liveShop(t).advance(rec), "JVM").keys("/ z z Enter").want(`Nothing here contains "zz"`).wantNo("when jtop is")
}
