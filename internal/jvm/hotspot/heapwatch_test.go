package hotspot

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

// watched sums what a watcher reports.
type watched struct {
	*HeapWatcher
	t           *testing.T
	pauses      int
	paused      time.Duration
	allocated   int64
	collections []profile.Collection
}

func watch(t *testing.T, vm *VM) *watched {
	t.Helper()
	watcher, err := vm.WatchHeap()
	if err != nil {
		t.Fatal(err)
	}
	return &watched{HeapWatcher: watcher, t: t}
}

func (w *watched) poll() {
	w.t.Helper()
	change, err := w.Poll(time.Now(), true)
	if err != nil {
		w.t.Fatal(err)
	}
	w.pauses += change.Pauses
	w.paused += change.Paused
	w.allocated += change.Allocated
	w.collections = append(w.collections, change.Ended...)
}

var (
	loggedPause     = regexp.MustCompile(`(?m)GC\(\d+\) (?:[yYO]: )?Pause .* (\d+\.\d+)ms$`)
	loggedPause8    = regexp.MustCompile(`(?m)\[(?:Full )?GC (?:pause )?\(.* (\d+\.\d+) secs\]$`)
	loggedSafepoint = regexp.MustCompile(`Safepoint "Shenandoah.* Reaching safepoint: (\d+) ns.* Total: (\d+) ns`)
)

func gcLogFlags(jdk testjvm.JDK, flags []string, path string) []string {
	switch {
	case jdk.Major == 8:
		return []string{"-Xloggc:" + path}
	case slices.Contains(flags, "-XX:+UseZGC"):
		return []string{"-Xlog:gc+phases:file=" + path}
	case slices.Contains(flags, "-XX:+UseShenandoahGC"):
		return []string{"-Xlog:safepoint:file=" + path}
	}
	return []string{"-Xlog:gc:file=" + path}
}

func loggedPauses(jdk testjvm.JDK, path string) (count int, total time.Duration) {
	pattern, unit := loggedPause, time.Millisecond
	if jdk.Major == 8 {
		pattern, unit = loggedPause8, time.Second
	}
	log, _ := os.ReadFile(path)
	for _, match := range pattern.FindAllSubmatch(log, -1) {
		length, _ := strconv.ParseFloat(string(match[1]), 64)
		count, total = count+1, total+time.Duration(length*float64(unit))
	}
	for _, match := range loggedSafepoint.FindAllSubmatch(log, -1) {
		reaching, _ := strconv.Atoi(string(match[1]))
		whole, _ := strconv.Atoi(string(match[2]))
		count, total = count+1, total+time.Duration(whole-reaching)
	}
	return count, total
}

// The heap is roomy, because the log of JDK 8 and 11 nests a full collection in a young one that fails.
func TestPausesMatchTheGCLog(t *testing.T) {
	testjvm.EachCollector(t, func(t *testing.T, jdk testjvm.JDK, flags []string) {
		log := filepath.Join(t.TempDir(), "gc.log")
		flags = append(flags, "-Xmx128m", "-Xms128m", "-XX:+PerfDisableSharedMem")
		vm, jvm := startVM(t, jdk, testjvm.Program{Main: "Garbage", Flags: append(flags, gcLogFlags(jdk, flags, log)...)})
		jvm.Ask("keep 10")
		if vm.Collector() == ZGC && jdk.Major == 11 {
			if notes := watch(t, vm).Notes(); len(notes) != 1 || !strings.Contains(notes[0], "does not count") {
				t.Errorf("notes: %q", notes)
			}
			return
		}
		// The log's clock and the counters' start one after the other. A round is repeated if the JVM lost the
		// CPU in between, or if a safepoint for something else fell into a cycle.
		rounds := 0
		testjvm.Eventually(t, func() error {
			err := comparePauses(t, vm, jvm, func() (int, time.Duration) { return loggedPauses(jdk, log) })
			rounds++
			if err != nil && rounds == 20 {
				t.Fatal(err)
			}
			return err
		})
	})
}

func comparePauses(t *testing.T, vm *VM, jvm *testjvm.JVM, logged func() (int, time.Duration)) error {
	w := watch(t, vm)
	countBefore, totalBefore := logged()
	for _, request := range []string{"churn 100", "gc"} {
		jvm.Ask(request)
		w.poll()
	}
	count, total := logged()
	count, total = count-countBefore, total-totalBefore
	if w.concurrent() && w.paused == 0 && w.PauseTotals() == nil && total < shortestTimedPause {
		total = 0 // no figure, rather than a wrong one
	}
	if w.pauses != count || count < 2 || (w.paused-total).Abs() > total/10 {
		return fmt.Errorf("%d pauses of %v in all, and the log has %d of %v", w.pauses, w.paused, count, total)
	}
	return nil
}

func TestCollectionsTellWhatWasFreed(t *testing.T) {
	testjvm.EachCollector(t, func(t *testing.T, jdk testjvm.JDK, flags []string) {
		vm, jvm := startVM(t, jdk, testjvm.Program{Main: "Garbage", Flags: append(flags, "-Xmx128m")})
		w := watch(t, vm)
		jvm.Ask("keep 40")
		w.poll()
		jvm.Ask("churn 360")
		live := askBytes(t, jvm, "gc")
		var last profile.Collection
		testjvm.Eventually(t, func() error {
			w.poll()
			if w.cycle != nil || len(w.collections) == 0 {
				return errors.New("no collection has ended")
			}
			last = w.collections[len(w.collections)-1]
			return nil
		})
		// A concurrent collector may have followed the requested collection with its own, and freed more.
		if near("live", last.After, live, 0.15) != nil {
			live = min(live, askBytes(t, jvm, "used"))
		}
		var freed int64
		for _, collection := range w.collections {
			freed += collection.Freed
		}
		err := errors.Join(near("allocated", w.allocated, 400<<20, 0.05), near("freed", freed, 360<<20, 0.1), near("live", last.After, live, 0.15))
		merged := slices.ContainsFunc(w.collections, func(c profile.Collection) bool { return c.Count > 1 && c.Cause != "" })
		if err != nil || !merged {
			t.Errorf("%v\nthe collections, of which some should be merged: %+v", err, w.collections)
		}
	})
}

func TestCollectionsAreSeenWithoutCounters(t *testing.T) {
	for _, collector := range []string{"-XX:+UseG1GC", "-XX:+UseShenandoahGC"} {
		vm, jvm := startVM(t, testjvm.Newest(t), testjvm.Program{Main: "Garbage", Flags: []string{collector, "-Xmx128m", "-XX:-UsePerfData"}})
		jvm.Ask("keep 20")
		w := watch(t, vm)
		jvm.Ask("drop")
		jvm.Ask("gc")
		testjvm.Eventually(t, func() error {
			w.poll()
			if len(w.collections) == 0 {
				return errors.New("no collection was seen")
			}
			return nil
		})
		if freed := w.collections[0].Freed; freed < 15<<20 || w.PauseTotals() != nil || !strings.Contains(w.Notes()[0], "UsePerfData") {
			t.Errorf("%s: freed %d, totals %v, notes %q", collector, freed, w.PauseTotals(), w.Notes())
		}
	}
}

func TestALongPauseIsReportedAsItGoes(t *testing.T) {
	var w HeapWatcher
	began, pausing := time.Now(), heapState{pauses: []pauseCounter{{underWay: true}}}
	w.timePaused(began, pausing, endedPauses{})
	if paused, lasted := w.timePaused(began.Add(3*time.Second), pausing, endedPauses{}); paused != 3*time.Second || lasted != paused {
		t.Errorf("during the pause: %v of %v", paused, lasted)
	}
	if paused, lasted := w.timePaused(began.Add(5*time.Second), heapState{}, endedPauses{total: 4 * time.Second}); paused != time.Second || lasted != 0 {
		t.Errorf("after the pause: %v of %v", paused, lasted)
	}
}

func TestDamagedCountersStayInBounds(t *testing.T) {
	vm, _ := startVM(t, testjvm.Newest(t), testjvm.Program{Main: "Garbage"})
	intact, err := vm.counters()
	if err != nil || intact.text("sun.rt.javaCommand") != "Garbage" {
		t.Fatalf("command %q, error %v", intact.text("sun.rt.javaCommand"), err)
	}
	rapid.Check(t, func(t *rapid.T) {
		data := slices.Clone(intact.data[:rapid.IntRange(1, len(intact.data)).Draw(t, "length")])
		for at, value := range rapid.MapOf(rapid.IntRange(0, len(data)-1), rapid.Byte()).Draw(t, "damage") {
			data[at] = value
		}
		for name, entry := range indexCounters(data) {
			if entry.from < 0 || entry.from >= entry.to || entry.to > len(data) {
				t.Fatalf("%q is at %v of %d bytes", name, entry, len(data))
			}
		}
	})
}

func TestAThreadThatWasAtRestCountsForWhatIsFreed(t *testing.T) {
	vm, jvm := startVM(t, testjvm.Newest(t), testjvm.Program{Main: "Garbage", Flags: []string{"-Xmx128m", "-XX:+UseSerialGC"}})
	jvm.Ask("sleepers 600")
	w := watch(t, vm)
	testjvm.Eventually(t, func() error {
		if w.poll(); len(w.meter.busy) > 0 {
			return errors.New("some threads are not yet at rest")
		}
		return nil
	})
	jvm.Ask("churn 360")
	jvm.Ask("gc")
	change, err := w.Poll(time.Now(), false)
	if err != nil || len(change.Ended) != 1 {
		t.Fatalf("got %+v, %v", change, err)
	}
	if err := near("freed", change.Ended[0].Freed, 360<<20, 0.05); err != nil {
		t.Error(err)
	}
}
