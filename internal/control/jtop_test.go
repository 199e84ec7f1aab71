package control

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"jtop/internal/testing/testjvm"
)

// The users of the tests, who need no account.
const (
	root     = 0
	jvmUser  = 61001
	sudoUser = 61002
	stranger = 61003
)

// shell runs the real jtop on one JVM, as one user, in a folder of that user's.
type shell struct {
	t      *testing.T
	pid    int
	uid    int
	folder string
}

func newShell(t *testing.T, jvm *testjvm.JVM, uid int) *shell {
	t.Helper()
	folder := openFolder(t)
	must(t, os.Chown(folder, uid, uid))
	return &shell{t: t, pid: jvm.PID, uid: uid, folder: folder}
}

// openFolder is like t.TempDir, but other users can reach it.
func openFolder(t *testing.T) string {
	t.Helper()
	folder, err := os.MkdirTemp("", "jtop-control")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(folder) })
	must(t, os.Chmod(folder, 0o755))
	return folder
}

func (s *shell) command(subcommand string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), testjvm.Jtop(s.t), append([]string{subcommand, "-p", strconv.Itoa(s.pid)}, args...)...)
	cmd.Dir = s.folder
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Credential: &syscall.Credential{Uid: uint32(s.uid), Gid: uint32(s.uid)}, Pdeathsig: syscall.SIGKILL,
	}
	return cmd
}

// try returns standard output, or an error that holds standard error.
func try(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%q: %w: %s", cmd.Args[1:], err, &stderr)
	}
	return string(output), err
}

func (s *shell) ctl(words ...string) string {
	s.t.Helper()
	answer, err := try(s.command("ctl", words...))
	must(s.t, err)
	return answer
}

func (s *shell) script(lines string, flags ...string) (string, error) {
	cmd := s.command("ctl", append(flags, "-")...)
	cmd.Stdin = strings.NewReader(lines)
	return try(cmd)
}

func (s *shell) refused(line, why string) {
	s.t.Helper()
	_, err := try(s.command("ctl", line))
	wantError(s.t, err, why)
}

func (s *shell) await(line, want string) {
	s.t.Helper()
	testjvm.Eventually(s.t, func() error {
		answer, err := try(s.command("ctl", line))
		if err == nil && !strings.Contains(answer, want) {
			err = fmt.Errorf("%s: no %q in\n%s", line, want, answer)
		}
		return err
	})
}

// serve runs `jtop serve` as if by sudoUser's sudo, until the test ends.
func (s *shell) serve(args ...string) *exec.Cmd {
	s.t.Helper()
	cmd := s.command("serve", args...)
	cmd.Dir = "/"
	cmd.Env = append(os.Environ(), fmt.Sprint("SUDO_UID=", sudoUser), fmt.Sprint("SUDO_GID=", sudoUser))
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	stderr, err := cmd.StderrPipe()
	must(s.t, err)
	must(s.t, cmd.Start())
	s.t.Cleanup(func() { _ = cmd.Wait() })
	line, _ := bufio.NewReader(stderr).ReadString('\n')
	want(s.t, line, "serving")
	return cmd
}

func (s *shell) wantOwnFile(name string) {
	s.t.Helper()
	paths, _ := filepath.Glob(filepath.Join(s.folder, name))
	if len(paths) != 1 {
		s.t.Fatalf("%s: got %q", name, paths)
	}
	info, err := os.Stat(paths[0])
	must(s.t, err)
	if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != s.uid || info.Size() == 0 {
		s.t.Errorf("%s has %d bytes and belongs to %d, not %d", name, info.Size(), owner, s.uid)
	}
}

func startChores(t *testing.T, uid int) *testjvm.JVM {
	t.Helper()
	program := testjvm.Program{Main: "Chores", Flags: []string{"-Xmx32m", "-XX:MaxDirectMemorySize=256m"}}
	if uid != root {
		program.Prepare = testjvm.Confinement{UID: uid}.Prepare
	}
	return testjvm.Start(t, testjvm.Newest(t), program)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("no %q in\n%s", part, got)
		}
	}
}

func wantNone(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(got, part) {
			t.Errorf("%q is in\n%s", part, got)
		}
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want %q", err, part)
	}
}
