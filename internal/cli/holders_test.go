package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"jtop/internal/format"
	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/profile/history"
	"jtop/internal/testing/testjvm"
)

func TestHoldersOnlyReadAndNameWhatGrows(t *testing.T) {
	program := testjvm.Program{Main: "Keeper", Args: []string{"60000"}, Flags: []string{"-Xmx400m", "-XX:+DisableAttachMechanism"}}
	jvm := testjvm.Start(t, testjvm.Newest(t), program)
	args := []string{"heap", "-p", strconv.Itoa(jvm.PID), "--holders", "--read-only"}
	var output strings.Builder
	jtop, ended := exec.Command(testjvm.Jtop(t), args...), make(chan error, 1)
	jtop.Stdout, jtop.Stderr = &output, &output
	go func() { ended <- jtop.Run() }()
	for ; len(ended) == 0; time.Sleep(time.Second / 2) {
		jvm.Ask("")
	}
	if err := <-ended; err != nil {
		t.Fatalf("%v\n%s", err, &output)
	}
	for _, want := range []string{"Keeper.orders holds", "Keeper.listeners holds", "a minute.\n   Keeper.subscribe(Keeper.java:", "It has a bound"} {
		if !strings.Contains(output.String(), want) {
			t.Errorf("%q is not in:\n%s", want, &output)
		}
	}

	if err := syscall.Kill(jvm.PID, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	var got profile.HolderReport
	jtopJSON(t, t.TempDir(), &got, append(args, "--quick")...)
	sampled := func(h profile.Holder) bool { return h.Field == "Keeper.orders" && h.Margin > 0 }
	if len(got.Walks) != 2 || !slices.ContainsFunc(got.Holders, sampled) {
		t.Errorf("a stopped JVM gives %+v", got)
	}
}

func TestHoldersOfASnapshotAndFlagsThatConflict(t *testing.T) {
	folder, recording := t.TempDir(), history.NewRecorder(time.Now()).Recording()
	plain, walked, dump := filepath.Join(folder, "plain.jtop"), filepath.Join(folder, "walked.jtop"), filepath.Join(folder, "heap.hprof")
	for _, path := range []string{plain, walked} {
		if err := format.Snapshot.Save(path, recording, export.Options{}); err != nil {
			t.Fatal(err)
		}
		recording.HolderReport = &profile.HolderReport{
			Walks: []profile.Walk{{Bytes: 4096}}, Holders: []profile.Holder{{Field: "com.acme.Cache.entries", Bytes: 2048}},
		}
	}
	if err := os.WriteFile(dump, []byte("JAVA PROFILE 1.0.2\x00"), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string][]string{
		"1. Cache.entries holds 2.00 KiB (50.0%)": {walked, "--holders"},
		`"bytes_per_second": 0`:                   {walked, "--holders", "--json"},
		"has no walk of the heap":                 {plain, "--holders"},
		"add --holders":                           {walked},
		"is a heap dump: drop it":                 {dump, "--holders"},
		"--quick is for a running JVM":            {walked, "--holders", "--quick"},
		"--quick goes with --holders":             {"-p", "1", "--quick"},
		"same question: drop one":                 {"-p", "1", "--holders", "--retained"},
		"drop --attach":                           {"-p", "1", "--holders", "--attach"},
		"drop --all":                              {"-p", "1", "--holders", "--all"},
		"ask for --gc apart":                      {"-p", "1", "--holders", "--gc"},
	} {
		var output strings.Builder
		root := NewRoot()
		root.SetOut(&output)
		root.SetArgs(append([]string{"heap"}, args...))
		if err := root.Execute(); err != nil {
			output.WriteString(err.Error())
		}
		if !strings.Contains(output.String(), want) {
			t.Errorf("%v gives %q, want %q", args, &output, want)
		}
	}
}
