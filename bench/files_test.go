package bench

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"jtop/internal/format"
	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/profile/history"
	"jtop/internal/profile/query"
	"jtop/internal/testing/testjvm"
)

// stackMaker makes distinct stacks that share their roots as a server's do: a few ways in, each of
// which branches ever more towards its leaves. About the innermost quarter of a stack is its own.
type stackMaker struct {
	random *rand.Rand
	frames []profile.FrameID
}

func newStackMaker(recorder *history.Recorder) *stackMaker {
	maker := &stackMaker{random: rand.New(rand.NewPCG(1, 2))}
	for i := range 20_000 {
		name := fmt.Sprintf("com.acme.module%d.Service%d.operation%d", i/2%40, i/2%700, i/2)
		method := recorder.Method(profile.Method{Name: name, Descriptor: "(Ljava/lang/String;)V", File: "Service.java"})
		maker.frames = append(maker.frames, recorder.Frame(profile.Frame{Method: method, Line: int32(i), Tier: profile.C2}))
	}
	return maker
}

// next fills a stack, innermost first.
func (m *stackMaker) next(stack []profile.FrameID) {
	var path uint64
	for depth := range stack {
		if depth > len(stack)/3 && depth%3 == 0 {
			path += m.random.Uint64N(2 + uint64(depth*depth*16/len(stack)/len(stack)))
		}
		path = path*6364136223846793005 + 1442695040888963407
		stack[len(stack)-1-depth] = m.frames[path>>33%uint64(len(m.frames))]
	}
}

// distinctStacks returns a minute of history with so many different stacks of 60 frames.
func distinctStacks(count int) *profile.Recording {
	recorder := history.NewRecorder(time.Now())
	recorder.SetBudget(1 << 40)
	maker, stack := newStackMaker(recorder), make([]profile.FrameID, 60)
	for made := 0; made < count; {
		maker.next(stack)
		known := len(recorder.Nodes)
		if id := recorder.Stack(stack); int(id) >= known {
			recorder.Add(profile.Key{Stack: id, Thread: recorder.Thread(profile.Thread{Name: "worker", TID: made % 64})}, 1, 5e6)
			made++
			recorder.Seal(made * 60 / count)
		}
	}
	return recorder.Recording()
}

func secondsOf(b *testing.B, work func() error) float64 {
	b.Helper()
	runtime.GC()
	began := time.Now()
	if err := work(); err != nil {
		b.Fatal(err)
	}
	return time.Since(began).Seconds()
}

// convertPeakMB runs `jtop convert` and returns its peak RSS. It looks each time jtop has written more,
// because the figure that wait gives would include this process's own peak.
func convertPeakMB(b *testing.B, path, format string) (peak float64) {
	b.Helper()
	convert := exec.Command(testjvm.Jtop(b), "convert", path, "--format", format, "-o", "-")
	out, err := convert.StdoutPipe()
	if err == nil {
		err = convert.Start()
	}
	for err == nil {
		_, err = io.CopyN(io.Discard, out, 64<<10)
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", convert.Process.Pid))
		if found := highWaterMark.FindSubmatch(status); found != nil {
			peak, _ = strconv.ParseFloat(string(found[1]), 64)
		}
	}
	if err := convert.Wait(); err != nil {
		b.Fatal(err)
	}
	return peak * 1024 / 1e6
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// BenchmarkSnapshot saves and opens 100,000 distinct stacks of 60 frames, and then ten times as many.
// Times are the median of three.
func BenchmarkSnapshot(b *testing.B) {
	measure := func(stacks int) [3]float64 {
		recording, path := distinctStacks(stacks), filepath.Join(b.TempDir(), "large.jtop")
		b.Logf("%d stacks have %d nodes", stacks, len(recording.Nodes))
		var saves, opens []float64
		for range 3 {
			saves = append(saves, secondsOf(b, func() error { return format.Save(path, recording, export.Options{}) }))
			opens = append(opens, secondsOf(b, func() error { _, err := format.Open(path); return err }))
		}
		slices.Sort(saves)
		slices.Sort(opens)
		return [3]float64{saves[1], opens[1], convertPeakMB(b, path, "jtop")}
	}
	for b.Loop() {
		small, large := measure(100_000), measure(1_000_000)
		for i, name := range []string{"save-s", "open-s", "peak-MB"} {
			b.ReportMetric(small[i], name)
			b.ReportMetric(large[i]/small[i], name+"-growth-at-10x")
		}
	}
}

// BenchmarkExport writes 100,000 distinct stacks of 60 frames in each format.
func BenchmarkExport(b *testing.B) {
	recording, snapshot := distinctStacks(100_000), filepath.Join(b.TempDir(), "large.jtop")
	options := export.Options{Query: recording.Whole(profile.CPU)}
	secondsOf(b, func() error { return format.Save(snapshot, recording, options) })
	for _, kind := range format.Formats[1:] {
		b.Run(kind.Name, func(b *testing.B) {
			for b.Loop() {
				secondsOf(b, func() error { return kind.Write(io.Discard, recording, options) })
			}
			if kind.Name != "text" { // too short to catch jtop at it
				b.ReportMetric(convertPeakMB(b, snapshot, kind.Name), "peak-MB")
			}
		})
	}
}

// BenchmarkWarmSample adds known stacks of 100 frames to the history, in random order.
func BenchmarkWarmSample(b *testing.B) {
	const rounds = 200
	recorder := history.NewRecorder(time.Now())
	maker, stacks := newStackMaker(recorder), make([][]profile.FrameID, 2000)
	for i := range stacks {
		stacks[i] = make([]profile.FrameID, 100)
		maker.next(stacks[i])
		recorder.Add(profile.Key{Stack: recorder.Stack(stacks[i])}, 1, 1)
	}
	maker.random.Shuffle(len(stacks), func(i, j int) { stacks[i], stacks[j] = stacks[j], stacks[i] })
	samples := slices.Repeat(stacks, rounds)
	b.ReportAllocs()
	for b.Loop() {
		for _, stack := range samples {
			recorder.Add(profile.Key{Stack: recorder.Stack(stack)}, 1, 1)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(samples)), "ns/sample")
}

// BenchmarkLongHistory records twenty minutes of the worst: eight busy cores whose stacks never repeat,
// new classes and threads all the time, and 10,000 waiting threads.
func BenchmarkLongHistory(b *testing.B) {
	for b.Loop() {
		var before, now runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		recorder := history.NewRecorder(time.Now())
		var longest time.Duration
		var peak uint64
		var maker *stackMaker
		for second, generation := 0, -1; second < 1200; second++ {
			if generation != recorder.Generation() {
				maker, generation = newStackMaker(recorder), recorder.Generation()
				maker.random = rand.New(rand.NewPCG(1, uint64(second)))
			}
			addWorstSecond(recorder, maker, second)
			began := time.Now()
			recorder.Seal(second + 1)
			longest = max(longest, time.Since(began))
			if second%10 == 0 {
				runtime.GC()
				runtime.ReadMemStats(&now)
				peak = max(peak, now.HeapAlloc-before.HeapAlloc)
			}
		}
		recording := recorder.Recording()
		b.ReportMetric(float64(peak)/1e6, "live-MB")
		b.ReportMetric(longest.Seconds()*1000, "longest-seal-ms")
		b.ReportMetric(float64(recorder.Generation()), "compactions")
		b.ReportMetric(100*query.EstimatedShare(recording, profile.Query{From: 1190, To: 1200}), "%-estimated-of-last-10s")
	}
}

func addWorstSecond(recorder *history.Recorder, maker *stackMaker, second int) {
	stack := make([]profile.FrameID, 60)
	for i := range 8 * 199 {
		maker.next(stack)
		if i%50 == 0 {
			stack[0] = recorder.PlainFrame(profile.Method{Name: fmt.Sprint("com.acme.Generated", second, "_", i, ".run")})
		}
		thread := recorder.Thread(profile.Thread{Name: "task", TID: 10_000 + second*20 + i%20})
		recorder.Add(profile.Key{Stack: recorder.Stack(stack), Thread: thread}, 1, 5e6)
	}
	for tid := range 10_000 {
		key := profile.Key{Stack: recorder.Stack(maker.frames[tid%10:][:8]), Event: profile.Wall, State: profile.Waiting}
		key.Thread = recorder.Thread(profile.Thread{Name: "pool", TID: tid})
		recorder.Add(key, 199, 1e9)
	}
}
