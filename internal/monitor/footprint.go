package monitor

import (
	"cmp"
	"fmt"
	"os"
	"runtime/debug"

	"jtop/internal/proc"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// heapBesideHistory is the Go heap that caches, symbols and views may take before the collector works harder.
const heapBesideHistory = 48 << 20

// footprint is the memory that jtop allows itself.
type footprint struct {
	ringBytes int    // 0 leaves it to the sampler
	note      string // why it is less than usual
}

// fitFootprint sizes the history and the ring. In the JVM's own cgroup, what jtop takes can get the JVM killed.
func fitFootprint(m *Monitor) footprint {
	var fitted footprint
	history := cmp.Or(m.options.HistoryBytes, profile.DefaultBudget)
	heap := 2*history + heapBesideHistory
	own := (&proc.Process{PID: os.Getpid()}).Cgroup().Memory()
	if own.Limit > 0 && own.Folder == m.process.Cgroup().Memory().Folder {
		// Raising the score needs no privilege.
		_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
		if share := own.Room() / 2; share < heap {
			history, heap, fitted.ringBytes = min(history, share/4), max(share*3/4, 16<<20), int(share/8)+1
			fitted.note = fmt.Sprintf("jtop shares the JVM's memory limit, with %s left, and keeps a shorter history",
				text.Bytes(own.Room()))
		}
	}
	m.recorder.SetBudget(history)
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(heap)
	}
	return fitted
}
