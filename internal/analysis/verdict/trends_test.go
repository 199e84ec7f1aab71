package verdict

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"jtop/internal/analysis/trend"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

func TestALeakIsMeasuredOverTheRecentPast(t *testing.T) {
	recording := record(800, func(s *stage) {
		heap := &s.Vitals.Heap
		heap.Collections, heap.Allocated, heap.Live = 1, 2*mib, heap.Live+int64(max(s.second-680, 0))*42*mib/60
		s.sample(profile.Alloc, heap.Allocated, "com.acme.Cache.put:18")
	})
	expect(t, now(recording), "heap-leak", "Cache.java:18)", "grows by 42.0 MiB a minute")
	if shown, _ := trend.Heap(recording, recording.End()); shown < 41*mib || shown > 43*mib {
		t.Errorf("the Heap view shows %d MiB a minute", shown/mib)
	}
}

func TestALeakIsToldFromGarbageByItsRate(t *testing.T) {
	leaking := func(age time.Duration) Verdict {
		return now(record(10, func(s *stage) {
			s.Target.Started = time.Unix(0, 0).Add(-age)
			heap := &s.Vitals.Heap
			heap.Max, heap.Allocated, heap.Live = 256*mib, 60*mib, heap.Live+int64(s.second)*mib
			s.sample(profile.Alloc, 59*mib, "com.acme.Page.render:7")
			s.sample(profile.Alloc, mib, "com.acme.Cache.put:18")
		}))
	}
	expect(t, leaking(time.Minute), "heap-leak", "Cache.java:18)", "likeliest")
	expectQuiet(t, leaking(24*time.Hour)) // at this pace, it would have died long ago
}

func TestSecondsThatWereReadLateKeepATrend(t *testing.T) {
	recording := record(14, func(s *stage) { s.Vitals.JVM.Descriptors += int64(6 * s.second) })
	recording.Moments[12].Vitals, recording.Moments[13].Vitals.Threads = profile.Vitals{}, profile.ThreadVitals{}
	recording.Moments[7].Seconds = 4
	recording.Moments = slices.Delete(recording.Moments, 8, 11)
	expect(t, now(recording), "descriptor-leak", "", "360 a minute")
}

func TestOldGarbageIsNoLeak(t *testing.T) {
	recording := record(600, func(s *stage) {
		s.Vitals.Heap.Allocated, s.Vitals.Heap.Live = 50*mib, int64(50+2*(s.second%100))*mib
	})
	for second := 10; second <= 600; second += 7 {
		expectQuiet(t, At(recording, second))
	}
}

func TestCountsThatRiseAndFallOrFillUpAreNoLeak(t *testing.T) {
	for _, level := range []func(second int) int{
		func(second int) int { return second % 40 * 10 },
		func(second int) int { return min(second, 190) * 10 },
		func(second int) int { return second / 195 * 500 },
	} {
		expectQuiet(t, now(record(200, func(s *stage) { s.Vitals.JVM.Descriptors += int64(level(s.second)) })))
	}
}

func TestLeakedExecutorsDifferFromAPoolThatFills(t *testing.T) {
	growing := func(queueOf func(thread int) uint64) Verdict {
		return now(record(10, func(s *stage) {
			for thread := range 5 * s.second {
				s.await(s.threads(1, "pool", profile.Waiting, idleWorker), profile.Parked, queueOf(thread), 0)
			}
			s.burn(0.001, "java.lang.Thread.start0 java.util.concurrent.ThreadPoolExecutor.execute com.acme.Mailer.send:31")
		}))
	}
	expectQuiet(t, growing(func(int) uint64 { return 1 }))
	expect(t, growing(func(thread int) uint64 { return uint64(thread + 1) }), "thread-leak", "Mailer.java:31)", "300 a minute")
}

func TestGeneratedClassesDifferFromAStart(t *testing.T) {
	loading := func(caller func(n int) string) Verdict {
		return now(record(10, func(s *stage) {
			s.Vitals.JVM.Classes += int64(200 * s.second)
			s.burn(0.6, "java.lang.ClassLoader.defineClass1 java.net.URLClassLoader.findClass "+caller(s.second)+" com.acme.Shop.main:9")
		}))
	}
	expectQuiet(t, loading(func(n int) string { return fmt.Sprintf("org.springframework.beans.Step%d.run", n) }))
	expect(t, loading(func(int) string { return "com.acme.Rules.compile:5" }), "class-leak", "Rules.java:5)")
}

func TestPausesAreBlamedOnWhatFillsTheHeap(t *testing.T) {
	pausing := func(live func(second int) int64, paused time.Duration) Verdict {
		return now(record(10, func(s *stage) {
			heap := &s.Vitals.Heap
			heap.Live, heap.Allocated, heap.Collections, heap.Paused = live(s.second)*mib, 400*mib, 5, paused
			s.sample(profile.Alloc, heap.Allocated, "com.acme.Cache.put:18"+inRequest)
			s.burn(0.1, "com.acme.Cache.put:18")
		}))
	}
	expect(t, pausing(func(int) int64 { return 3970 }, 660*time.Millisecond), "gc-pressure", "Cache.java:18)", "66% of the time", "97% full")
	expect(t, pausing(func(second int) int64 { return int64(3000 + 100*second) }, 300*time.Millisecond), "heap-leak", "Cache.java:18)")
	expect(t, pausing(func(int) int64 { return 50 }, 120*time.Millisecond), "allocation", "Cache.java:18)")
}

func TestARuleWithoutDataSaysSo(t *testing.T) {
	s := &stage{Recorder: history.NewRecorder(time.Time{})}
	s.sample(profile.Samples, 100, "com.acme.Cart.total:41")
	v := Over(s.Recording())
	if len(v.Findings) != 1 || v.Findings[0].Site != "com.acme.Cart.total(Cart.java:41)" || v.Worst() != nil {
		t.Errorf("stacks without time give:\n%s", textOf(v))
	}
	for _, rule := range []string{"deadlock", "heap-leak", "throttled", "safepoint"} {
		if !slices.ContainsFunc(v.Unchecked, func(u Unchecked) bool { return u.Rule == rule }) {
			t.Errorf("%s counts as checked", rule)
		}
	}
	if v := Over(history.NewRecorder(time.Time{}).Recording()); len(v.Unchecked) != len(rules) {
		t.Errorf("an empty recording gives:\n%s", textOf(v))
	}
}
