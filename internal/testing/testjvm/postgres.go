package testjvm

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// Postgres runs an empty PostgreSQL on loopback until the test ends. The URL has the password and asks for TLS.
func Postgres(t testing.TB) (jdbcURL string, port int) {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if initdb, err := exec.LookPath("initdb"); err == nil {
		found = append(found, initdb)
	}
	if len(found) == 0 {
		t.Fatal("no PostgreSQL found: run `scripts/install test`")
	}
	// Whoever logs in can run commands as the server's user, so the password is not a known one.
	home, password := newDatabaseHome(t), rand.Text()
	initdb := home.command(found[0], "--pgdata=data", "--username=shop", "--auth=password", "--no-sync", "--no-locale", "--encoding=UTF8",
		"--pwfile="+home.write("password", []byte(password)))
	if output, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	port = freePort(t)
	// On SIGQUIT it ends its children and frees its shared memory, which SIGKILL would leave behind.
	home.serve(syscall.SIGQUIT, "ready to accept connections", filepath.Join(filepath.Dir(found[0]), "postgres"), "-D", "data",
		"--listen_addresses=127.0.0.1", "--port="+strconv.Itoa(port), "--unix_socket_directories=", "--fsync=off",
		"--ssl=on", "--ssl_cert_file="+home.certificate, "--ssl_key_file="+home.key)
	return fmt.Sprintf("jdbc:postgresql://127.0.0.1:%d/postgres?user=shop&password=%s&sslmode=require", port, password), port
}

// MariaDB runs an empty MariaDB on loopback until the test ends. The URL is for MySQL's Connector/J and asks for TLS.
func MariaDB(t testing.TB) (jdbcURL string, port int) {
	t.Helper()
	const server = "/usr/sbin/mariadbd"
	if _, err := os.Stat(server); err != nil {
		t.Fatal("no MariaDB found: run `scripts/install test`")
	}
	home, port := newDatabaseHome(t), freePort(t)
	// Without accounts it needs no system tables, which take seconds to make.
	home.serve(syscall.SIGKILL, "ready for connections", server, "--no-defaults", "--skip-grant-tables",
		"--datadir="+home.dir, "--secure-file-priv="+home.dir, "--socket=socket", "--bind-address=127.0.0.1", "--port="+strconv.Itoa(port),
		"--skip-name-resolve", "--innodb-flush-log-at-trx-commit=0", "--innodb-log-file-size=8M", "--debug-no-sync",
		"--ssl-cert="+home.certificate, "--ssl-key="+home.key)
	return fmt.Sprintf("jdbc:mysql://127.0.0.1:%d/shop?user=shop&createDatabaseIfNotExist=true&sslMode=REQUIRED", port), port
}

// databaseHome is a temporary folder that belongs to the user whom a database runs as.
type databaseHome struct {
	t                     testing.TB
	user                  *syscall.Credential // nil unless the test runs as root
	dir, certificate, key string
}

func newDatabaseHome(t testing.TB) *databaseHome {
	// t.TempDir lies in a folder that is closed to other users.
	dir, err := os.MkdirTemp("", "jtop-test-database")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	home := &databaseHome{t: t, dir: dir}
	if os.Getuid() == 0 {
		const nobody = 65534
		home.user = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	certificate, key := selfSigned(t)
	home.certificate, home.key = home.write("certificate.pem", certificate), home.write("key.pem", key)
	home.handOver(dir)
	return home
}

func (h *databaseHome) handOver(path string) {
	if h.user != nil {
		must(h.t, os.Chown(path, int(h.user.Uid), int(h.user.Gid)))
	}
}

func (h *databaseHome) write(name string, content []byte) (path string) {
	path = filepath.Join(h.dir, name)
	must(h.t, os.WriteFile(path, content, 0o600))
	h.handOver(path)
	return path
}

func (h *databaseHome) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = h.dir, []string{"LC_ALL=C", "TMPDIR=" + h.dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: h.user}
	return cmd
}

// serve runs a server until the test ends, and returns when its log says that it is ready.
func (h *databaseHome) serve(stop syscall.Signal, ready, program string, args ...string) {
	h.t.Helper()
	log, err := os.Create(filepath.Join(h.t.TempDir(), "log"))
	must(h.t, err)
	defer log.Close()
	cmd := h.command(program, args...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Pdeathsig = log, log, stop
	must(h.t, cmd.Start())
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(ended)
	}()
	h.t.Cleanup(func() {
		_ = cmd.Process.Signal(stop)
		<-ended
	})
	Eventually(h.t, func() error {
		select {
		case <-ended:
			text, _ := os.ReadFile(log.Name())
			h.t.Fatalf("%s ended: %v\n%s", program, cmd.ProcessState, text)
		default:
		}
		if text, _ := os.ReadFile(log.Name()); !strings.Contains(string(text), ready) {
			return fmt.Errorf("%s is not ready\n%s", program, text)
		}
		return nil
	})
}

// freePort is for servers that cannot choose a port themselves.
func freePort(t testing.TB) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
