package verdict

import (
	"strings"
	"testing"
	"time"

	"jtop/internal/profile"
)

const (
	idleWorker = "jdk.internal.misc.Unsafe.park java.util.concurrent.ThreadPoolExecutor.getTask java.util.concurrent.ThreadPoolExecutor.runWorker"
	borrowing  = "jdk.internal.misc.Unsafe.park com.zaxxer.hikari.util.ConcurrentBag.borrow com.acme.Orders.place:10 "
	fetching   = "sun.nio.ch.Net.poll sun.nio.ch.NioSocketImpl.read com.acme.Rates.fetch:26 "
	inRequest  = " org.eclipse.jetty.server.Server.handle"
	inExecutor = " java.util.concurrent.ThreadPoolExecutor.runWorker"
)

func exhaustPool(s *stage, lasted time.Duration) {
	stall(s.threads(5, "exec", profile.Idle, fetching+"com.acme.Orders.place:12"), profile.OnSocket, "10.0.0.7:443", lasted)
	stall(s.threads(20, "exec", profile.TimedWaiting, borrowing), profile.OnPool, "", lasted)
}

func TestAnExhaustedPoolIsBlamedOnItsHolders(t *testing.T) {
	v := now(record(10, func(s *stage) { exhaustPool(s, s.elapsed()) }))
	expect(t, v, "pool-exhausted", "Rates.java:26)", "critical  20 of 25 exec-* threads wait for a HikariCP connection, for 9 s so far",
		"The 5 that have one, going by the stacks, are in com.acme.Rates.fetch(Rates.java:26), waiting on socket 10.0.0.7:443.")
	if len(v.Findings) != 1 || v.Findings[0].Basis != Inferred || v.Findings[0].Focus.Threads[0] != 1 {
		t.Errorf("the holders' wait is told twice or as a fact, or they do not come first: %+v", v.Findings)
	}
}

func TestAPoolThatBeganInTheWindowHasItsWholeSize(t *testing.T) {
	v := now(record(10, func(s *stage) {
		if s.second >= 5 {
			exhaustPool(s, s.elapsed())
		}
	}))
	expect(t, v, "pool-exhausted", "Rates.java:26)", "20 of 25 exec-* threads wait")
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

func TestALostConnectionIsNeverBlamedOnItsVictims(t *testing.T) {
	leaking := func(unguarded bool) Verdict {
		return now(record(10, func(s *stage) {
			state := profile.PoolState{Name: "db", Borrowed: 6, Lost: 6, Statement: "select ?"}
			for calls, count := range map[string]int{borrowing: 20, strings.Replace(borrowing, "place:10", "refund:30", 1): 1} {
				waiters := s.threads(count, "exec", profile.TimedWaiting, calls)
				stall(waiters, profile.OnPool, "", s.elapsed())
				work(waiters, profile.Work{Awaits: state, Unguarded: unguarded && count == 1})
			}
		}))
	}
	expect(t, leaking(true), "pool-exhausted", "Orders.java:30)", "6 of the 6 that are borrowed are lost", "select ?", "inferred")
	if worst := new(leaking(false)).Worst(); worst == nil || worst.Site != "" || worst.Basis != Observed {
		t.Errorf("got %+v", worst)
	}
}

func TestThoseWhoHaveAConnectionAreReadAndNotGuessed(t *testing.T) {
	expect(t, now(record(10, func(s *stage) {
		s.threads(7, "exec", profile.Waiting, "java.util.concurrent.FutureTask.awaitDone com.acme.Orders.place:14")
		work(s.threads(2, "exec", profile.TimedWaiting, "java.lang.Thread.sleep com.acme.Audit.write:5"), profile.Work{Holds: "db"})
		work(s.threads(9, "exec", profile.TimedWaiting, borrowing), profile.Work{Awaits: profile.PoolState{Name: "db", Borrowed: 2}})
	})), "pool-exhausted", "Audit.java:5)", "The 2 that have one are in")
}

func TestASecondBorrowIsBlamed(t *testing.T) {
	expect(t, now(record(10, func(s *stage) {
		state := profile.PoolState{Name: "db", Borrowed: 3}
		work(s.threads(3, "exec", profile.TimedWaiting, strings.Replace(borrowing, "place:10", "audit:30", 1)), profile.Work{Holds: "db", Awaits: state})
		work(s.threads(9, "exec", profile.TimedWaiting, borrowing), profile.Work{Awaits: state})
	})), "pool-exhausted", "Orders.java:30)", "wait for a second one")
}

func TestAnUnrelatedDeadlockDoesNotExplainAPool(t *testing.T) {
	v := now(record(10, func(s *stage) {
		s.await(s.threads(1, "bank", profile.Blocked, "com.acme.Bank.pay:5"), profile.MonitorEnter, 1, 2)
		s.await(s.threads(1, "bank", profile.Blocked, "com.acme.Bank.audit:9"), profile.MonitorEnter, 2, 1)
		exhaustPool(s, s.elapsed())
	}))
	if len(v.Findings) != 2 || v.Findings[1].Rule != "pool-exhausted" || v.Findings[1].Severity != Critical {
		t.Error(textOf(v))
	}
}

func TestAnyWaitInARequestCounts(t *testing.T) {
	for calls, state := range map[string]profile.State{
		"java.lang.Thread.sleep": profile.TimedWaiting, "java.lang.Object.wait java.lang.Thread.join": profile.Waiting, "com.acme.Codec.pack:-1": profile.Idle,
	} {
		v := now(record(10, func(s *stage) {
			work(s.threads(8, "exec", state, calls+" com.acme.Cart.total:41"+inRequest), profile.Work{For: 700 * time.Millisecond})
		}))
		expect(t, v, "io-wait", ")")
		if len(v.Time) != 1 || v.Time[0].Busy != 8 || v.Time[0].Parts[0].Share != 1 {
			t.Errorf("the budget is %+v", v.Time)
		}
	}
}

func TestManyShortCallsDifferFromOne(t *testing.T) {
	querying := func(age time.Duration) Verdict {
		return now(record(10, func(s *stage) {
			work(s.threads(3, "exec", profile.Idle, "sun.nio.ch.NioSocketImpl.read org.postgresql.Stream.read com.acme.Prices.of:7"+inRequest), profile.Work{For: age})
			s.threads(20, "exec", profile.Waiting, idleWorker)
		}))
	}
	expectQuiet(t, querying(time.Millisecond))
	expect(t, querying(400*time.Millisecond), "io-wait", "Prices.java:7)", "database", "a request makes many")
}

func TestAnyBlockingOfAnEventLoopIsAFault(t *testing.T) {
	expect(t, now(record(10, func(s *stage) {
		s.threads(1, "loop", profile.Idle, fetching+"io.netty.channel.nio.NioEventLoop.run")
		s.threads(3, "loop", profile.Idle, "sun.nio.ch.SelectorImpl.select io.netty.channel.nio.NioEventLoop.run")
	})), "io-wait", "Rates.java:26)", "event loops")
}

func TestALongPollDiffersFromAHungCall(t *testing.T) {
	waiting := func(calls string) Verdict {
		return now(record(10, func(s *stage) {
			stall(s.threads(6, "listener", profile.Idle, calls), profile.OnSocket, "10.0.0.7:443", s.elapsed())
		}))
	}
	expectQuiet(t, waiting("sun.nio.ch.NioSocketImpl.timedRead "+fetching))
	expect(t, waiting(fetching), "io-wait", "Rates.java:26)")
}

func TestAQueueThatGrowsDiffersFromABatchThatDrains(t *testing.T) {
	queueing := func(length func(second int) int) Verdict {
		return now(record(10, func(s *stage) {
			s.threads(2, "mailer", profile.Idle, fetching+inExecutor)
			s.Vitals.Threads.Queues = []profile.Queue{{Group: "mailer-*", Length: length(s.second)}}
		}))
	}
	expectQuiet(t, queueing(func(second int) int { return 500 - 20*second }))
	expect(t, queueing(func(second int) int { return 20 + 5*second }), "pool-exhausted", "Rates.java:26)", "grows by 300 tasks a minute", "65 tasks queued")
}

func TestAHolderThatWaitsForWorkKeepsItsStack(t *testing.T) {
	expect(t, now(record(10, func(s *stage) {
		s.threads(1, "drainer", profile.Waiting, "java.util.concurrent.LinkedBlockingQueue.take com.acme.Jobs.drain:5")
		s.await(s.threads(10, "worker", profile.Blocked, "com.acme.Jobs.add:9"), profile.MonitorEnter, 1, 1)
	})), "lock-contention", "Jobs.java:5)", "waiting for work", "Release the lock before that wait")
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
			stall(s.threads(16, "exec", profile.Idle, fetching+inRequest), profile.OnSocket, "10.0.0.7:443", lasted)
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

func TestStallsThatComeAndGoAddUp(t *testing.T) {
	expect(t, now(record(10, func(s *stage) {
		if s.second%5 != 2 {
			s.threads(11, "exec", profile.Waiting, idleWorker)
			return
		}
		s.threads(1, "config", profile.Idle, fetching)
		s.await(s.threads(10, "exec", profile.Blocked, "com.acme.Routes.of:3"+inRequest), profile.MonitorEnter, 1, 1)
	})), "lock-contention", "Rates.java:26)")
}
