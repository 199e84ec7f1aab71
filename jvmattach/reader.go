package jvmattach

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// A JVM serves one attach request at a time, and waits until its answer is read. If jtop were stopped before it had
// read a long one, jstack and jcmd would hang for as long. So a second process reads it, which Ctrl-Z does not reach.

// readerName is the only argument of that process, which is this same program.
const readerName = "jtop-attach-reader"

// readerLimit is past the longest answer, so that readReply sees when one is too long.
const readerLimit = maxReplyBytes + 64

func init() {
	if len(os.Args) != 1 || os.Args[0] != readerName {
		return
	}
	if _, err := io.Copy(os.Stdout, io.LimitReader(os.Stdin, readerLimit)); err != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

func readReplyApart(ctx context.Context, conn *net.UnixConn) (string, error) {
	socket, err := conn.File()
	if err != nil {
		return "", err
	}
	defer socket.Close()
	fd, err := unix.MemfdCreate("answer", unix.MFD_CLOEXEC)
	if err != nil {
		return "", fmt.Errorf("make room for the JVM's answer: %w", err)
	}
	answer := os.NewFile(uintptr(fd), "answer")
	defer answer.Close()

	reader := exec.CommandContext(ctx, "/proc/self/exe")
	reader.Args, reader.Stdin, reader.Stdout = []string{readerName}, socket, answer
	reader.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	// The kernel sends that signal when this thread ends, so no other goroutine may have it meanwhile.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := reader.Run(); err != nil {
		return "", fmt.Errorf("read the JVM's answer: %w", err)
	}
	return readReply(io.NewSectionReader(answer, 0, readerLimit))
}
