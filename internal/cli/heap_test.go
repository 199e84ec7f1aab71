package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

type heapDocument struct {
	Heap     profile.HeapReport
	Activity *profile.HeapActivity
	JVM      profile.JVMReport
}

// heapJSON runs jtop heap in a folder, as if through sudo from user 1234.
func heapJSON(t *testing.T, folder string, jvm *testjvm.JVM, flags ...string) (document heapDocument, stderr string) {
	t.Helper()
	jtop := exec.Command(testjvm.Jtop(t), append([]string{"heap", "--json", "-p", strconv.Itoa(jvm.PID)}, flags...)...)
	var notes bytes.Buffer
	jtop.Dir, jtop.Env, jtop.Stderr = folder, append(os.Environ(), "SUDO_UID=1234", "SUDO_GID=1234"), &notes
	output, err := jtop.Output()
	if err == nil {
		err = json.Unmarshal(output, &document)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, &notes)
	}
	return document, notes.String()
}

func TestHeapOnlyReadsUnlessAsked(t *testing.T) {
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "Garbage", Flags: []string{"-Xmx64m"}})
	jvm.Ask("keep 10")
	got, stderr := heapJSON(t, t.TempDir(), jvm)
	if got.Heap.Used < 10<<20 || got.Heap.Max != 64<<20 || got.Activity == nil || len(got.Heap.Resident.Parts) == 0 || got.JVM.Descriptors == 0 || stderr != "" {
		t.Errorf("got %+v\n%s", got, stderr)
	}
	if _, err := os.Stat(fmt.Sprint("/tmp/.java_pid", jvm.PID)); err == nil {
		t.Error("the JVM was attached to")
	}
	got, stderr = heapJSON(t, t.TempDir(), jvm, "--gc", "--histogram")
	if got.Heap.ForcedGC == nil || got.Heap.Histogram.Classes[0].Name != "byte[]" || !strings.Contains(stderr, "pauses") {
		t.Errorf("got %+v\n%s", got.Heap.ForcedGC, stderr)
	}
}

func TestHeapDumpLeavesAContainer(t *testing.T) {
	jdks := testjvm.JDKs(t)
	for _, jdk := range []testjvm.JDK{jdks[0], jdks[len(jdks)-1]} {
		// The JVM's /var/tmp is a link to the host's path of a folder that the test watches.
		outside := t.TempDir()
		container := testjvm.Confinement{
			UID: 4321, Namespaces: syscall.CLONE_NEWPID, Chroot: true,
			Setup: "mkdir /mnt/root/var; ln -s " + outside + " /mnt/root/var/tmp",
		}
		if err := os.Chmod(outside, 0o777); err != nil {
			t.Fatal(err)
		}
		untouched, _ := os.Stat(outside)
		jvm := testjvm.Start(t, jdk, testjvm.Program{Main: "Garbage", Flags: []string{"-Xmx64m"}, Prepare: container.Prepare})
		folder := t.TempDir()
		heapJSON(t, folder, jvm, "--dump", "shop.hprof")
		dump, err := os.ReadFile(filepath.Join(folder, "shop.hprof"))
		if err != nil || !bytes.HasPrefix(dump, []byte("JAVA PROFILE 1.0.")) {
			t.Fatalf("%v: %v, %.20q", jdk, err, dump)
		}
		info, _ := os.Stat(filepath.Join(folder, "shop.hprof"))
		left, _ := filepath.Glob(fmt.Sprintf("/proc/%d/root/tmp/jtop-*", jvm.PID))
		after, _ := os.Stat(outside)
		if owner := info.Sys().(*syscall.Stat_t).Uid; owner != 1234 || len(left) > 0 || !after.ModTime().Equal(untouched.ModTime()) {
			t.Errorf("%v: the dump belongs to %d; left behind: %v; the linked folder changed at %v", jdk, owner, left, after.ModTime())
		}
	}
}

func TestHeapRefusesFlagsThatWouldDoNothing(t *testing.T) {
	for want, flag := range map[string]string{"--all goes with": "--all", "--replace goes with": "--replace", "--dump needs": "--dump="} {
		if err := Run([]string{"heap", "-p", "1", flag}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", flag, err)
		}
	}
}
