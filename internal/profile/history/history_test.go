package history

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"jtop/internal/profile"

	"pgregory.net/rapid"
)

func totalsOf(r *profile.Recording, event profile.Event) (count, weight int64) {
	for _, row := range r.Rows(r.Whole(event)) {
		count, weight = count+int64(row.Count), weight+row.Weight
	}
	return count, weight
}

func TestEqualStacksShareAnID(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		recorder, ids := NewRecorder(time.Time{}), map[string]profile.StackID{}
		stacks := rapid.SliceOf(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 0, 6)).Draw(t, "stacks")
		for _, names := range stacks {
			id, text := internNames(recorder, names...), strings.Join(names, ";")
			if old, known := ids[text]; known && old != id || spellStack(&recorder.Tables, id) != text {
				t.Fatalf("%q has the ids %d and %d, and reads %q", text, old, id, spellStack(&recorder.Tables, id))
			}
			ids[text] = id
		}
	})
}

func TestWarmSampleAllocatesNothing(t *testing.T) {
	recorder := NewRecorder(time.Time{})
	frames := recorder.AppendFrames(nil, internNames(recorder, "a", "b", "c"))
	if n := testing.AllocsPerRun(100, func() { recorder.Add(profile.Key{Stack: recorder.Stack(frames)}, 1, 1) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestOldTimeIsCoarser(t *testing.T) {
	const seconds = 2 * 3600
	recorder := NewRecorder(time.Time{})
	key := profile.Key{Stack: internNames(recorder, "main"), Thread: recorder.Thread(profile.Thread{Name: "main"})}
	for second := range seconds {
		key.Event = profile.CPU
		recorder.Add(key, 2, 10)
		key.Event = profile.Live
		recorder.Add(key, 1, int64(second))
		recorder.Vitals.Heap.Collections = 1
		recorder.Vitals.Threads.CPU = float64(second % 2 * 100)
		recorder.Seal(second + 1)
	}
	recording, end := recorder.Recording(), 0
	for _, moment := range recording.Moments {
		if moment.Second != end || moment.End() > seconds-15*60 && moment.Seconds != 1 {
			t.Fatalf("after second %d comes a moment of %d s from second %d", end, moment.Seconds, moment.Second)
		}
		end = moment.End()
		cpu := weightsByStack(recording, profile.Query{Event: profile.CPU, From: moment.Second, To: end})["main"]
		live := weightsByStack(recording, profile.Query{Event: profile.Live, From: moment.Second, To: end})["main"]
		if cpu != int64(10*moment.Seconds) || live != int64(end-1) || moment.Vitals.Heap.Collections != moment.Seconds {
			t.Fatalf("cpu %d and live %d in %+v", cpu, live, moment)
		}
		if moment.Seconds > 1 && math.Abs(moment.Vitals.Threads.CPU-50) > 0.01 {
			t.Fatalf("the mean CPU is lost in %+v", moment)
		}
	}
	if end != seconds || len(recording.Moments) > 1300 {
		t.Errorf("%d moments end at second %d", len(recording.Moments), end)
	}
}

func TestSpikesOutlastCoarsening(t *testing.T) {
	const spikeSecond = 23
	recorder := NewRecorder(time.Time{})
	for second := range 2 * 3600 {
		recorder.Vitals.Threads.CPU = 10
		if second == spikeSecond {
			recorder.Vitals.Threads.CPU, recorder.Vitals.Heap.Paused = 400, time.Second/2
		}
		recorder.Seal(second + 1)
	}
	moments := recorder.Recording().Moments
	if spike := moments[0]; spike.Seconds != 60 || spike.Peaks() != (profile.Peaks{CPU: 400, Paused: 50}) {
		t.Errorf("the first %d s have the peaks %+v", spike.Seconds, spike.Peaks())
	}
	if calm := moments[1].Peaks(); calm != (profile.Peaks{CPU: 10}) {
		t.Errorf("the calm after the spike has the peaks %+v", calm)
	}
}

func TestCompactionDropsOnlyWhatIsUnused(t *testing.T) {
	recorder := NewRecorder(time.Time{})
	recorder.SetBudget(MinBudget)
	var published *profile.Recording
	want := map[string]int64{}
	for second := 0; recorder.Generation() < 2; second++ {
		for i := range 500 {
			internNames(recorder, "main", fmt.Sprint("unused", second, "-", i))
			recorder.Thread(profile.Thread{Name: "unused", TID: second*500 + i})
		}
		leaf := fmt.Sprint("used", second)
		recorder.Add(profile.Key{Stack: internNames(recorder, "main", leaf), Thread: recorder.Thread(profile.Thread{Name: leaf})}, 1, 7)
		want["main;"+leaf] = 7
		recorder.Seal(second + 1)
		if second == 1 {
			published = recorder.Recording()
		}
	}
	recording := recorder.Recording()
	if got := weightsByStack(recording, recording.Whole(profile.CPU)); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for _, row := range recording.Rows(recording.Whole(profile.CPU)) {
		if thread := recording.Threads[row.Thread].Name; "main;"+thread != spellStack(&recording.Tables, row.Stack) {
			t.Errorf("thread %s has another's stack", thread)
		}
	}
	if len(recording.Threads) != len(want) || len(recording.Methods) > len(want)+2 {
		t.Errorf("%d threads and %d methods are left for %d rows", len(recording.Threads), len(recording.Methods), len(want))
	}
	if got := weightsByStack(published, published.Whole(profile.CPU)); !maps.Equal(got, map[string]int64{"main;used0": 7, "main;used1": 7}) {
		t.Errorf("a published recording changed to %v", got)
	}
}

func liveHeapBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestFullHistoryKeepsTotalsAndShares(t *testing.T) {
	const seconds, perSecond, budget = 200, 500, 4 << 20
	random := rand.New(rand.NewPCG(1, 2))
	before := liveHeapBytes()
	recorder := NewRecorder(time.Time{})
	recorder.SetBudget(budget)
	for second := range seconds {
		for i := range perSecond {
			names := []string{"main", "hot"}
			if i >= perSecond/5 { // a quarter of these go through "caller", and half end in "leaf"
				generated := fmt.Sprint("Generated", random.Uint64())
				names = []string{"main", []string{"caller", "x", "y", "z"}[random.IntN(4)], generated, []string{"leaf", generated}[i%2]}
			}
			thread := recorder.Thread(profile.Thread{Name: "worker", TID: second*4 + i%4})
			recorder.Add(profile.Key{Stack: internNames(recorder, names...), Thread: thread}, 1, 1000)
		}
		recorder.Seal(second + 1)
		if second%20 == 0 {
			if used := liveHeapBytes() - before; used > budget*5/4 {
				t.Fatalf("the history takes %d bytes at second %d", used, second)
			}
		}
	}
	recording := recorder.Recording()
	if err := recording.Validate(); err != nil {
		t.Fatal(err)
	}
	count, weight := totalsOf(recording, profile.CPU)
	if count != seconds*perSecond || weight != count*1000 || len(recording.Moments) != seconds {
		t.Fatalf("%d samples weigh %d in %d moments", count, weight, len(recording.Moments))
	}
	shares := map[string]float64{}
	for stack, part := range weightsByStack(recording, recording.Whole(profile.CPU)) {
		if strings.Count(stack, string(profile.HistoryFull)) > 1 || part > 1000 && stack != "main;hot" && !strings.HasPrefix(stack, string(profile.HistoryFull)) {
			t.Fatalf("%s weighs %d, and is not marked once as an estimate", stack, part)
		}
		for name := range strings.SplitSeq(stack, ";") {
			shares[name] += float64(part) / float64(weight)
		}
	}
	for name, want := range map[string]float64{"main": 1, "hot": 0.2, "caller": 0.2, "leaf": 0.4} {
		if math.Abs(shares[name]-want) > 0.015 {
			t.Errorf("%s has a share of %.3f, want %.3f", name, shares[name], want)
		}
	}
}

func TestCrowdsOfWaitingThreadsFoldFirst(t *testing.T) {
	const seconds, threads = 40, 5000
	recorder := NewRecorder(time.Time{})
	recorder.SetBudget(MinBudget)
	for second := range seconds {
		for tid := range threads {
			key := profile.Key{Stack: internNames(recorder, "run", "park"), Thread: recorder.Thread(profile.Thread{TID: tid}), Event: profile.Wall, State: profile.Waiting}
			if tid == 7 {
				key.Stack = internNames(recorder, "run", "query")
			}
			recorder.Add(key, 1, 1)
		}
		recorder.Seal(second + 1)
	}
	recording := recorder.Recording()
	want := map[string]int64{"run;park": seconds * (threads - 1), "run;query": seconds}
	if got := weightsByStack(recording, recording.Whole(profile.Wall)); !maps.Equal(got, want) || recorder.size() > MinBudget {
		t.Errorf("%d bytes hold %v, want %v", recorder.size(), got, want)
	}
	for _, row := range recording.Rows(recording.Whole(profile.Wall)) {
		if thread := recording.Threads[row.Thread]; spellStack(&recording.Tables, row.Stack) == "run;query" && thread.TID != 7 {
			t.Fatalf("the one thread that stands out became %v", thread)
		}
	}
}

func TestStacksTooLargeForAnyDetailStillCount(t *testing.T) {
	recorder := NewRecorder(time.Time{})
	recorder.SetBudget(MinBudget)
	for second := range 10 {
		stack := internNames(recorder, fmt.Sprint(second, strings.Repeat("x", MinBudget)))
		recorder.Add(profile.Key{Stack: stack, Thread: recorder.Thread(profile.Thread{})}, 1, 3)
		recorder.Seal(second + 1)
	}
	recording := recorder.Recording()
	if got := weightsByStack(recording, recording.Whole(profile.CPU)); len(got) != 1 || got[string(profile.HistoryFull)] != 30 {
		t.Errorf("%d stacks are left, and %d of 30 is under the marker", len(got), got[string(profile.HistoryFull)])
	}
}
