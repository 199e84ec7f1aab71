package jvmattach

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"jtop/internal/jvm/proc"
)

// owner acts as the JVM's user, in the JVM's view of the files. JDK 8 accepts nobody else, a user namespace
// may not know root, and no trick with links can make jtop do what that user could not.
type owner struct {
	proc.Status
	process *proc.Process
}

func (t *Target) owner() (*owner, error) {
	status, err := t.status()
	return &owner{Status: status, process: t.process}, err
}

// onThread runs action between two changes to the calling thread alone.
func onThread(change, action, restore func() error) error {
	runtime.LockOSThread()
	err := change()
	if err == nil {
		err = action()
	}
	if stuck := restore(); stuck != nil {
		return errors.Join(err, stuck) // still locked, so that the thread serves no other goroutine
	}
	runtime.UnlockOSThread()
	return err
}

// setEffectiveID makes the raw call, because Go's wrappers change every thread.
func setEffectiveID(call uintptr, id int) error {
	const unchanged = ^uintptr(0)
	if _, _, errno := unix.RawSyscall(call, unchanged, uintptr(id), unchanged); errno != 0 {
		return fmt.Errorf("act as the JVM's user (run jtop with sudo): %w", errno)
	}
	return nil
}

func (o *owner) do(action func() error) error {
	uid, gid := os.Geteuid(), os.Getegid()
	groups, _ := unix.Getgroups()
	dropped := false
	return onThread(
		func() error {
			// This changes only the thread. It fails without the privilege that the next two calls need for
			// another user, and in a user namespace that keeps its groups for all.
			dropped = unix.Setgroups(nil) == nil
			return cmp.Or(setEffectiveID(unix.SYS_SETRESGID, o.GID), setEffectiveID(unix.SYS_SETRESUID, o.UID))
		},
		action,
		func() error {
			err := errors.Join(setEffectiveID(unix.SYS_SETRESUID, uid), setEffectiveID(unix.SYS_SETRESGID, gid))
			if dropped {
				err = errors.Join(err, unix.Setgroups(groups))
			}
			return err
		})
}

// openFolder resolves a path as the JVM would: no link leads out of its root.
func (o *owner) openFolder(path string) (*os.File, error) {
	root, err := os.OpenFile(o.process.Path("root"), unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var folder *os.File
	err = o.do(func() error {
		found, err := proc.FindInRoot(root, path)
		if err != nil {
			return err
		}
		defer found.Close()
		fd, err := unix.Openat(int(found.Fd()), ".", unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err == nil {
			folder = os.NewFile(uintptr(fd), path)
		}
		return err
	})
	return folder, err
}

func openAt(folder *os.File, name string, flags int, mode uint32) (*os.File, error) {
	fd, err := unix.Openat(int(folder.Fd()), name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, mode)
	if err != nil {
		return nil, fmt.Errorf("%s/%s: %w", folder.Name(), name, err)
	}
	return os.NewFile(uintptr(fd), name), nil
}

// create opens a regular file of the owner's, which it makes if need be.
func (o *owner) create(folder *os.File, name string, flags int) (file *os.File, err error) {
	err = o.do(func() error {
		file, err = openAt(folder, name, flags|unix.O_CREAT|unix.O_NONBLOCK|unix.O_NOCTTY, 0o600)
		return err
	})
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || int(stat.Uid) != o.UID {
		file.Close()
		return nil, fmt.Errorf("%s/%s is in the way: remove it", folder.Name(), name)
	}
	return file, nil
}

// remove tidies up, which is not worth a failure.
func (o *owner) remove(folder *os.File, name string) {
	_ = o.do(func() error { return unix.Unlinkat(int(folder.Fd()), name, 0) })
}

// dial connects to a Unix socket, and makes sure that it is the JVM that listens there.
func (o *owner) dial(address string) (*net.UnixConn, error) {
	var conn *net.UnixConn
	err := o.do(func() (err error) {
		conn, err = net.DialUnix("unix", nil, &net.UnixAddr{Name: address})
		return err
	})
	if err != nil {
		return nil, err
	}
	if peerPID(conn) != o.process.PID || o.process.Exited() {
		conn.Close()
		return nil, errors.New("another process listens there")
	}
	return conn, nil
}

// peerPID returns 0 if the peer is unknown.
func peerPID(conn *net.UnixConn) (pid int) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
				pid = int(peer.Pid)
			}
		})
	}
	return pid
}

// dialAbstract is dial for an abstract address, which belongs to the JVM's network namespace.
func (o *owner) dialAbstract(name string) (conn *net.UnixConn, err error) {
	dial := func() error {
		conn, err = o.dial("@" + name)
		return err
	}
	theirs, err := os.Open(o.process.Path("ns/net"))
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	ours, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	if inode(theirs) == inode(ours) {
		err = dial()
		return conn, err
	}
	entered := false
	enter := func() error {
		if err := unix.Setns(int(theirs.Fd()), unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("jtop needs CAP_SYS_ADMIN to enter the JVM's network namespace: %w", err)
		}
		entered = true
		return nil
	}
	leave := func() error {
		if !entered {
			return nil
		}
		return os.NewSyscallError("setns", unix.Setns(int(ours.Fd()), unix.CLONE_NEWNET))
	}
	err = onThread(enter, dial, leave)
	return conn, err
}

func inode(file *os.File) uint64 {
	var stat unix.Stat_t
	_ = unix.Fstat(int(file.Fd()), &stat) // cannot fail on an open namespace
	return stat.Ino
}
