package jfr

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jtop/internal/analysis/verdict"
	"jtop/internal/profile"
	"jtop/internal/profile/query"
	"jtop/internal/testing/testjvm"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readBytes(data []byte) (*profile.Recording, error) {
	return Read(func() (io.Reader, error) { return bytes.NewReader(data), nil }, int64(len(data)))
}

func open(t *testing.T, path string) *profile.Recording {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	r, err := readBytes(data)
	must(t, err)
	must(t, r.Validate())
	return r
}

// fly runs the program Flight to its end.
func fly(t *testing.T, jdk testjvm.JDK, flags ...string) {
	t.Helper()
	java := exec.CommandContext(t.Context(), jdk.Tool("java"), append(flags, "-Xmx64m", "-cp", testjvm.Classes(t, jdk, "Flight"), "Flight")...)
	java.Dir = t.TempDir()
	if output, err := java.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

// printed is an event in the output of `jfr print --json`.
type printed struct {
	Type   string
	Values struct {
		SampledThread, EventThread *struct{ OSThreadID int }
		StackTrace                 *struct {
			Frames []struct {
				Method struct {
					Name string
					Type struct{ Name string }
				}
				LineNumber int
			}
		}
		Samples, Weight, TLABSize, AllocationSize int64
		Duration                                  string
		ParkedClass                               *struct{ Name string }
	}
}

func jfrPrint(t *testing.T, jdk testjvm.JDK, path, events string) []printed {
	t.Helper()
	tool := exec.CommandContext(t.Context(), jdk.Tool("jfr"), "-J-XX:TieredStopAtLevel=1", "print", "--json", "--stack-depth", "1", "--events", events, path)
	if jdk.Major == 8 {
		tool.Args = slices.Delete(tool.Args, 1, 2)
	}
	output, err := tool.Output()
	if err != nil {
		t.Fatalf("jfr print: %v\n%.2000s", err, output)
	}
	var document struct{ Recording struct{ Events []printed } }
	must(t, json.Unmarshal(output, &document))
	return document.Recording.Events
}

// top is the innermost frame of some samples.
type top struct {
	Event  profile.Event
	TID    int
	Method string // without its class, which async-profiler's native frames lack
	Line   int
}

type sum struct{ Count, Weight int64 }

func (e *printed) top(event profile.Event) top {
	place := top{Event: event}
	for _, thread := range []*struct{ OSThreadID int }{e.Values.SampledThread, e.Values.EventThread} {
		if thread != nil {
			place.TID = thread.OSThreadID
		}
	}
	if trace := e.Values.StackTrace; trace != nil && len(trace.Frames) > 0 {
		name := strings.TrimSuffix(trace.Frames[0].Method.Name, "_[k]")
		place.Method, place.Line = name[strings.LastIndexByte(name, '.')+1:], max(trace.Frames[0].LineNumber, 0)
	}
	return place
}

// topsByTheJDK adds up what the JDK's tool prints. period is that of the CPU samples.
func topsByTheJDK(t *testing.T, jdk testjvm.JDK, path string, period time.Duration, byAsync bool) map[top]sum {
	sums := map[top]sum{}
	const events = "ExecutionSample,NativeMethodSample,WallClockSample,ObjectAllocation*,JavaMonitorEnter,ThreadPark"
	for _, e := range jfrPrint(t, jdk, path, events) {
		add := func(event profile.Event, count, weight int64) {
			sums[e.top(event)] = sum{sums[e.top(event)].Count + count, sums[e.top(event)].Weight + weight}
		}
		switch v := &e.Values; e.Type {
		case "jdk.ExecutionSample":
			add(profile.CPU, 1, int64(period))
			if !byAsync {
				add(profile.Wall, 1, 0)
			}
		case "jdk.NativeMethodSample", "profiler.WallClockSample":
			add(profile.Wall, max(v.Samples, 1), 0)
		case "jdk.ObjectAllocationSample", "jdk.ObjectAllocationInNewTLAB", "jdk.ObjectAllocationOutsideTLAB":
			add(profile.Alloc, 1, max(v.Weight, v.TLABSize, v.AllocationSize))
		case "jdk.JavaMonitorEnter", "jdk.ThreadPark":
			if e.Type == "jdk.JavaMonitorEnter" || v.ParkedClass != nil && strings.Contains(v.ParkedClass.Name, "Reentrant") {
				waited, err := time.ParseDuration(strings.ToLower(strings.TrimPrefix(v.Duration, "PT")))
				must(t, err)
				add(profile.Lock, 1, int64(waited))
			}
		}
	}
	return sums
}

func topsOf(r *profile.Recording) map[top]sum {
	sums := map[top]sum{}
	for _, event := range []profile.Event{profile.CPU, profile.Wall, profile.Alloc, profile.Lock} {
		for _, row := range r.Rows(r.Whole(event)) {
			place := top{Event: event, TID: r.Threads[row.Thread].TID}
			calls := slices.DeleteFunc(r.Calls(r.AppendFrames(nil, row.Stack)), func(c profile.Call) bool { return c.Origin == profile.Class })
			if len(calls) > 0 {
				place.Method, place.Line = calls[0].Name[strings.LastIndexByte(calls[0].Name, '.')+1:], int(calls[0].Line)
			}
			weight := row.Weight
			if event == profile.Wall {
				weight = 0
			}
			sums[place] = sum{sums[place].Count + int64(row.Count), sums[place].Weight + weight}
		}
	}
	return sums
}

// compareTops allows for the JDK's rounding of each wait to a nanosecond. And the JDK's tool finds no stack that is
// in the chunk before its event, so of a thread with such an event only the totals are compared.
func compareTops(t *testing.T, want, got map[top]sum) {
	t.Helper()
	merged := func(sums map[top]sum) map[top]sum {
		kept := map[top]sum{}
		for place, part := range sums {
			if stackless := (top{Event: place.Event, TID: place.TID}); want[stackless].Count > got[stackless].Count {
				place = stackless
			}
			kept[place] = sum{kept[place].Count + part.Count, kept[place].Weight + part.Weight}
		}
		return kept
	}
	same := cmp.Comparer(func(a, b sum) bool { return a.Count == b.Count && max(a.Weight-b.Weight, b.Weight-a.Weight) <= a.Count })
	if diff := cmp.Diff(merged(want), merged(got), same); diff != "" || len(want) < 4 {
		t.Errorf("of %d places:\n%s", len(want), diff)
	}
}

func hasMethod(r *profile.Recording, event profile.Event, want profile.Method) bool {
	methods, _ := query.TopMethods(r, r.Whole(event))
	return slices.ContainsFunc(methods, func(m query.MethodCost) bool { return *m.Method == want })
}

// innermost returns the two innermost frames of an event's stacks.
func innermost(r *profile.Recording, event profile.Event) (pairs [][2]string) {
	for _, row := range r.Rows(r.Whole(event)) {
		if calls := r.Calls(r.AppendFrames(nil, row.Stack)); len(calls) > 1 {
			pairs = append(pairs, [2]string{calls[0].Name, calls[1].Name})
		}
	}
	return pairs
}

func everSeen(r *profile.Recording, matches func(*profile.ThreadReport, *profile.ThreadInfo) bool) bool {
	return slices.ContainsFunc(r.Moments, func(moment profile.Moment) bool {
		report, _ := r.ThreadsAt(moment.End())
		return report != nil && slices.ContainsFunc(report.Threads, func(t profile.ThreadInfo) bool { return matches(report, &t) })
	})
}

func checkClaims(t *testing.T, claims map[string]bool) {
	t.Helper()
	for claim, holds := range claims {
		if !holds {
			t.Errorf("the recording lacks %s", claim)
		}
	}
}

var compute = profile.Method{Name: "Flight.compute", Descriptor: "()V", File: "Flight.java"}

func TestRecordingsOfEveryJDKReadAsTheJDKReadsThem(t *testing.T) {
	t.Parallel()
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		path := filepath.Join(t.TempDir(), "flight.jfr")
		// The start of a second recording ends a chunk.
		fly(t, jdk, "-Dshop.password=hunter2", "-XX:StartFlightRecording=settings=profile,filename="+path,
			"-XX:StartFlightRecording=settings=profile,delay=1s")
		r := open(t, path)
		want, got, trimmed := topsByTheJDK(t, jdk, path, 10*time.Millisecond, false), topsOf(r), map[int]bool{}
		for place, printed := range want { // each thread's first allocation sample may weigh less
			if read := got[place]; place.Event == profile.Alloc && read.Count == printed.Count && read.Weight < printed.Weight && !trimmed[place.TID] {
				want[place], trimmed[place.TID] = read, true
			}
		}
		compareTops(t, want, got)
		data, _ := os.ReadFile(path)
		reports, _ := json.Marshal(r.Reports)
		vitals, collections := profile.MergeVitals(r.Moments), jfrPrint(t, jdk, path, "jdk.GarbageCollection")
		checkClaims(t, map[string]bool{
			"several chunks":   bytes.Count(data, []byte(Magic)) > 1,
			"the JVM's name":   r.Target.Name == "Flight" && strings.HasPrefix(strings.TrimPrefix(r.Target.JDK, "1."), fmt.Sprint(jdk.Major)),
			"the method":       hasMethod(r, profile.CPU, compute),
			"a lambda's name":  hasMethod(r, profile.Lock, profile.Method{Name: "Flight$$Lambda.run", Descriptor: "()V"}),
			"the class":        hasMethod(r, profile.Alloc, profile.Method{Name: "byte[]", Origin: profile.Class}),
			"the cut stacks":   hasMethod(r, profile.Lock, profile.TooDeep.Method()) && r.Status.TotalUnfinished() > 0,
			"a thread's name":  slices.ContainsFunc(r.Threads, func(t profile.Thread) bool { return t.Name == "worker-注文" }),
			"the warning":      strings.Contains(r.Status.Problem, "biased") && !strings.Contains(r.Status.Problem, "unfinished"),
			"the collections":  vitals.Heap.Collections == len(collections) && vitals.Heap.Paused > 0 && vitals.Heap.Live > 0,
			"the heap":         vitals.Heap.Max > 60<<20 && vitals.Heap.Max <= 64<<20 && vitals.Heap.Used > 0,
			"the threads":      vitals.Threads.Total >= 9 && vitals.Threads.Blocked > 0,
			"the masked value": bytes.Contains(reports, []byte("shop.password")) && !bytes.Contains(reports, []byte("hunter2")),
			"a socket's peer": everSeen(r, func(_ *profile.ThreadReport, t *profile.ThreadInfo) bool {
				return t.Name == "caller" && t.Stall.On == profile.OnSocket && strings.HasPrefix(t.Stall.Peer, "127.0.0.1:")
			}),
		})
	})
}

func TestRecordingOfAsyncProfilerReadsAsTheJDKReadsIt(t *testing.T) {
	t.Parallel()
	jdk, path := testjvm.JDKs(t)[0], filepath.Join(t.TempDir(), "async.jfr")
	fly(t, jdk, "-agentpath:"+testjvm.AsyncProfiler(t)+"=start,event=itimer,interval=2ms,wall=50ms,alloc=64k,lock=1ms,nativemem=1k,file="+path)
	r := open(t, path)
	compareTops(t, topsByTheJDK(t, testjvm.Newest(t), path, 2*time.Millisecond, true), topsOf(r))
	var samples, weight int64
	for _, row := range r.Rows(r.Whole(profile.Wall)) {
		samples, weight = samples+int64(row.Count), weight+row.Weight
	}
	leaked := query.NewProfile(r, r.Whole(profile.NativeAlloc), query.Shape{}).Search(func(m *profile.Method) bool { return m.Name == "java.util.zip.Deflater.init" })
	checkClaims(t, map[string]bool{
		"the method":          hasMethod(r, profile.CPU, compute),
		"native code":         hasMethod(r, profile.Wall, profile.Method{Name: "JVM_Sleep", File: "libjvm.so", Origin: profile.Native}) || jdk.Major > 17,
		"the wall's period":   samples > 0 && weight == samples*int64(50*time.Millisecond),
		"the ten leaks alone": leaked > 10*200_000 && leaked < 12*300_000,
		"its good name":       r.Status.Problem == "",
	})
	data, _ := os.ReadFile(path)
	if _, err := readBytes(data[:len(data)/2]); err == nil {
		t.Error("a file that was cut off before its constants gave no error")
	}
}

func TestUnfinishedFileOfAKilledJVM(t *testing.T) {
	t.Parallel()
	jdk, repository := testjvm.Newest(t), t.TempDir()
	jvm := testjvm.Start(t, jdk, testjvm.Program{Main: "Flight", Flags: []string{
		"-Xmx64m", "-Xlog:jfr+startup=off", "-XX:FlightRecorderOptions:repository=" + repository,
		"-XX:StartFlightRecording:settings=profile,jdk.ThreadDump#period=1s,jdk.JavaExceptionThrow#enabled=true",
	}})
	chunks, _ := filepath.Glob(repository + "/*/*.jfr")
	testjvm.Eventually(t, func() error {
		data, _ := os.ReadFile(chunks[0])
		r, err := readBytes(data)
		if err == nil && (r.ThreadReport == nil || len(r.ThreadReport.Deadlocks) == 0) {
			err = errors.New("no deadlock was flushed")
		}
		return err
	})
	jvm.Kill()
	r := open(t, chunks[0])
	found := verdict.Over(r)
	checkClaims(t, map[string]bool{
		"the exceptions":      slices.Contains(innermost(r, profile.Exception), [2]string{"java.lang.IllegalArgumentException", "Flight.compute"}),
		"the threads' starts": hasMethod(r, profile.ThreadStart, profile.Method{Name: "Flight.main", Descriptor: "([Ljava/lang/String;)V", File: "Flight.java"}),
		"the method":          hasMethod(r, profile.CPU, compute),
		"the warning":         strings.Contains(r.Status.Problem, "unfinished"),
		"the deadlock":        found.Worst() != nil && found.Worst().Rule == "deadlock" && strings.HasPrefix(found.Worst().Site, "Flight.cross(Flight.java:"),
	})

	data, _ := os.ReadFile(chunks[0])
	cut, err := readBytes(data[:len(data)-len(data)/50])
	if err != nil || !hasMethod(cut, profile.CPU, compute) {
		t.Errorf("a file that lacks its end: %v", err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		damaged := slices.Clone(data)
		for range 1 + random.IntN(4) {
			damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		}
		useFully(t, damaged)
	}
}

// useFully does what readers do with a file that was accepted.
func useFully(t testing.TB, data []byte) {
	r, err := readBytes(data)
	if err != nil {
		return
	}
	must(t, r.Validate())
	_, err = json.Marshal([]any{r.Reports, r.Moments[0].Vitals, r.Moments[len(r.Moments)-1].Vitals, r.Start, r.Sampled})
	must(t, err)
	verdict.At(r, r.End())
}

func FuzzRead(f *testing.F) {
	f.Add(written(shop()))
	f.Add(slices.Repeat(written(shop()), 2))
	f.Fuzz(func(t *testing.T, data []byte) { useFully(t, data) })
}

func TestEveryChangedByteIsSafe(t *testing.T) {
	good := written(shop())
	for i := range good {
		damaged := slices.Clone(good)
		damaged[i] ^= []byte{0x01, 0x06, 0xc0}[i%3]
		useFully(t, damaged)
	}
}

func TestTypesThatNestWithoutEndAreRefused(t *testing.T) {
	var d decoder
	loop, wide := &class{}, &class{}
	loop.fields = []field{{class: loop}}
	for range maxNesting - 1 {
		wide = &class{fields: slices.Repeat([]field{{class: wide}}, 100)}
	}
	for _, c := range []*class{loop, wide} {
		d = (decoder{effort: 1 << 20})
		if d.skip(c, []byte{1}, 0) != nil && d.err == nil {
			t.Error("no error")
		}
	}
}
