package discover

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
)

// Await returns the first JVM among a process and its descendants, or nil if the context ends first. It
// calls booted as soon as the JVM can be read, which is before its main method runs.
func Await(ctx context.Context, root int, booted func(*proc.Process)) *proc.Process {
	found := make(chan *proc.Process)
	go func() {
		// A JVM boots in 30 ms, which on a busy host is less than a turn on the CPU. So this thread goes first,
		// if jtop may ask for that. It is never unlocked, and so ends with the goroutine.
		runtime.LockOSThread()
		_ = unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), -20)
		process := watchFamily(ctx, root)
		if process != nil {
			booted(process)
		}
		found <- process
	}()
	return <-found
}

func watchFamily(ctx context.Context, root int) *proc.Process {
	for began := time.Now(); ctx.Err() == nil; {
		for _, pid := range family(root) {
			if process := openOnceBooted(ctx, pid); process != nil {
				return process
			}
		}
		// A script that takes long to reach its JVM is asked less often.
		nap(min(time.Millisecond+time.Since(began)/500, 10*time.Millisecond))
	}
	return nil
}

// nap sleeps in the kernel, where time.Sleep would have another, ordinary thread wake this one.
func nap(length time.Duration) {
	spec := unix.NsecToTimespec(int64(length))
	_ = unix.Nanosleep(&spec, nil)
}

// openOnceBooted returns nil at once for what is no JVM yet. It also returns a JVM that is closed to jtop,
// so that the caller's own attempt says why.
func openOnceBooted(ctx context.Context, pid int) *proc.Process {
	process, err := proc.Open(pid)
	if err != nil {
		return nil
	}
	booting := hasVMThread(process) // asked first, so that an error cannot date from before the boot
	vm, err := hotspot.Open(process)
	for err == nil && !vm.Ready() && !process.Exited() && ctx.Err() == nil {
		nap(time.Millisecond / 2)
	}
	ready := err == nil && vm.Ready()
	unreadable := err != nil && !errors.Is(err, hotspot.ErrNotJVM) && booting
	if !process.Exited() && (ready || unreadable) {
		return process
	}
	process.Close()
	return nil
}

func family(root int) []int {
	pids := []int{root}
	for i := 0; i < len(pids); i++ {
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pids[i]))
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			for word := range strings.FieldsSeq(string(children)) {
				if pid, err := strconv.Atoi(word); err == nil {
					pids = append(pids, pid)
				}
			}
		}
	}
	return pids
}
