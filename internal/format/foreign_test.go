package format

import (
	"encoding/binary"
	"maps"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/profile/history"
	"jtop/internal/profile/query"
)

func TestCollapsedFilesOfOtherTools(t *testing.T) {
	for name, test := range map[string]struct{ file, want, note string }{
		"perf's spellings": {
			file: "java;Lcom/acme/Cart;::total 5\njava;Lcom/acme/Cart:::total_[j] 4\njava;com/acme/Cart:::total_[j] 3\n" +
				"java;com/acme/Cart:.total_[j] 2\njava;com/acme/Cart.total_[j] 1\n",
			want: "java;com.acme.Cart.total 15\n",
		},
		"signatures": {
			file: "La/B;::f(La/C;I)La/D;;x 1\na/B.f(La/C|I)La/D|_[j];x 2\na/B.f(La/C;I)La/D;_[j];x 4\na.D a.B.f(a.C, int);x 8\na/B.f()La/D;x 3\n",
			want: "a.B.f();x 3\na.B.f(a.C, int);x 15\n",
		},
		"C++":            {file: "Lock::wait(Lock*);::free 1\n", want: "Lock::wait(Lock*);::free 1\n"},
		"decimals":       {file: "a/B.f 5.0\na/B.g 2.5\n", want: "a.B.f 50\na.B.g 25\n", note: "multiplied by 10."},
		"whole decimals": {file: "f 31.0\ng 6.\nh 0.5\nh .5\n", want: "f 31\ng 6\nh 1\n"},
		"long decimals":  {file: "f 14.2343983248722834234\ng 20\n", want: "f 1423\ng 2000\n", note: "multiplied by 100."},
		"tiny":           {file: "f 2e-07\ng 0.0000001\n", want: "f 2\ng 1\n", note: "multiplied by 10000000."},
		"huge":           {file: "f 4000000000000000001\ng 1.25\n", want: "f 4000000000000000001\ng 1\n"},
		"thousands":      {file: "f 12\ng 1.000\n", want: "f 12\ng 1\n", note: "1.000, on line 2"},
		"no stack":       {file: " 4\nf 1\n2\n", want: "[no frames] 6\nf 1\n"},
		"two numbers":    {file: "worker 1 7\nworker 2 3\n", want: "worker 1 7\nworker 2 3\n", note: "two counts"},
	} {
		r, err := readBytes([]byte(test.file))
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		if got := string(render(t, "collapsed", r, export.Options{Query: r.Whole(profile.Samples), Signatures: true})); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
		if note := r.Status.Problem; !strings.Contains(note, test.note) || test.note == "" && note != "" {
			t.Errorf("%s: got the note %q, want %q", name, note, test.note)
		}
	}
}

const (
	legacyNames      = "\n 0x3 a.B.inner (B.java:7)\n 0x4 a.B.outer (B.java:12)\n"
	legacyContention = "--- contentionz 1 ---\nformat = java\nresolution = microseconds\nsampling period = 10\n 14 2 @ 0x3 0x4\n" + legacyNames
)

func legacyCPU() []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, []uint64{0, 3, 1, 10_000, 0, 5, 2, 3, 4, 0, 1, 0})
	return append(data, legacyNames...)
}

func TestLegacyJavaProfiles(t *testing.T) {
	for _, test := range []struct {
		file  string
		event profile.Event
		want  int64
	}{
		{string(legacyCPU()), profile.CPU, 50_000_000},
		{legacyContention, profile.Lock, 140_000},
		{"\ufeff\r\n" + strings.ReplaceAll(legacyContention, "\n", "\r\n"), profile.Lock, 140_000},
		{"--- heapz 1 ---\nformat = java\nresolution = bytes\n 67108864 1 @ 0x3 0x4\n" + legacyNames, profile.Live, 64 << 20},
	} {
		r, err := readBytes([]byte(test.file))
		must(t, err)
		if got := stacksOf(r, test.event); !maps.Equal(got, map[string]int64{"[all threads]/0 a.B.outer:12:0 a.B.inner:7:0": test.want}) {
			t.Errorf("%v: got %v, want %d", test.event, got, test.want)
		}
	}
}

func TestSignaturesKeepOverloadsApart(t *testing.T) {
	recorder := history.NewRecorder(time.Unix(1_700_000_000, 0))
	for descriptor, samples := range map[string]int64{"(I)V": 3, "(Ljava/util/Date;)V": 2, "(Ljava/sql/Date;)V": 1} {
		frame := recorder.PlainFrame(profile.Method{Name: "a.B.visit", Descriptor: descriptor})
		key := profile.Key{Stack: recorder.Stack([]profile.FrameID{frame}), Thread: recorder.Thread(profile.UnknownThread)}
		recorder.Add(key, uint32(samples), samples*tick)
	}
	r := recorder.Recording()
	options := export.Options{Query: r.Whole(profile.CPU)}
	if got := string(render(t, "collapsed", r, options)); got != "a.B.visit 6\n" {
		t.Errorf("without signatures: %q", got)
	}
	options.Signatures = true
	for _, format := range []string{"speedscope", "html", "text"} {
		if got := string(render(t, format, r, options)); !strings.Contains(got, "a.B.visit(java.sql.Date)") {
			t.Errorf("%s has no signature:\n%s", format, got)
		}
	}
	for _, format := range []string{"collapsed", "pprof"} {
		back, err := readBytes(render(t, format, r, options))
		must(t, err)
		got := string(render(t, "collapsed", back, export.Options{Query: back.Whole(back.RecordedEvents()[0]), Signatures: true}))
		if want := "a.B.visit(int) 3\na.B.visit(java.sql.Date) 1\na.B.visit(java.util.Date) 2\n"; got != want {
			t.Errorf("%s: got %q, want %q", format, got, want)
		}
	}
}

func TestEarlierSnapshotsGetTodaysNames(t *testing.T) {
	recorder := history.NewRecorder(time.Time{})
	for _, name := range []string{"jdk.proxy1.$Proxy4.find", "jdk.proxy2.$Proxy71.find"} {
		addStack(recorder, profile.Key{Thread: recorder.Thread(profile.UnknownThread)}, 1, tick, name)
	}
	path := filepath.Join(t.TempDir(), "old.jtop")
	must(t, Save(path, recorder.Recording(), export.Options{}))
	r, err := Open(path)
	must(t, err)
	if methods, _ := query.TopMethods(r, r.Whole(profile.CPU)); len(methods) != 1 || methods[0].Name != "jdk.proxy.$Proxy.find" || methods[0].Self != 2*tick {
		t.Errorf("got %+v", methods)
	}
}

func TestJFRFilesPackedOrNot(t *testing.T) {
	want := shop()
	file := string(render(t, "jfr", want, export.Options{Query: want.Whole(profile.CPU)}))
	twice := gzipped(file) + gzipped(file)
	for name, data := range map[string]string{"plain": file, "gzip": gzipped(file), "gzip, cut off": twice[:len(twice)/2+40]} {
		got, err := readBytes([]byte(data))
		must(t, err)
		for _, event := range want.RecordedEvents() {
			if !maps.Equal(stacksOf(got, event), stacksOf(want, event)) {
				t.Errorf("%s: got %v, want %v", name, stacksOf(got, event), stacksOf(want, event))
			}
		}
	}
	got, err := readBytes(render(t, "jfr", want, export.Options{Query: want.Whole(profile.Alloc), OneEvent: true}))
	must(t, err)
	if len(got.RecordedEvents()) != 1 {
		t.Errorf("one event became %v", got.RecordedEvents())
	}
	wantRefusal(t, "Oracle's JDK 8", "FLR\x00\x00\x00\x00\x09"+file[8:], "version 0.9")
}
