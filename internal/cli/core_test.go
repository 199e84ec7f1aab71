package cli

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"jtop/internal/testing/testjvm"
)

// startDoomed reserves little memory, since gdb writes all of it out.
func startDoomed(t *testing.T, jdk testjvm.JDK, flags ...string) *testjvm.JVM {
	flags = append(flags, "-Xmx24m", "-Xss512k", "-Xbatch", "-XX:-UseDynamicNumberOfGCThreads",
		"-XX:ReservedCodeCacheSize=8m", "-XX:CompressedClassSpaceSize=16m")
	return testjvm.Start(t, jdk, testjvm.Program{Main: "Doomed", Flags: flags, Prepare: func(cmd *exec.Cmd) {
		cmd.Env = append(os.Environ(), "MALLOC_ARENA_MAX=1")
	}})
}

// expectOf runs jtop, and returns both of its outputs once they have matched each pattern.
func expectOf(t *testing.T, status int, args string, patterns ...string) string {
	t.Helper()
	run := newJtopRun(t, strings.Fields(args)...).start().end(status)
	output := run.stdout.String() + run.said()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(output) {
			t.Errorf("jtop %s lacks %s:\n%s", args, pattern, output)
		}
	}
	return output
}

const doomedDeadlock = `Deadlock: (left → right → left|right → left → right) \[deadlock\]`

func checkDoomed(t *testing.T, core string) (why string) {
	t.Helper()
	why = expectOf(t, 0, "why "+core, doomedDeadlock, `left waits in Doomed.lambda\$main\$\d\(Doomed.java:\d+\) for a .*ReentrantLock`)
	if regexp.MustCompile(`cannot be read|left out|leaves out|lacks|cut off`).MatchString(why) {
		t.Errorf("a whole core has gaps:\n%s", why)
	}
	expectOf(t, 0, "threads --stacks --virtual "+core, `"spinner".*\n.*RUNNABLE\n\tat Doomed.spin\(Doomed.java:\d+\)\n.*\n\tat java.lang.Thread.run`,
		`LockSupport.park.*\n\tat Doomed.nap\(`, `at Doomed.main\(`, `Found 1 deadlock`)
	expectOf(t, 0, "inspect "+core+" Doomed.motto", `^Doomed.motto = "kept only IN MEMORY"\n$`)
	expectOf(t, 0, "heap --holders "+core, `1\. Doomed.hoard holds 3\.\d+ MiB in 4,000 byte\[\]`)
	return why
}

func TestTheCoreOfACrashGivesThreadsObjectsAndHolders(t *testing.T) {
	t.Parallel()
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		why := checkDoomed(t, startDoomed(t, jdk).Crash())
		if !regexp.MustCompile(`(?s)^critical +The JVM crashed .*\[death\].* main was in:.* at Doomed.crash\(Doomed.java:\d+\)`).MatchString(why) {
			t.Errorf("the crash is not told:\n%s", why)
		}
	})
}

func TestACoreOfGdbServesEveryCommand(t *testing.T) {
	t.Parallel()
	jvm := startDoomed(t, testjvm.Newest(t), "-XX:+UseG1GC")
	core, saved := testjvm.Core(t, jvm.PID), filepath.Join(t.TempDir(), "core.jtop")
	jvm.Kill()
	if why := checkDoomed(t, core); strings.Contains(why, "crashed") || strings.Contains(why, "ended by") {
		t.Errorf("a JVM that ran on is taken for dead:\n%s", why)
	}
	expectOf(t, 3, "why --fail-on critical -o "+saved+" "+core)
	expectOf(t, 0, "why "+saved, doomedDeadlock)
	expectOf(t, 0, "heap --holders --json "+saved, `"field": "Doomed.hoard"`)
	expectOf(t, 0, "heap --holders --quick --json "+core, `"field": "Doomed.hoard"`, `"invalid_pointers": 0`)
	id := regexp.MustCompile(`(\d+) +app .* spinner\n`).FindStringSubmatch(expectOf(t, 0, "threads "+core, "spinner"))[1]
	expectOf(t, 0, "threads --include id="+id+" "+core, `NAME\n.* spinner\nDEADLOCK`)
	expectOf(t, 1, "heap "+core, "add --holders")
	expectOf(t, 1, "inspect "+core, "takes one path")
	expectOf(t, 1, "inspect "+saved+" Doomed", "as a core file: it is of another kind")
	expectOf(t, 1, "threads -p 1 "+core, "drop one")

	newConsole(t).jtop("open " + core).await("blocked by right").press("Enter").await("─ Stack").press("f").await("eetop = ").
		press("5 o").await("Doomed.hoard holds").press("q").awaitShell(0)
}

func TestACoreThatLacksSomethingSaysWhat(t *testing.T) {
	t.Parallel()
	jdk := testjvm.Newest(t)
	jvm := startDoomed(t, jdk, "-Xshare:off")
	// As on JDK 8, the core then leaves out the libraries' code.
	demand(t, os.WriteFile(fmt.Sprintf("/proc/%d/coredump_filter", jvm.PID), []byte("0x33"), 0))
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", jvm.PID))
	demand(t, err)
	library, core := string(regexp.MustCompile(`/.*/libjvm.so`).Find(maps)), jvm.Crash()
	whole, err := os.ReadFile(core)
	demand(t, err)
	expectOf(t, 0, "why "+core, doomedDeadlock)

	// gdb keeps the code that shares a mapping with a library's header, and there may be enough for an answer.
	answerOrRefusal := func(cause string) {
		t.Helper()
		output, err := exec.Command(testjvm.Jtop(t), "why", core).CombinedOutput()
		if !regexp.MustCompile(cause).Match(output) || err == nil && !regexp.MustCompile(doomedDeadlock).Match(output) {
			t.Errorf("want %s, and got %v:\n%s", cause, err, output)
		}
	}
	beside := filepath.Join(filepath.Dir(core), "libjvm.so")
	demand(t, os.WriteFile(core, bytes.ReplaceAll(whole, []byte(library), []byte("/?"+library[2:])), 0o600))
	answerOrRefusal(`libjvm.so" is missing here.*beside the core`)
	demand(t, os.Symlink(testjvm.Jtop(t), beside))
	answerOrRefusal(`libjvm.so" is another build here.*beside the core`)
	demand(t, os.Remove(beside))
	demand(t, os.Symlink(library, beside))
	if why := expectOf(t, 0, "why "+core, doomedDeadlock); strings.Contains(why, "libjvm.so\"") {
		t.Errorf("the library beside the core is not used:\n%s", why)
	}

	for _, size := range []int{len(whole) - 64<<10, len(whole) / 2, 1000} {
		demand(t, os.Truncate(core, int64(size)))
		answerOrRefusal(`cut off.*ulimit -c`)
	}
}

func TestACoreThatIsPackedOrOfNoJVMIsRefusedByName(t *testing.T) {
	t.Parallel()
	sleep := exec.CommandContext(t.Context(), "sleep", "1000")
	demand(t, sleep.Start())
	t.Cleanup(func() { _ = sleep.Wait() })
	core := testjvm.Core(t, sleep.Process.Pid)
	whole, err := os.ReadFile(core)
	demand(t, err)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(whole)
	demand(t, packer.Close())
	demand(t, os.WriteFile(core+".gz", packed.Bytes(), 0o600))
	demand(t, os.WriteFile(core+".zst", []byte("\x28\xb5\x2f\xfd\x04\x58"), 0o600))
	for suffix, want := range map[string]string{"": `"sleep", which is not a HotSpot JVM: open it with gdb`, ".gz": "gzip -dc", ".zst": "zstd -d"} {
		for _, command := range []string{"why %s", "open %s", "threads %s", "inspect %s Doomed", "heap %s --holders"} {
			expectOf(t, 1, fmt.Sprintf(command, core+suffix), want)
		}
	}
}
