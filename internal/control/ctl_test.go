package control

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"jtop/internal/format"
	"jtop/internal/monitor/commands"
	"jtop/internal/testing/testjvm"
)

func TestEachUserHasTheirRights(t *testing.T) {
	jvm := startChores(t, jvmUser)
	admin, starter := newShell(t, jvm, root), newShell(t, jvm, sudoUser)
	guest, other := newShell(t, jvm, jvmUser), newShell(t, jvm, stranger)
	admin.serve()
	other.refused("status", "permission denied")

	jvm.Ask("sweep")
	guest.ctl("start", "cpu", "1ms", "--reset")
	guest.await("samples", "Chores.sweep")
	guest.ctl("stop")
	jvm.Ask("rest")
	guest.ctl(`dump "my cpu.html"`)
	guest.wantOwnFile("my cpu.html")
	guest.ctl("dump")
	guest.wantOwnFile("jtop-*.jtop")
	want(t, guest.ctl("dump", "--threads", "-"), "[chore worker tid=", "Chores.sweep")
	guest.refused("dump "+admin.folder+"/cpu.txt", "permission denied")
	for _, line := range []string{
		"heapdump " + admin.folder + "/heap.hprof", "gc", "histogram", "attach", "precise",
		"trace Chores.sweep", "suspend main --yes", "exit --yes",
	} {
		guest.refused(line, "may only control profiling")
	}
	guest.refused("start alloc", "may not load")
	guest.refused("start cpu 100us", "up to 1000 Hz")
	guest.refused("start context-switches 1", "raise it")
	if files, _ := os.ReadDir(admin.folder); len(files) > 0 {
		t.Errorf("the JVM's user made jtop write %v", files)
	}

	starter.ctl("heapdump", "heap.hprof")
	starter.wantOwnFile("heap.hprof")
	roots := filepath.Join(admin.folder, "precious")
	must(t, os.WriteFile(roots, []byte("precious"), 0o644))
	starter.refused("heapdump --replace "+roots, "permission denied")
	starter.refused("heapdump "+admin.folder+"/", "permission denied")
	if files, _ := os.ReadDir(admin.folder); len(files) != 1 {
		t.Errorf("the user who ran sudo made jtop write %v", files)
	} else if kept, _ := os.ReadFile(roots); string(kept) != "precious" {
		t.Errorf("root's file now holds %.20q", kept)
	}
	starter.ctl("heapdump")
	starter.wantOwnFile("jtop-*.hprof.gz")
	want(t, starter.ctl("--attach", "--depth", "64", "status"), "attached", "depth:      64")
	want(t, guest.ctl("start alloc"), "recording alloc")
}

func TestCommandsThatNeedAYesAsk(t *testing.T) {
	jvm := startChores(t, root)
	s := newShell(t, jvm, root)
	server := s.serve()
	s.refused("suspend 'chore worker'", "add --yes")
	s.refused("resume", "no such thread")
	want(t, s.ctl("--yes", "suspend", "chore worker"), "suspended chore worker")
	want(t, s.ctl("resume"), "resumed chore worker")
	s.refused("exit", "add --yes")

	answer := func(typed string) error {
		keyboard, terminal, err := pty.Open()
		must(t, err)
		defer keyboard.Close()
		defer terminal.Close()
		fmt.Fprintln(keyboard, typed)
		cmd := s.command("ctl", "exit")
		cmd.Stdin = terminal
		_, err = try(cmd)
		return err
	}
	wantError(t, answer(""), "Go on? [y/N] jtop: nothing was done")
	jvm.Ask("rest")
	must(t, answer("y"))
	must(t, server.Wait()) // it ends only with the JVM
	if _, err := os.Stat(SocketPath(jvm.PID)); err == nil {
		t.Error("the socket is still there")
	}
}

func TestWithoutAServer(t *testing.T) {
	jvm := startChores(t, root)
	s := newShell(t, jvm, root)
	s.refused("start", "jtop serve -p")
	s.refused("", "no command")
	_, err := try(s.command("ctl", "-p", "99999999", "start"))
	wantError(t, err, "no process has the id")
	want(t, s.ctl("gc"), "Heap in use")

	answers, err := s.script("\ufeff# a script\r\n\r\nstart wall 10ms\r\nstop\r\ndump wall.txt")
	must(t, err)
	want(t, answers, "wall at 100 Hz", "wrote wall.txt")
	s.wantOwnFile("wall.txt")

	answers, err = s.script("depth 7\ndump missing/cpu.txt\nreset\n")
	wantError(t, err, "line 2: cannot write")
	wantNone(t, answers, "empty")
	_, err = s.script(strings.Repeat("x", 1<<20))
	wantError(t, err, "longer than")
	_, err = s.script("\xff\xfes\x00t\x00")
	wantError(t, err, "UTF-8")

	answers, err = s.script("\nnope\ndepth 7\n", "--framed")
	must(t, err)
	if answers != "ok 0\nerror 45\nthere is no command \"nope\": `help` lists themok 31\nkeeping 7 frames of each stack\n" {
		t.Errorf("got %q", answers)
	}
}

func TestFramedSessionOutlivesCtrlC(t *testing.T) {
	cmd := newShell(t, startChores(t, root), root).command("ctl", "--framed", "-")
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	must(t, cmd.Start())
	for answers, i := bufio.NewReader(output), 0; i < 3; i++ {
		fmt.Fprintln(input)
		_, err := answers.ReadString('\n')
		must(t, err)
		must(t, cmd.Process.Signal(os.Interrupt))
	}
	input.Close()
	must(t, cmd.Wait())
}

func TestOneJtopServesAtATime(t *testing.T) {
	jvm := startChores(t, root)
	s := newShell(t, jvm, root)
	first := s.serve("--depth", "11")
	_, err := try(s.command("serve"))
	wantError(t, err, ErrTaken.Error())

	must(t, first.Process.Kill())
	_ = first.Wait()
	s.refused("status", "no jtop serves")
	second := s.serve("--depth", "22")

	dashboard := s.command("--read-only", "--depth", "33")
	dashboard.Env = append(os.Environ(), "TERM=xterm")
	screen, err := pty.StartWithSize(dashboard, &pty.Winsize{Rows: 24, Cols: 80})
	must(t, err)
	defer screen.Close()
	_, err = bufio.NewReader(screen).ReadString('%')
	must(t, err)
	go io.Copy(io.Discard, screen) //nolint:errcheck // it ends with the terminal
	want(t, s.ctl("depth"), "22")

	must(t, second.Process.Signal(syscall.SIGTERM))
	must(t, second.Wait())
	s.await("depth", "33")
	fmt.Fprint(screen, "q")
	must(t, dashboard.Wait())
	s.refused("status", "no jtop serves")
}

func TestOtherPerfEvents(t *testing.T) {
	jvm := startChores(t, root)
	s := newShell(t, jvm, root)
	s.serve()
	for _, c := range []struct {
		event, chore, method string
		hardware             bool
	}{
		{"page-faults", "touch", "Chores.touchPages", false},
		{"context-switches", "nap", "Chores.nap", false},
		{"cycles", "sweep", "Chores.sweep", true},
		{"cache-misses", "touch", "Chores.touchPages", true},
	} {
		jvm.Ask(c.chore)
		record := func() (string, error) { return try(s.command("record", "-e", c.event, "-d", "300ms", "-o", "-")) }
		if _, err := try(s.command("ctl", "start", c.event, "--reset")); err != nil && c.hardware {
			wantError(t, err, "virtual machine")
			_, err = record()
			wantError(t, err, "virtual machine")
			continue
		}
		s.await("dump -", c.method)
		s.ctl("stop")
		s.ctl("dump", "events.jtop")
		recording, err := format.Open(filepath.Join(s.folder, "events.jtop"))
		must(t, err)
		if events := recording.RecordedEvents(); len(events) != 1 || events[0].String() != c.event {
			t.Errorf("the snapshot of %s has %v", c.event, events)
		}
		testjvm.Eventually(t, func() error {
			stacks, err := record()
			must(t, err)
			if !strings.Contains(stacks, c.method) {
				return fmt.Errorf("record -e %s: no %s in\n%s", c.event, c.method, stacks)
			}
			return nil
		})
	}
}

func TestManualListsWhoMayRunWhat(t *testing.T) {
	manual, err := os.ReadFile("../../docs/control.md")
	must(t, err)
	var guests, oneOffs []string
	for _, c := range commands.Catalogue() {
		if c.Guest {
			guests = append(guests, c.Name)
		}
		if c.OneOff {
			oneOffs = append(oneOffs, c.Name)
		}
	}
	for _, names := range [][]string{guests, oneOffs} {
		want(t, strings.Join(strings.Fields(string(manual)), " "), ": `"+strings.Join(names, "`, `")+"`")
	}
}
