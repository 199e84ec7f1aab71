package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jtop/internal/format"
	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

// jtopRun is the real binary, running in a folder of its own.
type jtopRun struct {
	*exec.Cmd
	t      *testing.T
	stdout bytes.Buffer
	log    string // the file that takes its standard error
}

func newJtopRun(t *testing.T, args ...string) *jtopRun {
	run := &jtopRun{Cmd: exec.CommandContext(t.Context(), testjvm.Jtop(t), args...), t: t, log: filepath.Join(t.TempDir(), "stderr")}
	run.Dir, run.Stdout = t.TempDir(), &run.stdout
	return run
}

func (r *jtopRun) start() *jtopRun {
	r.t.Helper()
	demand(r.t, r.launch())
	return r
}

func (r *jtopRun) launch() error {
	log, err := os.Create(r.log)
	if err != nil {
		return err
	}
	defer log.Close()
	r.Stderr = log
	return r.Start()
}

func (r *jtopRun) said() string {
	said, _ := os.ReadFile(r.log)
	return string(said)
}

func (r *jtopRun) await(words string) *jtopRun {
	r.t.Helper()
	testjvm.Eventually(r.t, func() error {
		if !strings.Contains(r.said(), words) {
			return fmt.Errorf("jtop never said %q:\n%s", words, r.said())
		}
		return nil
	})
	return r
}

func (r *jtopRun) end(status int) *jtopRun {
	r.t.Helper()
	_ = r.Wait()
	if r.ProcessState.ExitCode() != status {
		r.t.Fatalf("jtop ended with %v, want status %d:\n%s", r.ProcessState, status, r.said())
	}
	return r
}

// samplesIn returns the count of the collapsed stacks that hold a piece of text.
func samplesIn(collapsed, piece string) (samples int) {
	for line := range strings.Lines(collapsed) {
		if count, _ := strconv.Atoi(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):])); strings.Contains(line, piece) {
			samples += count
		}
	}
	return samples
}

func convertToCollapsed(t *testing.T, path string, flags ...string) string {
	t.Helper()
	return newJtopRun(t, append([]string{"convert", path, "-o", "-"}, flags...)...).start().end(0).stdout.String()
}

func startBurst(t *testing.T) (*testjvm.JVM, string) {
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "Burst", Flags: []string{"-Xmx64m"}})
	return jvm, strconv.Itoa(jvm.PID)
}

func TestRecordSavesOnCtrlC(t *testing.T) {
	t.Parallel()
	jvm, pid := startBurst(t)
	run := newJtopRun(t, "record", "-p", pid, "--interval", "2ms", "--threads", "-o", "-").start().await("recording cpu")
	jvm.Ask("400")
	_ = run.Process.Signal(os.Interrupt)
	collapsed := run.end(0).stdout.String()
	if n := samplesIn(collapsed, "Burst.main;Burst.onRequest;Burst.work"); n < 150 || n > 300 {
		t.Errorf("400 ms gave %d samples of 2 ms:\n%s", n, collapsed)
	}
	if !regexp.MustCompile(`(?m)^\[main tid=\d+\];`).MatchString(collapsed) {
		t.Errorf("no stack begins with the main thread:\n%s", collapsed)
	}
	run.await(fmt.Sprintf("%d cpu samples, 0 lost", samplesIn(collapsed, "")))
}

func TestCommandsLoadNoAgentUnasked(t *testing.T) {
	t.Parallel()
	onOldestAndNewest(t, func(t *testing.T, jdk testjvm.JDK) {
		jvm := testjvm.Start(t, jdk, service(jdk, nil))
		pid := strconv.Itoa(jvm.PID)
		server := newJtopRun(t, "serve", "-p", pid).start().await("serving")
		for _, args := range [][]string{{"record", "-e", "cpu,wall,lock", "-d", "1"}, {"threads", "--stacks"}, {"-b", "-n", "1", "--delay", "1"}} {
			newJtopRun(t, append(args, "-p", pid)...).start().end(0)
		}
		demand(t, server.Process.Signal(os.Interrupt))
		server.end(0)
		script := newJtopRun(t, "ctl", "-p", pid, "-")
		script.Stdin = strings.NewReader("start cpu\nstatus\n")
		if status := script.start().end(0).stdout.String(); !strings.Contains(status, "read-only") {
			t.Errorf("the status is %s", status)
		}
		if _, err := os.Lstat("/tmp/.java_pid" + pid); err == nil {
			t.Error("the JVM has opened its attach socket")
		}
	})
}

func TestRecordLastsAsLongAsAsked(t *testing.T) {
	t.Parallel()
	_, pid := startBurst(t)
	recording, err := format.Open(filepath.Join(newJtopRun(t, "record", "-p", pid, "-d", "1.5", "-o", "a.jtop").start().end(0).Dir, "a.jtop"))
	if err != nil {
		t.Fatal(err)
	}
	if sampled := recording.Sampled; sampled.From.Before(recording.Start) || sampled.To.Sub(sampled.From) < 1500*time.Millisecond {
		t.Errorf("sampled %v of a recording from %v", sampled, recording.Start)
	}
}

func TestRecordSavesEveryEventWhenTheJVMExits(t *testing.T) {
	t.Parallel()
	jvm, pid := startBurst(t)
	run := newJtopRun(t, "record", "-p", pid, "-e", "alloc,cpu", "--interval", "64k").start().await("recording alloc, cpu")
	jvm.Ask("300")
	jvm.Kill()
	run.end(0).await("killed by")
	saved, _ := filepath.Glob(filepath.Join(run.Dir, "jtop-"+pid+"-*.jtop"))
	if len(saved) != 1 {
		t.Fatalf("saved %v:\n%s", saved, run.said())
	}
	if bytes := samplesIn(convertToCollapsed(t, saved[0]), "Burst.work;byte[]"); bytes < 1<<20 {
		t.Errorf("the first event has %d bytes", bytes)
	}
	if samplesIn(convertToCollapsed(t, saved[0], "-e", "cpu"), "Burst.onRequest") == 0 {
		t.Error("the second event has no samples")
	}
}

func TestRecordSavesWhenNobodyReadsItsProgress(t *testing.T) {
	t.Parallel()
	_, pid := startBurst(t)
	run := newJtopRun(t, "record", "-p", pid, "-d", "100ms", "-o", "a.jtop")
	progress, err := run.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	progress.Close()
	if err := run.Run(); err != nil {
		t.Fatal(err)
	}
	if _, err := format.Open(filepath.Join(run.Dir, "a.jtop")); err != nil {
		t.Error(err)
	}
}

func TestRecordKeepsWhatItCannotSaveAsAsked(t *testing.T) {
	t.Parallel()
	_, pid := startBurst(t)
	folder, spare := t.TempDir(), t.TempDir()
	run := newJtopRun(t, "record", "-p", pid, "-o", filepath.Join(folder, "cpu.html"))
	run.Env = append(os.Environ(), "TMPDIR="+spare)
	run.start().await("recording cpu")
	os.Remove(folder)
	_ = run.Process.Signal(syscall.SIGTERM)
	path := regexp.MustCompile(`safe in (\S+),`).FindStringSubmatch(run.end(1).said())
	if path == nil {
		t.Fatal(run.said())
	}
	if _, err := format.Open(path[1]); err != nil {
		t.Error(err)
	}
}

func TestRecordAProgramFromItsStart(t *testing.T) {
	t.Parallel()
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		classes := testjvm.Classes(t, jdk, "Burst")
		// The shell stays as the JVM's parent, as many start scripts do.
		run := newJtopRun(t, "record", "-F", "997", "-o", "start.collapsed", "--", "sh", "-c", `"$@"; exit $?`, "sh",
			jdk.Tool("java"), "-cp", classes, "Burst", "7")
		run.Stdin = strings.NewReader("200\n") // samples that are read after the JVM's exit have no names
		run.start().end(7)
		collapsed, _ := os.ReadFile(filepath.Join(run.Dir, "start.collapsed"))
		if n := samplesIn(string(collapsed), "Burst.main;Burst.atStart"); n < 25 || run.stdout.String() != "ready\nroot\n" {
			t.Errorf("the first 50 ms gave %d samples, and the program printed %q\n%s", n, &run.stdout, run.said())
		}
	})
}

func TestRecordRunsAProgramAsWhoRanSudo(t *testing.T) {
	t.Parallel()
	run := newJtopRun(t, "record", "--", "sh", "-c", "id -u; id -g; exit 3")
	run.Dir, run.Env = os.TempDir(), append(os.Environ(), "SUDO_UID=1234", "SUDO_GID=5678")
	if ids := run.start().end(3).await("nothing was recorded").stdout.String(); ids != "1234\n5678\n" {
		t.Errorf("the program ran as %q", ids)
	}
}

func TestRecordPassesASignalOnToItsProgram(t *testing.T) {
	t.Parallel()
	jdk := testjvm.Newest(t)
	run := newJtopRun(t, "record", "-e", "wall", "-o", "a.jtop", jdk.Tool("java"), "-cp", testjvm.Classes(t, jdk, "Burst"), "Burst")
	if _, err := run.StdinPipe(); err != nil { // keeps the program waiting
		t.Fatal(err)
	}
	run.Stdout = nil
	output, err := run.StdoutPipe()
	demand(t, err)
	run.start().await("recording wall")
	// A JVM that is signalled while it starts exits with status 1.
	_, err = io.ReadFull(output, make([]byte, len("ready")))
	demand(t, err)
	_ = run.Process.Signal(syscall.SIGTERM)
	run.end(128 + int(syscall.SIGTERM)).await("wrote a.jtop")
}

func TestRecordWhenSavesTheTimeAroundASpike(t *testing.T) {
	t.Parallel()
	jvm, pid := startBurst(t)
	run := newJtopRun(t, "record", "-p", pid, "--when", "heap>99,cpu>10", "-d", "2s", "-o", "spike.jtop").start().await("waiting for")
	testjvm.Eventually(t, func() error {
		jvm.Ask("200")
		if !strings.Contains(run.said(), "CPU is at") {
			return fmt.Errorf("no trigger:\n%s", run.said())
		}
		return nil
	})
	path := filepath.Join(run.end(0).Dir, "spike.jtop")
	if samplesIn(convertToCollapsed(t, path), "Burst.onRequest") == 0 {
		t.Errorf("the work that led to the trigger is missing:\n%s", run.said())
	}
}

func TestTriggers(t *testing.T) {
	vitals := &profile.Vitals{Threads: profile.ThreadVitals{CPU: 150, Blocked: 10}, Heap: profile.HeapVitals{Used: 3 << 30, Max: 4 << 30}}
	for condition, want := range map[string]string{
		"cpu>80": "CPU is at 150%", "CPU > 150%": "", "heap>70": "the heap is 75% full", "heap>80%": "",
		"heap>2g": "the heap holds 3.00 GiB", "heap>3.5GiB": "", "blocked>10": "", "blocked>=10": "10 threads are blocked",
	} {
		if trigger, err := parseTrigger(condition); err != nil || trigger.check(vitals) != want {
			t.Errorf("%s: %v, want %q", condition, err, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		condition := rapid.StringMatching(`(cpu|heap|blocked|x)?[<>=]{0,2}[0-9.]{0,4}[%gx]?`).Draw(t, "condition")
		if trigger, err := parseTrigger(condition); err == nil && !strings.Contains(condition, "=") && trigger.check(&profile.Vitals{}) != "" {
			t.Fatalf("%q holds for an idle JVM", condition)
		}
	})
}

func TestFileCommandsRefuseBadInputInOneLine(t *testing.T) {
	t.Parallel()
	snapshot, _ := filepath.Abs("../format/testdata/version1.jtop")
	self := strconv.Itoa(os.Getpid())
	for line, want := range map[string]string{
		"record":                              "add -p PID",
		"record 4242":                         "write -p 4242",
		"record -p " + self:                   "not a HotSpot JVM",
		"record -p NoSuchClass":               "no JVM has the main class",
		"record -p " + self + " -- java":      "drop one",
		"record -- no-such-program":           "full path",
		"record -o missing/a.jtop":            "create the folder missing",
		"record -o a.svg":                     ".collapsed",
		"record -e heat":                      "use one of cpu",
		"record -e alloc --read-only":         "forbids",
		"record --history 1k":                 "2.00 MiB to",
		"record -F 0":                         "from 1 to",
		"record -F 9 --interval 1ms":          "drop one",
		"record -e alloc --interval 1ms":      "no interval for alloc",
		"record -d soon":                      "like 500ms",
		"record --when cpu":                   "in quotes",
		"record --when heap>100":              "never holds",
		"-b -n 0":                             "from 1 up",
		"convert " + snapshot:                 "-o FILE",
		"convert missing.jtop -o a.txt":       "no such file",
		"convert . -o a.txt":                  "is a directory",
		"convert -o - -e cycles " + snapshot:  "no cycles samples",
		"convert -o - --from 1h " + snapshot:  "the recording lasts",
		"convert -o - --format x " + snapshot: "use one of jtop",
	} {
		run := newJtopRun(t, strings.Fields(line)...).start().end(1)
		left, _ := os.ReadDir(run.Dir)
		if said := run.said(); !strings.Contains(said, want) || strings.Count(said, "\n") != 1 || len(left) > 0 {
			t.Errorf("jtop %s left %v and said %q, want %q", line, left, said, want)
		}
	}
}

func TestConvertTakesAPartOfTheTime(t *testing.T) {
	t.Parallel()
	snapshot, _ := filepath.Abs("../format/testdata/version1.jtop")
	// CPU samples are whole, so they add up. Wall time is rounded to samples.
	count := func(flags ...string) int {
		return samplesIn(convertToCollapsed(t, snapshot, append(flags, "-e", "cpu")...), "")
	}
	if before, after, all := count("--to", "2s"), count("--from", "2"), count(); before == 0 || after == 0 || before+after != all {
		t.Errorf("%d samples before and %d after, of %d", before, after, all)
	}
}
