package proc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// End learns when and how a process ends, without being its parent or its tracer.
type End struct {
	process *Process
	pidfd   *os.File // nil before Linux 5.3
}

// WatchEnd must be called while the process lives, as the kernel keeps its status only for a pidfd that is open.
func (p *Process) WatchEnd() *End {
	end := &End{process: p}
	fd, err := unix.PidfdOpen(p.PID, 0)
	if err != nil {
		return end
	}
	if p.Exited() || unix.SetNonblock(fd, true) != nil { // the id may be another's by now
		unix.Close(fd)
		return end
	}
	end.pidfd = os.NewFile(uintptr(fd), "pidfd")
	return end
}

// Close releases the pidfd.
func (e *End) Close() { _ = e.pidfd.Close() } // fails for nil

// Await returns when the process has ended or the context has. Where it cannot see that, it reports false at once.
func (e *End) Await(ctx context.Context) (ended bool) {
	conn, err := e.pidfd.SyscallConn()
	if err != nil {
		return false
	}
	defer context.AfterFunc(ctx, func() { _ = e.pidfd.SetReadDeadline(time.Now()) })()
	return conn.Read(func(fd uintptr) bool {
		ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		return ready > 0
	}) == nil
}

// Errors of Status.
var (
	ErrReplaced  = errors.New("the process runs another program")
	ErrCollected = errors.New("the process's parent has taken its status")
)

// Status returns the wait status of a process that has Exited. It waits while the kernel takes that apart.
func (e *End) Status(ctx context.Context) (syscall.WaitStatus, error) {
	const exitCodeField = 49 // counted from the field after the name
	for ; ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
		stat, err := e.process.heldFile("stat")
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) > exitCodeField && fields[0] == "Z" {
			code, err := strconv.Atoi(fields[exitCodeField])
			return syscall.WaitStatus(code), err
		}
		if isGone(err) {
			return e.collectedStatus()
		}
		if command, _ := e.process.heldFile("cmdline"); len(command) > 0 {
			return 0, ErrReplaced
		}
	}
	return 0, ctx.Err()
}

// collectedStatus needs Linux 6.15.
func (e *End) collectedStatus() (syscall.WaitStatus, error) {
	info := unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}
	conn, err := e.pidfd.SyscallConn()
	if err == nil {
		_ = conn.Control(func(fd uintptr) { err = unix.IoctlPidfdInfo(int(fd), &info) }) // fails only after Close
	}
	if err != nil || info.Mask&unix.PIDFD_INFO_EXIT == 0 {
		return 0, ErrCollected
	}
	return syscall.WaitStatus(info.Exit_code), nil
}

// Dying reports whether the process has Exited, or its memory is out of reach while its last threads end.
func (p *Process) Dying() bool { return errors.Is(p.Read(0, make([]byte, 1)), ErrExited) || p.Exited() }

// openHeld opens through the handle, and so never of a later process with the same id.
func (p *Process) openHeld(entry string) (*os.File, error) {
	fd, err := unix.Openat(int(p.folder.Fd()), entry, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: p.Path(entry), Err: err}
	}
	return os.NewFile(uintptr(fd), p.Path(entry)), nil
}

func (p *Process) heldFile(entry string) ([]byte, error) {
	file, err := p.openHeld(entry)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// OOMKills counts the processes that the kernel has killed for memory. A count that cannot be read is -1.
func (c Cgroup) OOMKills() (inGroup, onMachine int64) {
	count := func(text []byte) int64 {
		if !bytes.Contains(text, []byte("\noom_kill ")) {
			return -1
		}
		return keyedNumber(text, "oom_kill")
	}
	var events []byte
	if len(c.memory.folders) > 0 {
		events = c.memory.read(c.memory.folders[0], "memory.oom_control", "memory.events")
	}
	machine, _ := c.memory.gauges.read("/proc/vmstat", os.Open)
	return count(events), count(machine)
}
