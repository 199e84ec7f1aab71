package heap_test

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"jtop/internal/format/files"
	"jtop/internal/monitor"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

func watchGarbage(t *testing.T, jdk testjvm.JDK, flags ...string) (*monitor.Monitor, *testjvm.JVM) {
	t.Helper()
	return monitortest.Watch(t, jdk, testjvm.Program{Main: "Garbage", Flags: append(flags, "-Xmx96m")}, monitor.AttachOnDemand)
}

func TestPublishesTheHeapAndMasksSecrets(t *testing.T) {
	m, jvm := monitortest.Watch(t, testjvm.Newest(t), testjvm.Program{
		Main: "Garbage", Args: []string{"--token", "hunter2"},
		Flags: []string{"-Xmx96m", "-Ddb.password=hunter2", "-Ddb.url=pg://me:hunter2@db", "-XX:OnError=report --api-key=hunter2"},
	}, monitor.NeverAttach)
	jvm.Ask("keep 20")
	jvm.Ask("gc")
	testjvm.Eventually(t, func() error {
		r := m.Recording()
		if len(r.Moments) == 0 {
			return errors.New("no moment yet")
		}
		vitals := r.Moments[len(r.Moments)-1].Vitals.Heap
		logged := slices.ContainsFunc(r.JVMReport.Log, func(e profile.LogEntry) bool { return strings.Contains(e.Text, "System.gc()") })
		if vitals.Live < 20<<20 || vitals.RSS < vitals.Live || r.HeapActivity(0, r.End()).PausedShare == 0 || !logged || r.JVMReport.Properties == nil {
			return fmt.Errorf("vitals %+v, log %v", vitals, r.JVMReport.Log)
		}
		return nil
	})
	reports, err := json.Marshal(m.Recording().Reports)
	if all := string(reports) + monitortest.MustAnswer(t, m, "jvm"); err != nil || strings.Contains(all, "hunter2") || !strings.Contains(all, "db.url=pg://me:****@db") {
		t.Errorf("%v\n%s", err, all)
	}
	for _, action := range []string{"gc", "histogram", "jnirefs"} {
		if _, err := monitortest.Execute(t, m, action); err == nil || m.Commands().Find(action).Cost(nil) != "" {
			t.Errorf("%s is not refused at once by a read-only monitor", action)
		}
	}
}

func TestHeapActions(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		m, jvm := watchGarbage(t, jdk, "-XX:+UseSerialGC", "-Xms96m")
		kept := func(args ...string) profile.ClassCount {
			monitortest.MustAnswer(t, m, append([]string{"histogram"}, args...)...)
			classes := m.Recording().HeapReport.Histogram.Classes
			return classes[slices.IndexFunc(classes, func(c profile.ClassCount) bool { return c.Name == "Garbage$Kept" })]
		}
		jvm.Ask("keep 4")
		kept()
		jvm.Ask("keep 6")
		if got := kept(); got.Objects != 640 || got.ObjectGrowth != 384 {
			t.Errorf("after growth: %+v", got)
		}
		jvm.Ask("drop")
		if got := kept("--all"); got.Objects != 640 || got.ObjectGrowth != 0 {
			t.Errorf("with garbage: %+v", got)
		}
		monitortest.MustAnswer(t, m, "gc")
		if gc := m.Recording().HeapReport.ForcedGC; gc.Before.Used-gc.After.Used < 8<<20 {
			t.Errorf("the collection: %+v", gc)
		}
		if got := kept(); got.Objects != 0 || got.ObjectGrowth != -640 {
			t.Errorf("after the collection: %+v", got)
		}
		monitortest.MustAnswer(t, m, "jnirefs")
		if r := m.Recording(); r.JVMReport.JNIReferences.Global == 0 || r.Status.Mode != profile.ReadOnly {
			t.Errorf("references %+v in mode %s", r.JVMReport.JNIReferences, r.Status.Mode)
		}
	})
}

// keptInDump asks an HPROF reader that is not ours.
func keptInDump(t *testing.T, path string) string {
	t.Helper()
	if strings.HasSuffix(path, ".gz") {
		path = gunzip(t, path)
	}
	reader := testjvm.Maven(t, "org.gridkit.jvmtool:hprof-heap:0.16")
	program := testjvm.Program{Main: "CountInDump", ClassPath: []string{reader}, Args: []string{path, "Garbage$Kept"}}
	return testjvm.Launch(t, testjvm.Newest(t), program).ReadLine()
}

func gunzip(t *testing.T, path string) string {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unzipper, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(unzipper)
	plain := filepath.Join(t.TempDir(), "plain.hprof")
	if err := errors.Join(err, os.WriteFile(plain, data, 0o600)); err != nil {
		t.Fatal(err)
	}
	return plain
}

func TestHeapDumpOpensInAnotherReader(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		m, jvm := watchGarbage(t, jdk)
		jvm.Ask("keep 3")
		folder := filepath.Join(t.TempDir(), "my dumps")
		if err := os.Mkdir(folder, 0o700); err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(folder, "shop.hprof.gz")
		monitortest.MustAnswer(t, m, "heapdump", path)
		info, err := os.Stat(path)
		if files, _ := os.ReadDir(folder); err != nil || len(files) != 1 || info.Mode() != 0o600 || info.Size() != m.Recording().HeapReport.Dump.Bytes {
			t.Fatalf("%v; the folder holds %v", err, files)
		}
		if got := keptInDump(t, path); got != "192" {
			t.Errorf("the dump holds %s objects", got)
		}
	})
}

func TestHeapDumpReplacesNothingUnasked(t *testing.T) {
	m, jvm := watchGarbage(t, testjvm.Newest(t))
	jvm.Ask("keep 1")
	path := filepath.Join(t.TempDir(), "old.hprof")
	if err := os.WriteFile(path, []byte("precious"), 0o644); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string][]string{
		"--replace": {path}, "create the folder": {path + "x/new.hprof"}, "the usage is": {"--live", path}, "does not take": {path, path},
	} {
		if _, err := monitortest.Execute(t, m, append([]string{"heapdump"}, args...)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", args, err)
		}
	}
	if old, _ := os.ReadFile(path); string(old) != "precious" {
		t.Errorf("the file now holds %.20q", old)
	}
	if answer := monitortest.MustAnswer(t, m, "heapdump", filepath.Dir(path)+"/"); !strings.Contains(answer, filepath.Dir(path)+"/jtop-") {
		t.Errorf("a dump into a folder: %s", answer)
	}
	monitortest.MustAnswer(t, m, "heapdump", "--replace", "--all", path)
	if got := keptInDump(t, path); got != "64" {
		t.Errorf("the dump holds %s objects", got)
	}
}

func TestHeapDumpChecksForRoomFirst(t *testing.T) {
	m, _ := watchGarbage(t, testjvm.Newest(t))
	small := t.TempDir()
	if err := unix.Mount("tmpfs", small, "tmpfs", 0, "size=1m"); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Unmount(small, unix.MNT_DETACH) }()
	if _, err := monitortest.Execute(t, m, "heapdump", small+"/heap.hprof"); err == nil || !strings.Contains(err.Error(), "1.00 MiB free") {
		t.Errorf("got %v", err)
	}
}

// The JVM answers with the status of success.
func TestAFailedHeapDumpIsAnError(t *testing.T) {
	m, jvm := watchGarbage(t, testjvm.Newest(t))
	if err := unix.Prlimit(jvm.PID, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1 << 20, Max: 1 << 20}, nil); err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	_, err := monitortest.Execute(t, m, "heapdump", folder+"/heap.hprof")
	if files, _ := os.ReadDir(folder); err == nil || !strings.Contains(err.Error(), "File too large") || len(files) > 0 {
		t.Errorf("got %v, and the files %v", err, files)
	}
}

// fullDisk has room at first, and none when the dump comes.
type fullDisk struct{ files.Own }

func (fullDisk) Save(string, bool, func(io.Writer) error) error { return unix.ENOSPC }

func TestADumpThatCannotBeCopiedIsKept(t *testing.T) {
	m, jvm := watchGarbage(t, testjvm.Newest(t))
	jvm.Ask("keep 1")
	call := &command.Call{Args: []string{t.TempDir() + "/heap.hprof"}, Out: io.Discard, Progress: func(string) {}, Files: fullDisk{}}
	err := m.Commands().Find("heapdump").Run(t.Context(), call)
	kept := regexp.MustCompile(`no space left on device; the dump is safe in (.+):`).FindStringSubmatch(fmt.Sprint(err))
	if kept == nil {
		t.Fatalf("got %v", err)
	}
	defer os.RemoveAll(filepath.Dir(kept[1]))
	if got := keptInDump(t, kept[1]); got != "64" {
		t.Errorf("the dump holds %s objects", got)
	}
}

func TestAJVMThatTakesNoRequestIsNotSaidToCount(t *testing.T) {
	m, _ := watchGarbage(t, testjvm.Newest(t))
	monitortest.MustAnswer(t, m, "jnirefs") // opens the attach socket
	monitortest.Hang(t, m)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	progress := make(chan string, 100)
	err := m.Commands().Find("histogram").Run(ctx, &command.Call{Out: io.Discard, Progress: func(line string) { progress <- line; cancel() }})
	if line := <-progress; err == nil || !strings.HasPrefix(line, "waiting for the JVM") {
		t.Errorf("got %q, and then %v", line, err)
	}
}

func TestListsTheJVMsOwnNativeMemory(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		m, _ := watchGarbage(t, jdk, "-XX:NativeMemoryTracking=summary", "-Xms96m", "-XX:+UseSerialGC")
		monitortest.WantOutcome(t, m, "heap", false, "--nmt")
		monitortest.WantOutcome(t, m, "nmt", false, "Thread ")
		if first := m.Recording().HeapReport.NMT.Committed[0]; first != (profile.ResidentPart{Name: "Java Heap", Bytes: 96 << 20}) {
			t.Errorf("the largest is %+v", first)
		}
	})
	m, _ := watchGarbage(t, testjvm.Newest(t))
	monitortest.WantOutcome(t, m, "nmt", true, "without -XX:NativeMemoryTracking")
}
