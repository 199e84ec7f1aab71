// Package tasks lists the threads of a process with a BPF iterator, at a small part of what /proc costs.
package tasks

import (
	"bytes"
	"errors"
	"fmt"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"jtop/internal/jvm/proc"
)

//go:generate go tool bpf2go -cc clang-14 -strip llvm-strip-14 -target bpfel -type record -cflags "-Wall -Werror -I/usr/include/x86_64-linux-gnu" iterator tasks.c

// Iterator lists one process's threads. It is not safe for concurrent use.
type Iterator struct {
	link   *link.Iter
	output bytes.Buffer
}

// Open loads the iterator. That takes Linux 5.8 with BTF, and the privilege to trace.
func Open(pid int) (*Iterator, error) {
	spec, err := loadIterator()
	if err != nil {
		return nil, err
	}
	var objects iteratorObjects
	if err := errors.Join(spec.Variables["target_pid"].Set(int32(pid)), spec.LoadAndAssign(&objects, nil)); err != nil {
		return nil, fmt.Errorf("load the task iterator: %w", err)
	}
	defer objects.Close()
	attached, err := attach(objects.ListThreads, pid)
	if err != nil {
		return nil, fmt.Errorf("attach the task iterator: %w", err)
	}
	return &Iterator{link: attached}, nil
}

// attach has the kernel visit only the process's threads, which cilium/ebpf has no option for. A kernel before 6.1
// refuses that, and visits every thread on the machine.
func attach(program *ebpf.Program, pid int) (*link.Iter, error) {
	only := struct{ tid, pid, pidfd, _ uint32 }{pid: uint32(pid)}
	request := struct {
		program, _, attachType, _ uint32
		info                      unsafe.Pointer
		infoBytes, _              uint32
	}{program: uint32(program.FD()), attachType: unix.BPF_TRACE_ITER, info: unsafe.Pointer(&only), infoBytes: uint32(unsafe.Sizeof(only))}
	fd, _, errno := unix.Syscall(unix.SYS_BPF, unix.BPF_LINK_CREATE, uintptr(unsafe.Pointer(&request)), unsafe.Sizeof(request))
	if errno != 0 {
		return link.AttachIter(link.IterOptions{Program: program})
	}
	attached, err := link.NewFromFD(int(fd))
	if err != nil {
		return nil, err
	}
	return attached.(*link.Iter), nil
}

// Close unloads the iterator.
func (it *Iterator) Close() error { return it.link.Close() }

// Tasks appends every thread.
func (it *Iterator) Tasks(tasks []proc.Task) ([]proc.Task, error) {
	pass, err := it.link.Open()
	if err != nil {
		return tasks, err
	}
	defer pass.Close()
	it.output.Reset()
	if _, err := it.output.ReadFrom(pass); err != nil {
		return tasks, err
	}
	var record iteratorRecord
	raw := unsafe.Slice((*byte)(unsafe.Pointer(&record)), unsafe.Sizeof(record))
	for copy(raw, it.output.Next(len(raw))) == len(raw) {
		tasks = append(tasks, proc.Task{
			TID: int(record.Tid), InnerTID: int(record.InnerTid), Comm: record.Comm, State: stateLetter(&record),
			Runtime: time.Duration(record.Runtime), User: time.Duration(record.User), System: time.Duration(record.System),
			RunQueue: time.Duration(record.RunQueue),
		})
	}
	return tasks, nil
}

// stateLetter gives the letter that /proc would.
func stateLetter(record *iteratorRecord) byte {
	const (
		interruptible   = 0x1
		uninterruptible = 0x2
		stopped         = 0x4
		traced          = 0x8
		frozen          = 0x8000
	)
	switch {
	case record.ExitState != 0:
		return 'Z'
	case record.State&traced != 0:
		return 't'
	case record.State&stopped != 0:
		return 'T'
	case record.State&(uninterruptible|frozen) != 0:
		return 'D'
	case record.State&interruptible != 0:
		return 'S'
	}
	return 'R'
}
