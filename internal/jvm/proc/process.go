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

// Process is a handle on one process. It holds the process's folder in /proc, which stays bound to that process
// when its PID is reused. Unlike a pidfd, that works on every kernel. Its methods are safe for concurrent use.
type Process struct {
	PID    int
	folder *os.File
	// program is the address space that Pin saw, or nil.
	program *os.File
	gauges  *gauges // nil unless it is pinned
}

// Open takes a handle on a process. Its errors name the cure.
func Open(pid int) (*Process, error) {
	process := &Process{PID: pid}
	var status Status
	var err error
	process.folder, err = os.Open(process.Path(""))
	if err == nil {
		status, err = process.heldStatus()
	}
	switch {
	case isGone(err):
		err = fmt.Errorf("no process has the id %d: `jtop list` shows the running JVMs", pid)
	case err == nil && status.TGID != pid:
		err = fmt.Errorf("%d is a thread of process %d: use -p %[2]d", pid, status.TGID)
	}
	if err != nil {
		process.Close()
		return nil, err
	}
	return process, nil
}

func isGone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH) }

// heldStatus is Status through the handle, and so never of a later process with the same id.
func (p *Process) heldStatus() (Status, error) {
	text, err := p.heldFile("status")
	return parseStatus(text), err
}

// Pin makes an exec count as an exit, as the next program may be one that the process's user must not see into.
// Call it before the handle is shared.
func (p *Process) Pin() {
	p.program, _ = os.Open(p.Path("mem"))
	p.gauges = &gauges{files: map[string]*os.File{}}
}

// Close releases the handle.
func (p *Process) Close() error {
	p.gauges.close()
	_ = p.program.Close() // fails for nil
	return p.folder.Close()
}

// Path returns the path of an entry in the process's /proc folder.
func (p *Process) Path(entry string) string { return "/proc/" + strconv.Itoa(p.PID) + "/" + entry }

// Exited reports whether the process has ended, even if its parent has not collected it yet.
func (p *Process) Exited() bool {
	// This file is far cheaper than the status, and begins with the size of the first thread's address space.
	if sizes, _ := p.gauges.read("statm", p.openHeld); len(sizes) > 0 && sizes[0] != '0' {
		return p.programEnded()
	}
	status, err := p.heldStatus()
	// The first thread can end long before the others.
	ended := (status.State == 'Z' || status.State == 'X') && status.Threads <= 1
	return isGone(err) || ended || p.programEnded()
}

// Gone is a cheaper Exited for a process that is pinned. It may be a moment late, while another reads its memory.
func (p *Process) Gone() bool {
	if p.program == nil {
		return p.Exited()
	}
	return p.programEnded()
}

// programEnded reads an address that is not mapped: only an address space that is gone gives no error.
func (p *Process) programEnded() bool {
	_, err := p.program.ReadAt(make([]byte, 1), 0)
	return errors.Is(err, io.EOF)
}

// Signal sends a signal, and never to a later process with the same id.
func (p *Process) Signal(signal syscall.Signal) error {
	err := unix.PidfdSendSignal(int(p.folder.Fd()), signal, nil, 0)
	// Linux before 5.1 lacks that call, and a seccomp profile of that age refuses it. There the id would have to
	// be freed and dealt out again between these two calls, and the kernel deals out all others first.
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) {
		if p.Exited() {
			return ErrExited
		}
		err = unix.Kill(p.PID, signal)
	}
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
