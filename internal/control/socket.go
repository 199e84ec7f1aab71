package control

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const socketFolder = "/run/jtop"

// ErrTaken means that another jtop takes the commands for a JVM.
var ErrTaken = errors.New("another jtop serves this JVM")

// SocketPath returns where the commands for a JVM are taken.
func SocketPath(pid int) string { return filepath.Join(socketFolder, strconv.Itoa(pid)+".sock") }

// listen claims a socket. Everyone may connect to it, since it is the peer's credentials that count.
func listen(path string) (*net.UnixListener, error) {
	folder := filepath.Dir(path)
	if err := prepareFolder(folder); err != nil {
		return nil, err
	}
	// The lock is on a file that only root can open, so that no other user can hold it.
	lock, err := os.OpenFile(filepath.Join(folder, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return nil, err
	}
	removeStale(folder)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, ErrTaken
	}
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o666); err != nil {
		listener.Close()
		return nil, err
	}
	return listener, nil
}

func prepareFolder(folder string) error {
	err := os.Mkdir(folder, 0o755)
	if err == nil {
		err = os.Chmod(folder, 0o755) // whatever the umask
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return checkFolder(folder)
}

// checkFolder makes sure that only root can have put a socket there.
func checkFolder(folder string) error {
	var stat unix.Stat_t
	if err := unix.Lstat(folder, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR || stat.Uid != 0 || stat.Mode&0o022 != 0 {
		return fmt.Errorf("%s is not a folder that only root can write to: remove it", folder)
	}
	return nil
}

// removeStale removes the sockets of jtops that were killed.
func removeStale(folder string) {
	paths, _ := filepath.Glob(filepath.Join(folder, "*.sock"))
	for _, path := range paths {
		if conn, err := net.Dial("unix", path); err == nil {
			conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			os.Remove(path)
		}
	}
}

func peerUID(conn *net.UnixConn) (int, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	var peerErr error
	err = raw.Control(func(fd uintptr) { peer, peerErr = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err = errors.Join(err, peerErr); err != nil {
		return 0, err
	}
	return int(peer.Uid), nil
}
