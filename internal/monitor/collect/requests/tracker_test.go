package requests

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
	"jtop/sampler"
)

func TestPartsNeverExceedTheirRequest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		small := func(name string) int { return rapid.IntRange(1, 3).Draw(t, name) }
		tracker, now := newTracker(func(thread uint64) bool { return thread == 1 }), time.Second
		for range 60 {
			now += time.Duration(rapid.IntRange(1, 20_000_000).Draw(t, "pause"))
			tid := small("thread")
			tracker.see(&sampler.SocketEvent{
				Kind: sampler.SocketEventKind(rapid.IntRange(0, 4).Draw(t, "kind")), Time: now, TID: tid, Thread: uint64(tid), Woken: small("woken"),
				FD: small("fd"), Bytes: 10, OneIn: 1, Remote: netip.AddrPortFrom(netip.IPv6Loopback(), 80),
				Counters: sampler.Counters{Runtime: now / 3, RunQueue: now / 7, Sleeps: uint32(small("sleeps"))},
			})
			if q := tracker.open[small("looked at")]; q != nil {
				q.see(look{at: now + 1, kind: rapid.SampledFrom([]profile.TimeKind{profile.OnCPU, profile.AtLock, profile.AtSocket}).Draw(t, "look")})
			}
		}
		for _, q := range tracker.finished {
			var sum time.Duration
			for _, p := range q.parts {
				sum += p.spent
			}
			if took := q.accounted - q.began; sum > took+time.Microsecond || q.answered > q.accounted {
				t.Fatalf("the parts take %v of %v: %+v", sum, took, q)
			}
		}
	})
}

func TestASlowerRequestWithoutAStackLeavesTheOneWithAStack(t *testing.T) {
	l := log{indexes: map[*stacks.Stack]int{}}
	seen := profile.Request{Duration: time.Second, Count: 1, Parts: []profile.RequestPart{{Stack: l.indexOf(stacks.Of([]profile.Call{{Line: 7}}))}}}
	l.report.Requests = append(slices.Repeat([]profile.Request{{Duration: time.Second + 1, Count: 1}}, maxRequests), seen)
	l.fit()
	if got := l.report.Requests; len(got) != 2 || got[1].Count != 1 || len(l.report.StackOf(&got[1].Parts[0])) != 1 {
		t.Errorf("%+v", got)
	}
}

func TestAnHourOfAnyLoadStaysBounded(t *testing.T) {
	l, added := log{indexes: map[*stacks.Stack]int{}}, 0
	for second := range time.Duration(3600) {
		l.report.To = (second + 1) * time.Second
		stack := stacks.Of([]profile.Call{{Line: int32(second)}})
		for i := range 60 {
			took := time.Millisecond << (i % 10)
			l.report.Requests = append(l.report.Requests, profile.Request{
				Endpoint: fmt.Sprint(i / 10), End: second * time.Second, Duration: took, Count: 1, Total: took,
				Parts: []profile.RequestPart{{Stack: l.indexOf(stack)}},
			})
			added++
		}
		l.fit()
		if len(l.report.Requests) > maxRequests || len(l.report.Stacks) > maxStacks {
			t.Fatalf("%d requests and %d stacks in second %d", len(l.report.Requests), len(l.report.Stacks), second)
		}
	}
	for _, q := range l.report.Requests {
		added -= int(q.Count)
	}
	last := l.report.Requests[len(l.report.Requests)-1]
	if added != 0 || l.report.StackOf(&last.Parts[0])[0].Line != 3599 {
		t.Errorf("%d requests are lost, and the last is %+v", added, last)
	}
}
