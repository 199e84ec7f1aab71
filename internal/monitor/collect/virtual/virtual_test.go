package virtual_test

import (
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"jtop/internal/monitor"
	"jtop/internal/profile"
	"jtop/internal/profile/query"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

func watchSwarm(t *testing.T, jdk testjvm.JDK, flags []string, commands ...string) (*monitor.Monitor, *testjvm.JVM) {
	t.Helper()
	jvm := testjvm.StartSwarm(t, jdk, flags, commands...)
	m, err := monitor.Open(monitor.Options{PID: jvm.PID, Attach: monitor.NeverAttach, VirtualTime: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	m.Run()
	return m, jvm
}

// rowsNamed returns the virtual rows that fit a pattern, and how many threads they stand for.
func rowsNamed(report *profile.ThreadReport, pattern string) (rows []*profile.ThreadInfo, threads int) {
	for _, t := range report.Admitted(profile.ThreadFilter{Include: []string{pattern}}) {
		if t.Virtual {
			rows, threads = append(rows, t), threads+t.Size()
		}
	}
	return rows, threads
}

func named(report *profile.ThreadReport, name string) *profile.ThreadInfo {
	if i := slices.IndexFunc(report.Threads, func(t profile.ThreadInfo) bool { return t.Name == name }); i >= 0 {
		return &report.Threads[i]
	}
	return &profile.ThreadInfo{}
}

func runs(report *profile.ThreadReport, t *profile.ThreadInfo, method string) bool {
	return slices.ContainsFunc(report.StackOf(t), func(call profile.Call) bool { return call.Name == method })
}

// checkLocks holds a report against the commands locks:20 and deadlocks.
func checkLocks(report *profile.ThreadReport, jdk testjvm.JDK) error {
	atMonitor := 20
	if jdk.Major < 24 {
		atMonitor = 2
	}
	var errs []error
	for waiter, want := range map[string]struct {
		owner   string
		waiters int
	}{"platform-at-lock": {"lock-owner", 21}, "platform-at-monitor": {"monitor-owner", atMonitor + 1}} {
		lock, owner := report.LockOf(named(report, waiter)), report.OwnerOf(named(report, waiter))
		if owner == nil || owner.Name != want.owner || !runs(report, owner, "Swarm.sleeps") || report.SizeOf(lock.Waiters) != want.waiters {
			errs = append(errs, fmt.Errorf("%s waits for %+v, which %+v owns", waiter, lock, owner))
		}
	}
	var cycles []string
	for _, cycle := range report.Deadlocks {
		cycles = append(cycles, strings.Join(slices.Sorted(slices.Values(report.NamesOf(cycle))), " "))
	}
	slices.Sort(cycles)
	if !slices.Equal(cycles, []string{"left right", "platform-half virtual-half"}) || !report.Valid() {
		errs = append(errs, fmt.Errorf("the deadlocks are %q", cycles))
	}
	if lock := report.LockOf(named(report, "notified-never")); lock == nil || lock.Kind != profile.MonitorWait {
		errs = append(errs, fmt.Errorf("Object.wait is %+v", lock))
	}
	return errors.Join(errs...)
}

func TestLocksAndDeadlocksRunThroughBothKindsOfThread(t *testing.T) {
	testjvm.Each(t, 21, func(t *testing.T, jdk testjvm.JDK) {
		for _, collector := range []string{"-XX:+UseG1GC", "-XX:+UseZGC"} {
			t.Run(collector, func(t *testing.T) {
				t.Parallel()
				m, jvm := watchSwarm(t, jdk, []string{collector, "-Xmx256m"}, "locks:20", "deadlocks")
				// A collection moves the locks, and rewrites the owners' lists of them.
				for _, step := range []string{"park:1", "collect"} {
					jvm.Ask(step)
					testjvm.Eventually(t, func() error {
						return errors.Join(checkLocks(m.ReadThreads(), jdk), checkLocks(m.ListThreads(), jdk))
					})
				}
			})
		}
	})
}

func TestPinnedThreadsHaveWholeStacksAndAReason(t *testing.T) {
	testjvm.Each(t, 21, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		m, _ := watchSwarm(t, jdk, nil, "pin:4")
		reason, pinned := profile.PinnedInMonitor, 4
		if jdk.Major >= 24 {
			reason, pinned = "", 1
		}
		testjvm.Eventually(t, func() error {
			report := m.ReadThreads()
			rows, count := rowsNamed(report, "synchronizer-*")
			if initializer := named(report, "initializer"); initializer.Pinned != profile.PinnedInInitializer || count != 3 || rows[0].Pinned != reason {
				return fmt.Errorf("got %+v and %+v", initializer, rows)
			}
			// Most of a pinned thread's frames are still in the heap, since it has yielded.
			if stack := report.JavaStack(rows[0]); strings.Count(strings.Join(stack, " "), "Swarm.descend") != 21 || !runs(report, rows[0], "java.lang.VirtualThread.run") {
				return fmt.Errorf("the stack is %q", stack)
			}
			var vitals profile.ThreadVitals
			vitals.CountVirtual(report)
			if vitals.Pinned != pinned || vitals.Carriers != 12 {
				return fmt.Errorf("the vitals are %+v", vitals)
			}
			return nil
		})
	})
}

func TestASampleFindsTheFewAtSocketsAmongMany(t *testing.T) {
	testjvm.Each(t, 21, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		const parked = 8000
		m, jvm := watchSwarm(t, jdk, nil, fmt.Sprint("park:", parked))
		peer := "127.0.0.1:" + jvm.Ask("sockets:12")
		testjvm.Eventually(t, func() error {
			report := m.Recording().ThreadReport
			rows, count := rowsNamed(report, "request-*")
			if len(rows) != 1 || count != 12 || rows[0].Stall.Peer != peer || !rows[0].Stall.Stuck() || len(rows[0].Members) != 12 {
				return fmt.Errorf("%d threads in %+v, and none stuck on %s", count, rows, peer)
			}
			_, sleepers := rowsNamed(report, "sleep-*")
			if summary := report.Virtual; !summary.Sampled || math.Abs(float64(summary.Total)/parked-1) > 0.05 || math.Abs(float64(sleepers)/parked-0.3) > 0.05 {
				return fmt.Errorf("%d sleep, of %+v", sleepers, summary)
			}
			return nil
		})
	})
}

func TestCallsThatAnotherThreadRelaysHaveTheirPeer(t *testing.T) {
	testjvm.NewestFrom(t, 21, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer silent.Close()
		m, _ := watchSwarm(t, jdk, nil, "sockets:20", "futures:1", fmt.Sprint("calls:3:", silent.Addr().(*net.TCPAddr).Port))
		testjvm.Eventually(t, func() error {
			report, peer := m.ReadThreads(), silent.Addr().String()
			rows, _ := rowsNamed(report, "caller-*")
			if len(rows) != 1 {
				return fmt.Errorf("the callers are in %d rows", len(rows))
			}
			if platform := named(report, "platform-caller"); rows[0].Stall.Peer != peer || platform.Stall.Peer != peer {
				return fmt.Errorf("no call to %s in %+v or in %+v", peer, *rows[0], platform)
			}
			if stall := named(report, "forgotten-0").Stall; stall.On != profile.OnFuture || stall.Peer != "" {
				return fmt.Errorf("a plain future is %+v", stall)
			}
			return nil
		})
	})
}

// A thread that is at the same line each time that it is seen may still be making progress.
func TestThreadsThatGoOnAreNotStuck(t *testing.T) {
	testjvm.NewestFrom(t, 21, func(t *testing.T, jdk testjvm.JDK) {
		m, _ := watchSwarm(t, jdk, nil, "futures:10")
		testjvm.Eventually(t, func() error {
			report := m.Recording().ThreadReport
			if rows, _ := rowsNamed(report, "served-*"); slices.ContainsFunc(rows, func(t *profile.ThreadInfo) bool { return t.Stall.For >= 3*time.Second }) {
				t.Fatalf("stuck: %+v", rows[0])
			}
			if rows, _ := rowsNamed(report, "forgotten-*"); len(rows) != 1 || rows[0].Stall.For < 4*time.Second || rows[0].Stall.On != profile.OnFuture {
				return fmt.Errorf("not stuck: %+v", rows)
			}
			return nil
		})
	})
}

func TestWallAndLockTimeOfUnmountedThreads(t *testing.T) {
	testjvm.NewestFrom(t, 21, func(t *testing.T, jdk testjvm.JDK) {
		const parked = 3000
		m, _ := watchSwarm(t, jdk, nil, fmt.Sprint("park:", parked), "locks:1000", "pin:1")
		began := time.Now()
		monitortest.Start(t, m, profile.Wall, monitor.Rate{})
		monitortest.Start(t, m, profile.Lock, monitor.Rate{})
		total := func(event profile.Event, method string) float64 {
			recording := m.Recording()
			methods, _ := query.TopMethods(recording, recording.Whole(event))
			if i := slices.IndexFunc(methods, func(m query.MethodCost) bool { return m.Name == method }); i >= 0 {
				return float64(methods[i].Total)
			}
			return 0
		}
		testjvm.Eventually(t, func() error {
			threads := func(event profile.Event, method string) float64 {
				return total(event, method) / float64(time.Since(began))
			}
			joining, locked := threads(profile.Wall, "Swarm.joins"), threads(profile.Lock, "Swarm.holding")
			if math.Abs(joining/parked-0.2) > 0.02 || math.Abs(locked/1000-1) > 0.1 || total(profile.Wall, "Swarm$SlowToLoad.<clinit>") == 0 {
				return fmt.Errorf("%.0f threads join, and %.0f wait for the lock", joining, locked)
			}
			return nil
		})
		if total(profile.Wall, string(profile.FrozenFrames)) > 0 || total(profile.Lock, "Swarm.joins") > 0 {
			t.Error("frames are missing, or a future counts as a lock")
		}
	})
}

func TestManyNamesAndExecutorsMakeFewRows(t *testing.T) {
	testjvm.NewestFrom(t, 21, func(t *testing.T, jdk testjvm.JDK) {
		m, _ := watchSwarm(t, jdk, nil, "executors:200", "unique:500")
		grouped, _ := rowsNamed(m.ReadThreads(), "*")
		if listed, _ := rowsNamed(m.ListThreads(), "*"); len(grouped) < 3 || len(grouped) > 10 || len(listed) != 3*200+1+500 {
			t.Errorf("%d threads in %d rows", len(listed), len(grouped))
		}
	})
}

func TestARunningThreadHasItsOwnLatestSample(t *testing.T) {
	testjvm.NewestFrom(t, 21, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		m, _ := monitortest.Watch(t, jdk, testjvm.Program{Main: "Virtual"}, monitor.NeverAttach)
		monitortest.Start(t, m, profile.CPU, monitor.Rate{})
		testjvm.Eventually(t, func() error {
			report, sampled := m.ListThreads(), false
			for name, other := range map[string]string{"orders": "Virtual.billing", "billing": "Virtual.orders"} {
				thread := named(report, name)
				if runs(report, thread, other) || runs(report, thread, "java.util.concurrent.ForkJoinPool.runWorker") {
					t.Fatalf("%s is in %q", name, report.JavaStack(thread))
				}
				sampled = sampled || thread.Sampled && runs(report, thread, "Virtual."+name)
			}
			if !sampled {
				return errors.New("neither thread has a sample")
			}
			return nil
		})
	})
}
