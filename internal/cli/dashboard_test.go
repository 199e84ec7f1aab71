package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"jtop/internal/format"
	"jtop/internal/testing/testjvm"
	"jtop/internal/testing/tmux"
)

// console is a user's shell in a terminal, with jtop on its path.
type console struct {
	*tmux.Terminal
	t      *testing.T
	folder string
}

func newConsole(t *testing.T) *console {
	t.Helper()
	c := &console{t: t, folder: t.TempDir()}
	var err error
	c.Terminal, err = tmux.Start(120, 36, c.folder, "PS1=prompt> ", "JTOP="+testjvm.Jtop(t), "JAVA_HOME="+testjvm.Newest(t).Home,
		"HISTFILE=", "bash", "--norc")
	c.must(err)
	t.Cleanup(func() {
		_ = c.Press("C-c") // the test may have hung up
		c.Close()
	})
	return c.await("prompt>")
}

func (c *console) must(err error) *console {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
	return c
}

func (c *console) jtop(args string) *console {
	c.t.Helper()
	return c.must(c.Press(`clear; "$JTOP" `+args, "Enter"))
}

func (c *console) press(keys string) *console {
	c.t.Helper()
	return c.must(c.Press(strings.Fields(keys)...))
}

func (c *console) await(pieces ...string) *console {
	c.t.Helper()
	return c.must(c.Await(pieces...))
}

// awaitShell checks jtop's exit status, and that the terminal is as the shell left it.
func (c *console) awaitShell(status int) *console {
	c.t.Helper()
	c.await("prompt>").must(c.Press(`echo "status=$? cooked=$(stty -a | grep -c ' icanon')"`, "Enter"))
	c.await(fmt.Sprintf("status=%d cooked=1", status))
	if modes, err := c.Do("display", "-p", "#{alternate_on}#{mouse_any_flag}#{cursor_flag}"); modes != "001\n" {
		c.t.Fatalf("alternate screen, mouse and cursor are %q, want 001: %v", modes, err)
	}
	return c
}

// shownPID reads the target's process id from the header.
func (c *console) shownPID() int {
	c.t.Helper()
	screen, err := c.Do("capture-pane", "-p")
	c.must(err)
	pid, err := strconv.Atoi(regexp.MustCompile(`\d+`).FindString(screen))
	c.must(err)
	return pid
}

func (c *console) awaitSnapshot() (path string) {
	c.t.Helper()
	testjvm.Eventually(c.t, func() error {
		paths, _ := filepath.Glob(filepath.Join(c.folder, "jtop-*.jtop"))
		if len(paths) != 1 {
			return fmt.Errorf("the snapshots are %q", paths)
		}
		path = paths[0]
		return nil
	})
	return path
}

func TestDemoFromTheVerdictToALineAndBackFromASnapshot(t *testing.T) {
	c := newConsole(t).jtop("demo").await("shop.Shop", "attached")
	jvm := c.shownPID()
	c.await("POOL-EXHAUSTED", "shop.Rates.fetch(Shop.java:", "Enter: the threads").press("Enter").await("stuck on socket 127.0.0.1:").press("Escape").await("SELF%")
	c.press("0").await("Shop.checkout", "Orders.place").press("1").await("SELF%")
	c.press("+ + + + / bestDiscount Enter").await("Pricing.bestDiscount").press("Enter").await("shop.Pricing.total", "http-exec-", "coupon : coupons")
	c.press("3 / Pricing Enter").await("matches").press("2").await("java.lang.Thread.run")
	c.press("e a").await("alloc · all").press("1 1 Escape").await("/ filter").press("/ C-u byte Enter").await("byte[]")

	c.press("C-z").await("Stopped").awaitShell(128 + int(syscall.SIGTSTP)).press("fg Enter").await("SELF%")
	c.press("s").await("Saved").press("q").awaitShell(0)
	if err := syscall.Kill(jvm, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the demo's JVM outlived jtop: %v", err)
	}
	c.jtop("open "+c.awaitSnapshot()).await("shop.Shop", "alloc · all").press("e c / bestDiscount Enter").await("Pricing.bestDiscount")
	c.press("C-c").awaitShell(0)
}

func TestDataOutlivesTheJVMAndTheTerminal(t *testing.T) {
	jvm := testjvm.Start(t, testjvm.JDKs(t)[0], testjvm.Program{Main: "Split"})
	c := newConsole(t).jtop(fmt.Sprintf("--read-only -p %d", jvm.PID)).await("read-only").press("+ + + + / work Enter").await("Split.work")
	jvm.Kill()
	c.await("The JVM has exited", "SIGKILL", "Split.work").Close()
	recording, err := format.Open(c.awaitSnapshot())
	c.must(err)
	if recording.Target.PID != jvm.PID || recording.Status.Samples == 0 {
		t.Errorf("the snapshot is of %d, with %d samples", recording.Target.PID, recording.Status.Samples)
	}
}

func TestPickerOpensAJVM(t *testing.T) {
	// In a PID namespace of its own, the picker finds this JVM alone, and the JVM ends with jtop.
	const script = `clear; unshare --pid --fork --mount-proc sh -c 'sleep 600 | "$JAVA_HOME/bin/java" -Xmx64m -cp %s Split >/dev/null & exec "$JTOP"'`
	c := newConsole(t)
	c.must(c.Press(fmt.Sprintf(script, testjvm.Classes(t, testjvm.Newest(t), "Split")), "Enter"))
	c.await("Choose a JVM", "MiB", "Split").press("Enter").await("SELF%").press("/ work Enter").await("Split.work").press("q").awaitShell(0)
}

func TestDashboardRefusesBadInputInOneLine(t *testing.T) {
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: "States"})
	pid := strconv.Itoa(jvm.PID)
	for want, args := range map[string][]string{
		"add -b":        {"-p", pid},
		"jtop list":     {},
		"--base:":       {"-p", pid, "--base", "missing.jtop"},
		"--source:":     {"-p", pid, "--source", "missing"},
		"takes a file":  {"open"},
		"drop -p":       {"demo", "-p", pid},
		"missing.jtop":  {"open", "missing.jtop"},
		"no plain form": {"demo"},
	} {
		output, err := exec.Command(testjvm.Jtop(t), args...).CombinedOutput()
		if err == nil || !strings.Contains(string(output), want) || strings.Count(string(output), "\n") != 1 {
			t.Errorf("jtop %q: %v: %s", args, err, output)
		}
	}
	c := newConsole(t)
	c.must(os.WriteFile(filepath.Join(c.folder, "cut.jtop"), []byte("PK\x03\x04"), 0o644))
	c.jtop("open cut.jtop").await("damaged").awaitShell(1)
	c.press("JAVA_HOME=/missing Enter").jtop("demo").await("needs a JDK").awaitShell(1)
	c.press("TERM=missing Enter").jtop("-p " + pid).await("TERM=xterm-256color").awaitShell(1)
}
