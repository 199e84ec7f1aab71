package verdict

import (
	"slices"
	"testing"
	"time"

	"jtop/internal/profile"
)

// virtual adds a row of virtual threads, on 4 carriers. Call it before adding any platform thread.
func (s *stage) virtual(count int, state profile.State, calls string) *profile.ThreadInfo {
	row := &s.threads(1, "", state, calls)[0]
	row.Thread, row.Count = profile.Thread{Name: "handler-*", TID: row.TID - 100, Virtual: true}, count
	s.Vitals.Threads.Virtual += count
	s.Vitals.Threads.Carriers = 4
	return row
}

const (
	parked     = "java.lang.VirtualThread.park "
	slowLookup = parked + "sun.nio.ch.NioSocketImpl.read com.acme.Rates.fetch:26 com.acme.Shop.order:9"
)

func pin(row *profile.ThreadInfo, stall profile.Stall) {
	row.Pinned, row.Stall = profile.PinnedInMonitor, stall
}

func TestPinnedThreadsThatTakeEveryCarrier(t *testing.T) {
	v := now(record(12, func(s *stage) {
		pin(s.virtual(1, profile.Waiting, slowLookup), profile.Stall{On: profile.OnSocket, Peer: "10.0.0.7:443", For: s.elapsed()})
		pin(s.virtual(3, profile.Blocked, "com.acme.Rates.fetch:24"), profile.Stall{On: profile.OnLock, For: s.elapsed()})
		s.virtual(200, profile.Queued, "")
	}))
	expect(t, v, "pinned", "Rates.java:26)", "critical", "all 4 carriers", "10.0.0.7:443", "200 other virtual threads", "ReentrantLock")
}

func TestPinningThatLeavesCarriersFreeIsNoAlarm(t *testing.T) {
	one := now(record(12, func(s *stage) {
		pin(s.virtual(1, profile.TimedWaiting, "java.lang.Thread.sleep com.acme.Cache.refresh:5"), profile.Stall{On: profile.OnTimer})
	}))
	expectQuiet(t, one)
	if !slices.ContainsFunc(one.Findings, func(f Finding) bool { return f.Rule == "pinned" }) {
		t.Errorf("no note:\n%s", textOf(one))
	}
	expectQuiet(t, now(record(12, func(s *stage) {
		if s.second%4 == 3 {
			pin(s.virtual(4, profile.Waiting, slowLookup), profile.Stall{On: profile.OnSocket})
		}
	})))
}

func TestVirtualThreadsThatPileUp(t *testing.T) {
	growing := func(calls string, stall profile.Stall) Verdict {
		return now(record(12, func(s *stage) {
			s.virtual(50_000, profile.Waiting, parked+"com.acme.Jobs.next:88")
			s.virtual(100+200*s.second, profile.Waiting, calls).Stall = stall
		}))
	}
	expect(t, growing(parked+"com.acme.Feed.listen:31", profile.Stall{}), "thread-leak", "Feed.java:31)", "virtual threads grows")
	stuck := growing(slowLookup, profile.Stall{On: profile.OnSocket, Peer: "10.0.0.7:443", For: 6 * time.Second})
	expect(t, stuck, "io-wait", "Rates.java:26)", "10.0.0.7:443", "pile up because")
	expectQuiet(t, growing(slowLookup, profile.Stall{On: profile.OnNothing})) // more clients, each waiting to speak
}
