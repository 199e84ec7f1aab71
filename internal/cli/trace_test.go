package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"jtop/internal/testing/testjvm"
)

// startTrace returns once jtop says that the probes are in.
func startTrace(t *testing.T, jvm *testjvm.JVM, args ...string) (*exec.Cmd, *bytes.Buffer) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testjvm.Jtop(t), append([]string{"trace", "-p", strconv.Itoa(jvm.PID)}, args...)...)
	var stdout bytes.Buffer
	cmd.Stdout = &stdout
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var notes string
	for lines := bufio.NewScanner(stderr); !strings.Contains(notes, "jtop: timing "); notes += lines.Text() + "\n" {
		if !lines.Scan() {
			t.Fatalf("jtop ended with:\n%s", notes)
		}
	}
	if !strings.Contains(notes, "discards") {
		t.Errorf("no warning came first:\n%s", notes)
	}
	return cmd, &stdout
}

func TestTrace(t *testing.T) {
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "Timed", Flags: []string{"-Xmx32m"}})

	t.Run("JSON after an interrupt", func(t *testing.T) {
		cmd, stdout := startTrace(t, jvm, "-d", "1h", "--json", "Timed.thrower")
		jvm.Ask("throw 1000")
		_ = cmd.Process.Signal(os.Interrupt)
		var report struct {
			Methods []struct {
				Name              string
				Calls, Exceptions int
				Total             int `json:"total_ns"`
				Pure              int `json:"pure_ns"`
			}
		}
		if err := cmd.Wait(); err != nil || json.Unmarshal(stdout.Bytes(), &report) != nil || len(report.Methods) != 1 {
			t.Fatalf("got %v and:\n%s", err, stdout)
		}
		if m := report.Methods[0]; m.Name != "Timed.thrower" || m.Calls != 1000 || m.Exceptions != 500 || m.Total <= 0 || m.Pure != m.Total {
			t.Errorf("got %+v", m)
		}
	})

	t.Run("killed", func(t *testing.T) {
		cmd, _ := startTrace(t, jvm, "-d", "1h", "Timed.marker")
		if jvm.Ask("marker") == "0" {
			t.Error("no probe is in")
		}
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		testjvm.Eventually(t, func() error {
			if index := jvm.Ask("marker"); index != "0" {
				return fmt.Errorf("the first instruction is still at %s", index)
			}
			return nil
		})
	})

	t.Run("text after its time", func(t *testing.T) {
		cmd, stdout := startTrace(t, jvm, "-d", "100ms", "Timed.leaf")
		if err := cmd.Wait(); err != nil || !strings.Contains(stdout.String(), "No call ended in Timed.leaf(int).") {
			t.Errorf("got %v and:\n%s", err, stdout)
		}
	})

	t.Run("the JVM ends", func(t *testing.T) {
		cmd, stdout := startTrace(t, jvm, "-d", "1h", "Timed.leaf")
		jvm.Kill()
		if err := cmd.Wait(); err != nil || !strings.Contains(stdout.String(), "missing") {
			t.Errorf("got %v and:\n%s", err, stdout)
		}
	})
}
