package proc

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// Hold stops the process until release is called or jtop ends, by SIGKILL too.
//
// Both ends of a pipe are set to signal the process with SIGCONT. Whichever is closed first makes the kernel send
// the other's signal, so nothing depends on jtop still running.
func (p *Process) Hold() (release func(), err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	release = func() {
		unix.Close(ends[0])
		unix.Close(ends[1])
	}
	for _, end := range ends {
		for _, setting := range [][2]int{{unix.F_SETSIG, int(syscall.SIGCONT)}, {unix.F_SETOWN, p.PID}, {unix.F_SETFL, unix.O_ASYNC}} {
			_, setErr := unix.FcntlInt(uintptr(end), setting[0], setting[1])
			err = errors.Join(err, setErr)
		}
	}
	if err == nil {
		err = p.Signal(syscall.SIGSTOP)
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}
