package history

import (
	"testing"
	"time"

	"jtop/internal/profile"
)

func TestACutHasNothingFromOutsideItsTime(t *testing.T) {
	r := NewRecorder(time.Unix(1000, 0))
	for second, name := range []string{"early", "inside", "late"} {
		thread := profile.Thread{Name: name, TID: 1 + second}
		stack := internNames(r, name)
		r.Add(profile.Key{Stack: stack, Thread: r.Thread(thread)}, 1, 1)
		r.ThreadReport = &profile.ThreadReport{Threads: []profile.ThreadInfo{{Thread: thread, Stack: 1}}}
		r.AddThreads(second+1, r.ThreadReport, []profile.StackID{stack})
		r.Seal(second + 1)
	}
	cut := Cut(r.Recording(), 1, 2)
	if err := cut.Validate(); err != nil || len(cut.Threads) != 1 || len(cut.ThreadReport.Threads) != 1 || cut.ThreadReport.Threads[0].Name != "inside" {
		t.Errorf("%v: the threads are %v, and the report has %v", err, cut.Threads, cut.ThreadReport.Threads)
	}
	for _, method := range cut.Methods {
		if method.Name == "early" || method.Name == "late" {
			t.Errorf("the method %s stays", method.Name)
		}
	}
}

func TestADayOfManyWaitingThreadsStaysValid(t *testing.T) {
	const threads, hour = 100_000, 3600
	r := NewRecorder(time.Unix(1000, 0))
	for second := hour; second <= 48*hour; second += hour {
		for _, event := range []profile.Event{profile.Wall, profile.Lock} {
			r.Add(profile.Key{Stack: internNames(r, "wait"), Thread: r.Thread(profile.Thread{Virtual: true}), Event: event}, 1, threads*hour*int64(time.Second))
		}
		r.Seal(second)
		if recording := r.Recording(); recording.Validate() != nil {
			t.Fatalf("after %d h: %v", second/hour, recording.Validate())
		}
	}
}

func TestTheSmallestHistoryHasRoomForThousandsOfThreads(t *testing.T) {
	r, report := NewRecorder(time.Unix(1000, 0)), &profile.ThreadReport{}
	r.SetBudget(MinBudget)
	for second := 5; second <= 300; second += 5 {
		report.Threads = nil
		for tid := range 3000 {
			report.Threads = append(report.Threads, profile.ThreadInfo{Thread: profile.Thread{Name: "http-nio-8080-exec", TID: 1 + tid}, State: profile.State(second / 5 % 2)})
		}
		r.AddThreads(second, report, nil)
		r.Seal(second)
		if then, at := r.Recording().ThreadsAt(second); then == nil || at != second || len(then.Threads) != 3000 {
			t.Fatalf("the reading of second %d is missing", second)
		}
	}
}
