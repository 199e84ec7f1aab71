package control

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"jtop/internal/testing/testjvm"
)

func TestGuestsHaveFewConnections(t *testing.T) {
	jvm := startChores(t, jvmUser)
	admin, guest := newShell(t, jvm, root), newShell(t, jvm, jvmUser)
	admin.serve()
	var input io.WriteCloser
	for range maxGuests {
		cmd := guest.command("ctl", "-")
		input, _ = cmd.StdinPipe()
		output, _ := cmd.StdoutPipe()
		must(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() })
		fmt.Fprintln(input, "depth")
		_, err := bufio.NewReader(output).ReadString('\n')
		must(t, err)
	}
	guest.refused("status", "close one first")
	admin.ctl("status")
	input.Close()
	guest.await("status", "samples:")
}

func TestServerOutlivesBadRequests(t *testing.T) {
	jvm := startChores(t, root)
	s := newShell(t, jvm, root)
	s.serve()
	for _, message := range []string{"status\n", "\x02\xff\xff\xff\xff", "\x02\x00\x00\x00\x00", "\x05\x00\x00\x00\x01\x00"} {
		conn, err := net.Dial("unix", SocketPath(jvm.PID))
		must(t, err)
		fmt.Fprint(conn, message)
		if got, _ := io.ReadAll(conn); !bytes.HasSuffix(got, []byte(greeting)) {
			t.Errorf("%q was answered with %q", message, got)
		}
		conn.Close()
	}
	testjvm.Eventually(t, func() error { _, err := s.script("status"); return err })
}

func TestListenNeedsRootsOwnFolder(t *testing.T) {
	parent := t.TempDir()
	for name, prepare := range map[string]func(string) error{
		"link":   func(path string) error { return os.Symlink(parent, path) },
		"theirs": func(path string) error { return errors.Join(os.Mkdir(path, 0o755), os.Chown(path, stranger, 0)) },
		"open":   func(path string) error { return errors.Join(os.Mkdir(path, 0o755), os.Chmod(path, 0o1777)) },
	} {
		must(t, prepare(filepath.Join(parent, name)))
		_, err := listen(filepath.Join(parent, name, "1.sock"))
		wantError(t, err, "only root can write")
	}
}

func FuzzRequest(f *testing.F) {
	f.Add([]byte("\x02\x00\x00\x00\x06/\x00stop"))
	f.Add([]byte("\x02\x00\x00\x00\x0c\x00heapdump\x00-\x00"))
	f.Add([]byte("\x02\x7f\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, message []byte) {
		k, body, err := receive(bytes.NewReader(message))
		r, parseErr := parseRequest(k, body)
		if err != nil || parseErr != nil {
			return
		}
		if again, err := r.encode(); err != nil || !bytes.HasPrefix(message[headerBytes:], again) {
			t.Errorf("%q came back as %q, %v", message, again, err)
		}
		args, err := inFolder(r.folder, r.words[1:])
		if err == nil && !slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "/") }) {
			t.Errorf("%q has no absolute path", args)
		}
	})
}
