package format

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"jtop/internal/analysis/verdict"
	"jtop/internal/profile"
)

func crashReport(t testing.TB) string {
	report, err := os.ReadFile("testdata/hs_err.log")
	must(t, err)
	return string(report)
}

func judgeCrash(t *testing.T, report string) (*profile.Recording, string) {
	t.Helper()
	r, err := readBytes([]byte(report))
	must(t, err)
	var said strings.Builder
	found := verdict.Over(r)
	found.WriteText(&said)
	return r, said.String()
}

func TestAnHsErrFileAsPeopleSaveIt(t *testing.T) {
	const want = `critical  The JVM crashed with SIGSEGV in libthumbs.so [death]
          The JVM says: SEGV_MAPERR at 0x0000000000000010.
          The thread exec-7 /photo was in:
            scale_row (libthumbs.so)
            libthumbs.so+0x2000
            com.shop.Thumbs.scale
            com.shop.Photos.preview
            com.shop.Pages.render
            java.lang.Thread.run
            …
          An hs_err file has no lines. ` + "`javap -p -l`" + ` gives the one for bytecode 17 of com.shop.Photos.preview.
          The JVM's version is 21.0.2+13-LTS.
          Check what the native code is given, and update its library. -Xcheck:jni finds misuse of JNI.
          at com.shop.Photos.preview(Unknown Source)
`
	report := crashReport(t)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(report)
	must(t, err)
	for name, saved := range map[string]string{
		"plain": report, "UTF-16": wide, "gzip": gzipped(report), "Windows": "\ufeff" + strings.ReplaceAll(report, "\n", "\r\n"),
		"indented": strings.ReplaceAll("\n"+report, "\n", "\n    "), "twice": report + report,
		"long line": strings.Replace(report, "Command Line: ", "Command Line: "+strings.Repeat("Native frames: ", 1000), 1),
	} {
		r, got := judgeCrash(t, saved)
		if all, _ := json.Marshal(r); got != want || strings.Contains(string(all), "hunter2") {
			t.Errorf("%s gives\n%s\n%s", name, got, all)
		}
	}
	if _, err := Open("testdata/hs_err.log", "testdata/hs_err.log"); err == nil || !strings.Contains(err.Error(), "read alone") {
		t.Errorf("two files give %v", err)
	}
}

func TestTheKindsOfCrash(t *testing.T) {
	const fatal = "# A fatal error has been detected by the Java Runtime Environment:\n#\n"
	for report, want := range map[string][]string{
		"# There is insufficient memory for the Java Runtime Environment to continue.\n" +
			"# Native memory allocation (mmap) failed to map 65536 bytes for committing reserved memory.\n# Possible reasons:\n" +
			"#  Out of Memory Error (os_linux.cpp:2749), pid=7, tid=0x07\n# JRE version:  (8.0_402-b06) (build )\n": {
			"the system refused it memory", "failed to map 65536 bytes", "8.0_402-b06", "has no frames",
		},
		fatal + "#  Internal Error (/src/opto/node.cpp:12), pid=7, tid=8\n#  guarantee(n) failed: password=hunter2\n" +
			"Current CompileTask:\nC2:   900  77   4   com.shop.Cart::total (41 bytes)\nNative frames:\n" +
			"V  [libjvm.so+0x1]  VMError::report_and_die()+0x1\nV  [libjvm.so+0x2]  Node::walk(int)+0x2\n": {
			"internal error (node.cpp:12)", "guarantee(n) failed", "compiling com.shop.Cart.total", "was in:\n            Node::walk",
		},
		fatal + "#  SIGSEGV (0xb) at pc=0x1 (sent by kill), pid=7, tid=7\n": {"SIGSEGV, which a process sent to it"},
		"#  EXCEPTION_ACCESS_VIOLATION (0xc0000005) at pc=0x1, pid=7, tid=8\n# Problematic frame:\n# C  [gl.dll+0x10]\n": {
			"EXCEPTION_ACCESS_VIOLATION in gl.dll", "cut off",
		},
		fatal: {"lacks the line that names the error"},
	} {
		_, got := judgeCrash(t, report)
		if slices.ContainsFunc(want, func(words string) bool { return !strings.Contains(got, words) }) || strings.Contains(got, "hunter2") {
			t.Errorf("want %q in\n%s", want, got)
		}
	}
	if _, err := readBytes([]byte("#\n# JRE version: OpenJDK (21.0.2+13) (build 21.0.2+13)\nvm_info: OpenJDK\n")); err == nil {
		t.Error("the output of VM.info passes for a crash")
	}
}

func TestAnHsErrFileThatIsCutOffGivesNothingFalse(t *testing.T) {
	report := crashReport(t)
	whole, _ := judgeCrash(t, report)
	for end := strings.Index(report, "# JRE"); end < strings.Index(report, "vm_info"); end += 7 {
		r, said := judgeCrash(t, report[:end])
		crash, all := r.DeathReport.Crash, whole.DeathReport.Crash
		sameFrames := slices.Equal(crash.Frames, all.Frames[:len(crash.Frames)])
		if !strings.Contains(said, "cut off") || !sameFrames || crash.Error != all.Error || crash.Detail != "" && crash.Detail != all.Detail {
			t.Fatalf("%d bytes give\n%s", end, said)
		}
	}
}

func TestDamagedHsErrFilesAreSafeToUse(t *testing.T) {
	lines, random := strings.SplitAfter(crashReport(t), "\n"), rand.New(rand.NewPCG(1, 2))
	for range 60 {
		damaged := slices.Clone(lines)
		for range 8 {
			other := lines[random.IntN(len(lines))]
			at := 2 + random.IntN(len(lines)-2)
			damaged[at] = damaged[at][:random.IntN(len(damaged[at])+1)] + string([]byte{byte(9 + random.IntN(247))}) + other[random.IntN(len(other)+1):]
		}
		useFully(t, []byte(strings.Join(damaged, "")))
	}
}
