package verdict

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jtop/internal/profile"
)

func TestOnlyFocusedWorkIsHot(t *testing.T) {
	burning := func(methods int) Verdict {
		return now(record(10, func(s *stage) {
			for i := range methods {
				s.burn(1/float64(methods), fmt.Sprintf("com.sun.tools.javac.Step%d.run com.acme.Build.compile:12", i)+inRequest)
			}
		}))
	}
	expectQuiet(t, burning(100))
	expect(t, burning(5), "cpu-hot", "Build.java:12)")
}

func TestSendingAnswersIsNotHot(t *testing.T) {
	expectQuiet(t, now(record(10, func(s *stage) {
		s.burn(0.6, "sun.nio.ch.SocketDispatcher.writev0 io.netty.channel.AbstractChannel.flush com.acme.Orders.answer:40")
		s.burn(0.2, "com.acme.Orders.answer:38")
		s.burn(0.2, "sun.nio.ch.EPoll.wait io.netty.channel.nio.NioEventLoop.run")
	})))
}

func TestTheThrowerIsNotTheExceptionsConstructor(t *testing.T) {
	expect(t, now(record(10, func(s *stage) {
		s.burn(1, "java.lang.Throwable.fillInStackTrace java.lang.Throwable.<init> java.lang.Exception.<init> com.acme.Invalid.<init>:3 com.acme.Cart.add:77")
	})), "exceptions", "Cart.java:77)")
}

func TestALoopOfRecompilingDiffersFromWarmUp(t *testing.T) {
	deoptimizing := func(method func(second int) string) Verdict {
		return now(record(10, func(s *stage) {
			s.Vitals.JVM.Compilations = 20
			s.burn(0.3, "com.acme.Prices.sum:30")
			s.burn(0.005, "Deoptimization::uncommon_trap "+method(s.second)+" com.acme.Prices.change:12")
		}))
	}
	expectQuiet(t, deoptimizing(func(second int) string { return fmt.Sprintf("java.util.Step%d.run", second) }))
	expect(t, deoptimizing(func(int) string { return "" }), "deoptimization", "Prices.java:12)", "over and over")
}

// Each new target of a call site is a class, so the JVM looks as if it were starting.
func TestDeoptimizingAtOneSiteIsNoWarmUp(t *testing.T) {
	expect(t, now(record(10, func(s *stage) {
		s.Vitals.JVM.Classes += int64(100 * s.second)
		s.burn(0.3, "com.acme.Prices.sum:30")
		s.burn(0.2, "java.lang.invoke.MethodHandleNatives.setCallSiteTargetNormal com.acme.Prices.change:12")
	})), "deoptimization", "Prices.java:12)")
}

func TestTheManualHasEveryRule(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/why.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range rules {
		if !strings.Contains(string(manual), "\n| `"+rule.id+"` |") {
			t.Errorf("docs/why.md lacks %s", rule.id)
		}
	}
}

// A file can hold any figures.
func TestAnyRecordingHasOneVerdict(t *testing.T) {
	stacks := rapid.SampledFrom([]string{
		"", "G1::collect", idleWorker, borrowing, fetching, "com.acme.Cart.total:41", "java.lang.Runtime.gc", "Deoptimization::unpack_frames",
		"java.lang.Throwable.<init>", "java.lang.ClassLoader.defineClass1 a.b", "java.util.concurrent.FutureTask.awaitDone a.b" + inExecutor,
	})
	figure := rapid.SampledFrom([]int64{0, -1, 1, 1000, 1 << 30, 1 << 62})
	rapid.Check(t, func(t *rapid.T) {
		draw := func() int64 { return figure.Draw(t, "figure") }
		level, slope, waiting := draw(), draw(), stacks.Draw(t, "waiting")
		recording := record(rapid.IntRange(0, 14).Draw(t, "seconds"), func(s *stage) {
			grown := level + slope*int64(s.second)
			s.Vitals.Heap = profile.HeapVitals{
				Used: grown, Live: grown, Max: level, RSS: 1, Allocated: draw(), Paused: time.Duration(draw()), Periods: draw(), ThrottledPeriods: slope,
				OffHeap: []profile.Space{{Name: "Code cache", Usage: profile.Usage{Used: slope, Max: level}}},
			}
			s.Vitals.JVM = profile.JVMVitals{Classes: grown, Descriptors: grown, SafepointTime: time.Duration(draw()), SafepointSync: time.Duration(slope)}
			s.sample(profile.Event(rapid.IntRange(0, len(profile.EventNames())).Draw(t, "event")), min(max(draw(), 0), 1<<40), stacks.Draw(t, "sampled"))
			threads := s.threads(3*s.second+1, "exec", profile.State(rapid.IntRange(2, 4).Draw(t, "state")), waiting)
			s.await(threads, profile.MonitorEnter, 1, rapid.IntRange(0, 3).Draw(t, "owner"))
		})
		if rapid.Bool().Draw(t, "without threads") {
			recording.ThreadHistory = profile.ThreadHistory{}
		}
		second := rapid.IntRange(-1, 20).Draw(t, "second")
		if first, again := At(recording, second), At(recording, second); !reflect.DeepEqual(first, again) {
			t.Fatalf("%s\nand then\n%s", textOf(first), textOf(again))
		}
		if text := textOf(Over(recording)); strings.Contains(text, "NaN") || strings.Contains(text, "Inf%") || strings.Contains(text, "%!") {
			t.Fatal(text)
		}
	})
}

// BenchmarkAt judges a busy server: 16 cores of samples in stacks 120 deep, and 2,000 threads.
func BenchmarkAt(b *testing.B) {
	request := strings.Repeat(" org.apache.catalina.Valve.invoke", 100)
	var stacks []profile.StackID
	recording := record(60, func(s *stage) {
		for i := len(stacks); i < 16*199; i++ {
			stacks = append(stacks, s.stack(fmt.Sprintf("java.util.M%d.get%s com.acme.Page%d.render:1%s", i%500, request[:20*33], i%7, request)))
		}
		for _, stack := range stacks {
			s.Add(profile.Key{Stack: stack, Thread: s.Thread(profile.Thread{Name: "exec-1", TID: 1})}, 1, int64(time.Second/199))
		}
		s.threads(1900, "idle", profile.Waiting, idleWorker)
		stall(s.threads(100, "exec", profile.Idle, fetching+request), profile.OnSocket, fmt.Sprint("10.0.0.7:", s.second), 0)
	})
	for b.Loop() {
		now(recording)
	}
}
