package format

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jtop/internal/analysis/verdict"
	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/report"
	"jtop/internal/testing/testjvm"
)

func openTexts(t testing.TB, texts ...string) (*profile.Recording, error) {
	var paths []string
	for i, text := range texts {
		paths = append(paths, filepath.Join(t.TempDir(), fmt.Sprint("file", i)))
		must(t, os.WriteFile(paths[i], []byte(text), 0o600))
	}
	r, err := Open(paths...)
	if err == nil {
		must(t, r.Validate())
	}
	return r, err
}

// judged returns the verdict on some files, which must survive a snapshot.
func judged(t *testing.T, texts ...string) string {
	t.Helper()
	r, err := openTexts(t, texts...)
	must(t, err)
	saved, err := readBytes(render(t, "jtop", r, export.Options{Query: r.Whole(profile.CPU)}))
	must(t, err)
	var first, second strings.Builder
	new(verdict.Over(r)).WriteText(&first)
	new(verdict.Over(saved)).WriteText(&second)
	if first.String() != second.String() {
		t.Errorf("the verdict is\n%s\nand from a snapshot\n%s", &first, &second)
	}
	return first.String()
}

// wantPhrases takes one that begins with ! for what must not be there.
func wantPhrases(t *testing.T, name, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if words, absent := strings.CutPrefix(phrase, "!"); strings.Contains(text, words) == absent {
			t.Errorf("%s: want %q in\n%s", name, phrase, text)
		}
	}
}

func TestDumpsOfEachJDK(t *testing.T) {
	jam := []string{"critical  Deadlock: ", "All 10 worker-* threads wait for a lock [", "holds it is in Jammed.load(Jammed.java:", "!lacks its end"}
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		jvm := testjvm.Start(t, jdk, testjvm.Program{Main: "Jammed"})
		until := func(last string) (text string) {
			for line := ""; !strings.HasPrefix(line, last); text += line + "\n" {
				line = jvm.ReadLine()
			}
			return text
		}
		must(t, syscall.Kill(jvm.PID, syscall.SIGQUIT))
		wantPhrases(t, "idle", judged(t, until("JNI global")), "No cause stands out", "!socket")
		if jvm.Ask("") != "jammed" {
			until("jammed")
		}
		must(t, syscall.Kill(jvm.PID, syscall.SIGQUIT))
		dump := until("Found 1 deadlock")
		wantPhrases(t, "kill -3", judged(t, "Server started\n"+dump), jam...)

		r, err := openTexts(t, dump)
		must(t, err)
		threads, _, _ := strings.Cut(dump, "JNI global")
		if got, want := len(r.ThreadReport.Threads), strings.Count(threads, "\n\""); got != want {
			t.Errorf("got %d threads, want %d", got, want)
		}
		var text, asJSON bytes.Buffer
		report.WriteThreadDump(&text, r)
		must(t, report.WriteThreadsJSON(&asJSON, r.ThreadReport, false))
		wantPhrases(t, "secret", text.String(), `"acceptor password=`, "!hunter2")
		wantPhrases(t, "jtop's text", judged(t, text.String()), jam...)
		wantPhrases(t, "jtop's JSON", judged(t, asJSON.String()), jam...)

		for _, layout := range []string{"plain", "json"} {
			if jdk.Major < 21 {
				break
			}
			path := filepath.Join(t.TempDir(), layout)
			testjvm.Jcmd(t, jdk, jvm, "Thread.dump_to_file", "-format="+layout, path)
			file, err := os.ReadFile(path)
			must(t, err)
			want := jam[1:] // the owner of a ReentrantLock came later
			if jdk.Major < 25 {
				want = []string{"Thread left waits for a lock", "no states or locks", "Jammed.price(Jammed.java:"}
			}
			wantPhrases(t, layout, judged(t, string(file)), want...)
			wantPhrases(t, "half of "+layout, judged(t, string(file[:bytes.LastIndex(file, []byte("Jammed.java"))])), "lacks its end")
		}
	})
}

func dumpAt(second int, threads ...string) string {
	return fmt.Sprintf("2026-05-04 10:00:%02d\nFull thread dump OpenJDK 64-Bit Server VM (21.0.1+12 mixed mode):\n\n%sJNI global refs: 9\n", second, strings.Join(threads, ""))
}

func dumped(name string, id int, cpu float64, state string, lines ...string) string {
	return fmt.Sprintf("%q #%d prio=5 os_prio=0 cpu=%.2fms tid=0x%x nid=%d runnable  [0x00007f]\n   java.lang.Thread.State: %s\n\t%s\n\n",
		name, id, cpu, 4096*id, 100+id, state, strings.Join(lines, "\n\t"))
}

func calling(threads int, cpu float64) (text string) {
	for i := range threads {
		text += dumped(fmt.Sprint("http-", i), 10+i, cpu, "RUNNABLE", "at java.net.SocketInputStream.socketRead0(Native Method)",
			"at com.shop.Rates.fetch(Rates.java:7)", "at org.apache.catalina.connector.CoyoteAdapter.service(CoyoteAdapter.java:1)")
	}
	return text
}

var briefQueue = dumped("a", 1, 1, "RUNNABLE", "at com.shop.Cart.add(Cart.java:3)", "- locked <0x01> (a com.shop.Cart)") +
	dumped("b", 2, 1, "BLOCKED (on object monitor)", "at com.shop.Cart.add(Cart.java:2)", "- waiting to lock <0x01> (a com.shop.Cart)")

func TestDumpsClaimNoMoreThanTheyShow(t *testing.T) {
	waiting := dumped("c", 3, 1, "WAITING (on object monitor)", "at java.lang.Object.wait(Native Method)",
		"- waiting on <no object reference available>", "at com.shop.Cart.await(Cart.java:9)", "- locked <0x01> (a com.shop.Cart)")
	for name, test := range map[string]struct{ files, want []string }{
		"one waiter":   {[]string{dumpAt(0, briefQueue, waiting)}, []string{"note      Thread b waits for a lock [", "holds it is in com.shop.Cart.add(Cart.java:3)", "!warning"}},
		"a few calls":  {[]string{dumpAt(0, calling(3, 1))}, []string{"note ", "!warning", "how long anything lasted"}},
		"a crowd":      {[]string{dumpAt(0, calling(9, 1))}, []string{"warning   All 9 http-* threads wait on a socket ["}},
		"stuck":        {[]string{dumpAt(30, calling(3, 1)), dumpAt(0, calling(3, 1)) + dumpAt(15, calling(3, 1))}, []string{"for at least 30 s", "Rates.java:7), inferred"}},
		"back again":   {[]string{dumpAt(0, calling(3, 1)), dumpAt(30, calling(3, 90))}, []string{"!for at least", "!warning"}},
		"without time": {[]string{calling(3, 1) + calling(3, 1)}, []string{"!for at least", "2 dumps", "lack times"}},
		"two JVMs":     {[]string{dumpAt(0, calling(3, 1)), dumpAt(30, briefQueue)}, []string{"not all of one JVM"}},
		"cut off":      {[]string{dumpAt(0, calling(9, 1))[:600]}, []string{"lacks its end"}},
		"with others":  {[]string{dumpAt(0, briefQueue), "Hello\n", youngPauses(0, 3)}, []string{"GC log are left out", "in 1 of the 3 files"}},
		"initializer": {[]string{dumpAt(0, dumped("a", 1, 1, "TIMED_WAITING (sleeping)", "at java.lang.Thread.sleep(Native Method)", "at com.shop.Tax.<clinit>(Tax.java:4)"),
			dumped("b", 2, 1, "RUNNABLE", "at com.shop.Cart.add(Cart.java:2)", "- waiting on the Class initialization monitor for com.shop.Tax"))},
			[]string{"static initializer of shop.Tax", "Tax.java:4"}},
		"ThreadMXBean": {[]string{`"a" Id=1 RUNNABLE
	at app//com.shop.Cart.add(Cart.java:3)
"b" prio=5 Id=2 BLOCKED on com.shop.Cart@1f owned by "a" Id=1
	at app//com.shop.Cart.add(Cart.java:2)
	-  blocked on com.shop.Cart@1f
`}, []string{"Thread b waits for a lock", "holds it is in com.shop.Cart.add(Cart.java:3)", "!inferred"}},
	} {
		wantPhrases(t, name, judged(t, test.files...), test.want...)
	}
}

func youngPauses(first, end int) (log string) {
	for i := first; i < end; i++ {
		log += fmt.Sprintf("[%d.600s][info][gc] GC(%[1]d) Pause Young (Normal) (G1 Evacuation Pause) 50M->10M(64M) 300.000ms\n", i)
	}
	return log
}

func TestLogsReadTheSameHoweverTheyWereKept(t *testing.T) {
	for _, clean := range []string{dumpAt(0, briefQueue, calling(9, 1)), youngPauses(0, 20)} {
		want := judged(t, clean)
		prefixed := func(prefix, suffix string) string {
			return prefix + strings.ReplaceAll(strings.TrimSuffix(clean, "\n"), "\n", suffix+"\n"+prefix) + suffix + "\n"
		}
		var docker string
		for line := range strings.Lines(clean) {
			docker += fmt.Sprintf(`{"log":%q,"stream":"stdout"}`+"\n", line)
		}
		for name, text := range map[string]string{
			"Windows": "\ufeff" + prefixed("", "\r"), "CR": strings.ReplaceAll(clean, "\n", "\r"), "blank lines": prefixed("", " \n"),
			"no last end": strings.TrimSpace(clean), "gzip": gzipped(clean), "docker": docker,
			"wrapper": prefixed("INFO | jvm 1 | 2026/05/04 - shop[42]: ", ""), "syslog": strings.ReplaceAll(prefixed("May  4 10:00:00 host java: ", ""), "\t", "#011"),
			"colours": prefixed("\x1b[32mshop |\x1b[0m ", "\x1b[0m"), "pasted": strings.ReplaceAll(clean, " ", "\u00a0"), "emptied": strings.Repeat("\x00", 999) + "\n" + clean,
			"amid output": "user \"bob\" #12 came in\n" + strings.Repeat("x", 200_000) + "\n" + clean + "java.io.IOException: no\n\tat a.B.c(B.java:1)\n",
		} {
			if got := judged(t, text); got != want {
				t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
			}
		}
	}
}

func TestRotatedGCLog(t *testing.T) {
	whole := judged(t, youngPauses(0, 30))
	wantPhrases(t, "whole", whole, "warning   GC pauses take 30% of the time", "the longest of the 30 ")
	if got := judged(t, youngPauses(20, 30), gzipped(youngPauses(0, 10)), youngPauses(10, 20)); got != whole {
		t.Errorf("got\n%s\nwant\n%s", got, whole)
	}
	wantPhrases(t, "gap", judged(t, youngPauses(20, 30), youngPauses(0, 10)), "About 10 collections are missing")
	wantPhrases(t, "restart", judged(t, youngPauses(0, 10)+youngPauses(0, 10)), "2 runs", "of the 20 ")
	wantPhrases(t, "cut", judged(t, youngPauses(0, 3)[:250]), "cut off", "of the 2 ")
	packed := gzipped(youngPauses(0, 2000))
	wantPhrases(t, "cut gzip", judged(t, packed[:len(packed)/2]), "cut off", "GC pauses take 30%")
}

func TestGCLogTellsALeakFromASaw(t *testing.T) {
	for leak, want := range map[int][]string{0: {"!heap-leak"}, 10: {"warning   The heap after GC grows by "}} {
		var log strings.Builder
		for minute := range 1230 {
			kind := "Young (Normal)"
			if minute%60 == 0 {
				kind = "Full (G1 Compaction Pause)"
			}
			fmt.Fprintf(&log, "[%d.000s] GC(%d) Pause %s 900M->%dM(1024M) 20.0ms\n", 60*minute, minute, kind, 100+minute/60*leak+minute%60*8)
		}
		wantPhrases(t, fmt.Sprint(leak, " MiB an hour"), judged(t, log.String()), want...)
	}
}

func TestGCLogsOfEachCollector(t *testing.T) {
	testjvm.EachCollector(t, func(t *testing.T, jdk testjvm.JDK, flags []string) {
		path := filepath.Join(t.TempDir(), "gc.log")
		logging := []string{"-Xlog:gc*:file=" + path + ":time,uptime,pid,tags"}
		if jdk.Major == 8 {
			logging = []string{"-Xloggc:" + path, "-XX:+PrintGCDetails", "-XX:+PrintGCDateStamps", "-XX:+PrintTenuringDistribution", "-XX:+PrintHeapAtGC"}
		}
		began := time.Now()
		testjvm.Start(t, jdk, testjvm.Program{Main: "Collects", Flags: slices.Concat(flags, logging, []string{"-Xmx96m"})})
		testjvm.Eventually(t, func() error {
			r, err := Open(path)
			if err != nil {
				return err
			}
			asked := slices.DeleteFunc(r.HeapReport.Collections, func(c profile.Collection) bool {
				return c.Cause != "System.gc()" || c.Kind == "Young" || c.Paused <= 0 || c.After < 8<<20 || c.Time.Before(began.Add(-time.Second))
			})
			if len(asked) < 3 || r.Target.Collector == "" || r.HeapReport.Max != 96<<20 && jdk.Major != 11 { // which names no limit
				return fmt.Errorf("got %+v of %+v, with a limit of %d", asked, r.Target, r.HeapReport.Max)
			}
			return nil
		})
	})
}

func TestLogsThatAreRefused(t *testing.T) {
	lines := strings.Split(dumpAt(0, calling(4, 1)), "\n")
	slices.Reverse(lines)
	for text, want := range map[string]string{
		"0SECTION       TITLE subcomponent dump routine\nNULL\n":          "javacore",
		"<?xml version=\"1.0\" ?>\n<verbosegc version=\"1\">\n":           "GC log of OpenJ9",
		"Attaching to process ID 7\nDebugger attached successfully.\n":    "jstack -F",
		"     TID     ID  ROLE   JAVA          STATE\n":                   "--stacks",
		"[0.005s][info][gc] Using G1\n":                                   "without a collection",
		`{"threadDump": {"threadContainers": [{"threads": [{"name": 1}]}`: "damaged",
		strings.Join(lines, "\n"):                                         "tac",
	} {
		wantRefusal(t, want, text, want)
	}
	if _, err := openTexts(t, "a;b 1\n", "a;c 2\n"); err == nil || !strings.Contains(err.Error(), "read together") {
		t.Errorf("two profiles: got %v", err)
	}
}

func TestMangledLogsAreSafe(t *testing.T) {
	rapid.Check(t, func(random *rapid.T) {
		text := rapid.SampledFrom(logSamples).Draw(random, "sample")
		for range rapid.IntRange(1, 6).Draw(random, "changes") {
			at := rapid.IntRange(0, len(text)).Draw(random, "at")
			other := rapid.SampledFrom([]string{"", "\n", `"`, "[", "]", "(", " ", "-", "99999999999999", text[at/2 : at]}).Draw(random, "other")
			text = text[:at] + other + text[min(at+rapid.IntRange(0, 30).Draw(random, "dropped"), len(text)):]
		}
		useLog(t, text)
	})
}

func FuzzLogs(f *testing.F) {
	for _, sample := range logSamples {
		f.Add(sample)
	}
	f.Fuzz(useLog)
}

func useLog(t *testing.T, text string) {
	if r, err := readBytes([]byte(text)); err == nil {
		must(t, r.Validate())
		verdict.At(r, r.End())
	}
}

var logSamples = []string{
	dumpAt(0, briefQueue) + dumpAt(9, briefQueue, calling(2, 1)) + "Found one Java-level deadlock:\n\"a\":\n which is held by \"b\"\n",
	"7\n2026-05-04T10:00:00Z\n25\n\n#1 \"\" virtual WAITING 2026Z\n at a/b.C.d(C.java:1)\n - parking to wait for <java.util.concurrent.locks.ReentrantLock$Sync@1>, owner #1\n",
	`{"threadDump":{"time":"2026-05-04T10:00:00Z","threads":[{"tid":"1","state":"BLOCKED","blockedOn":"a@1","stack":["a.B.c(B.java:1)"]},{"tid":2,"monitorsOwned":[{"locks":["a@1"]}]}]}}`,
	`{"threads":[{"tid":1,"activity":"x","id":1,"virtual":true,"state":"BLOCKED","waits_for":{"kind":"lock","owner_tid":1}}]}`,
	youngPauses(0, 3) + "[2026-05-04T10:00:00.123+0200][9s] GC(5) Y: Pause Mark End 0.1ms\n[9.1s] GC(5) Major Collection (Timer) 8M(1%)->2M(1%) 0.1s\n",
	"2026-05-04T10:00:00.123+0200: 1.000: [GC (x) [ParNew: 1K->1K(2K), 0.1 secs] 9K->5K(20K), 0.2 secs]\n2.000: [Pause Init Mark, 0.1 ms]\n[Concurrent cleanup 3M->1M(9M), 0.1 ms]\n",
}
