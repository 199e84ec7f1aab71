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

// socketFolder is where a user's jtops listen. No variable of the environment has a say, as the client's may differ.
func socketFolder(uid int) string {
	if uid == 0 {
		return "/run/jtop"
	}
	return "/tmp/jtop-user-" + strconv.Itoa(uid)
}

// ErrTaken means that another jtop takes the commands for a JVM.
var ErrTaken = errors.New("another jtop serves this JVM")

// SocketPath returns where this jtop would take the commands for a JVM.
func SocketPath(pid int) string { return socketOf(os.Geteuid(), pid) }

func socketOf(uid, pid int) string {
	return filepath.Join(socketFolder(uid), strconv.Itoa(pid)+".sock")
}

// dialJtopOf connects to a jtop that runs as a user. It gives ErrNotServed if there is none.
func dialJtopOf(uid, pid int) (conn net.Conn, err error) {
	if err = checkFolder(socketFolder(uid), uid); err == nil {
		conn, err = net.Dial("unix", socketOf(uid, pid))
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, ErrNotServed
	}
	return conn, err
}

// listen claims a socket. Everyone may connect to it, since it is the peer's credentials that count.
func listen(path string) (*net.UnixListener, error) {
	folder := filepath.Dir(path)
	if err := prepareFolder(folder); err != nil {
		return nil, err
	}
	// The lock is on a file that only the folder's owner can open, so that no other user can hold it.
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
	return checkFolder(folder, os.Geteuid())
}

// checkFolder makes sure that only one user can have put a socket there.
func checkFolder(folder string, uid int) error {
	var stat unix.Stat_t
	if err := unix.Lstat(folder, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR || int(stat.Uid) != uid || stat.Mode&0o022 != 0 {
		owner := "you"
		if uid == 0 {
			owner = "root"
		}
		return fmt.Errorf("%s is not a folder that only %s can write to: remove it", folder, owner)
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
