package alloc_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"jtop/internal/monitor"
	"jtop/internal/monitor/collect/alloc"
	"jtop/internal/profile"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

var allocator = testjvm.Program{Main: "Allocator", Flags: []string{"-Xmx128m", "-Xcheck:jni"}}

func TestAllocationsAreScaledToTrueTotals(t *testing.T) {
	testjvm.Each(t, 11, func(t *testing.T, jdk testjvm.JDK) {
		m, jvm := monitortest.Watch(t, jdk, allocator, monitor.AttachOnDemand)
		monitortest.Start(t, m, profile.Alloc, monitor.Rate{Interval: 128 << 10}) // enough samples that chance cannot fail the test
		var truth [3]float64
		if _, err := fmt.Sscan(jvm.Ask("run 1000"), &truth[0], &truth[1], &truth[2]); err != nil {
			t.Fatal(err)
		}
		m.Stop(profile.Alloc)

		total, trueTotal := float64(alloc.ShareOf(m.Recording(), profile.Alloc, "").Bytes), truth[0]+truth[1]+truth[2]
		t.Logf("total is %.3f of the truth", total/trueTotal)
		if math.Abs(total/trueTotal-1) > 0.1 {
			t.Errorf("%.0f bytes in all, want %.0f", total, trueTotal)
		}
		for i, site := range []struct {
			name    string
			objects float64
		}{
			{"Allocator$Point in Allocator.small(Allocator.java:81)", 1000 * 50_000},
			{"int[] in Allocator.medium(Allocator.java:87)", 1000 * 600},
			{"byte[] in Allocator.large(Allocator.java:93)", 1000 * 10},
		} {
			share := alloc.ShareOf(m.Recording(), profile.Alloc, site.name)
			got, want := 100*float64(share.Bytes)/total, 100*truth[i]/trueTotal
			t.Logf("%s: %.1f%%, truth %.1f%%", site.name, got, want)
			if math.Abs(got-want) > 3 || math.Abs(float64(share.Objects)/site.objects-1) > 0.25 {
				t.Errorf("%s: %.1f%% and %d objects, want %.1f%% and %.0f", site.name, got, share.Objects, want, site.objects)
			}
		}
		recording := m.Recording()
		for _, row := range recording.Rows(recording.Whole(profile.Alloc)) {
			if thread := recording.Threads[row.Thread].Name; row.Weight > 100<<20 && thread != "allocator" {
				t.Errorf("billed to the thread %q", thread)
			}
		}
	})
}

func TestLargeObjectsGetTheirBytes(t *testing.T) {
	testjvm.Each(t, 11, func(t *testing.T, jdk testjvm.JDK) {
		m, jvm := monitortest.Watch(t, jdk, testjvm.Program{Main: "Allocator", Flags: []string{"-Xmx512m", "-XX:+UseParallelGC"}}, monitor.AttachOnDemand)
		monitortest.Start(t, m, profile.Alloc, monitor.Rate{})
		jvm.Ask("big 4000")
		m.Stop(profile.Alloc)
		tolerance := 0.12
		if jdk.Major == 11 {
			tolerance = 0.2 // its own sampler misses small objects that come between large ones
		}
		for _, site := range []string{"short[] in", "long[] in"} {
			if bytes := float64(alloc.ShareOf(m.Recording(), profile.Alloc, site).Bytes); math.Abs(bytes/4e9-1) > tolerance {
				t.Errorf("%s has %.2f of its true bytes", site, bytes/4e9)
			}
		}
	})
}

func TestAVirtualThreadIsBilledForItsAllocations(t *testing.T) {
	testjvm.Each(t, 21, func(t *testing.T, jdk testjvm.JDK) {
		m, jvm := monitortest.Watch(t, jdk, allocator, monitor.AttachOnDemand)
		monitortest.Start(t, m, profile.Alloc, monitor.Rate{})
		jvm.Ask("virtual")
		m.Stop(profile.Alloc)
		recording, bytes := m.Recording(), map[profile.Thread]int64{}
		for _, row := range recording.Rows(recording.Whole(profile.Alloc)) {
			bytes[recording.Threads[row.Thread]] += row.Weight
		}
		if bytes[profile.Thread{Name: "shopper", Virtual: true}] < 100e6 {
			t.Errorf("200 MB went to %v", bytes)
		}
	})
}

func TestKotlinsLinesAreThoseOfItsSource(t *testing.T) {
	const linesOfFile = 130 // the inline functions in it are numbered on from there
	program := testjvm.Program{Main: "KotlinUser", ClassPath: []string{testjvm.Maven(t, "org.jetbrains.kotlin:kotlin-stdlib:2.2.21")}}
	testjvm.Each(t, 11, func(t *testing.T, jdk testjvm.JDK) {
		m, _ := monitortest.Watch(t, jdk, program, monitor.AttachOnDemand)
		for _, event := range []profile.Event{profile.CPU, profile.Alloc} {
			monitortest.Start(t, m, event, monitor.Rate{})
			testjvm.Eventually(t, func() error {
				recording, lines := m.Recording(), map[int32]bool{}
				for _, row := range recording.Rows(recording.Whole(event)) {
					for _, call := range recording.Calls(recording.AppendFrames(nil, row.Stack)) {
						if call.File == "Indent.kt" && call.Line > 0 {
							lines[call.Line] = true
						}
					}
				}
				if found := slices.Sorted(maps.Keys(lines)); len(found) < 4 || found[len(found)-1] > linesOfFile {
					return fmt.Errorf("%v has the lines %v", event, found)
				}
				return nil
			})
		}
	})
}

func TestALeakRanksFirstUntilItIsFreed(t *testing.T) {
	const leak = "byte[] in Allocator.leak("
	testjvm.Each(t, 11, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		m, jvm := monitortest.Watch(t, jdk, allocator, monitor.AttachOnDemand)
		monitortest.Start(t, m, profile.Live, monitor.Rate{Interval: 16 << 10})
		jvm.Ask("leak")
		jvm.Ask("leak")
		testjvm.Eventually(t, func() error {
			jvm.Ask("gc")
			table, err := monitortest.Execute(t, m, "allocsites", "live", "1")
			if bytes := alloc.ShareOf(m.Recording(), profile.Live, leak).Bytes; !strings.Contains(table, leak) || bytes < 6e6 || bytes > 10e6 {
				return fmt.Errorf("%d bytes leaked, want about 8 MB: %w\n%s", bytes, err, table)
			}
			return nil
		})
		if rows := alloc.ShareOf(m.Recording(), profile.Alloc, ""); rows.Bytes != 0 {
			t.Errorf("alloc was recorded unasked: %+v", rows)
		}
		jvm.Ask("free")
		testjvm.Eventually(t, func() error {
			if recording := m.Recording(); hasLive(recording, recording.End()-1) {
				return errors.New("the freed objects still count as live")
			}
			return nil
		})
	})
}

func hasLive(recording *profile.Recording, second int) bool {
	var bytes int64
	for _, row := range recording.Rows(profile.Query{Event: profile.Live, From: second, To: second + 1}) {
		bytes += row.Weight
	}
	return bytes > 1e6
}

func TestAllocationSamplingRefusals(t *testing.T) {
	refuses := func(m *monitor.Monitor, rate monitor.Rate, want string) {
		t.Helper()
		if err := m.Start(t.Context(), profile.Alloc, rate); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if oldest := testjvm.JDKs(t)[0]; oldest.Major == 8 {
		m, _ := monitortest.Watch(t, oldest, allocator, monitor.AttachOnDemand)
		refuses(m, monitor.Rate{}, "needs JDK 11")
	}
	first, jvm := monitortest.Watch(t, testjvm.Newest(t), allocator, monitor.AttachOnDemand)
	refuses(first, monitor.Rate{Interval: 1}, "out of range")
	refuses(monitortest.WatchAgain(t, jvm, monitor.NeverAttach), monitor.Rate{}, "--read-only")
	for _, words := range [][]string{{"allocsites"}, {"allocsites", "0"}, {"allocsites", "dead"}} {
		if _, err := monitortest.Execute(t, first, words...); err == nil {
			t.Errorf("%q succeeded", words)
		}
	}

	second := monitortest.WatchAgain(t, jvm, monitor.AttachOnDemand)
	monitortest.Start(t, first, profile.Alloc, monitor.Rate{})
	refuses(second, monitor.Rate{}, "another profiler")
	jvm.Ask("run 20")
	first.Stop(profile.Alloc)
	if alloc.ShareOf(first.Recording(), profile.Alloc, "").Bytes == 0 {
		t.Error("the second monitor's attempt ended the first one's sampling")
	}
	monitortest.Start(t, second, profile.Alloc, monitor.Rate{})
}

// The agent ends the connection of a jtop that was suspended for long.
func TestSamplingResumesOnANewConnection(t *testing.T) {
	m, jvm := monitortest.Watch(t, testjvm.Newest(t), allocator, monitor.AttachOnDemand)
	monitortest.Start(t, m, profile.Alloc, monitor.Rate{})
	m.Link.Current().Agent.Close()
	testjvm.Eventually(t, func() error {
		jvm.Ask("run 5")
		if alloc.ShareOf(m.Recording(), profile.Alloc, "Allocator$Point").Bytes == 0 {
			return fmt.Errorf("no samples while %s", m.Recording().Status.Mode)
		}
		return nil
	})
}
