package ui

import (
	"fmt"
	"testing"
	"time"

	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// starvedShop has 25 request threads. From second 20 to the given one, 5 of them hold every connection while they wait
// for another server, and the others wait for a connection.
func starvedShop(seconds, recovers int) *profile.Recording {
	r := history.NewRecorder(shopStart)
	r.Target, r.Status = shop(0).Target, shop(0).Status
	var stacks [][]profile.Call
	var ids []profile.StackID
	for _, names := range [][]string{
		{"jdk.internal.misc.Unsafe.park", "java.util.concurrent.ThreadPoolExecutor.getTask"},
		{"sun.nio.ch.NioSocketImpl.read", "com.shop.Rates.fetch", "com.shop.Web.order"},
		{"jdk.internal.misc.Unsafe.park", "com.zaxxer.hikari.util.ConcurrentBag.borrow", "com.shop.Web.order"},
	} {
		var frames []profile.FrameID
		for _, name := range append(names, "java.util.concurrent.ThreadPoolExecutor.runWorker") {
			frames = append(frames, r.Frame(profile.Frame{Method: r.Method(profile.Method{Name: name, File: "Shop.java"}), Line: int32(len(name))}))
		}
		stacks, ids = append(stacks, r.Calls(frames)), append(ids, r.Stack(frames))
	}
	for second := 1; second <= seconds; second++ {
		r.ThreadReport = &profile.ThreadReport{Stacks: stacks}
		for i := range 28 {
			t := profile.ThreadInfo{
				Thread: profile.Thread{Name: fmt.Sprint("http-exec-", i), TID: 100 + i}, Role: profile.AppThread, State: profile.Waiting,
				OSState: "sleeping", Java: &profile.JavaThread{ID: int64(i + 1), State: "WAITING"}, Stack: 1, Stall: profile.Stall{On: profile.OnNothing},
			}
			switch waited := time.Duration(second-20) * time.Second; {
			case second <= 20 || second > recovers || i >= 25:
			case i >= 20:
				t.State, t.Stack, t.Stall = profile.Idle, 2, profile.Stall{On: profile.OnSocket, Peer: "10.0.0.7:443", For: waited}
			default:
				t.State, t.Stack, t.Stall = profile.TimedWaiting, 3, profile.Stall{On: profile.OnPool, For: waited}
			}
			r.ThreadReport.Threads = append(r.ThreadReport.Threads, t)
		}
		r.Vitals.Threads = profile.ThreadVitals{Total: 28, Waiting: 28}
		r.Vitals.Threads.CountStalls(r.ThreadReport)
		r.AddThreads(second, r.ThreadReport, ids)
		r.Seal(second)
	}
	return r.Recording()
}

var anyCommand = command.Command{Name: "status"}

func TestTheHeaderHasTheWorstFindingAndEnterLeadsToItsEvidence(t *testing.T) {
	s := newSession(t, starvedShop(15, 99), anyCommand).settle().wantNo("critical", "stuck")
	s.advance(starvedShop(32, 99)).want("stuck 25", "critical", "POOL-EXHAUSTED", "com.shop.Rates.fetch(Shop.java:20)", "Enter: the threads")
	s.keys("Enter").want("Methods › Its threads", "stuck on socket 10.0.0.7:443 for 12s at", "9: why").wantSelected("Rates.fetch:20")
	s.keys("Esc").wantNo("Its threads").keys("9").want("HikariCP", "judged 14:00:22–14:00:32").keys("Enter").want("Why › Its threads")
}

func TestEnterIsTheViewsOnceTheUserHasMoved(t *testing.T) {
	newSession(t, jammedShop(7), anyCommand).settle().want("DEADLOCK").keys("Space Enter").want("pay waits for com.acme.Left@2000")
	newSession(t, jammedShop(7), anyCommand).settle().keys("j Enter").want("Methods › Rules.match")
}

func TestTheVerdictFollowsTheWindow(t *testing.T) {
	s := newSession(t, starvedShop(60, 35), anyCommand).settle().keys("9").want("No cause stands out").wantNo("critical")
	s.keys("[ [ [ [ [").settle().want("critical", "Stuck", "max 25").keys("Enter").want("stuck socket 15s")
	s.keys("L").settle().wantNo("critical")

	file := newSession(t, starvedShop(60, 35)).settle().want("POOL-EXHAUSTED")
	file.keys("Enter").settle().want("Its threads · at 14:00:", "stuck socket")
}

func TestAPoolShowsItsMixOfStatesAndWhereMostAre(t *testing.T) {
	s := newSession(t, starvedShop(29, 99), anyCommand).settle().keys("4").wantSelected("25 stuck 3 idle").wantSelected("Web.order:18")
	s.want("20 stuck on pool for 9s at com.shop.Web.order(Shop.java:18)", "5 stuck on socket 10.0.0.7:443 for 9s at com.shop.Rates.fetch")
	s.keys("/").typeText("10.0.0.7").want("http-exec-24").wantNo("http-exec-19")
}

func TestMethodsNameTheirSitesAndOneKeyChargesThem(t *testing.T) {
	s := liveShop(t).keys("j").wantSelected("HashMap.hash").wantSelected("Rules.match:7")
	s.keys("m").want("Methods › Rules.match").wantSelected("   7 ").keys("Esc")
	s.keys("a").want("own code", "[JVM and native code alone]").wantNo("HashMap.hash", "Thread.run").wantSelected("74.8    74.8")
	s.keys("2").want("Server.serve").wantNo("Thread.run").keys("3").wantNo("HashMap.hash").keys("a").want("Thread.run")
}

func TestLeavingAFilterReturnsToTheTop(t *testing.T) {
	liveShop(t).keys("/").typeText("e").keys("Enter End Esc").wantSelected("match(int)")
}
