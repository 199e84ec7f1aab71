package jfr

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/profile/query"
	"jtop/internal/secret"
	"jtop/internal/testing/testjvm"
)

const period = 10_000_000

var shopStart = time.Unix(1_700_000_000, 0)

// shop is two seconds with every kind of event and frame.
func shop() *profile.Recording {
	r := history.NewRecorder(shopStart)
	r.Target = profile.Target{PID: 42, Name: "com.acme.Shop", JDK: "21.0.10"}
	r.HeapReport = &profile.HeapReport{Collections: []profile.Collection{
		{Time: shopStart.Add(time.Second / 2), Kind: "Young", Cause: "Allocation Failure", Count: 1, Pauses: 1, Paused: time.Millisecond, Freed: 9, After: 5},
	}}
	main := r.Thread(profile.Thread{Name: "main", TID: 7})
	java := func(name string, line int32, tier profile.Tier) profile.FrameID {
		return r.Frame(profile.Frame{Method: r.Method(profile.Method{Name: name, Descriptor: "(I)V", File: "Shop.kt"}), Line: line, BCI: 3, Tier: tier})
	}
	plain := func(name string, origin profile.Origin) profile.FrameID {
		return r.PlainFrame(profile.Method{Name: name, Origin: origin})
	}
	add := func(event profile.Event, count uint32, weight int64, frames ...profile.FrameID) {
		r.Add(profile.Key{Stack: r.Stack(frames), Thread: main, Event: event}, count, weight)
	}
	root := java("com.acme.Shop.main", 10, profile.Interpreted)
	for second := range 2 {
		add(profile.CPU, 3, 3*period, java("com.acme.Cart.total", 41, profile.C2), root)
		add(profile.CPU, 1, 2*period, plain("vfs_write", profile.Kernel), plain("write", profile.Native), r.PlainFrame(profile.TooDeep.Method()))
		add(profile.Wall, 1, 100*period, root)
		add(profile.Lock, 2, period, plain("com.acme.Cart", profile.Class), root)
		add(profile.Alloc, 4, 4096, plain("byte[]", profile.Class), root)
		add(profile.Live, 1, 512, plain("java.lang.String[][]", profile.Class), root)
		add(profile.PageFaults, 1, 100, plain("itable stub", profile.Stub), root)
		r.Seal(second + 1)
	}
	return r.Recording()
}

func written(r *profile.Recording) []byte {
	parts := []Part{{r.Whole(profile.CPU), period}}
	for _, event := range r.RecordedEvents() {
		if event != profile.CPU {
			parts = append(parts, Part{r.Whole(event), period})
		}
	}
	var file bytes.Buffer
	if err := Write(&file, r, parts); err != nil {
		panic(err)
	}
	return file.Bytes()
}

func contents(r *profile.Recording) map[string]sum {
	sums := map[string]sum{}
	for _, event := range r.RecordedEvents() {
		for i, row := range r.Rows(r.Whole(event)) {
			key := fmt.Sprint(event, row.State, r.Threads[row.Thread], r.Calls(r.AppendFrames(nil, row.Stack)))
			if !event.Info().Level {
				key += fmt.Sprint(" at ", r.Moments[i].Second)
			}
			sums[key] = sum{sums[key].Count + int64(row.Count), sums[key].Weight + row.Weight}
		}
	}
	return sums
}

func TestWrittenFilesReadBackTheSame(t *testing.T) {
	check := func(t interface{ Fatal(...any) }, want *profile.Recording) *profile.Recording {
		got, err := readBytes(written(want))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(contents(want), contents(got)); diff != "" {
			t.Fatal(diff)
		}
		return got
	}
	if got, want := check(t, shop()), shop(); got.Target != want.Target || !cmp.Equal(got.HeapReport.Collections, want.HeapReport.Collections) {
		t.Errorf("got %+v with %+v", got.Target, got.HeapReport.Collections)
	}
	rapid.Check(t, func(t *rapid.T) {
		r, name := history.NewRecorder(shopStart), rapid.StringN(1, 6, -1)
		for second := range rapid.IntRange(0, 3).Draw(t, "seconds") {
			for range rapid.IntRange(0, 5).Draw(t, "rows") {
				var frames []profile.FrameID
				for _, method := range rapid.SliceOfN(name, 0, 4).Draw(t, "stack") {
					frames = append(frames, r.PlainFrame(profile.Method{Name: method, Origin: profile.Origin(rapid.IntRange(0, 4).Draw(t, "origin"))}))
				}
				r.Add(profile.Key{
					Stack: r.Stack(frames), Thread: r.Thread(profile.Thread{Name: name.Filter(hasNoSecret).Draw(t, "thread"), TID: rapid.IntRange(0, 2).Draw(t, "tid")}),
					Event: profile.Event(rapid.IntRange(0, len(profile.EventNames())).Draw(t, "event")), State: profile.State(rapid.IntRange(0, 5).Draw(t, "state")),
				}, rapid.Uint32Range(0, 50).Draw(t, "count"), rapid.Int64Range(1, 30*period).Draw(t, "weight"))
			}
			r.Seal(second + 1)
		}
		check(t, r.Recording())
	})
}

func writeShop(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "shop.jfr")
	must(t, os.WriteFile(path, written(shop()), 0o600))
	return path
}

func TestTheJDKReadsWrittenFiles(t *testing.T) {
	t.Parallel()
	path := writeShop(t)
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		run := func(args ...string) string {
			output, err := exec.CommandContext(t.Context(), jdk.Tool("jfr"), append(args, path)...).CombinedOutput()
			if err != nil {
				t.Fatalf("jfr %v: %v\n%s", args, err, output)
			}
			return strings.Join(strings.Fields(string(output)), " ")
		}
		listing := run("print")
		for want, count := range map[string]int{
			"jdk.ExecutionSample {": 10, "com.acme.Cart.total(int) line: 41": 6, "objectClass = byte[]": 2, "weight = 4.0 kB": 2,
			"duration = 10.0": 2, "jdk.GarbageCollection {": 1,
		} {
			if got := strings.Count(listing, want); got != count {
				t.Errorf("%q is there %d times, want %d:\n%s", want, got, count, listing)
			}
		}
		if jdk == testjvm.Newest(t) && jdk.Major >= 21 {
			if view := run("view", "hot-methods"); !strings.Contains(view, "com.acme.Cart.total(int) 6 60") {
				t.Error(view)
			}
		}
	})
}

func TestMissionControlReadsWrittenFiles(t *testing.T) {
	t.Parallel()
	jvm := testjvm.Launch(t, testjvm.Newest(t), testjvm.Program{Main: "MissionControl", Args: []string{writeShop(t)}, ClassPath: []string{
		testjvm.Maven(t, "org.openjdk.jmc:common:9.1.2"), testjvm.Maven(t, "org.openjdk.jmc:flightrecorder:9.1.2"),
		testjvm.Maven(t, "org.owasp.encoder:encoder:1.2.3"), testjvm.Maven(t, "at.yawk.lz4:lz4-java:1.10.2"),
	}})
	got := map[string]int{}
	for line := jvm.ReadLine(); line != "end"; line = jvm.ReadLine() {
		got[line]++
	}
	for line, want := range map[string]int{
		"jdk.ExecutionSample 1700000001 main;com.acme.Cart.total(int):41;com.acme.Shop.main(int):10": 3,
		"jdk.JavaMonitorEnter 1700000000 main;com.acme.Shop.main(int):10":                            1,
		"jdk.ObjectAllocationSample 1700000001 main;com.acme.Shop.main(int):10":                      1,
		"profiler.WallClockSample 1700000001 -;com.acme.Shop.main(int):10":                           1,
	} {
		if got[line] != want {
			t.Errorf("%s is there %d times, want %d: %v", line, got[line], want, got)
		}
	}
}

// later returns a chunk as if it had been recorded some time later.
func later(chunk []byte, by time.Duration) []byte {
	const startField = 32
	chunk = slices.Clone(chunk)
	binary.BigEndian.PutUint64(chunk[startField:], binary.BigEndian.Uint64(chunk[startField:])+uint64(by))
	return chunk
}

func TestStackInTheChunkBefore(t *testing.T) {
	r := shop()
	first := written(r)
	// The pool of stacks comes first, and becomes an event of no known type.
	second := later(first, 2*time.Second)
	for at, d := headerSize, (decoder{}); ; {
		size, rest := d.varint(second[at:])
		if rest[0] == checkpointEvent {
			rest[0] = 127
			break
		}
		at += int(size)
	}
	for gap, want := range map[time.Duration]int64{0: 12 * period, time.Hour: 6 * period} {
		got, err := readBytes(slices.Concat(first, later(second, gap)))
		must(t, err)
		if methods, _ := query.TopMethods(got, got.Whole(profile.CPU)); methods[0].Self != want {
			t.Errorf("after a gap of %v, %s has %d, want %d", gap, methods[0].Name, methods[0].Self, want)
		}
	}
}

func TestChunksInAnyOrderAndFarApartKeepTheirTotals(t *testing.T) {
	chunk := written(shop())
	r, err := readBytes(slices.Concat(chunk, later(chunk, 30*24*time.Hour), later(chunk, -time.Hour), chunk[:100]))
	must(t, err)
	must(t, r.Validate())
	_, total := query.TopMethods(r, r.Whole(profile.CPU))
	_, live := query.TopMethods(r, r.Whole(profile.Live))
	if total != 30*period || live != 512 || len(r.Moments) > maxMoments+2 || !r.Sampled.From.Equal(shopStart.Add(-time.Hour)) {
		t.Errorf("got %d of CPU and %d live, in %d moments from %v", total, live, len(r.Moments), r.Sampled.From)
	}
	if !strings.Contains(r.Status.Problem, "last 100 bytes are left out") {
		t.Errorf("got the note %q", r.Status.Problem)
	}
}

func hasNoSecret(name string) bool { return secret.Name(name) == name }
