package verdict

import (
	"slices"
	"strings"
	"testing"
	"time"

	"jtop/internal/profile"
)

func outage(s *stage, from, to int) {
	if s.second >= from && s.second < to {
		exhaustPool(s, time.Duration(s.second-from+1)*time.Second)
	} else {
		s.threads(25, "exec", profile.Waiting, idleWorker)
	}
}

func TestAnOutageIsFoundAndDatedAnywhereInAnHour(t *testing.T) {
	for from := 1000; from < 3500; from += 613 {
		v := Over(record(3600, func(s *stage) { outage(s, from, from+15) }))
		expect(t, v, "pool-exhausted", "Rates.java:26)", "no longer so at the end")
		if worst := v.Worst(); worst != nil && (worst.Began < from-2 || worst.Began > from+2) {
			t.Errorf("an outage at %d began at %d", from, worst.Began)
		}
	}
}

func TestAMilderFindingDoesNotHideAnEarlierOneOfItsRule(t *testing.T) {
	v := Over(record(60, func(s *stage) {
		outage(s, 10, 25)
		if s.second >= 45 {
			s.threads(2, "job", profile.TimedWaiting, "java.lang.Thread.sleep com.acme.Audit.write:5 com.acme.Jobs.run:4")
			s.threads(3, "job", profile.TimedWaiting, "com.zaxxer.hikari.util.ConcurrentBag.borrow com.acme.Jobs.run:3")
		}
	}))
	if len(v.Findings) != 2 || !strings.Contains(v.Findings[0].Site, "Rates") || !strings.Contains(v.Findings[1].Site, "Audit") {
		t.Error(textOf(v))
	}
}

func TestAHotSpotThatEasesIsStillCurrent(t *testing.T) {
	v := Over(record(40, func(s *stage) {
		s.burn(0.4, "com.acme.Cart.total:41"+inRequest)
		if s.second < 25 {
			s.burn(0.4, "com.acme.Cart.total:41"+inRequest)
		} else {
			s.burn(0.3, "com.acme.Page.draw:2"+inRequest)
			s.burn(0.3, "com.acme.Mail.send:2"+inRequest)
		}
	}))
	expect(t, v, "cpu-hot", "Cart.java:41)", "since before the recording")
	if strings.Contains(textOf(v), "no longer") {
		t.Error(textOf(v))
	}
}

func TestCPUTimeIsAFaultOnlyIfSomebodyWaitsOrItIsWasted(t *testing.T) {
	burning := func(calls string) Verdict { return now(record(10, func(s *stage) { s.burn(1, calls) })) }
	expectQuiet(t, burning("com.acme.Risk.path:20"))
	expect(t, burning("com.acme.Risk.path:20"+inRequest), "cpu-hot", "Risk.java:20)")
	expect(t, burning("com.acme.Sku.equals:9 java.util.ArrayList.indexOf com.acme.Stock.merge:36"), "cpu-hot", ")", "HashSet")
}

func TestLimitsAreFindings(t *testing.T) {
	for want, script := range map[string]func(*stage){
		"critical  The heap is 98% full": func(s *stage) { s.Vitals.Heap.Live = 4000 * mib },
		"critical  The JVM is within 2.00 MiB": func(s *stage) {
			s.Vitals.Heap.Resident = profile.Resident{CgroupLimit: 210 * mib, CgroupUsed: 208 * mib}
		},
		"critical  The heap after GC grows": func(s *stage) {
			heap := &s.Vitals.Heap
			heap.Max, heap.Allocated, heap.Live = 256*mib, 900*mib, int64(50+4*s.second)*mib
		},
		"warning   All 4 job-* threads wait for a CPU": func(s *stage) {
			for i := range s.threads(4, "job", profile.Queued, "com.acme.Risk.path:20") {
				s.report.Threads[i].RunQueue = 85
			}
		},
	} {
		if text := textOf(now(record(10, script))); !strings.HasPrefix(text, want) {
			t.Errorf("want %q:\n%s", want, text)
		}
	}
}

func TestAYoungHeapThatFillsIsNoFinding(t *testing.T) {
	v := now(record(10, func(s *stage) {
		s.Vitals.Heap.Live, s.Vitals.Heap.Used = 0, int64(10+5*s.second)*mib
		s.sample(profile.Alloc, 5*mib, "com.acme.Page.render:7")
	}))
	if len(v.Findings) > 0 {
		t.Error(textOf(v))
	}
}

func TestDoubtsBecomeCaveats(t *testing.T) {
	v := Over(record(10, func(s *stage) {
		s.Status.Problem, s.Status.Samples, s.Status.Lost = "Java stacks cannot be trusted", 80, map[string]uint64{"full": 20}
	}))
	if !slices.Equal(v.Caveats, []string{"Java stacks cannot be trusted", "20% of the samples were lost"}) {
		t.Errorf("got %q", v.Caveats)
	}
}
