package sampler

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"jtop/internal/profile"
)

// perfEvent is the descriptor of one event on one CPU.
type perfEvent int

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

func openEvents(event profile.Event, period uint64, cpus []int, program *ebpf.Program) ([]perfEvent, error) {
	kind, known := perfKinds[event]
	if !known {
		return nil, fmt.Errorf("%v is not an event that can be recorded", event)
	}
	attr := unix.PerfEventAttr{
		Type: kind.source, Config: kind.config, Sample: period,
		Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})), Bits: unix.PerfBitDisabled,
	}
	var events []perfEvent
	for _, cpu := range cpus {
		fd, err := unix.PerfEventOpen(&attr, -1, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
		if errors.Is(err, unix.ENODEV) && len(events) > 0 {
			continue // the CPU has gone offline
		}
		if err != nil {
			return events, explainOpen(event, err)
		}
		events = append(events, perfEvent(fd))
		if err := unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_BPF, program.FD()); err != nil {
			return events, fmt.Errorf("attach the sampler to CPU %d: %w", cpu, err)
		}
		if err := unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_ENABLE, 0); err != nil {
			return events, fmt.Errorf("start the sampler on CPU %d: %w", cpu, err)
		}
	}
	return events, nil
}

func explainOpen(event profile.Event, err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return errors.New("no permission to open perf events: run jtop with sudo " +
			"(in a container, it needs CAP_PERFMON, and a seccomp profile that allows perf_event_open; " +
			"CAP_SYS_ADMIN where kernel.perf_event_paranoid is above 2)")
	case perfKinds[event].source == unix.PERF_TYPE_HARDWARE:
		return fmt.Errorf("this machine cannot sample %v, like most virtual machines: use the event cpu (%w)", event, err)
	}
	return fmt.Errorf("open the perf event %v: jtop needs a kernel with CONFIG_PERF_EVENTS (%w)", event, err)
}

func (e perfEvent) close() { unix.Close(int(e)) }

// SetPeriod changes the rate. Each sample carries the period at which it was taken.
func (s *Sampler) SetPeriod(period uint64) error {
	for _, event := range s.events {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(event), unix.PERF_EVENT_IOC_PERIOD, uintptr(unsafe.Pointer(&period)))
		if errno != 0 {
			return fmt.Errorf("change the sampling rate: %w", errno)
		}
	}
	return nil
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
