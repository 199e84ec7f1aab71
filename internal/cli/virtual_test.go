package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"jtop/internal/testing/testjvm"
)

func outputAndNotes(t *testing.T, cmd *exec.Cmd) (output []byte, notes string) {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	return output, stderr.String()
}

func TestVirtualThreadsOfAStoppedJVM(t *testing.T) {
	testjvm.Each(t, 21, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		jvm := testjvm.StartSwarm(t, jdk, nil, "park:200", "locks:3", "pin:2", "deadlocks")
		want := jvm.VirtualThreads()
		if err := syscall.Kill(jvm.PID, syscall.SIGSTOP); err != nil {
			t.Fatal(err)
		}
		output, notes := outputAndNotes(t, threadsOf(t, jvm, "--json"))
		if !strings.Contains(notes, strconv.Itoa(len(want))+" virtual threads left out") || bytes.Contains(output, []byte(`"virtual"`)) {
			t.Errorf("without the flag, the note is %q", notes)
		}
		output, _ = outputAndNotes(t, threadsOf(t, jvm, "--json", "--virtual"))
		var listing struct {
			Threads []struct {
				testjvm.DumpedThread
				ID, TID         int64
				Virtual, Pinned *bool
			}
			Deadlocks [][]string
		}
		if err := json.Unmarshal(output, &listing); err != nil {
			t.Fatal(err)
		}
		for _, thread := range listing.Threads {
			if thread.Virtual == nil || thread.Pinned == nil || *thread.Virtual != (thread.TID == 0) {
				t.Fatalf("%+v", thread)
			}
			dumped := want[thread.ID]
			delete(want, thread.ID)
			if *thread.Virtual && (thread.Name != dumped.Name || thread.State != dumped.State || !slices.Equal(thread.Stack, dumped.Stack)) {
				t.Errorf("%+q\nis dumped as %+q", thread.DumpedThread, dumped)
			}
			if pinned := thread.Name == "initializer" || thread.Name == "synchronizer-1" && jdk.Major < 24; pinned && !*thread.Pinned ||
				strings.HasPrefix(thread.Name, "park") && *thread.Pinned {
				t.Errorf("%s: pinned is %v", thread.Name, *thread.Pinned)
			}
		}
		if len(want) > 0 || len(listing.Deadlocks) != 2 {
			t.Errorf("left out %v, and found the deadlocks %q", want, listing.Deadlocks)
		}
		output, _ = outputAndNotes(t, threadsOf(t, jvm, "--stacks", "--virtual", "--include", "initializer"))
		if !bytes.Contains(output, []byte("Pinned by a class initializer\n\tat jdk.internal.misc.Unsafe.park(")) || !bytes.Contains(output, []byte("Found 2 deadlocks")) {
			t.Errorf("the dump is\n%s", output)
		}
	})
}

func TestRecordsVirtualThreadsOnlyWhenAsked(t *testing.T) {
	testjvm.NewestFrom(t, 21, func(t *testing.T, jdk testjvm.JDK) {
		jvm := testjvm.StartSwarm(t, jdk, nil, "park:100")
		for _, flag := range []string{"--virtual", "--virtual=false"} {
			file := filepath.Join(t.TempDir(), "wall.collapsed")
			_, notes := outputAndNotes(t, exec.Command(testjvm.Jtop(t), "record", "-p", strconv.Itoa(jvm.PID), "-e", "wall", "-d", "300ms", "-o", file, flag))
			stacks, err := os.ReadFile(file)
			if asked := flag == "--virtual"; err != nil || bytes.Contains(stacks, []byte("Swarm.joins")) != asked || strings.Contains(notes, "100 virtual threads are left out") == asked {
				t.Errorf("%s: %v\n%s\n%s", flag, err, notes, stacks)
			}
		}
	})
}

func TestWhyNamesTheCallAndThePeerOfVirtualThreads(t *testing.T) {
	testjvm.NewestFrom(t, 21, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		jvm := testjvm.StartSwarm(t, jdk, nil)
		peer := "127.0.0.1:" + jvm.Ask("sockets:60")
		testjvm.Eventually(t, func() error {
			output, _ := outputAndNotes(t, exec.Command(testjvm.Jtop(t), "why", "-p", strconv.Itoa(jvm.PID), "-d", "2s"))
			for _, want := range []string{"60 request-* threads wait on socket " + peer, "[io-wait]", "at Swarm.fetch(Swarm.java:"} {
				if !bytes.Contains(output, []byte(want)) {
					return fmt.Errorf("no %q in\n%s", want, output)
				}
			}
			return nil
		})
	})
}
