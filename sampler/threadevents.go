package sampler

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"jtop/internal/jvm/proc"
)

const (
	// spareDescriptors are left for the rest of jtop.
	spareDescriptors = 256
	// maxThreadEvents bounds the kernel's memory, of which an event takes over a kilobyte.
	maxThreadEvents = 1 << 17
	// maxListings ends the search for new threads in a process that starts them all the time.
	maxListings = 4
)

// threadEvents keeps an event for each thread of the target on each CPU, which the threads that it starts inherit.
// One event for a thread on all CPUs would be fewer, but the kernel gives such an event no ring if it is inherited.
type threadEvents struct {
	process *proc.Process
	open    func(period uint64, tid, cpu int) (perfEvent, error)
	opening func()

	period  uint64 // 0 once closed
	cpus    []int
	events  []perfEvent
	checked time.Time
}

// replace closes the old events first, as there may not be descriptors for both.
func (t *threadEvents) replace(period uint64, cpus []int) error {
	oldPeriod, oldCPUs := t.period, t.cpus
	err := t.cover(period, cpus)
	if err != nil && oldPeriod != 0 && t.cover(oldPeriod, oldCPUs) != nil {
		t.period = oldPeriod // followCPUs tries again
	}
	return err
}

func (t *threadEvents) cover(period uint64, cpus []int) error {
	t.close()
	t.opening()
	covered := map[int]bool{}
	// A thread inherits nothing from one that has no event yet, so the list is read until it holds no news.
	for range maxListings {
		tids, err := t.process.TIDs()
		if err == nil {
			tids = slices.DeleteFunc(tids, func(tid int) bool { return covered[tid] })
			err = t.add(period, tids, cpus)
		}
		if err != nil {
			t.close()
			return err
		}
		if len(tids) == 0 {
			break
		}
		for _, tid := range tids {
			covered[tid] = true
		}
	}
	t.period, t.cpus, t.checked = period, cpus, time.Now()
	return nil
}

func (t *threadEvents) add(period uint64, tids, cpus []int) error {
	if err := checkRoom(len(t.events)/len(cpus)+len(tids), len(cpus), len(tids)*len(cpus)); err != nil {
		return err
	}
	for _, tid := range tids {
		for _, cpu := range cpus {
			event, err := t.open(period, tid, cpu)
			if errors.Is(err, unix.ESRCH) {
				break // the thread has ended
			}
			if err != nil {
				return err
			}
			t.events = append(t.events, event)
		}
	}
	return nil
}

// checkRoom refuses more events than there is room for. Go has raised the limit on descriptors as far as it may.
func checkRoom(threads, cpus, more int) error {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // fails only on a bad pointer
	inUse, _ := os.ReadDir("/proc/self/fd")
	var cure string
	switch needed := len(inUse) + more + spareDescriptors; {
	case more == 0:
		return nil
	case threads*cpus > maxThreadEvents:
		cure = "which is too many: run jtop with sudo"
	case uint64(needed) > limit.Cur:
		cure = fmt.Sprintf("and jtop may open only %d files: run it with sudo, or raise `ulimit -Hn` to %d", limit.Max, needed)
	default:
		return nil
	}
	return fmt.Errorf("without BPF, %d threads on %d CPUs take %d perf events, %s", threads, cpus, threads*cpus, cure)
}

// followCPUs begins again if a CPU has come online. A thread's event outlasts its CPU's time offline.
func (t *threadEvents) followCPUs(now time.Time) {
	if t.period == 0 || now.Sub(t.checked) < cpuCheckInterval {
		return
	}
	t.checked = now
	cpus, _ := onlineCPUs()
	if slices.ContainsFunc(cpus, func(cpu int) bool { return !slices.Contains(t.cpus, cpu) }) && t.replace(t.period, cpus) != nil {
		t.checked = now.Add(time.Minute) // each try leaves a gap in the samples
	}
}

func (t *threadEvents) close() {
	for _, event := range t.events {
		event.close()
	}
	t.period, t.cpus, t.events = 0, nil, nil
}
