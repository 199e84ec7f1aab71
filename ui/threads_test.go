package ui

import (
	"context"
	"fmt"
	"testing"

	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// jammedShop is the shop with a report on its threads: a pool that queues for one lock, and a deadlock.
func jammedShop(poolSize int) *profile.Recording {
	rec, report := shop(30), &profile.ThreadReport{}
	stack := func(names ...string) int {
		var calls []profile.Call
		for i, name := range append(names, "java.lang.Thread.run") {
			calls = append(calls, profile.Call{Method: profile.Method{Name: name, File: "Shop.java"}, Line: int32(10 + i), Tier: profile.C2})
		}
		report.Stacks = append(report.Stacks, calls)
		return len(report.Stacks)
	}
	add := func(tid int, name string, state profile.State, javaState string, cpu float64, stack, lock int) {
		report.Threads = append(report.Threads, profile.ThreadInfo{
			Thread: profile.Thread{Name: name, TID: tid}, ThreadRates: profile.ThreadRates{User: cpu, Allocation: int64(cpu) << 20},
			Role: profile.AppThread, State: state, OSState: "sleeping", Recent: profile.StateStrip(0).Push(profile.Running).Push(state),
			Java: &profile.JavaThread{ID: int64(tid - 4200), Group: "main", Priority: 5, State: javaState}, Stack: stack, Lock: lock,
		})
		if lock > 0 {
			report.Locks[lock-1].Waiters = append(report.Locks[lock-1].Waiters, tid)
		}
	}
	report.Locks = []profile.LockInfo{
		{Kind: profile.MonitorEnter, Class: "com.acme.Stock", Address: 0x1000, Owner: 4248},
		{Kind: profile.MonitorEnter, Class: "com.acme.Left", Address: 0x2000, Owner: 4261},
		{Kind: profile.LockAcquire, Class: "java.util.concurrent.locks.ReentrantLock$NonfairSync", Address: 0x3000, Owner: 4260},
		{Kind: profile.LockAcquire, Class: "java.util.concurrent.locks.StampedLock", Address: 0x4000, NoOwner: "unknown: keeps no owner"},
	}
	add(4248, "http-1", profile.Running, "RUNNABLE", 41, stack("com.acme.pricing.Rules.match", "com.acme.Cart.total"), 0)
	add(4249, "http-22", profile.Running, "RUNNABLE", 25, stack("com.acme.Cart.total"), 0)
	report.Threads = append(report.Threads, profile.ThreadInfo{
		Thread: profile.Thread{Name: "GC Thread#0", TID: 4253}, ThreadRates: profile.ThreadRates{User: 6},
		Role: profile.GCThread, State: profile.Idle, OSState: "sleeping",
	})
	add(4260, "pay", profile.Blocked, "BLOCKED", 0, stack("com.acme.Bank.pay"), 2)
	add(4261, "refund", profile.Blocked, "WAITING", 0, stack("java.util.concurrent.locks.LockSupport.park", "com.acme.Bank.refund"), 3)
	add(4262, "acceptor [red]\x1b[2J", profile.Idle, "RUNNABLE", 0, stack("sun.nio.ch.Net.accept"), 0)
	add(4263, "audit", profile.Blocked, "WAITING", 0, stack("com.acme.Audit.write"), 4)
	reserve := stack("com.acme.Stock.reserve")
	for i := range poolSize {
		add(4300+i, fmt.Sprint("order-", i), profile.Blocked, "BLOCKED", 0, reserve, 1)
	}
	report.Deadlocks = report.WaitCycles()
	rec.ThreadReport = report
	return rec
}

func TestThreadsFoldIntoPools(t *testing.T) {
	s := newSession(t, jammedShop(7)).keys("4").golden("threads").want("order-* ×7", `acceptor [red]\x1b[2J`).wantNo("order-3")
	s.resize(170, 30).golden("threads-wide").resize(80, 24)
	s.resize(86, 24).keys("p").want("order-3 (blocked by http-1)").keys("p").wantNo("order-3")
	s.keys("j j j j j j").wantSelected("order-*").keys("Enter").want("order-0", "order-6").wantNo("http-22")
}

func TestThreadShowsItsStackAndMethods(t *testing.T) {
	s := newSession(t, jammedShop(7), command.Command{Name: "status"}).keys("4 Enter").golden("thread").want("Rules.match  Shop.java:10", "7 waiting", "Hot methods")
	s.keys("Enter").want("· http-1", "Rules.match").wantNo("HashMap.hash")

	ended := jammedShop(7)
	ended.ThreadReport.Threads = ended.ThreadReport.Threads[1:]
	s.keys("4").advance(ended).want("http-1  has ended", "Shop.java:10")
}

func TestThreadsGroupByStack(t *testing.T) {
	s := newSession(t, jammedShop(7)).keys("4 S").golden("stacks").wantSelected("order-* ×7")
	s.keys("Enter").want("com.acme.Stock.reserve").keys("Enter").want("order-6").wantNo("http-22")
}

func TestThreadFiltersHoldInEveryView(t *testing.T) {
	s := newSession(t, jammedShop(7)).keys("4 j").wantSelected("http-22")
	s.keys("o").wantNo("25.0").keys("1").want("all threads but http-22").wantNo("HashMap.hash")
	s.keys("U").want("HashMap.hash")
	s.keys("T").typeText("GC *, order-*, !order-1").keys("Enter").want("trim_queue").wantNo("Rules.match")
	s.keys("4").want("order-* ×6").wantNo("audit").keys("6").want("6 monitor").wantNo("StampedLock")
	s.keys("U 4 I 4").want("not blocked", "http-22").wantNo("order-*").keys("I 4").want("order-*")
}

func TestLocksShowOwnersAndDeadlocks(t *testing.T) {
	s := newSession(t, jammedShop(7)).want("DEADLOCK (! shows it): pay → refund → pay")
	s.keys("6").golden("locks").want("unknown: keeps no")
	s.keys("j j").wantSelected("com.acme.Stock").keys("Enter").golden("lock").want("Owner  http-1", "Rules.match", "7 waiting")
	s.keys("o").want("Hot methods")
	s.keys("1 !").golden("deadlock").want("pay waits for com.acme.Left@2000, held by refund", "Bank.refund")
}

func TestKeysStartWallAndLock(t *testing.T) {
	var started []string
	start := command.Command{Name: "start", Run: func(_ context.Context, call *command.Call) error {
		started = append(started, call.Args...)
		return nil
	}}
	newSession(t, jammedShop(1), start).keys("w").settle().want("wall ·").keys("6 l").settle().want("lock ·")
	if fmt.Sprint(started) != "[wall lock]" {
		t.Errorf("started %v", started)
	}
}

func TestThreadViewsWithoutAReport(t *testing.T) {
	newSession(t, shop(3)).keys("4 Enter m f o").want("no states of threads").keys("S Enter 6 Enter Tab Enter").want("use -e lock")
}

func TestThreadsAndLocksFollowTheWindow(t *testing.T) {
	r := history.NewRecorder(shopStart)
	reserve := r.Stack([]profile.FrameID{r.PlainFrame(profile.Method{Name: "com.acme.Stock.reserve"})})
	for second := 1; second <= 30; second++ {
		r.ThreadReport = &profile.ThreadReport{Threads: []profile.ThreadInfo{{Thread: profile.Thread{Name: "main", TID: 1}, Role: profile.AppThread}}}
		if report := r.ThreadReport; second == 23 || second == 25 {
			report.Threads[0].User = 99
			report.Locks = []profile.LockInfo{{Kind: profile.MonitorEnter, Class: "com.acme.Stock", Owner: 1, Waiters: []int{2}}}
			report.Threads = append(report.Threads, profile.ThreadInfo{
				Thread: profile.Thread{Name: "order", TID: 2}, Role: profile.AppThread, State: profile.Blocked, Stack: 1, Lock: 1,
			})
		}
		r.Vitals.Threads = profile.ThreadVitals{Total: len(r.ThreadReport.Threads), Blocked: len(r.ThreadReport.Locks)}
		if second > 15 {
			r.AddThreads(second, r.ThreadReport, []profile.StackID{reserve})
		}
		r.Seal(second)
	}
	s := newSession(t, r.Recording(), command.Command{Name: "status"}).keys("4").wantNo("order", "99.0")
	s.keys("[").want("Threads · at 14:00:25", "99.0", "order (blocked by main)")
	s.keys("6").want("com.acme.Stock").keys("Enter").want("Owner  main", "Stock.reserve")
	s.keys("Esc [").want("No thread waits for a lock").keys("[").want("no states of threads this far back")
	s.keys("L 6").want("No thread waits").keys("- [").want("14:00:23–14:00:28", "Locks · at 14:00:25", "com.acme.Stock").keys("4").wantNo("order")
	s.keys("4 L").want("main").wantNo("order", "Threads · at")
}

func TestLongNamesAreCutWhereTheRowsAgree(t *testing.T) {
	rec := jammedShop(7)
	for i := range rec.ThreadReport.Threads {
		rec.ThreadReport.Threads[i].Name = fmt.Sprint("http-nio-127.0.0.1-18080-exec-", i)
	}
	rec.ThreadReport.Threads[0].Name = "http-nio-127.0.0.1-18080-Poller"
	newSession(t, rec).keys("4").want("…Poller", "…exec-* ×").keys("p").want("…exec-1 ", "…exec-10 ")
}
