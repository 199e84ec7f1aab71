package discover

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"jtop/internal/hotspot"
	"jtop/internal/proc"
)

// Await returns the first JVM among a process and its descendants, as soon as it can be read, which
// is before its main method runs. It returns nil if the context ends first.
func Await(ctx context.Context, root int) *proc.Process {
	for began := time.Now(); ctx.Err() == nil; {
		for _, pid := range family(root) {
			if process := openIfReady(pid); process != nil {
				return process
			}
		}
		// A script that takes long to reach its JVM is asked less often.
		time.Sleep(min(time.Millisecond+time.Since(began)/500, 10*time.Millisecond))
	}
	return nil
}

// openIfReady also returns a JVM that is closed to jtop, so that the caller's own attempt says why.
func openIfReady(pid int) *proc.Process {
	process, err := proc.Open(pid)
	if err != nil {
		return nil
	}
	vm, err := hotspot.Open(process)
	if err == nil && vm.Ready() || err != nil && !process.Exited() && hasVMThread(process) {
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
