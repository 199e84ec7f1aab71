// Package proc reads one Linux process from outside: its memory, mappings, files and tasks.
package proc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// ErrExited means that the process is gone.
var ErrExited = errors.New("the process has exited")

// Process is a handle on one process. It holds a pidfd, so a reused PID is never signalled.
// Its methods are safe for concurrent use.
type Process struct {
	PID   int
	pidfd *os.File
	// program is the address space that Pin saw, or nil.
	program *os.File
}

// Open takes a handle on a process. Its errors name the cure.
func Open(pid int) (*Process, error) {
	process := &Process{PID: pid}
	status, err := process.Status()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("no process has the id %d: `jtop list` shows the running JVMs", pid)
	}
	if err != nil {
		return nil, err
	}
	if status.TGID != pid {
		return nil, fmt.Errorf("%d is a thread of process %d: use -p %[2]d", pid, status.TGID)
	}
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil, fmt.Errorf("open process %d (jtop needs pidfd_open, from Linux 5.3): %w", pid, err)
	}
	process.pidfd = os.NewFile(uintptr(fd), "pidfd")
	return process, nil
}

// Pin makes an exec count as an exit, as the next program may be one that the process's user must not see into.
// Call it before the handle is shared.
func (p *Process) Pin() { p.program, _ = os.Open(p.Path("mem")) }

// Close releases the handle.
func (p *Process) Close() error {
	_ = p.program.Close() // fails for nil
	return p.pidfd.Close()
}

// Path returns the path of an entry in the process's /proc folder.
func (p *Process) Path(entry string) string { return "/proc/" + strconv.Itoa(p.PID) + "/" + entry }

// Exited reports whether the process has ended, even if its parent has not collected it yet.
func (p *Process) Exited() bool {
	ready := []unix.PollFd{{Fd: int32(p.pidfd.Fd()), Events: unix.POLLIN}}
	n, err := unix.Poll(ready, 0)
	return err == nil && n > 0 || p.programEnded()
}

// programEnded reads an address that is not mapped: only an address space that is gone gives no error.
func (p *Process) programEnded() bool {
	_, err := p.program.ReadAt(make([]byte, 1), 0)
	return errors.Is(err, io.EOF)
}

// Signal sends a signal through the pidfd.
func (p *Process) Signal(signal syscall.Signal) error {
	err := unix.PidfdSendSignal(int(p.pidfd.Fd()), signal, nil, 0)
	if errors.Is(err, unix.ESRCH) {
		return ErrExited
	}
	return err
}

// Status holds the parts of /proc/PID/status that jtop uses. Ids are as jtop's namespaces see them.
type Status struct {
	Name     string
	State    byte // R, S, D, T, t, Z
	TGID     int
	InnerPID int // in the process's own PID namespace
	UID, GID int // effective
	Threads  int
	Caught   uint64
}

// Catches reports whether the process has a handler for the signal.
func (s Status) Catches(signal syscall.Signal) bool { return s.Caught&(1<<(signal-1)) != 0 }

// Status reads the process's status.
func (p *Process) Status() (Status, error) {
	text, err := os.ReadFile(p.Path("status"))
	if err != nil {
		return Status{}, err
	}
	return parseStatus(text), nil
}

func parseStatus(text []byte) Status {
	var status Status
	for line := range bytes.Lines(text) {
		key, value, _ := strings.Cut(string(line), ":")
		words := strings.Fields(value)
		if len(words) == 0 {
			continue
		}
		number := func(i int) int {
			n, _ := strconv.Atoi(words[min(i, len(words)-1)])
			return n
		}
		switch key {
		case "Name":
			status.Name = strings.TrimSpace(value)
		case "State":
			status.State = words[0][0]
		case "Tgid":
			status.TGID, status.InnerPID = number(0), number(0)
		case "NStgid":
			status.InnerPID = number(len(words) - 1)
		case "Uid":
			status.UID = number(1)
		case "Gid":
			status.GID = number(1)
		case "Threads":
			status.Threads = number(0)
		case "SigCgt":
			status.Caught, _ = strconv.ParseUint(words[0], 16, 64)
		}
	}
	return status
}
