package format

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	reference "github.com/google/pprof/profile"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"jtop/internal/format/collapsed"
	"jtop/internal/format/limits"
	"jtop/internal/format/pprof"
	"jtop/internal/format/snapshot"
	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/profile/query"
)

func gzipped(data string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, data)
	w.Close()
	return packed.String()
}

func wantRefusal(t *testing.T, name, data, want string) {
	t.Helper()
	if _, err := readBytes([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want an error with %q", name, err, want)
	}
}

func TestCollapsedAsPeopleSaveIt(t *testing.T) {
	const clean = "[pool;1 tid=7];a.B.c;read 3\n[tid=8];a.B.c 2\na.B.c;wörk 1 1\n"
	want := map[string]int64{"pool;1/7 a.B.c:0:0 read:0:2": 3, "/8 a.B.c:0:0": 2, "[all threads]/0 a.B.c:0:0 wörk 1:0:2": 1}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	must(t, err)
	for name, data := range map[string]string{
		"clean":         clean,
		"CRLF":          strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":            strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":           "\ufeff" + clean,
		"UTF-16":        utf16,
		"blank lines":   "\n" + strings.ReplaceAll(clean, "\n", "  \n\t\n"),
		"no last break": strings.TrimSpace(clean),
		"comment":       "# taken on host 7\n" + clean,
		"tab and .0":    strings.Replace(clean, " 3", "\t3.0", 1),
		"gzip":          gzipped("\ufeff" + clean),
	} {
		r, err := readBytes([]byte(data))
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := stacksOf(r, profile.Samples); !maps.Equal(got, want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestFramesOfOtherTools(t *testing.T) {
	call := func(name string, origin profile.Origin, tier profile.Tier, line int32) profile.Call {
		return profile.Call{Method: profile.Method{Name: name, Origin: origin}, Tier: tier, Line: line}
	}
	for frame, want := range map[string]profile.Call{
		"java/util/HashMap.hash_[i]":          call("java.util.HashMap.hash", profile.Java, profile.Inlined, 0),
		"com/acme/Cart.<init>:41_[0]":         call("com.acme.Cart.<init>", profile.Java, profile.Interpreted, 41),
		"a/b/c.d_[1]":                         call("a.b.c.d", profile.Java, profile.C1, 0),
		"Shop$$Lambda$14.0x0000800c0.run_[j]": call("Shop$$Lambda.run", profile.Java, profile.C2, 0),
		"java/lang/Thread.run":                call("java.lang.Thread.run", profile.Java, profile.NoTier, 0),
		"tcp_write.isra.0_[k]":                call("tcp_write.isra.0", profile.Kernel, profile.NoTier, 0),
		"byte[]_[k]":                          call("byte[]", profile.Class, profile.NoTier, 0),
		"java.lang.String_[i]":                call("java.lang.String", profile.Class, profile.NoTier, 0),
		"/usr/lib/libX11.so":                  call("/usr/lib/libX11.so", profile.Native, profile.NoTier, 0),
		"net/http.Serve:12":                   call("net/http.Serve:12", profile.Native, profile.NoTier, 0),
		"G1CMTask::drain":                     call("G1CMTask::drain", profile.Native, profile.NoTier, 0),
		"Interpreter_[j]":                     call("Interpreter", profile.Stub, profile.NoTier, 0),
		"LCart:::total":                       call("Cart.total", profile.Java, profile.NoTier, 0),
		"int com.acme.Cart.total_[j]":         call("com.acme.Cart.total", profile.Java, profile.C2, 0),
		"clojure/core$map.invoke":             call("clojure.core$map.invoke", profile.Java, profile.NoTier, 0),
		"jdk/proxy2/$Proxy71.find":            call("jdk.proxy.$Proxy.find", profile.Java, profile.NoTier, 0),
		"[unknown_Java]":                      call("[unknown_Java]", profile.Marker, profile.NoTier, 0),
	} {
		if got := collapsed.ParseFrame(frame); got != want {
			t.Errorf("%s: got %+v, want %+v", frame, got, want)
		}
	}
}

func TestBadCollapsedFilesAreRefused(t *testing.T) {
	for data, want := range map[string]string{
		"":                                    "empty",
		"\n# nothing\n":                       "no stacks",
		"a;b 1\r\n\r\na;c\r\n":                `line 3: "a;c"`,
		"a 1\nb -2\n":                         "line 2",
		"a 1,5\n":                             "line 1",
		"a NaN\n":                             "line 1",
		"7\n8\n":                              "no stacks",
		"--- heapz 1 ---\nformat = java\n":    "legacy Java profile",
		"a 99999999999999999999\n":            "line 1",
		"a 1\nb 4611686018427387903\n":        "line 2: the values are too large",
		"a 1 2\nb 3 4\nc 0 1\nd 2 2\ne 1 0\n": "two counts",
		"<!DOCTYPE html>\n":                   limits.ReadableFormats,
		"FLR\x00\x00\x02":                     "JFR",
		"\x7fELF\x02\x01\x01\x00":             limits.ReadableFormats,
		gzipped("a 1\nb 2\n")[:20]:            "cut off",
		gzipped(gzipped("a 1\n")):             "packed twice",
		strings.Repeat("a;", 40_000) + "a 1":  "line 1: a stack is deeper",
		strings.Repeat("a", collapsed.MaxLineBytes+1): "line 1 is longer",
	} {
		wantRefusal(t, fmt.Sprintf("%.30q", data), data, want)
	}
}

func TestFilesPastTheSizeLimitAreRefused(t *testing.T) {
	sparse := filepath.Join(t.TempDir(), "large.collapsed")
	must(t, os.WriteFile(sparse, nil, 0o644))
	must(t, os.Truncate(sparse, limits.MaxBytes+1))
	if _, err := Open(sparse); err == nil || !strings.Contains(err.Error(), "limit of 1024 MiB") {
		t.Errorf("a large file: %v", err)
	}
	wantRefusal(t, "gzip", strings.Repeat(gzipped(strings.Repeat("a 1\n", 1<<18)), 1025), "limit of 1024 MiB")
	wantRefusal(t, "pprof", strings.Repeat("\x12\x00", pprof.MaxRecords+1), "pprof records")

	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	_, err := w.CreateRaw(&zip.FileHeader{Name: "manifest.json", Method: zip.Deflate, UncompressedSize64: 1 << 40})
	must(t, err)
	must(t, w.Close())
	wantRefusal(t, "zip", archive.String(), "limit of 1024 MiB")
}

func TestNoFieldHidesPprofRecordsFromTheLimit(t *testing.T) {
	const records = 10_000
	for _, skipped := range []string{"\x00\x00", "\xfd\x01\xff\xff\xff\xff", "\xf8\x01" + strings.Repeat("\xff", 9) + "\x7f"} {
		data := []byte(skipped + strings.Repeat("\x12\x00", records))
		if allocations := testing.AllocsPerRun(1, func() { _, _ = pprof.Read(data) }); allocations >= records {
			t.Errorf("the records after %q were decoded, though not counted", skipped)
		}
	}
}

func TestPprofOfOtherTools(t *testing.T) {
	mapping := &reference.Mapping{ID: 1, Start: 0x1000, Limit: 0x9000, File: "/lib/libz.so.1"}
	inner, outer := &reference.Function{ID: 1, Name: "a/B.inner"}, &reference.Function{ID: 2, Name: "a/B.outer"}
	stack := []*reference.Location{
		{ID: 1, Mapping: mapping, Address: 0x1234},
		{ID: 2, Line: []reference.Line{{Function: inner, Line: 3}, {Function: outer, Line: 9}}},
	}
	encode := func(value int64, types ...*reference.ValueType) []byte {
		sample := &reference.Sample{Location: stack, Label: map[string][]string{"thread_name": {"main"}}}
		for i := range types {
			sample.Value = append(sample.Value, value*int64(i+1))
		}
		var out bytes.Buffer
		must(t, (&reference.Profile{
			SampleType: types, Sample: []*reference.Sample{sample},
			Mapping: []*reference.Mapping{mapping}, Location: stack, Function: []*reference.Function{inner, outer},
		}).WriteUncompressed(&out))
		return out.Bytes()
	}
	cpu := &reference.ValueType{Type: "cpu", Unit: "milliseconds"}
	heap := encode(5, &reference.ValueType{Type: "alloc_space", Unit: "bytes"}, &reference.ValueType{Type: "inuse_space", Unit: "bytes"})
	for _, test := range []struct {
		data  []byte
		event profile.Event
		want  int64
	}{
		{encode(5, cpu), profile.CPU, 5_000_000},
		{heap, profile.Alloc, 5},
		{heap, profile.Live, 10},
		{encode(5, &reference.ValueType{Type: "goroutine", Unit: "count"}), profile.Samples, 5},
	} {
		r, err := readBytes(test.data)
		must(t, err)
		if got := stacksOf(r, test.event); got["main/0 a.B.outer:9:0 a.B.inner:3:0 libz.so.1+0x234:0:2"] != test.want {
			t.Errorf("%v: got %v, want %d", test.event, got, test.want)
		}
	}
	wantRefusal(t, "negative", string(encode(-5, cpu)), "negative")
	wantRefusal(t, "overflow", string(encode(1<<60, cpu)), "too large")
}

// rezip returns a snapshot with one entry changed, and all checksums right.
func rezip(t testing.TB, snapshot []byte, name string, change func([]byte) []byte) []byte {
	archive, err := zip.NewReader(bytes.NewReader(snapshot), int64(len(snapshot)))
	must(t, err)
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, entry := range archive.File {
		if entry.Name != name {
			must(t, w.Copy(entry))
			continue
		}
		file, err := entry.Open()
		must(t, err)
		data, err := io.ReadAll(file)
		must(t, err)
		changed, err := w.CreateHeader(&zip.FileHeader{Name: name})
		must(t, err)
		_, err = changed.Write(change(data))
		must(t, err)
	}
	must(t, w.Close())
	return out.Bytes()
}

func TestBadSnapshotsAreRefused(t *testing.T) {
	r := shop()
	good := render(t, "jtop", r, export.Options{})
	for _, test := range []struct{ entry, old, new, want string }{
		{"manifest.json", `"version":1`, `"version":2,"rows":"any"`, "version 2, and this jtop reads up to version 1"},
		{"manifest.json", `"nodes":`, `"nodes":99999999`, "limit of"},
		{"manifest.json", `"methods":`, `"methods":1`, "damaged"},
		{"methods.jsonl", `"origin":0`, `"origin":99`, "unknown origin"},
		{"moments.jsonl", `"second":1`, `"second":0`, "out of order"},
		{"moments.jsonl", `"rows":6`, `"rows":7`, "more rows"},
		{"reports.json", `"hz":`, `"events":["bogus"],"hz":`, "unknown event"},
		{"reports.json", `"status":`, `"threads":{"stacks":[[{"tier":99}]]},"status":`, "invalid Tier"},
		{"reports.json", `"hz":`, strings.Repeat(",", limits.MaxReportValues), "values in its reports"},
		{"facts.jsonl", `"state":3`, `"state":9`, "invalid State"},
		{"readings.bin", "\x02\x04", "\x04\x02", "out of order"},
		{"nodes.bin", "\x00\x00\x02", "\x00\x00\x00", "unknown parent"},
	} {
		bad := rezip(t, good, test.entry, func(data []byte) []byte { return bytes.Replace(data, []byte(test.old), []byte(test.new), 1) })
		wantRefusal(t, test.entry, string(bad), test.want)
	}
	for _, file := range [][]byte{good, render(t, "pprof", r, export.Options{Query: r.Whole(profile.CPU)})} {
		for length := len(zipMagic); length < len(file); length++ {
			wantRefusal(t, fmt.Sprint("cut at ", length), string(file[:length]), "cut off")
		}
	}
}

// useFully does what readers do with a file that was accepted.
func useFully(t testing.TB, data []byte) {
	r, err := readBytes(data)
	if err != nil {
		return
	}
	must(t, r.Validate())
	for _, moment := range r.Moments {
		if report, _ := r.ThreadsAt(moment.End()); report != nil && !report.Valid() {
			t.Errorf("second %d has the threads %+v", moment.End(), report)
		}
	}
	for _, event := range r.RecordedEvents() {
		for _, format := range Formats {
			must(t, format.Write(io.Discard, r, export.Options{Query: r.Whole(event), Threads: true}))
		}
	}
}

func TestChangedSnapshotsAreSafeToUse(t *testing.T) {
	good := render(t, "jtop", shop(), export.Options{})
	entries := []string{
		"manifest.json", "reports.json", "methods.jsonl", "threads.jsonl", "moments.jsonl", "frames.bin", "nodes.bin", "rows.bin",
		"facts.jsonl", "readings.bin", "stays.bin",
	}
	rapid.Check(t, func(random *rapid.T) {
		useFully(t, rezip(t, good, rapid.SampledFrom(entries).Draw(random, "entry"), func(data []byte) []byte {
			data[rapid.IntRange(0, len(data)-1).Draw(random, "at")] = rapid.Byte().Draw(random, "byte")
			return data
		}))
	})
}

func FuzzOpen(f *testing.F) {
	r := shop()
	options := export.Options{Query: r.Whole(profile.CPU), Threads: true}
	packed, err := gzip.NewReader(bytes.NewReader(render(f, "pprof", r, options)))
	must(f, err)
	unpacked, err := io.ReadAll(packed)
	must(f, err)
	f.Add(unpacked)
	f.Add(render(f, "jtop", r, options))
	f.Add(render(f, "collapsed", r, options))
	f.Add([]byte("[a tid=1];a/B.c:1_[j];byte[]_[k] 1\r\n# x\n[tid=;; 2"))
	f.Add([]byte("La/B;::c(La/D;I)La/E;_[j];a.B.c(int[], a.D) 2.5e-1\n 3"))
	f.Add([]byte(legacyContention))
	f.Add(legacyCPU())
	f.Add([]byte(crashReport(f)))
	f.Fuzz(func(t *testing.T, data []byte) { useFully(t, data) })
}

// The samples are never made again: they stand for the files that people keep. Each is of the test
// program States, with one method timed.
func TestSnapshotsOfEveryVersionOpen(t *testing.T) {
	for version := 1; version <= snapshot.Version; version++ {
		r, err := Open(fmt.Sprintf("testdata/version%d.jtop", version))
		must(t, err)
		methods, _ := query.TopMethods(r, r.Whole(profile.CPU))
		vitals := r.Moments[1].Vitals
		earlier, _ := r.ThreadsAt(r.Moments[1].End())
		for claim, holds := range map[string]bool{
			"target":   r.Target.Name == "States" && r.Status.Hz == 199,
			"events":   len(r.RecordedEvents()) >= 3,
			"methods":  methods[0].Name == "States.spin",
			"vitals":   vitals.Threads.Blocked >= 3 && vitals.Heap.Max == 64<<20,
			"deadlock": slices.Contains(r.ThreadReport.NamesOf(r.ThreadReport.Deadlocks[0]), "dead-a"),
			"history":  len(earlier.Deadlocks) > 0 && len(earlier.Stacks) > 0 && len(vitals.Heap.Spaces) > 0,
			"heap":     len(r.HeapReport.Spaces) > 0,
			"timing":   r.TimingReport.Methods[0].Calls > 0,
			"JVM":      len(r.JVMReport.Flags) > 0,
		} {
			if !holds {
				t.Errorf("version %d has lost its %s", version, claim)
			}
		}
	}
}

func TestOtherPackingsAreNamed(t *testing.T) {
	for head, want := range map[string]string{"\x04\x22\x4d\x18": "lz4 -d", "\x28\xb5\x2f\xfd": "zstd -d", "\x00\x12portable heap dump": "OpenJ9"} {
		wantRefusal(t, want, head+strings.Repeat("\x01", 100), want)
	}
}
