package discover

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"jtop/internal/jvm/proc"
)

// Arrivals finds JVMs as they start, at one system call for each process that has not changed.
type Arrivals struct{ known map[int]sighting }

type sighting struct {
	threads int
	jvm     *proc.Process // tells its end from another process with its id; nil unless it is a JVM
}

// Next returns the JVMs that no earlier call has.
func (a *Arrivals) Next() (pids []int) {
	const fewestThreads, otherLinks = 6, 2
	entries, _ := os.ReadDir("/proc")
	known := make(map[int]sighting, len(a.known))
	for _, entry := range entries {
		var tasks unix.Stat_t
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || unix.Stat("/proc/"+entry.Name()+"/task", &tasks) != nil || int(tasks.Nlink) < fewestThreads+otherLinks {
			continue
		}
		now, before := sighting{threads: int(tasks.Nlink)}, a.known[pid]
		if before.jvm != nil && !before.jvm.Exited() {
			now.jvm = before.jvm
			delete(a.known, pid)
		} else if now != before { // a process that becomes a JVM gets more threads
			if _, found := inspect(pid); found {
				now.jvm, _ = proc.Open(pid)
				pids = append(pids, pid)
			}
		}
		known[pid] = now
	}
	a.Close()
	a.known = known
	return pids
}

// Close forgets all.
func (a *Arrivals) Close() {
	for _, seen := range a.known {
		if seen.jvm != nil {
			seen.jvm.Close()
		}
	}
	a.known = nil
}
