package cli

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"jtop/internal/testing/testjvm"
)

// jtopJSON runs jtop as if through sudo, with a folder for its temporary files, and decodes what it prints.
func jtopJSON(t *testing.T, folder string, into any, args ...string) {
	t.Helper()
	jtop := exec.Command(testjvm.Jtop(t), append(args, "--json")...)
	var notes strings.Builder
	jtop.Env, jtop.Stderr = append(os.Environ(), "TMPDIR="+folder, "SUDO_UID=1234", "SUDO_GID=1234"), &notes
	output, err := jtop.Output()
	if err == nil {
		err = json.Unmarshal(output, into)
	}
	if err != nil {
		t.Fatalf("%v: %v\n%s", args, err, &notes)
	}
}

func TestRetainedNamesTheLeak(t *testing.T) {
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "Hoarder", Flags: []string{"-Xmx64m"}})
	jvm.Ask("cache 5000")
	pid, folder, file := strconv.Itoa(jvm.PID), t.TempDir(), filepath.Join(t.TempDir(), "kept.hprof.gz")
	for _, args := range [][]string{{"-p", pid, "--retained"}, {"-p", pid, "--retained", "--dump", file}, {file}} {
		var got struct {
			Suspects []struct {
				Class    string
				Retained int64 `json:"retained_bytes"`
				Path     []string
			}
		}
		jtopJSON(t, folder, &got, append([]string{"heap"}, args...)...)
		if s := got.Suspects[0]; s.Class != "java.util.HashMap" || s.Retained < 5000*1100 || s.Retained > 5000*1200 || !slices.Contains(s.Path, "Hoarder$Cache.entries") {
			t.Errorf("%v: the first suspect is %+v", args, s)
		}
		if left, _ := os.ReadDir(folder); len(left) > 0 {
			t.Errorf("%v left %v behind", args, left)
		}
	}
	var why struct {
		Findings []struct{ Rule, Severity, Title string }
	}
	jtopJSON(t, folder, &why, "why", file)
	if f := why.Findings[0]; f.Rule != "heap-holder" || f.Severity != "warning" || !strings.HasPrefix(f.Title, "Hoarder$Cache.entries holds") {
		t.Errorf("the first finding is %+v", f)
	}
	newConsole(t).jtop("open " + file).await("Hoarder$Cache.entries holds").press("f").await("HashMap, size 5,000").press("q").awaitShell(0)

	for want, args := range map[string][]string{
		"--read-only":            {"heap", "-p", pid, "--retained", "--read-only"},
		"is for a running JVM":   {"heap", file, "--gc"},
		"write -p " + pid:        {"heap", pid},
		"this is a heap dump":    {"convert", file, "-o", "-"},
		"a heap dump has none":   {"why", file, "-o", filepath.Join(folder, "a.jtop")},
		"[heap-holder]":          {"why", file, "--fail-on", "warning"},
		"inspect takes one path": {"inspect", "-p", pid},
		"--depth 0 is out":       {"inspect", "-p", pid, "Hoarder", "--depth", "0"},
	} {
		if output, err := exec.Command(testjvm.Jtop(t), args...).CombinedOutput(); err == nil || !strings.Contains(string(output), want) {
			t.Errorf("%v: got %v and %q, want an error with %q", args, err, output, want)
		}
	}
}

func TestInspectJSON(t *testing.T) {
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "Inspected"})
	var pool, size struct {
		Class  string
		Value  any
		Fields map[string]any
	}
	jtopJSON(t, t.TempDir(), &pool, "inspect", "-p", strconv.Itoa(jvm.PID), "Inspected.Config.INSTANCE.pool")
	for name, want := range map[string]any{"size": 20.0, "load": 0.75, "ratio": "NaN", "open": true, "wide": "日本\x1b[2J", "boxed": 42.0, "none": nil} {
		if got, has := pool.Fields[name]; !has || got != want || pool.Class != "Inspected$Pool" {
			t.Errorf("%s.%s is %v, want %v", pool.Class, name, got, want)
		}
	}
	jtopJSON(t, t.TempDir(), &size, "inspect", "-p", strconv.Itoa(jvm.PID), "Inspected.Config.INSTANCE.pool.size")
	if size.Class != "int" || size.Value != 20.0 || size.Fields == nil {
		t.Errorf("a number is %+v", size)
	}
}
