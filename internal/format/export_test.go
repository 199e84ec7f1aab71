package format

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	reference "github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"jtop/internal/format/limits"
	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/profile/history"
	"jtop/internal/secret"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const (
	tick        = 10_000_000 // the period at 100 Hz
	hostileName = "a;b\n\x1b[31m</script><img src=x onerror=\"document.title='hacked'\">{{data}} 注文🚀"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// addStack adds a row whose frames, given root first, are Java methods.
func addStack(r *history.Recorder, key profile.Key, count uint32, weight int64, names ...string) {
	var frames []profile.FrameID
	for _, name := range slices.Backward(names) {
		frames = append(frames, r.PlainFrame(profile.Method{Name: name}))
	}
	key.Stack = r.Stack(frames)
	r.Add(key, count, weight)
}

// shop is two seconds of a small program, with every origin and a hostile name.
func shop() *profile.Recording {
	r := history.NewRecorder(time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC))
	r.Target = profile.Target{PID: 4242, Name: "com.acme.Shop", JDK: "21.0.10", Collector: "G1"}
	r.Status = profile.Status{Mode: profile.Attached, Hz: 100, Lost: map[string]uint64{"ring full": 2}}
	main, odd := r.Thread(profile.Thread{Name: "main", TID: 7}), r.Thread(profile.Thread{Name: hostileName, TID: 8})
	java := func(name string, line int32, tier profile.Tier) profile.FrameID {
		method := r.Method(profile.Method{Name: name, Descriptor: "(I)V", File: "Shop.java"})
		return r.Frame(profile.Frame{Method: method, Line: line, BCI: line * 2, Tier: tier, Approximate: tier == profile.C2})
	}
	plain := func(name string, origin profile.Origin) profile.FrameID {
		return r.PlainFrame(profile.Method{Name: name, Origin: origin})
	}
	add := func(event profile.Event, thread profile.ThreadID, count uint32, each int64, frames ...profile.FrameID) {
		r.Add(profile.Key{Stack: r.Stack(frames), Thread: thread, Event: event}, count, int64(count)*each)
	}
	root := java("com.acme.Shop.main", 10, profile.Interpreted)
	for second := range 2 {
		add(profile.CPU, main, 20, tick, java("com.acme.Cart.total", 41, profile.C2), root)
		add(profile.CPU, main, 10, tick, java("com.acme.Cart.total", 42, profile.C1), root)
		add(profile.CPU, main, 10, tick, plain("vfs_write", profile.Kernel), plain("write", profile.Native), java("com.acme.Log.<init>", 5, profile.Inlined), root)
		add(profile.CPU, odd, 5, tick, java(hostileName, 1, profile.C2), root)
		add(profile.CPU, odd, 5, tick, plain("itable stub", profile.Stub), r.PlainFrame(profile.BadStub.Method()))
		add(profile.Alloc, main, 4, 1024, plain("byte[]", profile.Class), root)
		r.Vitals.Threads = profile.ThreadVitals{CPU: 50, AppCPU: 48, GCCPU: 2, Total: 12, Running: 1, Waiting: 11}
		r.Vitals.Heap = profile.HeapVitals{Used: 1 << 20, Committed: 2 << 20, Max: 4 << 20, RSS: 8 << 20, Allocated: 4096, Collections: 1}
		r.AddThreads(second+1, &profile.ThreadReport{
			Threads: []profile.ThreadInfo{{
				Thread: r.Threads[main], ThreadRates: profile.ThreadRates{User: float64(40 + second), System: 2, RunQueue: 3, Allocation: 4096},
				Role: profile.AppThread, State: profile.Blocked, Java: &profile.JavaThread{ID: 1, State: "BLOCKED"}, Stack: 1, Lock: 1,
			}},
			Locks: []profile.LockInfo{{Kind: profile.MonitorEnter, Class: "Cart", Address: 0x7f00_0000_1000, Owner: 8}},
		}, []profile.StackID{r.Stack([]profile.FrameID{root})})
		r.Seal(second + 1)
	}
	return r.Recording()
}

func render(t testing.TB, formatName string, r *profile.Recording, options export.Options) []byte {
	t.Helper()
	format, err := Named(formatName)
	must(t, err)
	var out bytes.Buffer
	must(t, format.Write(&out, r, options))
	return out.Bytes()
}

func readBytes(data []byte) (*profile.Recording, error) {
	c, err := unpack(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	return readAll([]content{c})
}

// stacksOf returns an event's weights by thread and stack.
func stacksOf(r *profile.Recording, event profile.Event) map[string]int64 {
	weights := map[string]int64{}
	for _, row := range r.Rows(r.Whole(event)) {
		stack := fmt.Sprint(r.Threads[row.Thread].Name, "/", r.Threads[row.Thread].TID)
		for _, call := range slices.Backward(r.Calls(r.AppendFrames(nil, row.Stack))) {
			stack += fmt.Sprintf(" %s:%d:%d", call.Name, call.Line, call.Origin)
		}
		weights[stack] += row.Weight
	}
	return weights
}

func golden(t *testing.T, name string, got []byte) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		must(t, os.WriteFile(path, got, 0o644))
	}
	want, err := os.ReadFile(path)
	must(t, err)
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Errorf("%s differs (-want +got); -update accepts it:\n%s", name, diff)
	}
}

func TestGoldenFiles(t *testing.T) {
	r := shop()
	cpu := export.Options{Query: r.Whole(profile.CPU)}
	golden(t, "shop.collapsed", render(t, "collapsed", r, cpu))
	golden(t, "shop-threads.collapsed", render(t, "collapsed", r, export.Options{Query: cpu.Query, Threads: true}))
	golden(t, "shop-alloc.collapsed", render(t, "collapsed", r, export.Options{Query: r.Whole(profile.Alloc)}))
	findings := regexp.MustCompile(`(?s)(== Findings =+\n)\ncritical .*?(\n== )`) // whose words have tests of their own
	golden(t, "shop.txt", findings.ReplaceAll(render(t, "text", deadlockedShop(), cpu), []byte("$1$2")))
	golden(t, "shop.speedscope.json", render(t, "speedscope", r, cpu))

	parsed, err := reference.ParseData(render(t, "pprof", r, cpu))
	must(t, err)
	if parsed.TimeNanos != r.Start.UnixNano() {
		t.Errorf("pprof's time is %d", parsed.TimeNanos)
	}
	parsed.TimeNanos = 0 // it would be printed in the local zone
	golden(t, "shop.pprof.txt", []byte(strings.ReplaceAll(parsed.String(), hostileName, "HOSTILE")))
}

func TestEveryFormatTakesEveryEventAndNone(t *testing.T) {
	for _, r := range []*profile.Recording{shop(), history.NewRecorder(time.Now()).Recording()} {
		for event := profile.CPU; event.Valid(); event++ {
			options := export.Options{Query: r.Whole(event), Threads: true}
			if _, err := reference.ParseData(render(t, "pprof", r, options)); err != nil {
				t.Errorf("pprof of %v: %v", event, err)
			}
			if data := render(t, "speedscope", r, options); !json.Valid(data) {
				t.Errorf("speedscope of %v: %s", event, data)
			}
			for _, name := range []string{"collapsed", "text", "html"} {
				if data := render(t, name, r, options); bytes.ContainsRune(data, '\x1b') || bytes.Contains(data, []byte("NaN")) {
					t.Errorf("%s of %v: %q", name, event, data)
				}
			}
		}
	}
}

func TestCollapsedCountsStayInProportion(t *testing.T) {
	type row struct {
		count  uint32
		weight int64
	}
	for name, test := range map[string]struct {
		event profile.Event
		a, b  row
		want  string
	}{
		"one rate":             {profile.CPU, row{3, 3 * tick}, row{1, tick}, "a 3\nb 1\n"},
		"rate lowered":         {profile.CPU, row{1, tick / 10}, row{2, 2 * tick}, "a 1\nb 20\n"},
		"one look at a waiter": {profile.Wall, row{100, 100 * tick}, row{1, 100 * tick}, "a 100\nb 100\n"},
		"long and short waits": {profile.Lock, row{1, 90 * tick}, row{10, 10 * tick}, "a 90\nb 10\n"},
		"bytes":                {profile.Alloc, row{1, 4096}, row{8, 128}, "a 4096\nb 128\n"},
	} {
		r := history.NewRecorder(time.Time{})
		r.Status.Hz = 100
		key := profile.Key{Event: test.event, Thread: r.Thread(profile.Thread{})}
		addStack(r, key, test.a.count, test.a.weight, "a")
		addStack(r, key, test.b.count, test.b.weight, "b")
		recording := r.Recording()
		if got := string(render(t, "collapsed", recording, export.Options{Query: recording.Whole(test.event)})); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func randomRecording(t *rapid.T) *profile.Recording {
	r := history.NewRecorder(time.Unix(1_700_000_000, 0))
	name := rapid.OneOf(rapid.SampledFrom([]string{"a.B.c", "a.B.d", hostileName}), rapid.StringN(1, 8, -1))
	for second := range rapid.IntRange(0, 3).Draw(t, "seconds") {
		for range rapid.IntRange(0, 5).Draw(t, "rows") {
			thread := r.Thread(profile.Thread{Name: name.Filter(func(name string) bool { return secret.Name(name) == name }).Draw(t, "thread"), TID: rapid.IntRange(0, 2).Draw(t, "tid")})
			key := profile.Key{Thread: thread, Event: profile.Event(rapid.IntRange(0, len(profile.EventNames())).Draw(t, "event"))}
			addStack(r, key, 1, rapid.Int64Range(1, 1<<50).Draw(t, "weight"), rapid.SliceOfN(name, 0, 4).Draw(t, "stack")...)
		}
		r.Seal(second + 1)
	}
	return r.Recording()
}

func TestSnapshotKeepsEverything(t *testing.T) {
	check := func(want *profile.Recording) string {
		got, err := readBytes(render(t, "jtop", want, export.Options{}))
		must(t, err)
		history := &want.ThreadHistory // a file has no open spans apart
		history.Spans, history.Open = slices.Concat(history.Spans, history.Open), nil
		return cmp.Diff(want, got, cmpopts.EquateEmpty())
	}
	if diff := check(shop()); diff != "" {
		t.Error(diff)
	}
	rapid.Check(t, func(t *rapid.T) {
		if diff := check(randomRecording(t)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestPprofKeepsStacksThreadsAndWeights(t *testing.T) {
	check := func(want *profile.Recording) error {
		for _, event := range want.RecordedEvents() {
			got, err := readBytes(render(t, "pprof", want, export.Options{Query: want.Whole(event)}))
			must(t, err)
			if !maps.Equal(stacksOf(got, event), stacksOf(want, event)) {
				return fmt.Errorf("%v: got %v, want %v", event, stacksOf(got, event), stacksOf(want, event))
			}
		}
		return nil
	}
	must(t, check(shop()))
	rapid.Check(t, func(t *rapid.T) {
		if err := check(randomRecording(t)); err != nil {
			t.Fatal(err)
		}
	})
}

func TestCollapsedReadsBackUnchanged(t *testing.T) {
	r := shop()
	written := render(t, "collapsed", r, export.Options{Query: r.Whole(profile.CPU), Threads: true})
	imported, err := readBytes(written)
	must(t, err)
	if again := render(t, "collapsed", imported, export.Options{Query: imported.Whole(profile.Samples), Threads: true}); !bytes.Equal(again, written) {
		t.Errorf("got\n%s\nwant\n%s", again, written)
	}
	if lines := strings.Count(string(written), "\n"); lines != 5 || !bytes.Contains(written, []byte(";com.acme.Cart.total;[com.acme.Cart.total or inlined] 40\n")) {
		t.Errorf("got\n%s", written)
	}
}

func TestSmallSnapshotOfHugeStacksIsNotSpelledOut(t *testing.T) {
	r := history.NewRecorder(time.Time{})
	deep := r.Stack(slices.Repeat([]profile.FrameID{r.PlainFrame(profile.Method{Name: "a"})}, profile.MaxDepth))
	for tid := range limits.MaxStackFrames/profile.MaxDepth + 1 {
		r.Add(profile.Key{Stack: deep, Thread: r.Thread(profile.Thread{TID: tid})}, 1, 1)
	}
	recording := r.Recording()
	options := export.Options{Query: recording.Whole(profile.CPU), Threads: true}
	if err := Collapsed.Write(io.Discard, recording, options); err == nil || !strings.Contains(err.Error(), "frames in all") {
		t.Errorf("got %v", err)
	}
	render(t, "jtop", recording, options)
}
