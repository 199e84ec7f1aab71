package hprof

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"jtop/internal/analysis/inspect"
	"jtop/internal/testing/testjvm"
	"jtop/internal/text"
)

func dumpOf(t *testing.T, jdk testjvm.JDK, jvm *testjvm.JVM) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "heap.hprof")
	answer := testjvm.Jcmd(t, jdk, jvm, "GC.heap_dump", strconv.Quote(path))
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v: %s", err, answer)
	}
	return data
}

func TestSuspectsOfRealJVMs(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		jvm := testjvm.Start(t, jdk, testjvm.Program{Main: "Hoarder", Flags: []string{"-Xmx256m", "-XX:SoftRefLRUPolicyMSPerMB=1000000"}})
		for _, way := range []string{"cache 8000", "list 6000", "shared 4000", "local 2000", "soft 10000"} {
			jvm.Ask(way)
		}
		data := dumpOf(t, jdk, jvm)
		d := mustOpen(t, data)
		for i, want := range []struct{ holder, orders, path string }{
			{"Hoarder$Cache.entries holds", "8,000", "class Hoarder$Cache / static Hoarder$Cache.INSTANCE / Hoarder$Cache.entries"},
			{"Hoarder$Audit.trail holds", "6,000", "class Hoarder$Audit / static Hoarder$Audit.trail"},
			{"Hoarder$Index.all and others hold", "4,000", "class Hoarder$Index / static Hoarder$Index.all / java.util.ArrayList.elementData / ["},
			{"a local variable in Hoarder.work(Hoarder.java:", "2,000", `thread "batch-worker" / a local variable in Hoarder.work(`},
		} {
			s := d.Suspects[i]
			if !strings.HasPrefix(s.Title, want.holder) || !strings.HasSuffix(s.Title, " in "+want.orders+" Hoarder$Order") ||
				!strings.HasPrefix(strings.Join(s.Path, " / "), want.path) {
				t.Errorf("suspect %d is %q by %q, want %+v", i+1, s.Title, s.Path, want)
			}
		}
		if weak := d.WeaklyHeld.Bytes; weak < 10000*1000 || weak > 10000*1100 || !strings.Contains(d.Notes[0], "SoftReference") {
			t.Errorf("%d bytes are weakly held, want the 10,000 orders; notes: %q", weak, d.Notes)
		}
		if h := d.Holders("Hoarder$Order"); len(h) < 4 || h[0].Short() != "Hoarder$Cache.entries" || h[0].Objects != 8000 {
			t.Errorf("the holders of orders are %+v", h)
		}

		half := mustOpen(t, data[:len(data)*2/3])
		if !half.Truncated || half.Alive.Bytes+half.WeaklyHeld.Bytes < (d.Alive.Bytes+d.WeaklyHeld.Bytes)/2 || len(half.Suspects) == 0 {
			t.Errorf("two thirds of the dump give %+v", half.Summary)
		}
	})
}

func TestSuspectsEndAtTheProgramsOwnField(t *testing.T) {
	jdk := testjvm.Newest(t)
	jvm := testjvm.Start(t, jdk, testjvm.Program{Main: "Hoarder", Flags: []string{"-Xmx128m"}})
	for _, way := range []string{"thread-local 6000", "bean 5000", "jobs 4000", "loaders 3000"} {
		jvm.Ask(way)
	}
	suspects := mustOpen(t, dumpOf(t, jdk, jvm)).Suspects
	server := testjvm.Start(t, jdk, testjvm.Program{Main: "LeakyServer", Args: []string{"400"}, ClassPath: testjvm.Tomcat(t)})
	suspects = append(suspects[:4], mustOpen(t, dumpOf(t, jdk, server)).Suspects[0])
	for i, want := range []string{
		"the ThreadLocal Hoarder.context holds SIZE in 6,000 Hoarder$Order, across 300 threads",
		"Hoarder$Service.recent holds SIZE in 5,000 Hoarder$Order",
		"Hoarder.executor holds SIZE in 4,000 Hoarder$Job",
		"Hoarder.plugins holds SIZE in 30 Class",
		"LeakyServer$Pages.visits holds SIZE in 400 LeakyServer$Visit",
	} {
		if s := suspects[i]; s.Title != strings.Replace(want, "SIZE", text.Bytes(s.Retained), 1) {
			t.Errorf("got %q, want %q", s.Title, want)
		}
	}
}

// The JVM's own histogram knows the sizes, which a dump does not state.
func TestSizesAreTheJVMs(t *testing.T) {
	check := func(t *testing.T, jdk testjvm.JDK, flags ...string) {
		jvm := testjvm.Start(t, jdk, testjvm.Program{Main: "Hoarder", Flags: append(flags, "-Xmx256m")})
		jvm.Ask("cache 5000")
		histogram := testjvm.Jcmd(t, jdk, jvm, "GC.class_histogram")
		d := mustOpen(t, dumpOf(t, jdk, jvm))
		sizes := map[string]Amount{}
		for o := Object(1); int(o) < len(d.shapes); o++ {
			amount := sizes[d.classOf(o).name]
			amount.add(d.Size(o))
			sizes[d.classOf(o).name] = amount
		}
		var compared, wrong int64
		for line := range strings.Lines(histogram) {
			if words := strings.Fields(line); len(words) >= 4 && strings.HasSuffix(words[0], ":") && words[3] != "java.lang.Class" {
				objects, _ := strconv.ParseInt(words[1], 10, 64)
				want, _ := strconv.ParseInt(words[2], 10, 64)
				if got := sizes[text.TypeName(words[3])]; got.Objects == objects {
					compared, wrong = compared+want, wrong+max(got.Bytes-want, want-got.Bytes)
				}
			}
		}
		if compared < 5000*48 || wrong > compared/200 {
			t.Errorf("%d of %d bytes differ from the JVM's histogram", wrong, compared)
		}
	}
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) { check(t, jdk) })
	newest, flags := testjvm.Newest(t), []string{"-XX:-UseCompressedOops", "-XX:ObjectAlignmentInBytes=16"}
	if newest.Major >= 11 {
		flags = append(flags, "-XX:+UseZGC")
	}
	for _, flag := range flags {
		t.Run(flag, func(t *testing.T) { check(t, newest, "-XX:+UnlockExperimentalVMOptions", flag) })
	}
}

func TestFieldsInADump(t *testing.T) {
	jdk := testjvm.Newest(t)
	d := mustOpen(t, dumpOf(t, jdk, testjvm.Start(t, jdk, testjvm.Program{Main: "Inspected"})))
	show := func(o Object) string {
		node, err := d.Inspect(o)(nil, inspect.Limits{Depth: 3, Width: 10})
		if err != nil {
			t.Fatalf("%q: %v", d.Path(o), err)
		}
		var out bytes.Buffer
		_ = node.WriteText(&out, "it")
		return out.String()
	}
	pools, _ := d.Instances("Inspected$Pool", 1)
	for _, want := range []string{"size = 20", "waited = -5000000000", "load = 0.75", `wide = "日本\x1b[2J"`, "mode = SAFE", "sizes = int[3] {1, 2, 3}"} {
		if got := show(pools[0]); !strings.Contains(got, want) {
			t.Errorf("the pool lacks %s:\n%s", want, got)
		}
	}
	// The browser can reach any object, such as a map's node or the bytes of a string, and none gives a secret away.
	secrets, _ := d.Instances("Inspected$Secrets", 1)
	seen := 0
	for below := slices.Clone(secrets); len(below) > 0; below, seen = below[1:], seen+1 {
		if got := show(below[0]); strings.Contains(got, "hunter2") || strings.Contains(got, fmt.Sprintf("%d, %d, %d", 'h', 'u', 'n')) {
			t.Errorf("%q shows a secret:\n%s", d.Path(below[0]), got)
		}
		for _, o := range d.edgesOf(below[0]) {
			if d.from(o) == below[0] && d.mirrored(o) == nil {
				below = append(below, o)
			}
		}
	}
	if seen < 10 {
		t.Errorf("only %d objects lie below the secrets", seen)
	}
}

func TestLeaksBehindAFinalizerAndAClassValue(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		d := mustOpen(t, dumpOf(t, jdk, testjvm.Start(t, jdk, testjvm.Program{Main: "Unseen", Flags: []string{"-Xmx128m"}})))
		for i, want := range []string{
			`^objects that wait for the finalizer hold 19\.\d MiB in 39\d Unseen\$Handle$`, `^the ClassValue Unseen\.PLANS holds 9\.\d+ MiB in 1,000 Unseen\$Plan$`,
		} {
			if !regexp.MustCompile(want).MatchString(d.Suspects[i].Title) {
				t.Errorf("suspect %d is %q", i+1, d.Suspects[i].Title)
			}
		}
		if len(d.Notes) != 1 || !strings.Contains(d.Notes[0], "The finalizer is in Unseen$Handle.finalize(Unseen.java:") {
			t.Errorf("the notes are %q", d.Notes)
		}
	})
}
