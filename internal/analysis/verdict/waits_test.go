package verdict

import (
	"testing"
	"time"

	"jtop/internal/profile"
)

const (
	idleWorker = "jdk.internal.misc.Unsafe.park java.util.concurrent.ThreadPoolExecutor.getTask java.util.concurrent.ThreadPoolExecutor.runWorker"
	borrowing  = "jdk.internal.misc.Unsafe.park com.zaxxer.hikari.util.ConcurrentBag.borrow com.acme.Orders.place:10 "
	fetching   = "sun.nio.ch.Net.poll sun.nio.ch.NioSocketImpl.read com.acme.Rates.fetch:26 "
	inExecutor = " java.util.concurrent.ThreadPoolExecutor.runWorker"
)

func exhaustPool(s *stage, lasted time.Duration) {
	stall(s.threads(5, "exec", profile.Idle, fetching+"com.acme.Orders.place:12"), profile.OnSocket, "10.0.0.7:443", lasted)
	stall(s.threads(20, "exec", profile.TimedWaiting, borrowing), profile.OnPool, "", lasted)
}

func TestAnExhaustedPoolIsBlamedOnItsHolders(t *testing.T) {
	v := now(record(10, func(s *stage) { exhaustPool(s, s.elapsed()) }))
	expect(t, v, "pool-exhausted", "Rates.java:26)", "critical  20 of 25 exec-* threads wait for a HikariCP connection, for 9 s so far",
		"The 5 that have one are in com.acme.Rates.fetch(Rates.java:26), waiting on socket 10.0.0.7:443.")
	if len(v.Findings) != 2 || v.Findings[1].Cause != "pool-exhausted" || v.Findings[0].Focus.Threads[0] != 1 {
		t.Errorf("the holders' wait is no symptom, or they do not come first: %+v", v.Findings)
	}
}

func TestAnIncidentShowsWhenRewoundAndInTheWholeFile(t *testing.T) {
	recording := record(90, func(s *stage) {
		if s.second >= 30 && s.second < 50 {
			exhaustPool(s, s.elapsed()-30*time.Second)
		} else {
			s.threads(25, "exec", profile.Waiting, idleWorker)
		}
	})
	expectQuiet(t, At(recording, 25))
	expect(t, At(recording, 45), "pool-exhausted", "Rates.java:26)", "for 14 s so far")
	expectQuiet(t, now(recording))
	expect(t, Over(recording), "pool-exhausted", "Rates.java:26)", "no longer so at the end")
}

func TestALeakedPoolIsBlamedOnItsBorrowers(t *testing.T) {
	expect(t, now(record(10, func(s *stage) {
		s.threads(5, "exec", profile.Waiting, idleWorker)
		stall(s.threads(20, "exec", profile.TimedWaiting, borrowing), profile.OnPool, "", s.elapsed())
	})), "pool-exhausted", "Orders.java:10)", "not given back")
}

func TestALockIsBlamedOnTheEndOfItsChain(t *testing.T) {
	expect(t, now(record(10, func(s *stage) {
		s.threads(1, "loader", profile.TimedWaiting, "java.lang.Thread.sleep com.acme.Prices.load:7")
		middle := s.threads(1, "exec", profile.Blocked, "com.acme.Prices.get:3 com.acme.Cart.total:42")
		s.await(middle, profile.MonitorEnter, 1, 1)
		stall(middle, profile.OnLock, "", s.elapsed())
		s.await(s.threads(12, "exec", profile.Blocked, "com.acme.Cart.total:41"), profile.MonitorEnter, 2, 2)
	})), "lock-contention", "Prices.java:7)", "12 of 13 exec-* threads wait for a lock")
}

func TestALockThatPoolHoldersWaitForComesFirst(t *testing.T) {
	expect(t, now(record(10, func(s *stage) {
		s.threads(1, "exec", profile.TimedWaiting, "java.lang.Thread.sleep com.acme.Prices.load:7 com.acme.Prices.get:4 com.acme.Orders.place:12")
		s.await(s.threads(4, "exec", profile.Blocked, "com.acme.Prices.get:3 com.acme.Orders.place:12"), profile.MonitorEnter, 1, 1)
		s.threads(20, "exec", profile.TimedWaiting, borrowing)
	})), "lock-contention", "Prices.java:7)")
}

func TestADeadlockExplainsThoseBehindIt(t *testing.T) {
	expect(t, now(record(10, func(s *stage) {
		s.await(s.threads(1, "exec", profile.Blocked, "com.acme.Bank.pay:5"), profile.MonitorEnter, 1, 2)
		s.await(s.threads(1, "exec", profile.Blocked, "com.acme.Bank.audit:9"), profile.MonitorEnter, 2, 1)
		s.await(s.threads(9, "exec", profile.Blocked, "com.acme.Bank.pay:4"), profile.MonitorEnter, 2, 1)
	})), "deadlock", "Bank.java:5)", "9 more threads wait behind them")
}

func TestABusyExecutorIsBlamedForThoseWhoAwaitIt(t *testing.T) {
	expect(t, now(record(10, func(s *stage) {
		s.threads(2, "reports", profile.TimedWaiting, "java.lang.Thread.sleep com.acme.Reports.build:8"+inExecutor)
		s.threads(12, "exec", profile.Waiting, "jdk.internal.misc.Unsafe.park java.util.concurrent.FutureTask.awaitDone com.acme.Cart.report:3")
	})), "pool-exhausted", "Reports.java:8)", "no reports-* thread is free")
}

func TestOnlySlowCallsAreAWarning(t *testing.T) {
	calling := func(lasted time.Duration) Verdict {
		return now(record(10, func(s *stage) {
			stall(s.threads(16, "exec", profile.Idle, fetching), profile.OnSocket, "10.0.0.7:443", lasted)
			s.threads(4, "exec", profile.Waiting, idleWorker)
		}))
	}
	expectQuiet(t, calling(0))
	expect(t, calling(profile.SlowWait), "io-wait", "Rates.java:26)", "16 of 20 exec-* threads wait on socket 10.0.0.7:443")
}

func TestARowOfVirtualThreadsCountsAsMany(t *testing.T) {
	expect(t, now(record(10, func(s *stage) {
		row := s.threads(1, "", profile.Waiting, fetching)
		row[0].Name, row[0].Virtual, row[0].Count = profile.UnnamedVirtual, true, 5000
		stall(row, profile.OnSocket, "", s.elapsed())
	})), "io-wait", "Rates.java:26)", "5000 virtual threads wait on a socket")
}

func TestABurstAtALockIsNoAlarm(t *testing.T) {
	expectQuiet(t, now(record(10, func(s *stage) {
		s.threads(1, "exec", profile.Queued, "com.acme.Cart.total:42")
		if s.second%3 == 0 {
			s.await(s.threads(15, "exec", profile.Blocked, "com.acme.Cart.total:41"), profile.MonitorEnter, 1, 1)
		}
	})))
}
