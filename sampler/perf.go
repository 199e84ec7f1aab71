package sampler

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
)

// perfEvent is the descriptor of one event on one CPU.
type perfEvent int

// everyProcess stands in place of a thread's id.
const everyProcess = -1

func openEvent(attributes *unix.PerfEventAttr, tid, cpu int) (perfEvent, error) {
	fd, err := unix.PerfEventOpen(attributes, tid, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
	return perfEvent(fd), err
}

var perfKinds = map[profile.Event]struct {
	source uint32
	config uint64
}{
	profile.CPU:             {unix.PERF_TYPE_SOFTWARE, unix.PERF_COUNT_SW_CPU_CLOCK},
	profile.PageFaults:      {unix.PERF_TYPE_SOFTWARE, unix.PERF_COUNT_SW_PAGE_FAULTS},
	profile.ContextSwitches: {unix.PERF_TYPE_SOFTWARE, unix.PERF_COUNT_SW_CONTEXT_SWITCHES},
	profile.Cycles:          {unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_CPU_CYCLES},
	profile.CacheMisses:     {unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_CACHE_MISSES},
}

// attributesOf describes an event that is not yet enabled.
func attributesOf(event profile.Event, period uint64) (unix.PerfEventAttr, error) {
	kind, known := perfKinds[event]
	if !known {
		return unix.PerfEventAttr{}, fmt.Errorf("%v is not an event that can be recorded", event)
	}
	return unix.PerfEventAttr{
		Type: kind.source, Config: kind.config, Sample: period,
		Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})), Bits: unix.PerfBitDisabled,
		Read_format: unix.PERF_FORMAT_TOTAL_TIME_ENABLED,
	}, nil
}

func explainOpen(event profile.Event, err error) error {
	switch level := proc.KernelSetting("perf_event_paranoid"); {
	case errors.Is(err, unix.EACCES) && level > 2:
		return fmt.Errorf("no permission to open perf events, as kernel.perf_event_paranoid is %d: run jtop with sudo "+
			"(a service or a container needs CAP_SYS_ADMIN), or `sudo sysctl kernel.perf_event_paranoid=2` lets you sample your own processes", level)
	case errors.Is(err, fs.ErrPermission):
		return errors.New("no permission to open perf events: run jtop with sudo " +
			"(in a container, it needs a seccomp profile that allows perf_event_open, as podman's does with CAP_SYS_ADMIN)")
	case errors.Is(err, unix.EMFILE), errors.Is(err, unix.ENFILE), errors.Is(err, unix.ENOMEM):
		return fmt.Errorf("open the perf event %v: %w", event, err)
	case perfKinds[event].source == unix.PERF_TYPE_HARDWARE:
		return fmt.Errorf("this machine cannot sample %v, like most virtual machines: use the event cpu (%w)", event, err)
	}
	return fmt.Errorf("open the perf event %v: jtop needs a kernel with CONFIG_PERF_EVENTS (%w)", event, err)
}

func (e perfEvent) close() { unix.Close(int(e)) }

func (e perfEvent) control(request uint, argument int) error {
	return unix.IoctlSetInt(int(e), request, argument)
}

func onlineCPUs() ([]int, error) {
	list, err := os.ReadFile("/sys/devices/system/cpu/online")
	if err != nil {
		return nil, fmt.Errorf("list the CPUs (is /sys mounted?): %w", err)
	}
	return parseCPUList(string(list))
}

// parseCPUList reads the kernel's notation, such as 0-3,8.
func parseCPUList(list string) ([]int, error) {
	var cpus []int
	for part := range strings.SplitSeq(strings.TrimSpace(list), ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 16)
		last, lastErr := strconv.ParseUint(to, 10, 16)
		if err := errors.Join(firstErr, lastErr); err != nil {
			return nil, fmt.Errorf("list of CPUs %q: %w", list, err)
		}
		for cpu := first; cpu <= last; cpu++ {
			cpus = append(cpus, int(cpu))
		}
	}
	return cpus, nil
}
