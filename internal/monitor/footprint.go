package monitor

import (
	"fmt"
	"os"
	"runtime/debug"

	"jtop/internal/jvm/proc"
	"jtop/internal/text"
)

const (
	// heapBesideHistory is the Go heap that caches, symbols and views may take before the collector works harder.
	heapBesideHistory = 48 << 20
	// leastRoom is what jtop grows by with the shortest history. Being the OOM killer's first choice is not
	// enough, as Kubernetes has it kill all of a container at once.
	leastRoom = 48 << 20
)

// footprint is the memory that jtop allows itself.
type footprint struct {
	historyBytes int64
	ringBytes    int    // 0 leaves it to the sampler
	note         string // why it is less than usual
}

// fitFootprint sizes the history and the ring. In the JVM's own cgroup, what jtop takes can get the JVM killed.
func fitFootprint(process *proc.Process, history int64, alone bool) (footprint, error) {
	var fitted footprint
	heap := 2*history + heapBesideHistory
	if !alone {
		fitted.ringBytes = 1 // as small as the depth allows
	}
	own := (&proc.Process{PID: os.Getpid()}).Cgroup()
	if shared := own.SharedMemory(process.Cgroup()); shared.Limit > 0 {
		if shared.Room() < leastRoom {
			return fitted, fmt.Errorf("jtop shares the JVM's memory limit, and with only %s left could get it killed: "+
				"run jtop on the host, or in a container of its own", text.Bytes(shared.Room()))
		}
		// Raising the score needs no privilege.
		_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
		if share := shared.Room() / 2; share < heap {
			history, heap, fitted.ringBytes = min(history, share/4), max(share*3/4, 16<<20), int(share/8)+1
			fitted.note = fmt.Sprintf("jtop shares the JVM's memory limit, with %s left, and keeps a shorter history",
				text.Bytes(shared.Room()))
		}
	}
	fitted.historyBytes = history
	if alone && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(heap)
	}
	if alone && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // most of the heap is tables without pointers, which cost the collector little
	}
	return fitted, nil
}
