package threads_test

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jtop/internal/monitor"
	"jtop/internal/monitor/collect/threads"
	"jtop/internal/profile"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

func waitsProgram(flags ...string) testjvm.Program {
	return testjvm.Program{Main: "Waits", Flags: append([]string{"-Xmx128m"}, flags...)}
}

func threadNamed(t testing.TB, report *profile.ThreadReport, name string) *profile.ThreadInfo {
	t.Helper()
	i := slices.IndexFunc(report.Threads, func(thread profile.ThreadInfo) bool { return thread.Name == name })
	if i < 0 {
		t.Fatalf("no thread is named %q", name)
	}
	return &report.Threads[i]
}

// waitsOfWaits is what the program Waits sets up.
var waitsOfWaits = map[string]string{
	"monitor-waiter":  "BLOCKED monitor Waits$Gate: monitor-owner",
	"class-waiter":    "BLOCKED monitor java.lang.Class for Waits: class-owner",
	"notified-waiter": "BLOCKED monitor Waits$Gate: notified-owner",
	"lock-waiter":     "WAITING lock ReentrantLock$NonfairSync: lock-owner",
	"read-waiter":     "WAITING lock ReentrantReadWriteLock$NonfairSync: read-owner",
	"orphan-waiter":   `WAITING lock ReentrantLock$NonfairSync: "orphan-owner", which has ended`,
	"permit-waiter":   "WAITING lock Semaphore$NonfairSync: unknown: this kind of lock keeps no owner",
	"latch-waiter":    "WAITING park CountDownLatch$Sync: ",
	"cycle-a":         "WAITING lock ReentrantLock$NonfairSync: cycle-b",
	"cycle-b":         "BLOCKED monitor Waits$Gate: cycle-c",
	"cycle-c":         "WAITING lock ReentrantLock$NonfairSync: cycle-a",
	"deadlock":        "cycle-a cycle-b cycle-c",
}

func checkWaits(report *profile.ThreadReport) error {
	got := map[string]string{}
	for i := range report.Threads {
		thread := &report.Threads[i]
		lock := report.LockOf(thread)
		if lock == nil || thread.Role != profile.AppThread || thread.Stale {
			continue
		}
		owner := lock.NoOwner
		if lock.Owner != 0 {
			owner = report.NameOf(lock.Owner)
		} else if quote := strings.Index(owner, `"`); quote >= 0 {
			owner = owner[quote:] // after the Java id
		}
		class := strings.TrimPrefix(strings.TrimPrefix(lock.Class, "java.util.concurrent."), "locks.")
		got[thread.Name] = fmt.Sprintf("%s %s %s: %s", thread.Java.State, lock.Kind, class, owner)
	}
	for _, cycle := range report.Deadlocks {
		got["deadlock"] += strings.Join(slices.Sorted(slices.Values(report.NamesOf(cycle))), " ")
	}
	if diff := cmp.Diff(waitsOfWaits, got); diff != "" {
		return fmt.Errorf("waits differ (-want +got):\n%s", diff)
	}
	return nil
}

// freshReport reads the JVM with a monitor that has no last good values to fall back on.
func freshReport(t testing.TB, pid int) *profile.ThreadReport {
	t.Helper()
	m, err := monitor.Open(monitor.Options{PID: pid, Attach: monitor.NeverAttach})
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	return m.ReadThreads()
}

func checkWaitsThroughCollections(t *testing.T, jdk testjvm.JDK, flags []string) {
	m, jvm := monitortest.Watch(t, jdk, waitsProgram(flags...), monitor.NeverAttach)
	testjvm.Eventually(t, func() error { return checkWaits(m.ReadThreads()) })
	for range 2 {
		jvm.Ask("churn")
		testjvm.Eventually(t, func() error { return checkWaits(freshReport(t, jvm.PID)) })
		testjvm.Eventually(t, func() error { return checkWaits(m.ReadThreads()) })
	}
}

func TestFindsLocksUnderEveryCollector(t *testing.T) {
	testjvm.EachCollector(t, checkWaitsThroughCollections)
}

func TestFindsLocksInEveryLayout(t *testing.T) {
	for _, layout := range []struct {
		oldest, newest int
		flags          string
	}{
		{8, 25, "-XX:-UseCompressedOops -XX:-UseCompressedClassPointers -Xshare:off"},
		{17, 17, "-XX:ObjectAlignmentInBytes=32 -XX:HeapBaseMinAddress=200g -XX:-CompactStrings -Xshare:off"},
		{21, 21, "-XX:+UnlockExperimentalVMOptions -XX:LockingMode=2"},
		{25, 25, "-XX:LockingMode=1"},
		{25, 26, "-XX:+UseCompactObjectHeaders"},
		{25, 26, "-XX:+UseCompactObjectHeaders -XX:+UseShenandoahGC"},
		{27, 99, "-XX:-UseCompactObjectHeaders -XX:-UseCompressedOops"},
	} {
		t.Run(layout.flags, func(t *testing.T) {
			t.Parallel()
			testjvm.Between(t, layout.oldest, layout.newest, func(t *testing.T, jdk testjvm.JDK) {
				t.Parallel()
				checkWaitsThroughCollections(t, jdk, strings.Fields(layout.flags))
			})
		})
	}
}

func TestStatesAgreeWithJava(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		m, jvm := monitortest.Watch(t, jdk, testjvm.Program{Main: "States", Args: []string{"3"}}, monitor.NeverAttach)
		testjvm.Eventually(t, func() (err error) {
			report := m.ReadThreads()
			for line := jvm.Ask(""); line != ""; line = jvm.ReadLine() {
				state, name, _ := strings.Cut(line, "\t")
				if java := threadNamed(t, report, name).Java; java.State != state || java.Group != "main" || !java.Daemon {
					err = fmt.Errorf("%s is %s, and was read as %+v", name, state, java)
				}
			}
			return err
		})
		testjvm.Eventually(t, func() error {
			rec := m.Recording()
			report := rec.ThreadReport
			if earlier, _ := rec.ThreadsAt(rec.End() - 1); earlier == nil || len(earlier.Deadlocks) == 0 {
				return fmt.Errorf("a second ago, the threads were %+v", earlier)
			}
			spinner := threadNamed(t, report, "spinner-with-a-name-longer-than-the-kernel-keeps")
			acceptor := threadNamed(t, report, "acceptor;/api/orders/<b>7</b>")
			if spinner.State > profile.Queued || spinner.User == 0 || acceptor.State != profile.Idle || acceptor.CPU() != 0 {
				return fmt.Errorf("the spinner is %+v and the acceptor %+v", spinner, acceptor)
			}
			return nil
		})
		report := m.ReadThreads()
		if stack := report.StackOf(threadNamed(t, report, "Service Thread")); len(stack) == 0 || !strings.Contains(stack[0].Name, "pthread_cond_") {
			t.Errorf("the JVM's own thread sleeps in %v", stack)
		}
		for name, role := range map[string]profile.Role{
			"main": profile.AppThread, "VM Thread": profile.GCThread, "C2 CompilerThread0": profile.JITThread, "Finalizer": profile.JVMThread,
		} {
			if got := threadNamed(t, report, name).Role; got != role {
				t.Errorf("%s has the role %s", name, got)
			}
		}
	})
}

func TestVitalsSplitCPUAndCountStates(t *testing.T) {
	m, _ := monitortest.Watch(t, testjvm.Newest(t), testjvm.Program{Main: "States"}, monitor.NeverAttach)
	testjvm.Eventually(t, func() error {
		moments := m.Recording().Moments
		if len(moments) == 0 {
			return fmt.Errorf("no moment yet")
		}
		v := moments[len(moments)-1].Vitals.Threads
		if v.Blocked != 3 || v.Running != 1 || v.Running+v.Blocked+v.Waiting != v.Total || v.AppCPU < 0.9*v.CPU || v.CPU <= 0 || v.CPU > 110 {
			return fmt.Errorf("got %+v", v)
		}
		return nil
	})
}

func TestFollowsThreadsAsTheyChange(t *testing.T) {
	m, jvm := monitortest.Watch(t, testjvm.Newest(t), waitsProgram(), monitor.NeverAttach)
	before := threadNamed(t, m.ReadThreads(), "main").Allocated
	jvm.Ask("allocate")
	if got := threadNamed(t, m.ReadThreads(), "main").Allocated - before; got < 64<<20 || got > 65<<20 {
		t.Errorf("main allocated 64 MiB, and was read as %d bytes", got)
	}
	tid := threadNamed(t, m.ReadThreads(), "latch-waiter").TID
	jvm.Ask("rename")
	testjvm.Eventually(t, func() error {
		if name := m.Recording().ThreadReport.NameOf(tid); name != "renamed" {
			return fmt.Errorf("a sleeping thread that another has renamed is still %q", name)
		}
		return nil
	})
}

func TestTakesNoRaceForADeadlock(t *testing.T) {
	m, jvm := monitortest.Watch(t, testjvm.Newest(t), waitsProgram(), monitor.NeverAttach)
	testjvm.Eventually(t, func() error { return checkWaits(m.ReadThreads()) })
	jvm.Ask("invert")
	for range 400 {
		report := m.ReadThreads()
		for _, cycle := range report.Deadlocks {
			if len(cycle) != 3 {
				t.Fatal("false deadlock:", report.DescribeCycle(cycle))
			}
		}
	}
}

func TestOwnerThatHasLeftTheTable(t *testing.T) {
	m, _ := monitortest.Watch(t, testjvm.Newest(t), waitsProgram(), monitor.NeverAttach)
	testjvm.Eventually(t, func() error { return checkWaits(m.ReadThreads()) })
	report := m.ReadThreads()
	_ = m.Threads.Do(func(c *threads.Collector) error {
		report = c.LocksWithout(threadNamed(t, report, "lock-owner").TID)
		return nil
	})
	if lock := report.LockOf(threadNamed(t, report, "lock-waiter")); lock.Owner != 0 || lock.OwnerEnded || !strings.Contains(lock.NoOwner, "not found") {
		t.Errorf("got %+v", lock)
	}
}

func TestShowsVirtualThreads(t *testing.T) {
	testjvm.Each(t, 21, func(t *testing.T, jdk testjvm.JDK) {
		m, jvm := monitortest.Watch(t, jdk, waitsProgram(), monitor.NeverAttach)
		jvm.Ask("virtual")
		testjvm.Eventually(t, func() error {
			report := m.ReadThreads()
			carries := func(thread profile.ThreadInfo) bool {
				return thread.Java != nil && strings.HasSuffix(thread.Java.Carries, " mounted") && thread.State <= profile.Queued
			}
			lock := report.LockOf(threadNamed(t, report, "virtual-waiter"))
			if !slices.ContainsFunc(report.Threads, carries) || lock.Owner == 0 || report.NameOf(lock.Owner) != "parked-owner" {
				return fmt.Errorf("no carrier, or the wrong owner in %+v", lock)
			}
			return nil
		})
	})
}

func TestLogsThreadsThatStartAndEnd(t *testing.T) {
	m, jvm := monitortest.Watch(t, testjvm.Newest(t), testjvm.Program{Main: "Shifts"}, monitor.NeverAttach)
	for _, step := range [][2]string{{"hire", "started a-temp-with-a-long-name (tid="}, {"fire", "ended a-temp-with-a-long-name (tid="}} {
		jvm.Ask(step[0])
		testjvm.Eventually(t, func() error {
			if log := fmt.Sprint(m.Recording().JVMReport.Log); !strings.Contains(log, step[1]) || strings.Contains(log, "started main") {
				return fmt.Errorf("want %q, and no thread that was there before, in %s", step[1], log)
			}
			return nil
		})
	}
}

// The JVM's classes are listed while the first stacks are read, and a list that is cut short is put right later.
func TestAWaitIsJudgedAgainWhenTheApplicationIsKnown(t *testing.T) {
	testjvm.NewestFrom(t, 21, func(t *testing.T, jdk testjvm.JDK) {
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer silent.Close()
		jvm := testjvm.StartSwarm(t, jdk, nil, fmt.Sprint("calls:0:", silent.Addr().(*net.TCPAddr).Port))
		m, err := monitor.Open(monitor.Options{PID: jvm.PID, Attach: monitor.NeverAttach})
		if err != nil {
			t.Fatal(err)
		}
		defer m.Close()
		m.Run()
		for _, want := range []struct {
			own bool
			on  profile.WaitReason
		}{{false, profile.OnNothing}, {true, profile.OnSocket}} {
			testjvm.Eventually(t, func() error {
				_ = m.Threads.Do(func(c *threads.Collector) error {
					c.SetApplication(&profile.Application{Packages: map[string]bool{"": want.own}})
					return nil
				})
				if stall := threadNamed(t, m.ReadThreads(), "platform-caller").Stall; stall.On != want.on {
					return fmt.Errorf("got %+v, want %s", stall, want.on)
				}
				return nil
			})
		}
	})
}

func TestFollowsANativeThreadInAndOutOfTheJVM(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		m, jvm := monitortest.Watch(t, jdk, testjvm.Program{Main: "Guest", Args: []string{testjvm.Library(t, jdk, "guest.c")}}, monitor.NeverAttach)
		for turn := range 5 {
			inside := slices.ContainsFunc(m.ReadThreads().Threads, func(t profile.ThreadInfo) bool { return t.Java != nil && t.Name == "guest" })
			if inside != (turn%2 == 1) {
				t.Fatalf("after %d moves, its being a Java thread is %v", turn, inside)
			}
			jvm.Ask("")
		}
	})
}
