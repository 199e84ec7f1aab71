package profile

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestPatternsMatchLikeTheirRegexps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern, name := rapid.StringMatching(`[ab*\[]{0,6}`).Draw(t, "pattern"), rapid.StringMatching(`[ab*\[]{0,6}`).Draw(t, "name")
		want := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(name)
		if (Thread{Name: name}).Matches(pattern) != want {
			t.Fatalf("want %v", want)
		}
		if member := (Thread{Name: name + "7" + pattern}); !member.Matches(PoolName(member.Name)) {
			t.Fatalf("%q is not in its own pool", member.Name)
		}
	})
}

func TestPoolNames(t *testing.T) {
	for name, want := range map[string]string{
		"http-nio-8080-exec-12": "http-nio-8080-exec-*", "GC Thread#0": "GC Thread#*", "C2 CompilerThread0": "C2 CompilerThread*",
		"es[node][search][T#3]": "es[node][search][T#*]", "G1 Service": "G1 Service", "main": "main", "w1": "w*", "": "",
		"pool-12-thread-3": "pool-*-thread-*", "nioEventLoopGroup-2-1": "nioEventLoopGroup-*-*", "s3-io-4": "s3-io-*",
	} {
		if got := PoolName(name); got != want {
			t.Errorf("%q is in the pool %q, want %q", name, got, want)
		}
	}
}

func TestIncludingUndoesExcluding(t *testing.T) {
	a, b := Thread{Name: "a", TID: 1}, Thread{Name: "b", TID: 2}
	out := ThreadFilter{}.Excluding(TIDPattern(1))
	if out.Admits(a) || !out.Admits(b) || !out.Including(TIDPattern(1)).IsZero() {
		t.Errorf("got %v, then %v", out, out.Including(TIDPattern(1)))
	}
	if again := (ThreadFilter{}).Including("a").Excluding("a").Including("a"); !again.Admits(a) || again.Admits(b) {
		t.Errorf("got %v", again)
	}
}

func TestWaitCyclesLeaveOutThoseWhoQueueBehindThem(t *testing.T) {
	report := &ThreadReport{}
	for i, owner := range []int{2, 3, 4, 2, 5, 0, 6, 1} {
		report.Locks = append(report.Locks, LockInfo{Kind: MonitorEnter, Owner: owner})
		report.Threads = append(report.Threads, ThreadInfo{Thread: Thread{TID: i + 1}, Lock: i + 1})
	}
	report.Deadlocks = report.WaitCycles()
	if fmt.Sprint(report.Deadlocks) != "[[2 3 4] [5]]" || !report.Valid() {
		t.Errorf("got %v", report.Deadlocks)
	}
	report.Deadlocks = [][]int{{9}}
	if report.Valid() {
		t.Error("a deadlock of an unknown thread is valid")
	}
}

func TestSiblingsGetTheNamesThatEachWouldAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOf(rapid.StringMatching(`(http-|G)?[a\-12é]{0,4}`)).Draw(t, "names")
		for _, nameOf := range []func(string) string{PoolName, GroupName} {
			quick := ForSiblings(nameOf)
			for _, name := range names {
				if got := quick(name); got != nameOf(name) {
					t.Fatalf("%q got %q, want %q", name, got, nameOf(name))
				}
			}
		}
	})
}
