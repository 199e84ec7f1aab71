package history

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"jtop/internal/profile"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

// threadDoing is what a test says of a thread. An owner of 0 means that it waits for no lock.
type threadDoing struct {
	name, method string
	cpu          float64
	owner        int
}

// addDoings records threads by OS id, from 1 on, and returns their report. A thread without a name is not there.
func addDoings(r *Recorder, second int, doings []threadDoing) *profile.ThreadReport {
	report, locks, stacks := &profile.ThreadReport{}, map[int]int{}, map[profile.StackID]int{}
	var ids []profile.StackID
	for i, doing := range doings {
		if doing.name == "" {
			continue
		}
		stack := internNames(r, "run", doing.method)
		if stacks[stack] == 0 {
			ids, report.Stacks = append(ids, stack), append(report.Stacks, r.Calls(r.AppendFrames(nil, stack)))
			stacks[stack] = len(ids)
		}
		info := profile.ThreadInfo{
			Thread: profile.Thread{Name: doing.name, TID: i + 1}, ThreadRates: profile.ThreadRates{User: doing.cpu, Allocation: int64(doing.cpu) << 20},
			Role: profile.AppThread, Java: &profile.JavaThread{ID: int64(100 + i), Group: "main", State: "RUNNABLE"}, Stack: stacks[stack],
		}
		if doing.owner != 0 {
			if locks[doing.owner] == 0 {
				report.Locks = append(report.Locks, profile.LockInfo{Kind: profile.MonitorEnter, Class: "Stock", Address: uint64(doing.owner), Owner: doing.owner})
				locks[doing.owner] = len(report.Locks)
			}
			info.State, info.Lock = profile.Blocked, locks[doing.owner]
			report.LockOf(&info).Waiters = append(report.LockOf(&info).Waiters, info.TID)
		}
		if before := r.ThreadReport; before != nil && before.Find(info.TID) != nil {
			info.Recent = before.Find(info.TID).Recent
		}
		info.Recent = info.Recent.Push(info.State)
		report.Threads = append(report.Threads, info)
	}
	report.Deadlocks = report.WaitCycles()
	r.ThreadReport = report
	r.AddThreads(second, report, ids)
	r.Seal(second)
	return report
}

func TestEveryEarlierReportComesBack(t *testing.T) {
	doing := rapid.Custom(func(t *rapid.T) threadDoing {
		return threadDoing{
			name: rapid.SampledFrom([]string{"a", "b"}).Draw(t, "name"), method: rapid.SampledFrom([]string{"f", "g"}).Draw(t, "method"),
			cpu: rapid.SampledFrom([]float64{0, 12.5}).Draw(t, "cpu"), owner: rapid.IntRange(0, 3).Draw(t, "owner"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		recorder, doings, ended := NewRecorder(time.Time{}), make([]threadDoing, 5), make([]bool, 5)
		var reports []*profile.ThreadReport
		for second := range rapid.IntRange(1, 40).Draw(t, "seconds") {
			for _, i := range rapid.SliceOfN(rapid.IntRange(0, 4), 0, 3).Draw(t, "changed") {
				doings[i] = doing.Draw(t, "doing")
				ended[i] = ended[i] || rapid.IntRange(0, 20).Draw(t, "ends") == 7
				if ended[i] {
					doings[i] = threadDoing{}
				}
			}
			reports = append(reports, addDoings(recorder, second+1, doings))
			if rapid.IntRange(0, 9).Draw(t, "compact") == 3 {
				recorder.compact(recorder.findUsed())
			}
		}
		recording := recorder.Recording()
		if report, _ := recording.ThreadsAt(0); report != nil {
			t.Fatalf("before the first reading there is %+v", report)
		}
		for i, want := range reports {
			got, second := recording.ThreadsAt(i + 1)
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" || second != i+1 {
				t.Fatalf("second %d is read at %d: %s", i+1, second, diff)
			}
		}
	})
}

func TestIdleThreadsTakeNoRoomOverTime(t *testing.T) {
	recorder := NewRecorder(time.Time{})
	for second := range 50 {
		addDoings(recorder, second+1, []threadDoing{{name: "idle"}, {name: "wakes", cpu: float64(second) / 2000}})
	}
	if spans := recorder.ThreadHistory.Spans; len(spans) > 0 {
		t.Errorf("%d changes were kept", len(spans))
	}
}

func TestFullHistoryKeepsFewerReportsButWholeOnes(t *testing.T) {
	const seconds, threads = 600, 200
	recorder := NewRecorder(time.Time{})
	recorder.SetBudget(MinBudget)
	reports := map[int]*profile.ThreadReport{}
	for second := 1; second <= seconds; second++ {
		doings := make([]threadDoing, threads)
		for i := range doings {
			doings[i] = threadDoing{name: "worker", method: fmt.Sprint("m", (second+i)%7), owner: (second + i) % 3}
		}
		reports[second] = addDoings(recorder, second, doings)
		if recorder.size() > MinBudget {
			t.Fatalf("the history takes %d bytes", recorder.size())
		}
	}
	recording := recorder.Recording()
	if err := recording.Validate(); err != nil || recorder.Generation() == 0 {
		t.Fatalf("%v after %d compactions", err, recorder.Generation())
	}
	for _, second := range []int{seconds / 2, seconds - 60, seconds - 5} {
		got, readAt := recording.ThreadsAt(second)
		diff := cmp.Diff(reports[readAt], got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(profile.ThreadInfo{}, "Recent"))
		if diff != "" || second-readAt > (seconds-second)/2 {
			t.Errorf("second %d is read at %d: %s", second, readAt, diff)
		}
	}
}

func TestALongStallTakesRoomOnceAndRewinds(t *testing.T) {
	r := NewRecorder(time.Now())
	for second := 1; second <= 60; second++ {
		stall := profile.Stall{On: profile.OnSocket, Peer: "10.0.0.7:443", For: time.Duration(second+100) * time.Second}
		r.AddThreads(second, &profile.ThreadReport{Threads: []profile.ThreadInfo{{Thread: profile.Thread{Name: "a", TID: 1}, Stall: stall}}}, nil)
	}
	then, _ := r.Recording().ThreadsAt(30)
	if got := then.Threads[0].Stall.String(); got != "stuck on socket 10.0.0.7:443 for 2m10s" {
		t.Errorf("at second 30 it was %q", got)
	}
	if spans := slices.Collect(r.ThreadHistory.AllSpans); len(spans) != 1 {
		t.Errorf("one wait takes %d stays", len(spans))
	}
}
