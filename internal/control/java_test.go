package control

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"jtop/internal/format"
	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/testing/testjvm"
)

const librarySources = "../../java/src/main/java/jtop/"

// compile puts the classes in a new folder that all may read.
func compile(t *testing.T, jdk testjvm.JDK, flags []string, patterns ...string) (folder string) {
	t.Helper()
	folder = openFolder(t)
	args := append([]string{"-J-XX:TieredStopAtLevel=1", "-d", folder}, flags...)
	for _, pattern := range patterns {
		files, _ := filepath.Glob(pattern)
		args = append(args, files...)
	}
	_, err := try(exec.Command(jdk.Tool("javac"), args...))
	must(t, err)
	return folder
}

var strict = []string{"-Xlint:all", "-Werror"}

func eachEnd(t *testing.T, test func(*testing.T, testjvm.JDK)) {
	for _, jdk := range slices.Compact([]testjvm.JDK{testjvm.JDKs(t)[0], testjvm.Newest(t)}) {
		t.Run(jdk.String(), func(t *testing.T) { test(t, jdk) })
	}
}

func TestJavaLibrary(t *testing.T) {
	eachEnd(t, func(t *testing.T, jdk testjvm.JDK) {
		library := compile(t, jdk, strict, librarySources+"*.java")
		program := testjvm.Program{Main: "SelfProfiler", ClassPath: []string{library}, Flags: []string{"-Djtop.path=" + testjvm.Jtop(t)}}
		jvm := testjvm.Start(t, jdk, program)
		takeTour(t, jvm)
		want(t, jvm.Ask("start nothing"), `refused: unknown event "nothing"`)
		want(t, jvm.Ask("filter in café"), "café")
		want(t, jvm.Ask("exit"), "refused: ", "--yes")

		program.Flags = []string{"-Djtop.path=" + library + "/missing"}
		want(t, testjvm.Start(t, jdk, program).Ask("status"), "refused: ", "-Djtop.path")

		must(t, os.WriteFile(library+"/sudo", []byte("#!/bin/sh\necho 'sudo: a password is required' >&2\n"), 0o755))
		program.Flags = []string{"-Djtop.sudo=true"}
		program.Prepare = func(cmd *exec.Cmd) { cmd.Env = append(os.Environ(), "PATH="+library) }
		want(t, testjvm.Start(t, jdk, program).Ask("status"), "refused: `sudo -n jtop ctl -p ", "a password is required")
	})
}

func takeTour(t *testing.T, jvm *testjvm.JVM) {
	t.Helper()
	var atStop, later int
	answer := jvm.Ask("tour")
	if _, err := fmt.Sscan(answer, &atStop, &later); err != nil || atStop < 50 || later != atStop {
		t.Fatalf("the tour ended with %q", answer)
	}
	stacks := jvm.Ask("dump -")
	want(t, stacks, "SelfProfiler.measured")
	wantNone(t, stacks, "beforeReset", "afterStop", "standBy")
}

func TestJavaLibraryWithoutPrivilege(t *testing.T) {
	jdk := testjvm.Newest(t)
	classes := compile(t, jdk, strict, librarySources+"*.java", "../testing/testjvm/programs/SelfProfiler.java")
	binary, err := os.ReadFile(testjvm.Jtop(t))
	must(t, err)
	must(t, os.WriteFile(classes+"/program", binary, 0o755))
	// The JDK's helper for starting programs may need a C library that this user cannot reach.
	flags := []string{"-Djtop.path=/mnt/classes/program", "-Djdk.lang.Process.launchMechanism=FORK"}
	jvm := testjvm.Start(t, jdk, testjvm.Program{
		Main: "SelfProfiler", ClassPath: []string{classes}, Flags: flags,
		Prepare: func(cmd *exec.Cmd) {
			cmd.Args[slices.Index(cmd.Args, "-cp")+1] = classes
			testjvm.Confinement{UID: jvmUser}.Prepare(cmd)
		},
	})
	want(t, jvm.Ask("start"), "recording cpu") // with the perf sampler
	want(t, jvm.Ask("start exception"), "refused: ", "no permission", "-Djtop.sudo=true", "jtop serve")

	newShell(t, jvm, root).serve()
	takeTour(t, jvm)
	want(t, jvm.Ask("gc"), "may only control profiling")
}

func TestJMHLeavesOutTheWarmUp(t *testing.T) {
	jars := strings.Join([]string{
		testjvm.Maven(t, "org.openjdk.jmh:jmh-core:1.37"), testjvm.Maven(t, "net.sf.jopt-simple:jopt-simple:5.0.4"),
		testjvm.Maven(t, "org.apache.commons:commons-math3:3.6.1"),
	}, ":")
	generator := jars + ":" + testjvm.Maven(t, "org.openjdk.jmh:jmh-generator-annprocess:1.37")
	eachEnd(t, func(t *testing.T, jdk testjvm.JDK) {
		library := compile(t, jdk, append([]string{"-cp", jars}, strict...), librarySources+"*.java", librarySources+"jmh/*.java")
		benchmark := compile(t, jdk, []string{"-cp", jars, "-processorpath", generator}, "testdata/Phased.java")
		folder := t.TempDir()
		jmh := func(options string) string {
			cmd := exec.CommandContext(t.Context(), jdk.Tool("java"), "-Djmh.ignoreLock=true", "-Djmh.blackhole.autoDetect=false",
				"-cp", jars+":"+library+":"+benchmark, "org.openjdk.jmh.Main", "-jvmArgs", "-Xmx32m", "-foe", "true",
				"-f", "2", "-wi", "2", "-w", "300ms", "-i", "2", "-r", "300ms", "-prof", "jtop.jmh.JtopProfiler:"+options)
			cmd.Dir = folder
			output, _ := cmd.CombinedOutput()
			return string(output)
		}
		want(t, jmh("evnt=cpu"), "Unknown option [evnt]")

		output := jmh("interval=1ms;dir=my profiles;path=" + testjvm.Jtop(t))
		want(t, output, "SELF%", "example.Phased.", "wrote ")
		snapshots, _ := filepath.Glob(folder + "/my profiles/example.Phased.work-thrpt-label=a_b-*.jtop")
		if len(snapshots) != 2 {
			t.Fatalf("got the snapshots %q from\n%s", snapshots, output)
		}
		for _, path := range snapshots {
			recording, err := format.Open(path)
			must(t, err)
			var stacks bytes.Buffer
			must(t, format.Collapsed.Write(&stacks, recording, export.Options{Query: recording.Whole(recording.Status.Events[0])}))
			want(t, stacks.String(), "Phased.firstMeasured", "Phased.laterMeasured")
			wantNone(t, stacks.String(), "warmUpOnly")
			workers := slices.DeleteFunc(recording.Threads, func(thread profile.Thread) bool { return !strings.Contains(thread.Name, "jmh-worker") })
			if len(workers) != 2 {
				t.Errorf("two forks have the workers %v", workers)
			}
		}
	})
}
