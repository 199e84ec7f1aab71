package death_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"jtop/internal/analysis/verdict"
	"jtop/internal/format"
	"jtop/internal/monitor"
	"jtop/internal/monitor/collect/selfcheck"
	"jtop/internal/profile"
	"jtop/internal/testing/leaks"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

func TestMain(m *testing.M) { leaks.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mortal(flags ...string) testjvm.Program {
	return testjvm.Program{Main: "Mortal", Flags: append([]string{
		"-Xmx32m", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:-CreateCoredumpOnCrash", "--add-opens=java.base/java.util.zip=ALL-UNNAMED",
	}, flags...)}
}

func watch(t *testing.T, jdk testjvm.JDK, program testjvm.Program) (*monitor.Monitor, *testjvm.JVM) {
	return monitortest.Watch(t, jdk, program, monitor.NeverAttach)
}

func await(t *testing.T, m *monitor.Monitor, holds func(*profile.Recording) bool) {
	t.Helper()
	testjvm.Eventually(t, func() error {
		if !holds(m.Recording()) {
			return errors.New("the recording never came to that")
		}
		return nil
	})
}

// wantDeath demands the same first finding live and from a snapshot.
func wantDeath(t *testing.T, m *monitor.Monitor, title string, evidence ...string) verdict.Finding {
	t.Helper()
	await(t, m, func(r *profile.Recording) bool { return r.Status.Exited })
	live := m.Recording()
	path, err := format.Rescue(t.TempDir(), live)
	must(t, err)
	saved, err := format.Open(path)
	must(t, err)
	got := verdict.At(live, live.End()).Findings[0]
	wantFinding(t, got, title, evidence...)
	wantFinding(t, verdict.Over(saved).Findings[0], title, evidence...)
	return got
}

func wantFinding(t *testing.T, f verdict.Finding, title string, evidence ...string) {
	t.Helper()
	unsaid := func(words string) bool { return !strings.Contains(strings.Join(f.Evidence, "\n"), words) }
	if matches, _ := filepath.Match(title, f.Title); !matches || f.Rule != verdict.DeathRule || slices.ContainsFunc(evidence, unsaid) {
		t.Errorf("want %q with %q, got %+v", title, evidence, f)
	}
}

func TestACrashInNativeCode(t *testing.T) {
	before, _, _ := strings.Cut(string(testjvm.SourceText(t, "Mortal.java")), "// crash")
	site := fmt.Sprintf("Mortal.crash(Mortal.java:%d)", strings.Count(before, "\n")+1)
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		const title = "The JVM crashed with SIGSEGV in libz*"
		file := filepath.Join(t.TempDir(), "crash-%p.log")
		m, jvm := watch(t, jdk, mortal("-XX:ErrorFile="+file))
		file = strings.Replace(file, "%p", fmt.Sprint(jvm.PID), 1)
		jvm.Ask("crash")
		if f := wantDeath(t, m, title, "java.util.zip.Deflater.reset", file); f.Site != site || f.Basis != verdict.Observed {
			t.Errorf("want %s, got %+v", site, f)
		}
		alone, err := format.Open(file)
		must(t, err)
		f := verdict.Over(alone).Findings[0]
		wantFinding(t, f, title, "SEGV_MAPERR", "The thread main was in", "of Mortal.crash")
		if alone.DeathReport.Crash.CutOff || !strings.HasPrefix(f.Site, "Mortal.crash(") {
			t.Errorf("the file alone gives %+v", f)
		}
	})
}

func TestAnOutOfMemoryErrorThatEndsTheJVMAtOnce(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		for _, collector := range []string{"-XX:+UseSerialGC", "-XX:+UseG1GC"} {
			m, jvm := watch(t, jdk, mortal(collector))
			jvm.Ask("fill")
			wantDeath(t, m, "The JVM has exited with status 1, *after an OutOfMemoryError*")
		}
	})
}

func TestAnOutOfMemoryErrorThatIsSeen(t *testing.T) {
	m, jvm := watch(t, testjvm.Newest(t), mortal())
	jvm.Ask("survive")
	jvm.ReadLine()
	then := m.Store.Second()
	await(t, m, func(r *profile.Recording) bool {
		return slices.ContainsFunc(r.Between(then+1, r.End()), func(m profile.Moment) bool { return m.Vitals.Threads.Total > 0 })
	})
	jvm.Ask("7")
	await(t, m, func(r *profile.Recording) bool { return r.Status.Exited })
	title := "The JVM has exited with status 7, after an OutOfMemoryError (Java heap space)"
	if m.Recording().DeathReport.OutOfMemory == nil { // a stripped JVM
		title = "The JVM has exited with status 7"
	}
	wantDeath(t, m, title)
}

func TestOtherEnds(t *testing.T) {
	for _, end := range []struct{ way, flag, title string }{
		{"7", "", "The JVM has exited with status 7"},
		{"0", "-XX:-UsePerfData", "The JVM has exited with status 0"},
		{"throw", "", "The JVM has exited with status 1"},
		{"fill", "-XX:+ExitOnOutOfMemoryError", "The JVM has exited with status 3, *after an OutOfMemoryError*"},
		{"fill", "-XX:+CrashOnOutOfMemoryError", "The JVM ended on an OutOfMemoryError (Java heap space)"},
	} {
		t.Run(end.way+end.flag, func(t *testing.T) {
			m, jvm := watch(t, testjvm.Newest(t), mortal(strings.Fields(end.flag)...))
			jvm.Ask(end.way)
			wantDeath(t, m, end.title)
		})
	}
}

func confined(t *testing.T, flags ...string) (*monitor.Monitor, *testjvm.JVM) {
	group, program := testjvm.NewCgroup(t, "memory"), mortal(flags...)
	group.LimitMemory(t, 128<<20)
	for _, swap := range []string{"memory.swappiness", "memory.swap.max"} {
		_ = os.WriteFile(filepath.Join(group.Folder, swap), []byte("0"), 0) // each version has one at most
	}
	program.Prepare = group.Join
	return watch(t, testjvm.Newest(t), program)
}

func TestAnOOMKill(t *testing.T) {
	m, jvm := confined(t, "-Xmx1g")
	jvm.Ask("fill")
	wantDeath(t, m, "The kernel killed the JVM for lack of memory (OOM kill)", "The cgroup's limit is 128 MiB")
}

func TestAKillIsNoCrashForAnotherJVMsFile(t *testing.T) {
	m, jvm := confined(t)
	const other = "# A fatal error has been detected by the Java Runtime Environment:\n#  SIGSEGV (0xb) at pc=0x1, pid=1, tid=2\n"
	must(t, os.WriteFile(fmt.Sprintf("/proc/%d/cwd/hs_err_pid%[1]d.log", jvm.PID), []byte(other), 0o600))
	must(t, syscall.Kill(jvm.PID, syscall.SIGKILL))
	wantDeath(t, m, "The JVM was killed by SIGKILL", "It was no OOM kill")
	if !m.Recording().DeathReport.Abrupt {
		t.Error("without its status, this end would pass for an orderly one")
	}
}

// One thread is held on its way out, so the process stays as it otherwise is for a moment: alive, and unreadable.
func TestADyingJVMIsNotMisread(t *testing.T) {
	m, jvm := watch(t, testjvm.Newest(t), mortal())
	tasks, err := m.Process.TaskFiles().Tasks(nil)
	must(t, err)
	held := tasks[1].TID
	runtime.LockOSThread() // a tracer is a thread, and lets go when this one ends with the test
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SEIZE, uintptr(held), 0, unix.PTRACE_O_TRACEEXIT, 0, 0); errno != 0 {
		t.Fatal(errno)
	}
	defer func() {
		_ = unix.PtraceDetach(held)
		_, _ = unix.Wait4(held, nil, unix.WALL, nil) // if it had not stopped
	}()
	must(t, syscall.Kill(jvm.PID, syscall.SIGKILL))
	_, err = unix.Wait4(held, nil, unix.WALL, nil)
	must(t, err)
	await(t, m, func(*profile.Recording) bool { return m.Process.Dying() })
	_, err = m.VM.NewThreadReader()
	if doubts := selfcheck.Run(m.Process, m.VM, m.Stacks); doubts != nil || strings.Contains(fmt.Sprint(err), "starting") {
		t.Errorf("got %v and %v", doubts, err)
	}
}
