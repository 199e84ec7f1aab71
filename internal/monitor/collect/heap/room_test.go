package heap_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"jtop/internal/monitor"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

func TestNoActionKillsAJVMNearItsMemoryLimit(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		group := testjvm.NewCgroup(t, "memory")
		group.LimitMemory(t, 1<<30)
		program := testjvm.Program{Main: "Garbage", Flags: []string{"-XX:+UseSerialGC", "-Xms600m", "-Xmx600m"}, Prepare: group.Join}
		m, jvm := monitortest.Watch(t, jdk, program, monitor.AttachOnDemand)
		jvm.Ask("tiny 80")
		group.LimitMemory(t, m.Process.Cgroup().Memory().Used+45<<20)
		monitortest.WantOutcome(t, m, "gc", true, "below its memory limit")
		monitortest.WantOutcome(t, m, "histogram", false, "AtomicReference")
		monitortest.WantOutcome(t, m, "heapdump "+t.TempDir()+"/heap.hprof", false, "Wrote")
		if cost := m.Commands().Find("heapdump").Cost(nil); m.Recording().HeapReport.Histogram.Live || !strings.Contains(cost, "garbage is taken in") {
			t.Errorf("the user is not told of the garbage: %s", cost)
		}
		jvm.Ask("used")
	})
}

func TestADumpOfSmallObjectsIsRefusedBeforeItFillsTheDisk(t *testing.T) {
	m, jvm := watchGarbage(t, testjvm.JDKs(t)[0], "-XX:+UseSerialGC", "-Xms96m")
	jvm.Ask("tiny 60")
	var used int64
	_, _ = fmt.Sscan(jvm.Ask("gc"), &used)
	disk := t.TempDir()
	if err := unix.Mount("tmpfs", disk, "tmpfs", 0, fmt.Sprint("size=", used*18/10)); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Unmount(disk, unix.MNT_DETACH) }()
	monitortest.WantOutcome(t, m, "heapdump "+disk+"/heap.hprof", true, "free some space")
}

// smapsOf sums a figure over the mappings whose first lines pass a test.
func smapsOf(t *testing.T, pid int, figure string, wanted func(mapping string) bool) (bytes int64) {
	smaps, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps", pid))
	if err != nil {
		t.Fatal(err)
	}
	var counts bool
	for line := range strings.Lines(string(smaps)) {
		var kiB int64
		if strings.Contains(strings.Fields(line)[0], "-") {
			counts = wanted(line)
		} else if _, err := fmt.Sscanf(line, figure+": %d", &kiB); err == nil && counts {
			bytes += kiB << 10
		}
	}
	return bytes
}

func awaitResidentHeap(t *testing.T, m *monitor.Monitor, truth func() int64) {
	testjvm.Eventually(t, func() error {
		if got, want := m.Recording().HeapReport.Resident.Part("Heap"), truth(); got < want*97/100 || got > want*103/100 {
			return fmt.Errorf("the resident heap is %d MiB, and %d MiB in smaps", got>>20, want>>20)
		}
		return nil
	})
}

func TestResidentHeapMatchesSmaps(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		m, jvm := monitortest.Watch(t, jdk, testjvm.Program{Main: "Garbage", Flags: []string{"-XX:+UseG1GC", "-Xmx512m"}}, monitor.NeverAttach)
		jvm.Ask("humongous 300") // each leaves the end of its region untouched
		awaitResidentHeap(t, m, func() int64 {
			// Such a heap lies just below 4 GiB.
			return smapsOf(t, jvm.PID, "Anonymous", func(mapping string) bool { return strings.Index(mapping, "-") == 8 && mapping >= "e" })
		})
	})
}

func TestZGCsHeapCountsOnce(t *testing.T) {
	testjvm.Each(t, 17, func(t *testing.T, jdk testjvm.JDK) {
		m, jvm := monitortest.Watch(t, jdk, testjvm.Program{Main: "Garbage", Flags: []string{"-XX:+UseZGC", "-Xmx128m", "-Xms128m"}}, monitor.NeverAttach)
		for _, request := range []string{"keep 80", "gc", "churn 200", "gc", "churn 200", "gc"} {
			jvm.Ask(request)
		}
		testjvm.Eventually(t, func() error {
			if heap := m.Recording().HeapReport.Resident.Part("Heap"); heap < 80<<20 || heap > 128<<20 {
				return fmt.Errorf("%d MiB are resident of a heap of 128", heap>>20)
			}
			return nil
		})
	})
}
