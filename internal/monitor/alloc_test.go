package monitor

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"jtop/internal/profile"
	"jtop/internal/testjvm"
	"jtop/jvmattach"
)

var allocator = testjvm.Program{Main: "Allocator", Flags: []string{"-Xmx128m", "-Xcheck:jni"}}

func startEvent(t *testing.T, m *Monitor, event profile.Event, rate Rate) {
	t.Helper()
	if err := m.Start(t.Context(), event, rate); err != nil {
		t.Fatal(err)
	}
}

// shareOf sums the sites whose names begin with the prefix.
func shareOf(m *Monitor, event profile.Event, prefix string) (sum allocShare) {
	shares, _ := sharesBySite(m.Recording(), event)
	for site, share := range shares {
		if strings.HasPrefix(site, prefix) {
			sum = sum.plus(share)
		}
	}
	return sum
}

func TestAllocationsAreScaledToTrueTotals(t *testing.T) {
	testjvm.Each(t, 11, func(t *testing.T, jdk testjvm.JDK) {
		m, jvm := watch(t, jdk, allocator, Options{Attach: AttachOnDemand})
		startEvent(t, m, profile.Alloc, Rate{Interval: 128 << 10}) // enough samples that chance cannot fail the test
		var truth [3]float64
		if _, err := fmt.Sscan(jvm.Ask("run 1000"), &truth[0], &truth[1], &truth[2]); err != nil {
			t.Fatal(err)
		}
		m.Stop(profile.Alloc)

		total, trueTotal := float64(shareOf(m, profile.Alloc, "").bytes), truth[0]+truth[1]+truth[2]
		t.Logf("total is %.3f of the truth", total/trueTotal)
		if math.Abs(total/trueTotal-1) > 0.1 {
			t.Errorf("%.0f bytes in all, want %.0f", total, trueTotal)
		}
		for i, site := range []struct {
			name    string
			objects float64
		}{
			{"Allocator$Point in Allocator.small(Allocator.java:71)", 1000 * 50_000},
			{"int[] in Allocator.medium(Allocator.java:77)", 1000 * 600},
			{"byte[] in Allocator.large(Allocator.java:83)", 1000 * 10},
		} {
			share := shareOf(m, profile.Alloc, site.name)
			got, want := 100*float64(share.bytes)/total, 100*truth[i]/trueTotal
			t.Logf("%s: %.1f%%, truth %.1f%%", site.name, got, want)
			if math.Abs(got-want) > 3 || math.Abs(float64(share.objects)/site.objects-1) > 0.25 {
				t.Errorf("%s: %.1f%% and %d objects, want %.1f%% and %.0f", site.name, got, share.objects, want, site.objects)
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

func TestALeakRanksFirstUntilItIsFreed(t *testing.T) {
	const leak = "byte[] in Allocator.leak("
	testjvm.Each(t, 11, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		m, jvm := watch(t, jdk, allocator, Options{Attach: AttachOnDemand})
		startEvent(t, m, profile.Live, Rate{Interval: 16 << 10})
		jvm.Ask("leak")
		jvm.Ask("leak")
		testjvm.Eventually(t, func() error {
			jvm.Ask("gc")
			table, err := execute(t, m, "allocsites", "live", "1")
			if bytes := shareOf(m, profile.Live, leak).bytes; !strings.Contains(table, leak) || bytes < 6e6 || bytes > 10e6 {
				return fmt.Errorf("%d bytes leaked, want about 8 MB: %w\n%s", bytes, err, table)
			}
			return nil
		})
		if rows := shareOf(m, profile.Alloc, ""); rows.bytes != 0 {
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
	refuses := func(m *Monitor, rate Rate, want string) {
		t.Helper()
		if err := m.Start(t.Context(), profile.Alloc, rate); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if oldest := testjvm.JDKs(t)[0]; oldest.Major == 8 {
		m, _ := watch(t, oldest, allocator, Options{Attach: AttachOnDemand})
		refuses(m, Rate{}, "needs JDK 11")
	}
	first, jvm := watch(t, testjvm.Newest(t), allocator, Options{Attach: AttachOnDemand})
	refuses(first, Rate{Interval: 1}, "out of range")
	refuses(watchAgain(t, jvm, NeverAttach), Rate{}, "--read-only")
	for _, words := range [][]string{{"allocsites"}, {"allocsites", "0"}, {"allocsites", "dead"}} {
		if _, err := execute(t, first, words...); err == nil {
			t.Errorf("%q succeeded", words)
		}
	}

	second := watchAgain(t, jvm, AttachOnDemand)
	startEvent(t, first, profile.Alloc, Rate{})
	refuses(second, Rate{}, "another profiler")
	jvm.Ask("run 20")
	first.Stop(profile.Alloc)
	if shareOf(first, profile.Alloc, "").bytes == 0 {
		t.Error("the second monitor's attempt ended the first one's sampling")
	}
	startEvent(t, second, profile.Alloc, Rate{})
}

func TestLiveSetIsBoundedAndEmptiesAgain(t *testing.T) {
	live, shared := newLiveSet(), &jvmattach.Method{Name: "shared"}
	var added []uint64
	for serial := uint64(1); ; serial++ {
		own := &jvmattach.Method{Name: strings.Repeat("x", 2000)}
		site := allocSite{class: "[B", stack: []jvmattach.Frame{{Method: own}, {Method: shared}, {Method: shared, BCI: 1}, {}}}
		if !live.add(serial, site, profile.Thread{}, allocShare{}) {
			break
		}
		added = append(added, serial)
	}
	if len(added) == 0 || len(added) > maxLiveBytes/2000 {
		t.Errorf("took %d sites", len(added))
	}
	if live.bury(added); live.bytes != 0 || len(live.methods)+len(live.sites)+len(live.objects) > 0 {
		t.Errorf("%d bytes and %d methods are left", live.bytes, len(live.methods))
	}
}
