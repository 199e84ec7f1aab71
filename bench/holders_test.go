package bench

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"

	"jtop/internal/format/hprof"
	"jtop/internal/monitor"
	"jtop/internal/monitor/collect/holders"
	"jtop/internal/profile"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
	"jtop/internal/text"
)

// BenchmarkHolders walks Tomcat under wrk, beside three collections of which one keeps changing. A walk is wrong unless
// its three largest holders are a dump's, in order and within 10%.
func BenchmarkHolders(b *testing.B) {
	for _, jdk := range testjvm.JDKs(b) {
		for _, collector := range testjvm.Collectors(jdk) {
			b.Run(jdk.String()+"/"+collector.Name, func(b *testing.B) { compareWalks(b, jdk, collector.Flags) })
		}
	}
}

func compareWalks(b *testing.B, jdk testjvm.JDK, flags []string) {
	const walks = 5
	classPath := append(testjvm.Tomcat(b), testjvm.Classes(b, jdk, "WebServer", testjvm.Tomcat(b)...))
	program := testjvm.Program{Main: "Keeper", Args: []string{"150000", "WebServer"}, Flags: append(flags, "-Xmx400m"), ClassPath: classPath}
	jvm := testjvm.UnderWrk(b, testjvm.Start(b, jdk, program))
	var dump hprof.Report
	check(b, json.Unmarshal(analyse(b, testjvm.Jtop(b), "heap", "-p", fmt.Sprint(jvm.PID), "--retained", "--json").output, &dump))
	m := monitortest.WatchAgain(b, jvm, monitor.NeverAttach)
	var wrong, refused, worst float64
	for range walks {
		if m.WalkHeap(b.Context(), holders.Request{}) != nil {
			refused++
			continue
		}
		found := m.Recording().HolderReport.Holders
		agrees := func(s hprof.Suspect, h profile.Holder) bool {
			off := math.Abs(float64(h.Bytes)/float64(s.Retained) - 1)
			worst = max(worst, off)
			return s.Holder == h.Field && off <= 0.1
		}
		if !slices.EqualFunc(dump.Suspects[:3], found[:min(len(found), 3)], agrees) {
			wrong++
			for i := range min(len(found), 3) {
				b.Logf("the dump: %s; the walk: %s", dump.Suspects[i].Title, text.Holding(&found[i]))
			}
		}
	}
	b.ReportMetric(wrong, "wrong")
	b.ReportMetric(refused, "refused")
	b.ReportMetric(100*worst, "%worst")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkLargeHeap times `jtop heap --holders`, which walks twice, beside a dump and its analysis.
func BenchmarkLargeHeap(b *testing.B) {
	for _, orders := range []int{460_000, 4_600_000} {
		b.Run(fmt.Sprint(orders), func(b *testing.B) {
			jvm := testjvm.Start(b, testjvm.Newest(b), testjvm.Program{Main: "Keeper", Args: []string{fmt.Sprint(orders)}, Flags: []string{"-Xmx4g", "-XX:+UseG1GC"}})
			run := func(flags ...string) analysis {
				return analyse(b, testjvm.Jtop(b), append([]string{"heap", "-p", fmt.Sprint(jvm.PID), "--json"}, flags...)...)
			}
			var report, sampled profile.HolderReport
			walked := run("--holders", "--read-only")
			check(b, json.Unmarshal(walked.output, &report))
			check(b, json.Unmarshal(run("--holders", "--quick", "--read-only").output, &sampled))
			b.ReportMetric(float64(report.Last().Bytes)/1e6, "MB-heap")
			b.ReportMetric(float64(report.Last().Objects)/1e6, "M-objects")
			b.ReportMetric(report.Last().Took.Seconds(), "s-walk")
			b.ReportMetric(sampled.Last().Took.Seconds(), "s-quick")
			b.ReportMetric(walked.wall.Seconds(), "s-command")
			b.ReportMetric(float64(walked.unpaged)/1e6, "MB-jtop")
			b.ReportMetric(run("--retained").wall.Seconds(), "s-dump")
			b.ReportMetric(0, "ns/op")
		})
	}
}
