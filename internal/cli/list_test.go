package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

func TestListShowsAJVMToEveryUser(t *testing.T) {
	t.Parallel()
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "Burst", Args: []string{"0", "--password=hunter2"}})
	table := newJtopRun(t, "list").start().end(0).stdout.String()
	if !regexp.MustCompile(fmt.Sprintf(`(?m)^%d +root +\d+ +\S+ \S*B / \S+ \S*B .* Burst$`, jvm.PID)).MatchString(table) {
		t.Errorf("no row for %d:\n%s", jvm.PID, table)
	}

	run := newJtopRun(t, "list", "--json")
	run.Dir, run.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 1234, Gid: 1234}}
	var listed struct{ JVMs []profile.RunningJVM }
	if err := json.Unmarshal(run.start().end(0).await("with sudo").stdout.Bytes(), &listed); err != nil {
		t.Fatal(err)
	}
	i := slices.IndexFunc(listed.JVMs, func(other profile.RunningJVM) bool { return other.PID == jvm.PID })
	if i < 0 || listed.JVMs[i].Name != "Burst" || strings.Contains(listed.JVMs[i].Command, "hunter2") {
		t.Errorf("another user sees %+v", listed.JVMs)
	}
}

func TestBatchOfAJVMNamedByItsJar(t *testing.T) {
	t.Parallel()
	jdk, name := testjvm.Newest(t), "states-"+strconv.Itoa(os.Getpid())
	jar := t.TempDir() + "/" + name + ".jar"
	if out, err := exec.Command(jdk.Tool("jar"), "cfe", jar, "States", "-C", testjvm.Classes(t, jdk, "States"), ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	testjvm.Start(t, jdk, testjvm.Program{Main: "States", Prepare: func(java *exec.Cmd) { java.Args = []string{java.Path, "-jar", jar} }})
	reports := newJtopRun(t, "-p", name, "-b", "-n", "2", "--delay", "1").start().end(0).stdout.String()
	if strings.Count(reports, name+".jar") != 2 || strings.Contains(reports, "\x1b") {
		t.Errorf("want two plain reports:\n%s", reports)
	}
	for _, want := range []string{"States.spin", "\nHeap ", "Deadlock: dead-", "spinner-with-a-name-longer"} {
		if !strings.Contains(reports, want) {
			t.Errorf("no %q in:\n%s", want, reports)
		}
	}
}
