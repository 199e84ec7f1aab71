package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"jtop/internal/format"
	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

const serviceUser = 54321

func demand(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// onOldestAndNewest runs a test on the two JDKs that differ most.
func onOldestAndNewest(t *testing.T, test func(t *testing.T, jdk testjvm.JDK)) {
	for _, jdk := range slices.Compact([]testjvm.JDK{testjvm.JDKs(t)[0], testjvm.Newest(t)}) {
		t.Run(jdk.String(), func(t *testing.T) {
			t.Parallel()
			test(t, jdk)
		})
	}
}

// service is a program that works when asked to. It allows agents in so many words, so that it prints no warning.
func service(jdk testjvm.JDK, prepare func(*exec.Cmd), flags ...string) testjvm.Program {
	if jdk.Major >= 21 {
		flags = append([]string{"-XX:+EnableDynamicAgentLoading"}, flags...)
	}
	return testjvm.Program{Main: "Burst", Flags: append(flags, "-Xmx32m"), Prepare: prepare}
}

// publicFolder is one that every user can reach and write to.
func publicFolder(t *testing.T) string {
	folder, err := os.MkdirTemp("", "jtop-test-")
	demand(t, err)
	t.Cleanup(func() { os.RemoveAll(folder) })
	demand(t, os.Chmod(folder, 0o777))
	return folder
}

// newRecorder prepares a jtop that records a snapshot until it is interrupted.
func newRecorder(t *testing.T, process any, flags ...string) *jtopRun {
	run := newJtopRun(t, append([]string{"record", "-p", fmt.Sprint(process), "-o", "out.jtop"}, flags...)...)
	run.Dir = publicFolder(t)
	return run
}

// newAttacher prepares a recorder that begins only once the agent works.
func newAttacher(t *testing.T, jdk testjvm.JDK, process any) *jtopRun {
	if jdk.Major < 11 {
		return newRecorder(t, process, "--precise")
	}
	return newRecorder(t, process, "-e", "cpu,alloc")
}

// through puts a program that execs jtop before it.
func (r *jtopRun) through(program ...string) *jtopRun {
	r.Args = append(program, r.Args...)
	r.Path, r.Err = exec.LookPath(program[0])
	return r
}

// inherit calls start on a thread that change has altered, so that the processes it starts are altered too.
func inherit(t *testing.T, change, start func() error) {
	t.Helper()
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := change()
		if err == nil {
			err = start()
		}
		done <- err
		// The thread must serve nobody else, and its end would kill the JVMs that it started earlier.
		select {}
	}()
	demand(t, <-done)
}

// startAfter is start for a jtop that inherits a change.
func (r *jtopRun) startAfter(change func() error) *jtopRun {
	r.t.Helper()
	inherit(r.t, change, r.launch)
	return r
}

// finishRecording interrupts a recorder, and checks that its snapshot has what Threads, Heap and JVM show.
func finishRecording(t *testing.T, run *jtopRun) *profile.Recording {
	t.Helper()
	demand(t, run.Process.Signal(os.Interrupt))
	recording, err := format.Open(filepath.Join(run.end(0).Dir, "out.jtop"))
	demand(t, err)
	threads := recording.ThreadReport
	if threads == nil || !slices.ContainsFunc(threads.Threads, func(thread profile.ThreadInfo) bool {
		return thread.Name == "Reference Handler" && strings.Contains(fmt.Sprint(threads.StackOf(&thread)), "java.lang.ref.Reference")
	}) {
		t.Errorf("a thread that every JVM has is missing, or its stack is: %+v", threads)
	}
	if heap := recording.HeapReport; heap == nil || heap.Committed == 0 || heap.Max < 24<<20 || heap.Max > 32<<20 || len(heap.Spaces) == 0 {
		t.Errorf("the heap of 32 MiB is: %+v", heap)
	}
	if recording.JVMReport == nil {
		t.Error("the report on the JVM is missing")
	}
	return recording
}

// checkAllViews has the JVM work under a recorder that has been started, and checks the snapshot.
func checkAllViews(t *testing.T, jvm *testjvm.JVM, run *jtopRun, mode profile.Mode) *profile.Recording {
	t.Helper()
	run.await("recording ")
	if answer := jvm.Ask("300"); strings.Contains(answer, " ") {
		t.Errorf("the JVM printed %q", answer)
	}
	recording := finishRecording(t, run)
	stacks := convertToCollapsed(t, filepath.Join(run.Dir, "out.jtop"), "--threads", "-e", "cpu")
	if samplesIn(stacks, ";Burst.main;Burst.onRequest;Burst.work") < 20 || samplesIn(stacks, "[main tid=") < 20 {
		t.Errorf("of about 60 samples, too few have their thread and stack:\n%s", stacks)
	}
	if slices.Contains(recording.Status.Events, profile.Alloc) {
		if stacks := convertToCollapsed(t, filepath.Join(run.Dir, "out.jtop"), "-e", "alloc"); samplesIn(stacks, "Burst.work") == 0 {
			t.Errorf("no allocation has its stack:\n%s", stacks)
		}
	}
	if status := recording.Status; status.Mode != mode {
		t.Errorf("jtop is %s (%s), want %s", status.Mode, status.ModeReason, mode)
	}
	if said := jvm.Stderr(); said != "" {
		t.Errorf("the JVM complained: %s", said)
	}
	return recording
}

// ownLibrary gives a confined JVM a copy of libjvm.so that a test may change: /mnt/server/libjvm.so.
const ownLibrary = `library=$(find /mnt/jdk -path '*/server/libjvm.so'); mkdir /mnt/server; cp "$library" /mnt/server
mount --bind /mnt/server "${library%/*}"
`

func TestAllViewsOfAnyJVM(t *testing.T) {
	const container = syscall.CLONE_NEWPID | syscall.CLONE_NEWNET
	for name, test := range map[string]struct {
		testjvm.Confinement
		flags    []string
		upgrade  func(library string) error
		readOnly string // the reason
	}{
		"other user":     {Confinement: testjvm.Confinement{UID: serviceUser}},
		"container":      {Confinement: testjvm.Confinement{Namespaces: container}},
		"user namespace": {Confinement: testjvm.Confinement{UID: serviceUser, Namespaces: container | syscall.CLONE_NEWUSER}},
		"chroot":         {Confinement: testjvm.Confinement{UID: serviceUser, Chroot: true}},
		"read-only tmp":  {Confinement: testjvm.Confinement{TmpOptions: "ro"}, flags: []string{"-XX:+PerfDisableSharedMem"}, readOnly: "/tmp"},
		"stripped":       {Confinement: testjvm.Confinement{Setup: ownLibrary + "strip /mnt/server/libjvm.so"}},
		"deleted":        {Confinement: testjvm.Confinement{Setup: ownLibrary}, upgrade: os.Remove},
		"replaced": {Confinement: testjvm.Confinement{Setup: ownLibrary}, upgrade: func(library string) error {
			return exec.Command("install", "/bin/sh", library).Run()
		}},
		"no signals":  {flags: []string{"-Xrs"}},
		"no counters": {flags: []string{"-XX:-UsePerfData"}},
		"no attach":   {flags: []string{"-XX:+DisableAttachMechanism"}, readOnly: "DisableAttachMechanism"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onOldestAndNewest(t, func(t *testing.T, jdk testjvm.JDK) {
				jvm := testjvm.Start(t, jdk, service(jdk, test.Prepare, test.flags...))
				if test.upgrade != nil {
					demand(t, test.upgrade(fmt.Sprintf("/proc/%d/root/mnt/server/libjvm.so", jvm.PID)))
				}
				report := newJtopRun(t, "doctor", "-p", strconv.Itoa(jvm.PID)).start().end(0).stdout.String()
				if verdict := findingOn(report, "attach"); strings.HasPrefix(verdict, "ok") != (test.readOnly == "") || !strings.Contains(verdict, test.readOnly) {
					t.Errorf("the doctor is wrong about attach:\n%s", report)
				}
				if test.readOnly == "" {
					checkAllViews(t, jvm, newAttacher(t, jdk, jvm.PID).start(), profile.Attached)
					return
				}
				checkAllViews(t, jvm, newRecorder(t, jvm.PID).start(), profile.ReadOnly)
				if refusal := newAttacher(t, jdk, jvm.PID).start().end(1).said(); !strings.Contains(refusal, test.readOnly) {
					t.Errorf("asked for the agent, jtop says %q", refusal)
				}
			})
		})
	}
}

func TestAllViewsUnderAnotherLauncher(t *testing.T) {
	t.Parallel()
	onOldestAndNewest(t, func(t *testing.T, jdk testjvm.JDK) {
		launcher, include := filepath.Join(t.TempDir(), "shopd"), filepath.Join(jdk.Home, "include")
		compile := exec.Command("cc", "-Wall", "-Werror", "-I", include, "-I", include+"/linux", "-o", launcher, "testdata/launcher.c", "-ldl")
		// A JDK that brings a newer C library needs a launcher that runs on that one.
		if own := jdk.Home + "/glibc"; jdk.Loader() != "" {
			compile.Args = append(compile.Args, "-Wl,--dynamic-linker="+jdk.Loader()+",--disable-new-dtags,-rpath,"+own+",--no-as-needed",
				"-Wl,--allow-shlib-undefined", own+"/libm.so.6", own+"/libz.so.1", own+"/libstdc++.so.6", own+"/libgcc_s.so.1")
		}
		if output, err := compile.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		library := filepath.Join(jdk.Home, "lib/server/libjvm.so")
		if jdk.Major == 8 {
			library = filepath.Join(jdk.Home, "jre/lib/amd64/server/libjvm.so")
		}
		jvm := testjvm.Start(t, jdk, service(jdk, func(cmd *exec.Cmd) {
			classPath, flags := cmd.Args[2], cmd.Args[3:len(cmd.Args)-1]
			cmd.Path, cmd.Args = launcher, append([]string{launcher, library, "Burst", "-Djava.class.path=" + classPath}, flags...)
		}))
		if name := checkAllViews(t, jvm, newAttacher(t, jdk, jvm.PID).start(), profile.Attached).Target.Name; name != "shopd" {
			t.Errorf("the JVM is called %q", name)
		}
	})
}

func TestAllViewsOfAJVMThatIsStarting(t *testing.T) {
	t.Parallel()
	onOldestAndNewest(t, func(t *testing.T, jdk testjvm.JDK) {
		testjvm.Jtop(t)
		jvm := testjvm.Launch(t, jdk, service(jdk, nil))
		run := newAttacher(t, jdk, jvm.PID).start()
		if line := jvm.ReadLine(); line != "ready" {
			t.Fatalf("the JVM printed %q", line)
		}
		checkAllViews(t, jvm, run, profile.Attached)
	})
}

func TestAllViewsOfAStoppedJVM(t *testing.T) {
	t.Parallel()
	onOldestAndNewest(t, func(t *testing.T, jdk testjvm.JDK) {
		jvm := testjvm.Start(t, jdk, service(jdk, nil))
		demand(t, syscall.Kill(jvm.PID, syscall.SIGSTOP))
		demand(t, unix.Waitid(unix.P_PID, jvm.PID, nil, unix.WSTOPPED|unix.WNOWAIT, nil))
		during, across := newRecorder(t, jvm.PID, "-e", "wall").start(), newRecorder(t, jvm.PID, "--read-only").start()
		finishRecording(t, during.await("recording "))
		across.await("recording ")
		demand(t, syscall.Kill(jvm.PID, syscall.SIGCONT))
		checkAllViews(t, jvm, across, profile.ReadOnly)
	})
}

func TestAllViewsInTwoJtopsAtOnce(t *testing.T) {
	t.Parallel()
	onOldestAndNewest(t, func(t *testing.T, jdk testjvm.JDK) {
		jvm := testjvm.Start(t, jdk, service(jdk, nil))
		// Only one at a time can sample allocations.
		first, second := newAttacher(t, jdk, jvm.PID).start(), newRecorder(t, jvm.PID, "--precise").start()
		second.await("recording ")
		checkAllViews(t, jvm, first, profile.Attached)
		checkAllViews(t, jvm, second, profile.Attached)
	})
}

// jtop has its own mounts and network, and the PID namespace of the JVM or the one around that.
func TestAllViewsFromAContainer(t *testing.T) {
	confine := testjvm.Confinement{UID: serviceUser, Namespaces: syscall.CLONE_NEWPID | syscall.CLONE_NEWNET}.Prepare
	for name, prepare := range map[string]func(*exec.Cmd){
		"beside": confine,
		"above": func(cmd *exec.Cmd) {
			confine(cmd)
			cmd.Args = append([]string{"unshare", "--pid", "--fork"}, cmd.Args...)
			cmd.Path, cmd.Err = exec.LookPath("unshare")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onOldestAndNewest(t, func(t *testing.T, jdk testjvm.JDK) {
				jvm := testjvm.Start(t, jdk, service(jdk, prepare))
				namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/pid", jvm.PID))
				demand(t, err)
				defer namespace.Close()
				run := newAttacher(t, jdk, "Burst").through("unshare", "--mount-proc", "--net")
				run.startAfter(func() error { return unix.Setns(int(namespace.Fd()), unix.CLONE_NEWPID) })
				t.Cleanup(func() { _ = run.Wait() }) // the namespace's first process cannot end before that
				checkAllViews(t, jvm, run, profile.Attached)
			})
		})
	}
}
